"""Plays episodes in a Gymnasium environment, which takes any action in its space."""

import copy
from typing import Any

import attrs
import numpy as np

from ..core import ComponentError
from ..core.records import Element
from ..envs import GymEnv
from .episodes import Batch, Outcome
from .policies import Act, Playable, act_of
from .seeding import Generators
from .spaces import Spaces


def reset(adapter: GymEnv, seed: int | None) -> tuple[Element, dict[str, Any]]:
    """Reset the adapted environment with its options, and give its observation and info."""
    options = {"options": copy.deepcopy(adapter.reset_options)} if adapter.reset_options else {}
    return adapter.env.reset(seed=seed, **options)


@attrs.frozen
class GymnasiumEpisodes:
    """Steps the user's environment with no adapter between, so that a rule costs little."""

    adapter: GymEnv
    spaces: Spaces
    masked: bool
    generators: Generators

    def play(self, policy: Playable, batch: Batch) -> list[Outcome]:
        """One episode of the policy for each of the batch's seeds."""
        act = act_of(policy, self.adapter, self.spaces)
        return [self._episode(act, seed, batch) for seed in batch.seeds]

    def _episode(self, act: Act, seed: int, batch: Batch) -> Outcome:
        step, mask_of, masked = self.adapter.env.step, self.adapter.mask_of, self.masked
        self.generators.seed(seed)
        observation, info = reset(self.adapter, seed)
        # Most environments give no mask, and asking at every step would cost them a tenth.
        total, warm_up, always = 0.0, batch.warm_up, self.spaces.masked
        for t in range(batch.limit):
            legal = mask_of(observation, info) if always or (info and masked) else None
            observation, reward, terminated, truncated, info = step(act(observation, legal))
            if t >= warm_up:
                try:
                    total += float(reward)
                except (TypeError, ValueError):
                    total += self._only_number(reward)
            if terminated or truncated:
                if terminated or not batch.continuing:
                    return total, t + 1, True
                if self.adapter.max_steps is None:  # It keeps its own time, and must be reset.
                    observation, info = reset(self.adapter, None)
        return total, batch.limit, False

    def _only_number(self, reward: object) -> float:
        try:
            return np.asarray(reward, float).item()
        except (TypeError, ValueError):
            title = self.adapter.title
            raise ComponentError(f"{title} gave the reward {reward!r}, not a number.") from None
