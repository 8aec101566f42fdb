"""A tabular model fitted to a log: mean rewards and transition frequencies."""

import itertools
from collections.abc import Callable, Iterator

import attrs
import numpy as np
from scipy import sparse

from ..core import Bools, Floats, InputError, Ints
from ..core.returns import discounted_return
from ..support.tabular.columns import factorize
from .packed_steps import PackedSteps
from .settings import EvaluationSettings

MAX_WORK = 10**10
"""The limit on (state-action pairs + transitions) times the steps of the longest episode."""
ENDED, WENT_ON, CENSORED = 0, 1, 2
"""Successors that are not states: the episode's end; an unlogged state; or either of the two."""

PolicyOfValues = Callable[[Floats], Floats]
"""From action values to probabilities, both `[state, action]`."""


@attrs.frozen(eq=False)
class FittedModel:
    """A tabular model. Its arrays are `[state, action]`."""

    counts: Floats
    """How often each action was taken."""
    rewards: Floats
    """The mean reward of each action."""
    transitions: sparse.csr_array
    """`[pair, next state]`: probabilities. What a row lacks of 1 is the probability of an end."""

    def backups(self, policy: PolicyOfValues, gamma: float) -> Iterator[Floats]:
        """Yields the action values with one step to go, then two, and so on.

        An action that a state never shows is worth the state's logged mix of actions, and a state
        that the model never shows is worth the mean of those that it does.
        """
        visits, tried = self.counts.sum(axis=1), self.counts > 0
        mix, shares = self.counts / np.maximum(visits, 1)[:, None], visits / max(visits.sum(), 1)
        values, unvisited = np.zeros(len(visits)), visits == 0
        while True:
            expected = (self.transitions @ values).reshape(tried.shape)
            q = discounted_return(self.rewards, gamma, expected)  # pyright: ignore
            q = np.where(tried, q, np.einsum("sa,sa->s", mix, q)[:, None])
            before, values = values, np.einsum("sa,sa->s", policy(q), q)
            q[unvisited] = values[unvisited] = shares @ values
            if abs(values - before).max() <= 1e-10 * abs(values).max():
                yield from itertools.repeat(q)
            yield q

    def action_values(self, policy: PolicyOfValues, settings: EvaluationSettings) -> Floats:
        """Returns the action values at an episode's start."""
        backups = self.backups(policy, settings.gamma)
        return next(itertools.islice(backups, settings.horizon - 1, None))


@attrs.frozen(eq=False)
class LoggedTransitions:
    """Each distinct (state, action, what came next, fold) of a log, with sums over its rows.

    Rows are weighted by inverse probability. That has no effect where a pair's probability is
    constant, and corrects for a behaviour that depended on more than the state.
    """

    shape: tuple[int, int]
    """The numbers of states and of actions."""
    pairs: Ints
    successors: Ints
    """The next state, or the number of states plus `ENDED`, `WENT_ON` or `CENSORED`."""
    folds: Ints
    counts: Floats
    weights: Floats
    weighted_rewards: Floats

    @classmethod
    def of(
        cls,
        settings: EvaluationSettings,
        steps: PackedSteps,
        states: Ints,
        shape: tuple[int, int],
        folds: Bools | None = None,
    ) -> "LoggedTransitions":
        """Counts the steps. `states` has the state of each context, and `folds` each episode's."""
        count, actions = shape
        successors = count + np.where(settings.unfinished(steps), WENT_ON, ENDED)
        if not settings.tail:
            # The longest episodes may have met a time limit, for which the model has its horizon.
            successors[steps.lengths == steps.longest] = count + CENSORED
        keys = np.empty(len(steps.rewards), np.int64)
        for size, rows in reversed(steps.batches):
            here = states.take(steps.contexts[rows])
            keys[rows] = (
                (here * actions + steps.actions[rows]) * (count + 3) + successors[:size]
            ) * 2
            if folds is not None:
                keys[rows] += folds[:size]
            successors[:size] = here
        codes, distinct = factorize(keys)
        if (len(distinct) + count * actions) * steps.longest > MAX_WORK:
            raise InputError(
                f"A model of {count:,} states and {actions:,} actions over {steps.longest:,} "
                "steps is too large. Give a discretizer with fewer cells."
            )
        weights = steps.inverse_probabilities
        sums = [
            np.bincount(codes, it).astype(float) for it in (None, weights, weights * steps.rewards)
        ]
        return cls(shape, *np.divmod(distinct // 2, count + 3), distinct % 2, *sums)

    def fit(self, without_fold: int | None = None) -> FittedModel:
        """Returns the model of all the episodes, or of those outside one fold."""
        count, kept = self.shape[0], self.folds != without_fold
        weights, known = self.weights * kept, kept & (self.successors < count)
        followed = self._by_pair(weights * known).ravel()
        went_on = followed + self._by_pair(weights * (self.successors == count + WENT_ON)).ravel()
        total = self._by_pair(weights * (self.successors < count + CENSORED)).ravel()
        # A step to an unlogged state is shared among the pair's known successors, in proportion.
        pairs = self.pairs[known]
        probabilities = weights[known] / total[pairs] * (went_on[pairs] / followed[pairs])
        places = (pairs, self.successors[known])
        return FittedModel(
            self._by_pair(self.counts * kept),
            self._by_pair(self.weighted_rewards * kept) / np.maximum(self._by_pair(weights), 1),
            sparse.csr_array((probabilities, places), (len(total), count)),
        )

    def _by_pair(self, amounts: np.ndarray) -> Floats:
        sums = np.bincount(self.pairs, amounts, self.shape[0] * self.shape[1])
        return sums.astype(float, copy=False).reshape(self.shape)
