"""Observations for components that look before they learn, and for pictures."""

import copy
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from ...core import Axes, ComponentError, InputError
from ...core.arrays import Bools, Floats
from ...core.components import display_name
from ...envs.copying import CopyError
from ..recipes.settings import Settings
from .random_streams import SAMPLING, generator
from .step_limit import MAX_EPISODE_STEPS

Chooser = Callable[[Floats, Bools], int]


def rollout_observations(
    env: Any, settings: Settings, actions: int, choose: Chooser | None = None
) -> Iterator[tuple[Floats, bool]]:
    """Endless observations, each with whether it is an episode's last. By default, at random."""
    rng = generator(settings.seed or 0, SAMPLING)
    observation = np.zeros(len(Axes.of(env.observation_space)))
    while True:
        env.reset(observation, rng)
        for _ in range(settings.max_steps or MAX_EPISODE_STEPS):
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
        steps = rollout_observations(env, self.settings, self.actions, choose)
        met = (observation.copy() for observation, last in steps if not last)
        return np.array(list(itertools.islice(met, count)))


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
