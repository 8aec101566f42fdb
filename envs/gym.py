"""The adapter that makes any `gymnasium.Env` with discrete actions an `Environment`."""

from collections.abc import Iterator
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import wrappers

from ..core import Axes, ComponentError, Model
from ..core.actions import Actions
from ..core.arrays import Bools, Floats
from .finite.blackjack import blackjack_model
from .finite.toy_text import table_model

# These leave observations, actions and rewards as they are.
TRANSPARENT = (
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
)


class GymEnv:
    """Steps `env` as it is, wrappers included. Each reset is seeded from the agent's stream."""

    masks_on_request: ClassVar[bool] = True
    keeps_time: ClassVar[bool] = True
    """It truncates by itself, so an agent can shorten its limit but not lengthen it."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        self.env = env
        self.observation_space, self.action_space = env.observation_space, env.action_space
        limits = [w._max_episode_steps for w in self.layers() if isinstance(w, wrappers.TimeLimit)]
        self.max_steps = min(limits, default=None)
        self._axes, self._actions = Axes.of(env.observation_space), Actions.of(env.action_space)
        self._info: dict[str, Any] = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> "GymEnv":
        """A Gymnasium environment may own windows or processes, so it is never copied."""
        return GymEnv(self.env)

    @property
    def title(self) -> str:
        return self.env.spec.id if self.env.spec else type(self.env.unwrapped).__name__

    def layers(self) -> Iterator[gymnasium.Wrapper[Any, Any, Any, Any]]:
        env = self.env
        while isinstance(env, gymnasium.Wrapper):
            yield env
            env = env.env

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        shown, self._info = self.env.reset(seed=int(rng.integers(2**63)))
        self._axes.write(shown, observation)

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        shown, reward, terminated, truncated, self._info = self.env.step(self._actions.nth(action))
        self._axes.write(shown, observation)
        try:
            return float(reward), terminated, truncated
        except TypeError:
            raise ComponentError(
                f"{self.title} gave the reward {reward!r}, not a number."
            ) from None

    def legal_actions(self, observation: Floats, mask: Bools) -> None:
        if np.shape(self._info.get("action_mask", ())) != mask.shape:
            raise ComponentError(
                f'Masks were asked for, but {self.title} gave no info["action_mask"] with one '
                f"entry for each of its {len(mask)} actions."
            )
        mask[:] = self._info["action_mask"]

    def model(self) -> Model | None:
        """Known only for Gymnasium's own classes: another `P` may not be what is stepped."""
        inner: Any = self.env.unwrapped
        if any(type(layer) not in TRANSPARENT for layer in self.layers()):
            return None
        match type(inner).__module__.removeprefix("gymnasium.envs.toy_text."):
            case "blackjack":
                return blackjack_model(inner.sab, inner.natural)
            case "frozen_lake" | "cliffwalking":
                return table_model(inner)
            case "taxi" if not inner.fickle_passenger:
                return table_model(inner)
        return None

    def render(self, observation: Floats) -> Any:
        inner = self.env.unwrapped
        if "rgb_array" not in inner.metadata.get("render_modes", ()):
            return None
        before, inner.render_mode = inner.render_mode, "rgb_array"
        try:
            return inner.render()
        finally:
            inner.render_mode = before
