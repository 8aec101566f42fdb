"""Plays episodes in a Gymnasium environment, which takes any action in its space."""

import copy
from typing import Any

import attrs
import numpy as np

from ..core import ComponentError
from ..core.arrays import Bools
from ..core.records import Element
from ..envs import GymEnv
from ..envs.gymnasium.old_api import name_old_api
from .episodes import Batch, Outcome
from .policies import Act, Playable, act_of
from .seeding import Generators
from .spaces import Spaces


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
        step, mask_of = self.adapter.env.step, self._mask_of if self.masked else None
        self.generators.seed(seed)
        observation, info = self._reset(seed)
        total, warm_up = 0.0, batch.warm_up
        for t in range(batch.limit):
            action = act(observation, mask_of and mask_of(observation, info))
            try:
                observation, reward, terminated, truncated, info = step(action)
            except (ValueError, AssertionError) as error:
                name_old_api(self.adapter.title, error)
                raise
            if t >= warm_up:
                try:
                    total += float(reward)
                except (TypeError, ValueError):
                    total += self._only_number(reward)
            if terminated or truncated:
                if not batch.continuing:
                    return total, t + 1, True
                observation, info = self._reset(None)
        return total, batch.limit, False

    def _reset(self, seed: int | None) -> tuple[Element, dict[str, Any]]:
        options = self.adapter.reset_options
        given = {"options": copy.deepcopy(options)} if options else {}
        return self.adapter.env.reset(seed=seed, **given)

    def _only_number(self, reward: object) -> float:
        try:
            return float(np.asarray(reward, float).item() if reward is not None else "")
        except (TypeError, ValueError):
            title = self.adapter.title
            raise ComponentError(f"{title} gave the reward {reward!r}, not a number.") from None

    def _mask_of(self, observation: Element, info: dict[str, Any]) -> Bools | None:
        adapter = self.adapter
        if not (info or adapter._has_masker or type(observation) is dict):
            return None
        row, legal = np.empty(len(self.spaces.observation)), self.spaces.numbered.mask(None)
        adapter._show(observation, info, row)
        adapter.legal_actions(row, legal)
        return legal
