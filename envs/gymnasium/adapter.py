"""The adapter that makes any `gymnasium.Env` an `Environment`."""

import copy
import pickle
import weakref
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.wrappers import TimeLimit

from ...core import Axes, ComponentError, InputError, Model
from ...core.actions import Actions
from ...core.arrays import Bools, Floats, Ints
from ...core.grid import Grid
from ..copying import copy_env, is_rebuilt, pack_env
from . import optional_methods
from .drawing import drawable
from .old_api import OLD_API, name_old_api
from .wrappers import GymnasiumEnv, exposed, layers, listed, wrap

SEEDS = 2**31
"""`np.random.seed` takes 32 bits, and a simulator in C often a signed integer."""
Start = Callable[[Floats, np.random.Generator], None]


class GymEnv:
    """Steps `env` itself, wrappers included. Each reset is seeded from the agent's stream.

    `reset_options` and `wrappers` are as for `make_env`. An environment that is `owned` is closed
    with the adapter.
    """

    keeps_time: ClassVar[bool] = True
    """It truncates by itself, so an agent can shorten its limit but not lengthen it."""

    def __init__(
        self,
        env: GymnasiumEnv,
        reset_options: Mapping[str, Any] | None = None,
        wrappers: Any = None,
        *,
        owned: bool = False,
    ) -> None:
        self._close = weakref.finalize(self, env.close) if owned else None
        self.env, self.wrappers = wrap(env, wrappers), listed(wrappers)
        if self._close and self._close.detach():
            self._close = weakref.finalize(self, self.env.close)
        self.reset_options = copy.deepcopy(dict(reset_options)) if reset_options else None
        try:
            self.observation_space = self.env.observation_space
            self.action_space = self.env.action_space
        except AttributeError as error:
            raise InputError(f"{self.title} needs an `{error.name}`.") from None
        limits = [w._max_episode_steps for w in layers(self.env) if isinstance(w, TimeLimit)]
        self.max_steps = min(limits, default=None)
        self._axes, self._mask, self._lender = Axes.of(self.observation_space), None, None
        self._has_masker = optional_methods.offering(layers(self.env), "action_masks") is not None
        self._actions: Actions | None = None
        self._shape = (len(self._axes),)
        self._elements: dict[int, Any] = {}
        self._first = int(self.action_space.start) if type(self.action_space) is Discrete else None

    @property
    def title(self) -> str:
        inner = self.env.unwrapped
        return getattr(inner.spec, "id", type(inner).__name__)

    @property
    def adapted(self) -> GymnasiumEnv:
        """What holds the state that a checkpoint keeps."""
        return self.env

    @property
    def reward_threshold(self) -> float | None:
        """The return at which it counts as solved, if it declares one."""
        inner = self.env.unwrapped
        declared = getattr(inner.spec, "reward_threshold", None)
        return getattr(inner, "reward_threshold", declared)

    @property
    def actions(self) -> Actions:
        self._actions = self._actions or Actions.of(self.action_space)
        return self._actions

    def use_levels(self, actions: Actions) -> None:
        """Number continuous actions as the agent does."""
        self._actions, self._elements = actions, {}

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        options = {"options": copy.deepcopy(self.reset_options)} if self.reset_options else {}
        try:
            given = self.env.reset(seed=int(rng.integers(SEEDS)), **options)
        except (TypeError, ValueError, AssertionError) as error:
            name_old_api(self.title, error)
            raise
        if not (isinstance(given, tuple | list) and len(given) == 2) or np.isscalar(given[1]):
            raise ComponentError(
                f"The `reset` of {self.title} gave {given!r}, not (observation, info). {OLD_API}"
            )
        self._show(given[0], given[1], observation)

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        element = self._element(action) if self._first is None else self._first + int(action)
        try:
            shown, reward, terminated, truncated, info = self.env.step(element)
        except (ValueError, AssertionError) as error:
            name_old_api(self.title, error)
            raise
        # Most steps are of this kind, and a call would cost them several per cent.
        if type(shown) is np.ndarray and not info and shown.shape == self._shape:
            observation[...], self._mask = shown, None
        else:
            self._show(shown, info, observation)
        try:
            return float(reward), terminated, truncated
        except (TypeError, ValueError):
            if isinstance(reward, np.ndarray | list | tuple) and np.size(reward) == 1:
                return float(np.asarray(reward).item()), terminated, truncated
        raise ComponentError(f"{self.title} gave the reward {reward!r}, not a number.")

    def legal_actions(self, observation: Floats, mask: Bools) -> None:
        if (given := self._mask) is None:
            if not self._has_masker:
                return
            given = optional_methods.mask(self.env, self.actions.shape)
        usual = (
            type(given) is np.ndarray and given.shape == mask.shape and given.dtype.kind in "biu"
        )
        try:
            mask[...] = given if usual else self.actions.mask(given)
        except InputError as error:
            raise ComponentError(
                f"For {self.title}, {error} To ignore it, give masks=False."
            ) from None

    @property
    def reset_anywhere(self) -> Start:
        return self._start("reset_anywhere", layers(self.env))

    @property
    def reset_to(self) -> Start:
        return self._start("reset_to", exposed(self.env))

    def model(self) -> Model | None:
        return optional_methods.model(self.env, bool(self.reset_options))

    def grid_layout(self) -> Grid | None:
        return optional_methods.layout(self.env)

    @property
    def format_policy(self) -> Callable[[Ints], str]:
        if (layer := optional_methods.offering(exposed(self.env), "format_policy")) is not None:
            return layer.format_policy
        if (grid := self.grid_layout()) is None:
            raise AttributeError("format_policy")
        return grid.format

    def for_rendering(self) -> "GymEnv":
        """A copy that can `render`, to be reset, stepped and closed in place of this one."""
        return self._around(*drawable(self.env))

    def render(self, observation: Floats) -> Any:
        """None, unless it was made to draw, as by `for_rendering`."""
        return self.env.render() if self.env.render_mode == "rgb_array" else None

    def freeze(self) -> None:
        """Stop running statistics, so that an evaluation's episodes all meet the same policy."""
        for layer in layers(self.env):
            if hasattr(type(layer), "update_running_mean"):
                layer.update_running_mean = False

    def close(self) -> None:
        """Close the environment if it was made for the adapter. A user's object stays open."""
        if self._close:
            self._close()

    def with_options(self, reset_options: Mapping[str, Any] | None, wrappers: Any) -> "GymEnv":
        """Another adapter of the same environment. Wrappers that it has are not put on twice."""
        more = None if listed(wrappers) == self.wrappers else wrappers
        new = GymEnv(self.env, reset_options or self.reset_options, more)
        new.wrappers, new._lender = self.wrappers + new.wrappers, self
        return new

    def detach(self) -> None:
        """Go on with a copy, and leave the user's object as it is."""
        self._lender, self.env = (self._lender, self.env), copy_env(self.env, successor=True)

    def __deepcopy__(self, memo: dict[int, Any]) -> "GymEnv":
        inner = self.env.unwrapped
        # Closing a copy that draws in the original's window would close that window.
        return self._around(copy_env(self.env), is_rebuilt(inner) and not inner.render_mode)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"env": pack_env(self.env), "_close": None, "_lender": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, env=pickle.loads(state["env"]))

    def _around(self, env: GymnasiumEnv, owned: bool) -> "GymEnv":
        new = object.__new__(type(self))
        close = weakref.finalize(new, env.unwrapped.close) if owned else None
        vars(new).update(vars(self), env=env, _close=close)
        return new

    def _element(self, action: int) -> Any:
        """A copy each time, since an environment may clip its action in place."""
        if (known := self._elements.get(action)) is not None:
            return known.copy()
        if type(element := self.actions.nth(action)) is np.ndarray:
            self._elements[action] = element.copy()
        return element

    def _show(self, shown: Any, info: Any, observation: Floats) -> None:
        self._mask = info.get("action_mask") if isinstance(info, dict) else None
        if self._mask is None and isinstance(shown, dict):
            self._mask = shown.get("action_mask")
        try:
            self._axes.write(shown, observation)
        except (TypeError, ValueError, LookupError):
            raise ComponentError(
                f"{self.title} showed {shown!r}, which does not have the form of "
                f"{self.observation_space}."
            ) from None

    def _start(self, name: str, stack: list[Any]) -> Start:
        if optional_methods.offering(stack, name) is None:
            raise AttributeError(name)
        return getattr(self, f"_{name}")

    def _reset_anywhere(self, observation: Floats, rng: np.random.Generator) -> None:
        with optional_methods.starting(self.env, "reset_anywhere", None, rng):
            self.reset(observation, rng)

    def _reset_to(self, observation: Floats, rng: np.random.Generator) -> None:
        with optional_methods.starting(
            self.env, "reset_to", self._axes.unflatten(observation), rng
        ):
            self.reset(observation, rng)
