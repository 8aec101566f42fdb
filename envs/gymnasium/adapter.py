"""The adapter that makes any `gymnasium.Env` an `Environment`."""

import math
from collections.abc import Callable, Mapping
from inspect import ismethod
from typing import Any, ClassVar

import attrs
import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.wrappers import TimeLimit

from ...core import (
    Actions,
    Axes,
    Bools,
    ComponentError,
    Floats,
    Grid,
    InputError,
    Ints,
    Mask,
    Model,
)
from ...core.spaces.masks import find_mask, is_flags
from ..adapter import Adapter
from ..layers import layers
from .drawing import drawable
from .optional_methods import custom_start, layer_with, offered, takes
from .wrappers import GymnasiumEnv, Wrappers, listed, snapshot, visible_layers, wrap

OLD_API = (
    "For the old Gym API, where `reset` takes no seed and `step` gives four values, use Shimmy: "
    "shimmy.GymV21CompatibilityV0(env=env)."
)
OLD_API_ERRORS = ("expected 5, got 4", "keyword argument 'seed'", "keyword argument 'options'")

Reset = Callable[[Floats, np.random.Generator], None]
Step = tuple[Any, Any, bool, bool, dict[str, Any]]


class GymEnv(Adapter):
    """A `gymnasium.Env` as an `Environment`. It steps the object itself, wrappers included.

    Each reset is seeded from the agent's random stream.

    Args:
        env: The environment.
        reset_options: Given to each `reset`.
        wrappers: Put around it, as by `make_env`.
        owned: Whether to close it with the adapter.
        continuing: Whether the task never ends. Its `TimeLimit` wrappers then do not truncate
            when the adapter steps it, so any truncation that remains is the environment's own.

    Raises:
        InputError: If it lacks a space, or a space or a wrapper cannot be used.
    """

    keeps_time: ClassVar[bool] = True
    """It truncates by itself, so an agent can shorten its limit but not lengthen it."""

    def __init__(
        self,
        env: GymnasiumEnv,
        reset_options: Mapping[str, Any] | None = None,
        wrappers: Wrappers = None,
        *,
        owned: bool = False,
        continuing: bool = False,
    ) -> None:
        try:
            env = wrap(env, wrappers)
        except InputError:
            if owned:
                env.close()
            raise
        self.wrappers, self.continuing = listed(wrappers), continuing
        super().__init__(env, reset_options, owned=owned)
        try:
            self.observation_space = self.env.observation_space
            self.action_space = self.env.action_space
        except AttributeError as error:
            raise InputError(f"{self.title} needs an `{error.name}`.") from None
        stack = layers(self.env)
        self.max_steps = min((limit for _, limit in _time_limits(self.env)), default=None)
        self.joined_masks = layer_with(stack, "action_masks") is not None
        """Whether it has `action_masks()`, which by sb3-contrib's rule joins the axes' masks."""
        self.initial_attributes = [snapshot(layer) for layer in stack]
        """Of each wrapper, to tell later whether it has gathered state."""
        self._axes = Axes.of(self.observation_space)
        self._row_shape = (len(self._axes),)
        plain = type(space := self.action_space) is Discrete
        self._first_action = int(space.start) if plain else None  # pyright: ignore[reportAttributeAccessIssue]

    @property
    def title(self) -> str:
        """What messages call it."""
        return getattr(self.env.unwrapped.spec, "id", super().title)

    @property
    def env(self) -> GymnasiumEnv:
        """The environment, with its wrappers."""
        return self.adapted

    @property
    def reward_threshold(self) -> float | None:
        """The return at which it counts as solved, if it declares one."""
        inner = self.env.unwrapped
        declared = getattr(inner.spec, "reward_threshold", None)
        return getattr(inner, "reward_threshold", declared)

    @property
    def axis_names(self) -> list[str] | None:
        """The environment's own, unless a wrapper may have changed the observations."""
        return getattr(visible_layers(self.env)[-1], "axis_names", None)

    @property
    def action_names(self) -> list[str] | None:
        """The environment's own, unless a wrapper may have changed the actions."""
        return getattr(visible_layers(self.env)[-1], "action_names", None)

    @property
    def step_env(self) -> Callable[[Any], Step]:
        """The `step` of `env`, for those who bypass the adapter's. It obeys `continuing`."""
        return self._step_without_limits if self._lifted else self.env.step

    def use_levels(self, actions: Actions) -> None:
        """Number the actions as the agent does."""
        self._actions = attrs.evolve(actions, joined_masks=self.joined_masks)

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        """Start an episode with a seed drawn from `rng`, and write its first observation."""
        try:
            result = self.reset_adapted(rng)
        except (TypeError, ValueError, AssertionError) as error:
            self._raise_if_old_api(error)
            raise
        if not (isinstance(result, tuple | list) and len(result) == 2) or np.isscalar(result[1]):
            raise ComponentError(
                f"The `reset` of {self.title} gave {result!r}, not (observation, info). {OLD_API}"
            )
        self.observe(self._axes, result[0], result[1], observation)

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        """Take an action, write the next observation, and give (reward, terminated, truncated)."""
        first = self._first_action
        element = self.actions.nth(action) if first is None else first + int(action)
        try:
            shown, reward, terminated, truncated, info = (
                self._step_without_limits(element) if self._lifted else self.adapted.step(element)
            )
        except (ValueError, AssertionError) as error:
            self._raise_if_old_api(error)
            raise
        # Most observations are flat arrays or numbers, and a call would cost several per cent.
        if type(info) is dict and type(shown) is np.ndarray and shown.shape == self._row_shape:
            self._mask, observation[...] = info.get("action_mask"), shown
        elif type(info) is dict and type(shown) is int and self._row_shape == (1,):
            self._mask, observation[0] = info.get("action_mask"), shown
        else:
            self.observe(self._axes, shown, info, observation)
        try:
            return float(reward), terminated, truncated
        except (TypeError, ValueError):
            if isinstance(reward, np.ndarray | list | tuple) and np.size(reward) == 1:
                return float(np.asarray(reward).item()), terminated, truncated
        raise ComponentError(f"{self.title} gave the reward {reward!r}, not a number.")

    def legal_actions(self, observation: Floats, mask: Bools) -> None:
        """Write the mask that came with the last observation, if one did."""
        if (given := self._mask) is not None or self.joined_masks:
            usual = self._first_action is not None and is_flags(given, mask.shape)
            mask[...] = given if usual else self._read_mask(given)

    def mask_of(self, observation: object, info: object) -> Bools | None:
        """The legal actions after a `reset` or `step` of `env`.

        Args:
            observation: What that call gave.
            info: Likewise.

        Returns:
            A flag for each action, from the first that exists of `info["action_mask"]`,
            `observation["action_mask"]` and `action_masks()`. None if none does.

        Raises:
            ComponentError: If the mask does not fit the action space.
        """
        given = find_mask(observation, info)
        return self._read_mask(given) if given is not None or self.joined_masks else None

    @property
    def reset_anywhere(self) -> Reset | None:
        """None unless the environment or a wrapper defines it."""
        return self._custom_reset("reset_anywhere", layers(self.env))

    @property
    def reset_to(self) -> Reset | None:
        """None unless a layer defines it whose observations are the agent's."""
        return self._custom_reset("reset_to", visible_layers(self.env))

    def model(self) -> Model | None:
        """Its dynamics, if it has a `model()` or is one of Gymnasium's tabular environments."""
        method = offered(self.env, "model")
        # Options may move the start, and the environment's own `model()` is not told of them.
        if method is None or not takes(method, 0) or (self.reset_options and ismethod(method)):
            return None
        return found if isinstance(found := method(), Model) else None

    def grid_layout(self) -> Grid | None:
        """How its states lie on a grid, if they do."""
        return method() if (method := offered(self.env, "grid_layout")) else None

    @property
    def format_policy(self) -> Callable[[Ints], str] | None:
        """None unless the environment defines it, or has a grid."""
        return offered(self.env, "format_policy") or getattr(self.grid_layout(), "format", None)

    @property
    def describe_state(self) -> Callable[[int], Mapping[str, object]] | None:
        """None unless the environment defines it, or is Gymnasium's Taxi."""
        return offered(self.env, "describe_state")

    def for_rendering(self) -> "GymEnv":
        """A copy that can `render`, to be reset, stepped and closed in place of this one."""
        drawn = self._adapting(*drawable(self.env))
        drawn.freeze()  # It is to show the policy that was evaluated.
        return drawn

    def render(self, observation: Floats) -> Any:
        """A picture of the current state; None unless its `render_mode` is "rgb_array"."""
        return self.env.render() if self.env.render_mode == "rgb_array" else None

    def freeze(self) -> None:
        """Stop running statistics, so that an evaluation's episodes all meet the same policy."""
        for layer in layers(self.env):
            if hasattr(type(layer), "update_running_mean"):
                layer.update_running_mean = False

    def with_options(
        self, reset_options: Mapping[str, Any] | None, wrappers: Wrappers, continuing: bool
    ) -> "GymEnv":
        """Another adapter of the same environment. Wrappers that it has are not put on twice."""
        more = None if listed(wrappers) == self.wrappers else wrappers
        new = GymEnv(self.env, reset_options or self.reset_options, more, continuing=continuing)
        new.wrappers, new._keep_alive = self.wrappers + new.wrappers, self
        new.initial_attributes[-len(self.initial_attributes) :] = self.initial_attributes
        return new

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_lifted": []}

    def _hold(self, adapted: GymnasiumEnv) -> None:
        self.adapted, self._lifted = adapted, _time_limits(adapted) if self.continuing else []

    def _step_without_limits(self, action: Any) -> Step:
        """The limits are lifted where they are, since the wrappers around them act on `truncated`.

        They are put back at once, since the object may be the user's.
        """
        try:
            for layer, _ in self._lifted:
                layer._max_episode_steps = math.inf
            return self.adapted.step(action)
        finally:
            for layer, limit in self._lifted:
                layer._max_episode_steps = limit

    def _read_mask(self, given: Mask) -> Bools:
        given = self.env.get_wrapper_attr("action_masks")() if given is None else given
        return super()._read_mask(given)

    def _custom_reset(self, name: str, stack: list[Any]) -> Reset | None:
        def reset(observation: Floats, rng: np.random.Generator) -> None:
            wanted = [self._axes.unflatten(observation)] if name == "reset_to" else []
            with custom_start(layer_with(layers(self.env), name), name, *wanted):
                self.reset(observation, rng)

        return None if layer_with(stack, name) is None else reset

    def _raise_if_old_api(self, error: Exception) -> None:
        """A wrapper may be the first to trip over the old API, so only the error's text tells."""
        if any(text in str(error) for text in OLD_API_ERRORS):
            raise ComponentError(
                f"{self.title} does not follow Gymnasium's API ({error}). It needs reset(seed=, "
                "options=) to give (observation, info), and step to give (observation, reward, "
                f"terminated, truncated, info). {OLD_API}"
            ) from error


def _time_limits(env: GymnasiumEnv) -> list[tuple[Any, int]]:
    """Each `TimeLimit` among the wrappers, with its number of steps."""
    return [(x, x._max_episode_steps) for x in layers(env) if isinstance(x, TimeLimit)]
