"""The behaviour policy as a log shows it, and the importance weights of a target policy."""

import math
from functools import cached_property

import numpy as np

from ..core import Floats, Ints
from .packed_steps import PackedSteps

NEARLY_ONE = 0.995
"""Probabilities that sum to this leave no room for another action, once rounding is allowed for."""


class BehaviourPolicy:
    """The logged policy in each state, from its probabilities or else from its frequencies.

    Args:
        steps: the logged steps.
        states: the state of each context.
        shape: the numbers of states and of actions.

    Attributes:
        pairs: for each row, `state * actions + action`.
        counts: `[state, action]`, how many rows each pair has.
        probabilities: `[state, action]`, nonzero only for logged actions. They are exact where a
            pair's logged probability is constant.
        unsupported: `[state, action]`, the actions with probability 0, as opposed to those that are
            absent by chance.
    """

    def __init__(self, steps: PackedSteps, states: Ints, shape: tuple[int, int]) -> None:
        self.pairs = (states * shape[1]).take(steps.contexts) + steps.actions
        self.counts = counts = np.bincount(self.pairs, minlength=math.prod(shape)).reshape(shape)
        if steps.probabilities is None:
            chances = counts.sum(axis=1, keepdims=True)
        else:
            chances = np.bincount(self.pairs, steps.inverse_probabilities, counts.size).reshape(
                shape
            )
        self.probabilities = counts / np.maximum(chances, 1)
        complete = self.probabilities.sum(axis=1, keepdims=True) >= NEARLY_ONE
        self.unsupported = (counts == 0) & (complete | ~counts.any(axis=0))


class ImportanceWeights:
    """With ratio(t) = target / behaviour, an episode weighs ratio(0) ... ratio(t) at step t.

    Args:
        steps: the logged steps, which must have probabilities.
        behaviour: the policy that took them.
        target: the probabilities of the policy to be judged, `[context, action]`.
        returns: each episode's return.

    Attributes:
        ratios: the importance ratio of each row.
        final: each episode's weight at its last step, which may overflow.
        relative: the final weights divided by the largest, which cannot overflow.
        effective_sample_size: Kish's (sum of weights)^2 / (sum of squared weights), or 0.
        occupancy: how often an episode of the target policy meets each context.
        pair_weights: `[state, action]`, the mean weight of the pair's rows.
        pair_returns: `[state, action]`, the mean return of their episodes by those weights, or NaN.
        overruled: how often an episode of the target policy departs from an action that the
            behaviour took with probability 1.
    """

    def __init__(
        self, steps: PackedSteps, behaviour: BehaviourPolicy, target: Floats, returns: Floats
    ) -> None:
        assert steps.probabilities is not None
        self.ratios, occupancy = np.empty(len(steps.rewards)), np.zeros(len(target))
        weights, log_weights = np.ones(steps.episodes), np.zeros(steps.episodes)
        pair_weights, pair_returns = np.zeros((2, *behaviour.counts.shape))
        overruled, self._expected_cube, ended, running = 0.0, 1.0, 0.0, steps.episodes
        for size, rows in steps.batches:
            contexts, logged = steps.contexts[rows], steps.probabilities[rows]
            weight = weights[:size]
            wanted = target.ravel()[contexts * target.shape[1] + steps.actions[rows]]
            if (certain := logged >= 1).any():
                overruled += float(weight[certain] @ (1 - wanted[certain]))
            np.add.at(occupancy, contexts, weight)
            self.ratios[rows] = ratio = wanted / logged
            log_weights[:size] += np.log(ratio)
            ended += running - weight.sum()  # An episode that is over keeps its weight.
            weight *= ratio
            if (running := weight.sum()) + ended > 0:
                cubes = weight @ (ratio * ratio * ratio)
                self._expected_cube *= float((cubes + ended) / (running + ended))
            np.add.at(pair_weights.ravel(), behaviour.pairs[rows], weight)
            np.add.at(pair_returns.ravel(), behaviour.pairs[rows], weight * returns[:size])
        self.final = np.exp(log_weights)
        self.relative = relative = np.nan_to_num(np.exp(log_weights - log_weights.max()))
        self.effective_sample_size = float(relative.sum() ** 2 / max(relative @ relative, 1))
        self.occupancy, self.overruled = occupancy / steps.episodes, overruled / steps.episodes
        self.pair_weights = pair_weights / np.maximum(behaviour.counts, 1)
        self.pair_returns = pair_returns / pair_weights

    @cached_property
    def heavy_weight(self) -> float:
        """A high final weight among the target's episodes: the cube root of the mean cube.

        That mean is the one that the log shows or, if larger, the one that independent steps give.
        """
        observed_cube = self.final**3 @ self.relative / self.relative.sum()
        return float(max(self._expected_cube, observed_cube)) ** (1 / 3)
