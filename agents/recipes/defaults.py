"""The components that an agent gets when none is named, by the kind of space and the estimator."""

from typing import Any

import numpy as np

from ...core import Actions, Axes, Registry, TaskKind, default_registry
from ...core.capabilities import has, target_of
from ...core.registry.specs import Spec, is_spec
from ...core.table import MAX_PAIRS
from ...envs import make_env
from ...plugins.improvers.regional import FADING
from ...plugins.spaces import is_categorical
from .action_levels import choose_actions
from .settings import Settings

DISCRETE: dict[str, Spec] = {
    "discretizer": "identity",
    "estimator": "first-visit:recency=3",
    "improver": {
        "name": "optimistic",
        "epsilon": "decay:scale=60,power=0.9,per_cell=true",
    },
}
CONTINUOUS: dict[str, Spec] = {
    "discretizer": "adaptive",
    "estimator": "every-entry:recency=3",
    "improver": {
        "name": "sticky",
        "hold": "decay:start=0.3,scale=300",
        "epsilon": "decay:start=0.3,scale=50",
        "optimism": 0.5,
    },
}
COVERING: dict[str, Spec] = {"improver": "epsilon-greedy:epsilon=0.1"}
"""An off-policy estimator learns its target's values, so the behaviour need never turn greedy."""
BY_KIND: dict[str, dict[str, Spec]] = {
    # Monte Carlo needs episodes that end.
    "continuing": {"estimator": "auto"},
    # If exploration faded, self-play would narrow to a few lines, and an opponent may go anywhere.
    "games": {"improver": {"name": "optimistic", "epsilon": 0.2}},
}


def defaults(
    axes: Axes,
    actions: Actions,
    kind: TaskKind,
    estimator: object = None,
    discretizer: object = None,
) -> dict[str, Spec]:
    """Choose the components that suit a task.

    Args:
        axes: The axes of an observation.
        actions: The numbered actions.
        kind: The kind of task.
        estimator: The estimator, if it is known. Its own `defaults` have the last word.
        discretizer: The discretizer, if it is known.

    Returns:
        A spec for each of "discretizer", "estimator" and "improver".
    """
    specs = dict(DISCRETE if is_categorical(axes) else CONTINUOUS)
    if is_categorical(axes) and not (axes.countable and axes.count * actions.count <= MAX_PAIRS):
        specs["discretizer"] = "seen"
    specs |= BY_KIND.get(kind.name, {})
    if has(discretizer, "cells_of"):
        specs["improver"] = FADING
    if has(discretizer, "features"):
        specs["improver"] = "uncertain"
    if target_of(estimator) is not None:
        specs |= COVERING
    return specs | dict(estimator.defaults(axes) if has(estimator, "defaults") else {})


def may_run_away(axes: Axes, discretizer: object) -> bool:
    """Whether exploring may carry a task that never ends so far that the agent never comes back.

    A table of bounded observations learns the way back from anywhere. Features are spent on the
    places where the agent has been.
    """
    return has(discretizer, "features") or not np.isfinite(axes.high - axes.low).all()


def default_levels(axes: Axes, kind: TaskKind, estimator: Any, registry: Registry) -> Any:
    """The `action_levels` that the estimator asks for, if any. It may be a spec, or None."""
    estimator = BY_KIND.get(kind.name, {}).get("estimator") if estimator is None else estimator
    built = registry.build("estimator", estimator) if is_spec(estimator) else estimator
    return built.defaults(axes).get("action_levels") if has(built, "defaults") else None


def defaults_for(table: dict[str, Any], registry: Registry | None = None) -> dict[str, Spec]:
    """The same for the keys of an experiment."""
    registry = registry or default_registry()
    env = make_env(table["env"], registry, None, table.get("reset_options"), table.get("wrappers"))
    asked = Settings(action_levels=table.get("action_levels"), max_steps=table.get("max_steps"))
    actions, _ = choose_actions(env, asked.action_levels, asked.max_steps, seed=0)
    known: list[Any] = [Axes.of(env.observation_space), actions]
    known.append(TaskKind.of(env, table.get("continuing")))
    for kind in ("estimator", "discretizer"):  # Each has a say in the defaults that follow.
        given = table.get(kind) or defaults(*known)[kind]
        known.append(registry.build(kind, given) if is_spec(given) else given)
    return defaults(*known)
