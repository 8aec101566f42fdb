"""Finds an environment's model, and maps its state and action indices to the env's spaces."""

import contextlib
from collections.abc import Sequence
from typing import Any

import attrs
import gymnasium
import numpy as np
from gymnasium import spaces

from ...core import Actions, Axes, Floats, InputError, Ints, Model
from ...core.capabilities import has
from ...core.components import display_name
from ...core.errors import numbers
from ...envs.making import EnvLike, make_env
from ...plugins.improvers.fixed import as_probabilities

ModelLike = EnvLike | Model | None


def model_of(env: ModelLike) -> Model | None:
    """Find an environment's model.

    Args:
        env: an environment, or its name.

    Returns:
        The model, with each state's observation in `observations`; None if it is not known.

    Raises:
        InputError: if the model does not fit the environment's spaces.
    """
    return known.model if (known := EnvModel.find(env)) else None


@attrs.frozen(eq=False)
class EnvModel:
    """A model, with the elements of the action space that its action numbers stand for."""

    model: Model
    actions: Actions

    @classmethod
    def find(cls, env: Any) -> "EnvModel | None":
        """The model of an environment, or None if it has none.

        Args:
            env: an environment, its name, a `Model` or None.

        Raises:
            InputError: if the model does not fit the environment's spaces.
        """
        if isinstance(env, Model):
            return cls(env, Actions.of(spaces.Discrete(env.actions)))
        if env is None:
            return None
        if isinstance(env, gymnasium.Env) or not hasattr(env, "step"):
            made = make_env(env)
            with contextlib.closing(made) if has(made, "close") else contextlib.nullcontext():
                return cls.find(made)
        # A user's environment may have an unrelated attribute called `model`.
        if (model := env.model() if callable(getattr(env, "model", None)) else None) is None:
            return None
        if not isinstance(model, Model):
            raise InputError(
                f"`model()` of {display_name(env)} gave {type(model).__name__}, not a Model."
            )
        return cls(_with_observations(model, env), _actions(model, env))

    @classmethod
    def of(cls, env: ModelLike) -> "EnvModel":
        """Like `find`, but raises InputError if there is no model."""
        if (known := cls.find(env)) is None:
            name = "An agent with no environment" if env is None else display_name(env)
            raise InputError(f"{env if isinstance(env, str) else name} has no known model.")
        return known

    def elements(self, numbers: Ints) -> Any:
        """The actions with these numbers. Tuples and dictionaries come in an array of objects."""
        listed = [self.actions.nth(number) for number in range(self.actions.count)]
        if isinstance(listed[0], tuple | dict):
            return np.fromiter(listed, object)[numbers]
        return np.array(listed)[numbers]

    def probabilities(self, policy: Any) -> Floats:
        """A policy as `[state, action]` probabilities, from those or an action for each state."""
        try:
            rows = numbers("The policy", policy)
        except InputError:  # Its actions may be dictionaries, or tuples of unequal parts.
            if not isinstance(policy, Sequence | np.ndarray):
                raise
            rows = np.array([self.actions.axes.flatten(action) for action in policy])
        rows = as_probabilities(rows, self.model.states, self.actions, "states")
        return rows / rows.sum(axis=1, keepdims=True) * np.ones((self.model.states, 1))


def _actions(model: Model, env: Any) -> Actions:
    actions = Actions.of(env.action_space, "all")
    if actions.continuous:
        discrete = actions.axes.discrete
        share = model.actions / np.prod(actions.shape, where=discrete)
        actions = Actions.of(env.action_space, max(2, round(share ** (1 / (~discrete).sum()))))
    if actions.count != model.actions:
        raise InputError(
            f"The model of {display_name(env)} has {model.actions} actions, but "
            f"{env.action_space} has {actions.count}. A model numbers them from 0, in the order "
            "of the space."
        )
    return actions


def _with_observations(model: Model, env: Any) -> Model:
    """The model, once its observations are known to lie in the observation space.

    Plain state numbers are shifted to a space that does not start at 0.
    """
    axes, shown = Axes.of(env.observation_space), model.observations
    if shown.shape[1] == len(axes):
        outside = ~axes.holds(shown)
        if not outside.any():
            return model
        numbered = len(axes) == 1 and (shown[:, 0] == np.arange(model.states)).all()
        if numbered and axes.countable and axes.count == model.states:
            return attrs.evolve(model, observations=shown + axes.low)
        if not (outside & model.live).any():
            return model
    raise InputError(
        f"The states of the model of {display_name(env)} show observations outside {axes.space}. "
        "Give the Model observations=, with a flattened observation for each state."
    )
