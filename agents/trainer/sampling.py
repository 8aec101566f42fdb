"""Observations for components that look before they learn."""

import copy
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ...core import Axes, Bools, ComponentError, Floats, InputError
from ...core.components import display_name
from ...envs.copying import CopyError
from ..control.time_limits import MAX_EPISODE_STEPS
from ..recipes.settings import Settings
from ..rollouts import Chooser, Rollout, at_random
from .random_streams import SAMPLING, generator


@attrs.frozen
class Sampler:
    """`Task.sample`: observations met in a copy of the environment."""

    env: Any
    settings: Settings
    actions: int

    def __call__(self, count: int, choose: Chooser | None = None) -> Floats:
        try:
            rows = self._from(copy.deepcopy(self.env), count, choose)
        except CopyError:  # It can still be trained on, so it can be sampled too.
            rows = self._from(self.env, count, choose)
        if not np.isfinite(rows).all():
            raise ComponentError(
                f"The environment {display_name(self.env)} gave an observation that is not finite."
            )
        return rows

    def _from(self, env: Any, count: int, choose: Chooser | None) -> Floats:
        rng, rows = generator(self.settings.seed or 0, SAMPLING), []
        rollout = Rollout(env, self.actions, self.settings.masks, rng=rng, budget=count)
        policy = choose or at_random(rng)

        def record(row: Floats, legal: Bools) -> int:
            rows.append(row.copy())
            return policy(row, legal)

        while rollout.left:
            rollout.play(record, self.settings.max_steps or MAX_EPISODE_STEPS)
        return np.array(rows)


@attrs.frozen
class GivenSample:
    """`Task.sample` for an agent with no environment: an even spread of what it was given."""

    axes: Axes
    observations: Sequence[Any] | np.ndarray | None

    def __call__(self, count: int) -> Floats:
        if self.observations is None or not len(self.observations):
            raise InputError(
                "A component looks at observations before it learns, and this agent has no "
                "environment to show them. Give for_spaces some, as sample=."
            )
        picks = np.arange(count) * len(self.observations) // count
        return np.array([self.axes.flatten(self.observations[pick]) for pick in picks.tolist()])
