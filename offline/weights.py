"""The behaviour policy as a log shows it, and the importance weights of a target policy."""

import math
from functools import cached_property

import numpy as np

from ..core import Floats, Ints
from .packed_steps import PackedSteps

NEARLY_ONE = 0.995
"""Probabilities that sum to this leave no room for another action, once rounding is allowed for."""


class BehaviourPolicy:
    """Logged steps by state and action, and the policy that took them.

    Args:
        steps: the logged steps.
        states: the state of each context.
        shape: the numbers of states and of actions.

    Attributes:
        pairs: for each row, `state * actions + action`.
        inverses: for each row, one over its logged probability; 1 if the log has none.
        counts: `[state, action]`, how many rows each pair has.
        probabilities: `[state, action]`, nonzero only for logged actions. They are exact where a
            pair's logged probability is constant. If the log has none, they are frequencies.
        taken: for each row, the probability of its action, logged or else by frequency.
        unsupported: `[state, action]`, the actions with probability 0, as opposed to those that are
            absent by chance.
    """

    def __init__(self, steps: PackedSteps, states: Ints, shape: tuple[int, int]) -> None:
        self.steps, self.pairs = steps, (states * shape[1]).take(steps.contexts) + steps.actions
        self.counts = counts = np.bincount(self.pairs, minlength=math.prod(shape)).reshape(shape)
        if steps.probabilities is None:
            self.probabilities = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            self.taken = self.probabilities.take(self.pairs)
            self.inverses = np.ones(len(self.pairs))
        else:
            self.taken, self.inverses = steps.probabilities, 1 / steps.probabilities
            visits = np.bincount(self.pairs, self.inverses, counts.size).reshape(shape)
            self.probabilities = counts / np.maximum(visits, 1)
        complete = self.probabilities.sum(axis=1, keepdims=True) >= NEARLY_ONE
        self.unsupported = (counts == 0) & (complete | ~counts.any(axis=0))


class ImportanceWeights:
    """With ratio(t) = target / behaviour, an episode weighs ratio(0) ... ratio(t) at step t.

    Args:
        behaviour: the logged steps, and the policy that took them.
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

    def __init__(self, behaviour: BehaviourPolicy, target: Floats, returns: Floats) -> None:
        steps = behaviour.steps
        self.ratios, occupancy = np.empty(len(steps.rewards)), np.zeros(len(target))
        weights, log_weights = np.ones(steps.episodes), np.zeros(steps.episodes)
        pair_weights, pair_returns = np.zeros((2, *behaviour.counts.shape))
        overruled, self._expected_cube, ended, running = 0.0, 1.0, 0.0, steps.episodes
        for size, rows in steps.batches:
            contexts, logged, weight = steps.contexts[rows], behaviour.taken[rows], weights[:size]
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
