"""Chooses the values that an agent may take where actions are quantities."""

from typing import Any

from ...core import Actions, Environment, InputError
from ...core.capabilities import TakesLevels, implements
from ...core.components import display_name
from ...core.validation import integer

ActionLevels = int


def validate_levels(name: str, value: Any) -> ActionLevels:
    """The option `action_levels`, as plain data."""
    return integer(name, value, 2)


def choose_actions(
    env: Environment, levels: ActionLevels | None, max_steps: int | None, seed: int
) -> tuple[Actions, ActionLevels | None]:
    """Number the environment's actions, and tell it the numbering.

    Returns:
        The actions, and the value of `action_levels` that gives the same ones again.
    """
    actions = Actions.of(env.action_space, levels)
    if actions.continuous:
        if not implements(env, TakesLevels):
            raise InputError(f"{display_name(env)} has continuous actions, so it needs use_levels.")
        env.use_levels(actions)
    return actions, levels
