"""Observations met while acting at random, for components that look before they learn."""

import copy
from typing import Any

import attrs
import numpy as np

from ..core import ComponentError
from ..core.arrays import Floats
from ..core.components import title
from .streams import SAMPLING, generator


@attrs.frozen
class Sampler:
    env: Any
    settings: Any
    width: int
    actions: int

    def __call__(self, count: int) -> Floats:
        env, rng = copy.deepcopy(self.env), generator(self.settings.seed, SAMPLING)
        rows, observation, left = np.empty((count, self.width)), np.zeros(self.width), 0
        for row in rows:
            if left == 0:
                env.reset(observation, rng)
                left = self.settings.max_steps
            row[:], mask = observation, np.ones(self.actions, bool)
            if self.settings.masks:
                env.legal_actions(observation, mask)
            action = int(np.argmax(mask + rng.random(self.actions)))
            _, terminated, truncated = env.step(action, observation, rng)
            left = 0 if terminated or truncated else left - 1
        if not np.isfinite(rows).all():
            raise ComponentError(
                f"The environment {title(env)} gave an observation that is not finite."
            )
        return rows
