"""How much each logged episode counts for a policy, and where that policy leaves the log."""

import math
from functools import cached_property

import attrs
import numpy as np

from ..core.arrays import Bools, Floats, Ints
from ..plugins.estimators.importance import Moments
from .steps import Steps

ALL = 0.995
"""Probabilities that sum to this leave no room for another action, once rounding is allowed for."""


@attrs.frozen(eq=False)
class Habits:
    """What was done in each state."""

    pairs: Ints
    """Of each row."""
    counts: Ints
    chances: Floats
    """Of each action that was seen. Exact where its logged probability is always the same."""

    @classmethod
    def of(cls, steps: Steps, states: Ints, shape: tuple[int, int]) -> "Habits":
        pairs = (states * shape[1]).take(steps.situations)
        pairs += steps.actions
        counts = np.bincount(pairs, minlength=math.prod(shape)).reshape(shape)
        if steps.probabilities is None:
            return cls(pairs, counts, counts / np.maximum(counts.sum(axis=1), 1)[:, None])
        inverses = np.bincount(pairs, steps.inverses, counts.size).reshape(shape)
        return cls(pairs, counts, counts / np.maximum(inverses, 1))

    @property
    def never(self) -> Bools:
        """The actions that had no chance, as against those that just did not come up."""
        complete = self.chances.sum(axis=1, keepdims=True) >= ALL
        return (self.counts == 0) & (complete | ~self.counts.any(axis=0))


@attrs.frozen(eq=False, slots=False)
class Weights:
    """With ratio(t) = target / behaviour, an episode weighs ratio(0) ... ratio(t) at step t."""

    ratios: Floats
    """Of each row."""
    logarithms: Floats
    """Of each episode's last weight, which may fit no float."""
    per_decision: Floats
    """Each episode's sum of discounted rewards, each by the weight at its step."""
    arrivals: Floats
    """How often an episode of the policy meets each situation."""
    by_pair: Floats
    """The mean weight of the rows of each state and action."""
    returns: Floats
    """The mean return of their episodes, by those weights; NaN where they have none."""
    forced: float
    """How often an episode of the policy departs from an action that was certain."""
    expected: float
    """The mean cube of the last weight of the policy's episodes, were steps independent."""

    @classmethod
    def of(
        cls, steps: Steps, habits: Habits, target: Floats, gamma: float, returns: Floats
    ) -> "Weights":
        """`steps` must have probabilities. `target` has a row for each situation."""
        assert steps.probabilities is not None
        ratios, arrivals = np.empty(len(steps.rewards)), np.zeros(len(target))
        logarithms, per_decision = np.zeros((2, steps.episodes))
        weights, by_pair, forced = np.ones(steps.episodes), np.zeros((2, habits.counts.size)), 0.0
        expected, ended, alive = 1.0, 0.0, steps.episodes
        for t, (width, rows) in enumerate(steps.slices()):
            here, behaviour, now = (
                steps.situations[rows],
                steps.probabilities[rows],
                weights[:width],
            )
            ratio = target.ravel()[here * target.shape[1] + steps.actions[rows]]
            if (certain := behaviour >= 1).any():
                forced += float(now[certain] @ (1 - ratio[certain]))
            np.add.at(arrivals, here, now)
            ratios[rows] = ratio = ratio / behaviour
            logarithms[:width] += np.log(ratio)
            ended += alive - now.sum()  # An episode that is over keeps its weight.
            now *= ratio
            if (alive := now.sum()) + ended > 0:
                expected *= float((now @ (ratio * ratio * ratio) + ended) / (alive + ended))
            np.add.at(by_pair[0], habits.pairs[rows], now)
            np.add.at(by_pair[1], habits.pairs[rows], now * returns[:width])
            per_decision[:width] += gamma**t * now * steps.rewards[rows]
        total, earned = by_pair.reshape(2, *habits.counts.shape)
        means = total / np.maximum(habits.counts, 1), earned / total
        count = steps.episodes
        return cls(
            ratios, logarithms, per_decision, arrivals / count, *means, forced / count, expected
        )

    @cached_property
    def last(self) -> Floats:
        return np.exp(self.logarithms)

    @cached_property
    def relative(self) -> Floats:
        """In units of the largest."""
        return np.nan_to_num(np.exp(self.logarithms - self.logarithms.max()))

    @cached_property
    def heavy(self) -> float:
        """A high weight among the policy's episodes: the cube root of its mean cube."""
        seen = self.last**3 @ self.relative / self.relative.sum()
        return float(max(self.expected, seen)) ** (1 / 3)

    @cached_property
    def effective_sample_size(self) -> float:
        relative = self.relative
        sums = np.array([relative.sum(), relative @ relative, 0])
        return float(Moments(self.logarithms.max(), sums).effective_sample_size)
