"""The behaviour policy as a log shows it, and the importance weights of a target policy."""

import math
from functools import cached_property

import attrs
import numpy as np

from ..core import Bools, Floats, Ints
from .packed_steps import PackedSteps

NEARLY_ONE = 0.995
"""Probabilities that sum to this leave no room for another action, once rounding is allowed for."""


@attrs.frozen(eq=False)
class BehaviourPolicy:
    """The logged policy in each state. `counts` and `probabilities` are `[state, action]`."""

    pairs: Ints
    """The number of each row's state and action."""
    counts: Ints
    probabilities: Floats
    """Nonzero only for logged actions. Exact where a pair's logged probability is constant."""

    @classmethod
    def of(cls, steps: PackedSteps, states: Ints, shape: tuple[int, int]) -> "BehaviourPolicy":
        """Estimates the policy, from frequencies if need be. `states` has each context's state."""
        pairs = (states * shape[1]).take(steps.contexts)
        pairs += steps.actions
        counts = np.bincount(pairs, minlength=math.prod(shape)).reshape(shape)
        if steps.probabilities is None:
            return cls(pairs, counts, counts / np.maximum(counts.sum(axis=1), 1)[:, None])
        inverses = np.bincount(pairs, steps.inverse_probabilities, counts.size).reshape(shape)
        return cls(pairs, counts, counts / np.maximum(inverses, 1))

    @property
    def unsupported(self) -> Bools:
        """The actions with probability 0, as opposed to those that are absent by chance."""
        complete = self.probabilities.sum(axis=1, keepdims=True) >= NEARLY_ONE
        return (self.counts == 0) & (complete | ~self.counts.any(axis=0))


@attrs.frozen(eq=False, slots=False, kw_only=True)
class ImportanceWeights:
    """With ratio(t) = target / behaviour, an episode weighs ratio(0) ... ratio(t) at step t."""

    ratios: Floats
    """The importance ratio of each row."""
    log_weights: Floats
    """The logarithm of each episode's final weight, since the weight itself may overflow."""
    occupancy: Floats
    """How often an episode of the target policy meets each context."""
    pair_weights: Floats
    """`[state, action]`: the mean weight of its rows."""
    pair_returns: Floats
    """`[state, action]`: the mean return of their episodes, by those weights; else NaN."""
    overruled: float
    """How often an episode of the target policy departs from an action that was certain."""
    expected_cube: float
    """The mean cube of the final weight of the target's episodes, were steps independent."""

    @classmethod
    def of(
        cls, steps: PackedSteps, behaviour: BehaviourPolicy, target: Floats, returns: Floats
    ) -> "ImportanceWeights":
        """`steps` must have probabilities. `target` is `[context, action]`."""
        assert steps.probabilities is not None
        ratios, occupancy = np.empty(len(steps.rewards)), np.zeros(len(target))
        weights, log_weights = np.ones(steps.episodes), np.zeros(steps.episodes)
        pair_weights, pair_returns = np.zeros((2, behaviour.counts.size))
        overruled, expected_cube, ended, running = 0.0, 1.0, 0.0, steps.episodes
        for size, rows in steps.batches:
            contexts, weight, logged = (
                steps.contexts[rows],
                weights[:size],
                steps.probabilities[rows],
            )
            wanted = target.ravel()[contexts * target.shape[1] + steps.actions[rows]]
            if (certain := logged >= 1).any():
                overruled += float(weight[certain] @ (1 - wanted[certain]))
            np.add.at(occupancy, contexts, weight)
            ratios[rows] = ratio = wanted / logged
            log_weights[:size] += np.log(ratio)
            ended += running - weight.sum()  # An episode that is over keeps its weight.
            weight *= ratio
            if (running := weight.sum()) + ended > 0:
                cubes = weight @ (ratio * ratio * ratio)
                expected_cube *= float((cubes + ended) / (running + ended))
            np.add.at(pair_weights, behaviour.pairs[rows], weight)
            np.add.at(pair_returns, behaviour.pairs[rows], weight * returns[:size])
        shape = behaviour.counts.shape
        return cls(
            ratios=ratios,
            log_weights=log_weights,
            occupancy=occupancy / steps.episodes,
            pair_weights=pair_weights.reshape(shape) / np.maximum(behaviour.counts, 1),
            pair_returns=(pair_returns / pair_weights).reshape(shape),
            overruled=overruled / steps.episodes,
            expected_cube=expected_cube,
        )

    @cached_property
    def final(self) -> Floats:
        """Each episode's weight at its last step."""
        return np.exp(self.log_weights)

    @cached_property
    def relative(self) -> Floats:
        """The final weights divided by the largest, which cannot overflow."""
        return np.nan_to_num(np.exp(self.log_weights - self.log_weights.max()))

    @cached_property
    def heavy_weight(self) -> float:
        """A high weight among the target's episodes: the cube root of its mean cube."""
        observed_cube = self.final**3 @ self.relative / self.relative.sum()
        return float(max(self.expected_cube, observed_cube)) ** (1 / 3)

    @cached_property
    def effective_sample_size(self) -> float:
        """Kish's (sum of weights)^2 / (sum of squared weights); 0 where there is no weight."""
        return float(self.relative.sum() ** 2 / max(self.relative @ self.relative, 1))
