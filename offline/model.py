"""The model that a log suggests: what followed each action in each state, on average."""

from collections.abc import Callable, Iterator

import attrs
import numpy as np
from scipy import sparse

from ..core import InputError
from ..core.arrays import Bools, Floats, Ints
from .numbering import numbered
from .steps import Steps

MAX_WORK = 10**10
"""Pairs and transitions, times the steps of the longest episode."""


@attrs.frozen(eq=False)
class Fitted:
    counts: Floats
    """How often each action was taken in each state."""
    rewards: Floats
    """Its mean reward."""
    moves: sparse.csr_array
    """For each pair, the chance of each next state. The rest is the chance of an end."""
    mix: Floats
    """The share of each action in each state."""

    def action_values(self, after: Floats, gamma: float) -> Floats:
        """An action that a state never shows is worth the mix that it does show."""
        q = self.rewards + gamma * (self.moves @ after).reshape(self.counts.shape)
        return np.where(self.counts > 0, q, np.einsum("sa,sa->s", self.mix, q)[:, None])

    def sweeps(self, policy: Callable[[Floats], Floats], gamma: float) -> Iterator[Floats]:
        """The action values with one step to go, then two, and so on. `policy` gets them."""
        values, settled = np.zeros(len(self.counts)), False
        unseen = ~self.counts.any(axis=1)
        shares = self.counts.sum(axis=1) / max(self.counts.sum(), 1)
        q = self.rewards
        while True:
            if not settled:
                q = self.action_values(values, gamma)
                before, values = values, np.einsum("sa,sa->s", policy(q), q)
                q[unseen] = values[unseen] = shares @ values
                settled = abs(values - before).max() <= 1e-10 * abs(values).max()
            yield q


@attrs.frozen(eq=False)
class Outcomes:
    """Each distinct (state, action, what came next, fold), with its count and total reward.

    A row weighs one over its probability. That changes nothing where a pair's probability is always
    the same. Where it is not, the chooser knew more than the state, and had picked its moments.
    """

    shape: tuple[int, int]
    pairs: Ints
    after: Ints
    """The next state; `shape[0]` for an end, and one more where the log does not tell."""
    folds: Ints
    counts: Floats
    weights: Floats
    totals: Floats

    @classmethod
    def of(
        cls, steps: Steps, states: Ints, shape: tuple[int, int], folds: Bools | None = None
    ) -> "Outcomes":
        count, actions = shape
        # The longest episodes may have met a time limit, which is no end in the model's eyes.
        after = count + (steps.truncated | (steps.lengths == steps.lengths[0]))
        keys = np.empty(len(steps.rewards), np.int64)
        for width, rows in steps.slices(backwards=True):
            here = states.take(steps.situations[rows])
            keys[rows] = ((here * actions + steps.actions[rows]) * (count + 2) + after[:width]) * 2
            if folds is not None:
                keys[rows] += folds[:width]
            after[:width] = here
        kinds, met = numbered(keys)
        if (len(met) + count * actions) * int(steps.lengths[0]) > MAX_WORK:
            raise InputError(
                f"A model of {count:,} states and {actions:,} actions over {steps.lengths[0]:,} "
                "steps is too large. Give a discretizer with fewer cells."
            )
        pairs, after = np.divmod(met // 2, count + 2)
        sums = [
            np.bincount(kinds, it).astype(float)
            for it in (None, steps.inverses, steps.inverses * steps.rewards)
        ]
        return cls(shape, pairs, after, met % 2, *sums)

    def by_pair(self, amounts: np.ndarray) -> Floats:
        sums = np.bincount(self.pairs, amounts, self.shape[0] * self.shape[1])
        return sums.astype(float, copy=False).reshape(self.shape)

    def fitted(self, without: int | None = None) -> Fitted:
        """The model of all the episodes, or of those outside one fold."""
        kept = self.folds != without
        counts, weights = self.by_pair(self.counts * kept), self.weights * kept
        followed = self.by_pair(weights * (self.after <= self.shape[0])).ravel()
        on = kept & (self.after < self.shape[0])
        moves = sparse.csr_array(
            (weights[on] / followed[self.pairs[on]], (self.pairs[on], self.after[on])),
            (counts.size, self.shape[0]),
        )
        rewards = self.by_pair(self.totals * kept) / np.maximum(self.by_pair(weights), 1)
        return Fitted(counts, rewards, moves, counts / np.maximum(counts.sum(axis=1), 1)[:, None])
