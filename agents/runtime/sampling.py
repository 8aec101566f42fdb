"""Observations for components that look before they learn, and for pictures."""

import copy
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from ...core import Axes, ComponentError
from ...core.arrays import Bools, Floats
from ...core.components import title
from .streams import SAMPLING, generator

Chooser = Callable[[Floats, Bools], int]


def roam(
    env: Any, settings: Any, actions: int, choose: Chooser | None = None
) -> Iterator[tuple[Floats, bool]]:
    """Endless observations, each with whether it is an episode's last. By default, at random."""
    rng = generator(settings.seed, SAMPLING)
    observation = np.zeros(len(Axes.of(env.observation_space)))
    while True:
        env.reset(observation, rng)
        for _ in range(settings.max_steps):
            yield observation, False
            mask = np.ones(actions, bool)
            if settings.masks:
                env.legal_actions(observation, mask)
            action = choose(observation, mask) if choose else np.argmax(mask + rng.random(actions))
            if any(env.step(int(action), observation, rng)[1:]):
                break
        yield observation, True


@attrs.frozen
class Sampler:
    """`Task.sample`."""

    env: Any
    settings: Any
    actions: int

    def __call__(self, count: int, choose: Chooser | None = None) -> Floats:
        steps = roam(copy.deepcopy(self.env), self.settings, self.actions, choose)
        met = (observation.copy() for observation, last in steps if not last)
        rows = np.array(list(itertools.islice(met, count)))
        if not np.isfinite(rows).all():
            raise ComponentError(
                f"The environment {title(self.env)} gave an observation that is not finite."
            )
        return rows
