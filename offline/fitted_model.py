"""A tabular model fitted to a log: mean rewards and transition frequencies."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from ..core import Floats, InputError, Ints
from ..core.returns import discounted_return
from ..support.tabular.columns import factorize
from .settings import EvaluationSettings
from .weights import BehaviourPolicy

MAX_WORK = 10**10
"""The limit on (state-action pairs + transitions) times the steps of the longest episode."""
ENDED, WENT_ON, CENSORED = 0, 1, 2
"""Successors that are not states: the episode's end; an unlogged state; or either of the two."""

PolicyOfValues = Callable[[Floats], Floats]
"""From action values to probabilities, both `[state, action]`."""


class LoggedTransitions:
    """Each distinct (state, action, what came next, fold) of a log, with sums over its rows.

    Rows are weighted by inverse probability. That has no effect where a pair's probability is
    constant, and corrects for a behaviour that depended on more than the state.

    Args:
        settings: says which episodes are unfinished.
        behaviour: the logged steps, by state and action.
        folds: the half of the log, 0 or 1, to which each episode belongs.

    Attributes:
        pairs: for each transition, `state * actions + action`.
        successors: its next state, or the number of states plus `ENDED`, `WENT_ON` or `CENSORED`.
        folds: its half of the log.
        counts, weights, weighted_rewards: sums over its rows.
    """

    def __init__(
        self, settings: EvaluationSettings, behaviour: BehaviourPolicy, folds: Ints
    ) -> None:
        self.settings, self.shape = settings, behaviour.counts.shape
        steps, (count, actions) = behaviour.steps, self.shape
        successors = count + np.where(settings.unfinished(steps), WENT_ON, ENDED)
        if not settings.tail:
            # The longest episodes may have met a time limit, for which the model has its horizon.
            successors[steps.lengths == steps.longest] = count + CENSORED
        keys = np.empty(len(steps.rewards), np.int64)
        for size, rows in reversed(steps.batches):
            pairs = behaviour.pairs[rows]
            keys[rows] = (pairs * (count + 3) + successors[:size]) * 2 + folds[:size]
            successors[:size] = pairs // actions
        codes, distinct = factorize(keys)
        if (len(distinct) + count * actions) * steps.longest > MAX_WORK:
            raise InputError(
                f"A model of {count:,} states and {actions:,} actions over {steps.longest:,} "
                "steps is too large. Give a discretizer with fewer cells."
            )
        self.pairs, self.successors = np.divmod(distinct // 2, count + 3)
        self.folds, self.counts = distinct % 2, np.bincount(codes)
        self.weights = np.bincount(codes, behaviour.inverses)
        self.weighted_rewards = np.bincount(codes, behaviour.inverses * steps.rewards)


class FittedModel:
    """The model of all the logged episodes, or of those outside one fold.

    Attributes:
        counts: `[state, action]`, how often each action was taken.
        rewards: `[state, action]`, the mean reward.
        transitions: `[pair, next state]`, probabilities. What a row lacks of 1 is that of an end.
    """

    def __init__(self, logged: LoggedTransitions, without_fold: int | None = None) -> None:
        (states, actions), kept = logged.shape, logged.folds != without_fold

        def by_pair(amounts: np.ndarray) -> np.ndarray:
            return np.bincount(logged.pairs, amounts * kept, states * actions)

        weights, known = logged.weights, kept & (logged.successors < states)
        followed = by_pair(weights * known)
        went_on = followed + by_pair(weights * (logged.successors == states + WENT_ON))
        total = by_pair(weights * (logged.successors < states + CENSORED))
        # A step to an unlogged state is shared among the pair's known successors, in proportion.
        pairs = logged.pairs[known]
        probabilities = weights[known] / total[pairs] * (went_on[pairs] / followed[pairs])
        places = (pairs, logged.successors[known])
        rewards = by_pair(logged.weighted_rewards) / np.maximum(by_pair(weights), 1)
        self.settings = logged.settings
        self.counts = by_pair(logged.counts).reshape(logged.shape)
        self.rewards = rewards.reshape(logged.shape)
        self.transitions = sparse.csr_array((probabilities, places), (len(total), states))

    def backups(self, policy: PolicyOfValues) -> Iterator[Floats]:
        """Yields the action values with one step to go, then two, and so on.

        An action that a state never shows is worth the state's logged mix of actions, and a state
        that the model never shows is worth the mean of those that it does.
        """
        visits, tried = self.counts.sum(axis=1), self.counts > 0
        mix, shares = self.counts / np.maximum(visits, 1)[:, None], visits / max(visits.sum(), 1)
        values, unvisited = np.zeros(len(visits)), visits == 0
        while True:
            expected = (self.transitions @ values).reshape(tried.shape)
            q = discounted_return(self.rewards, self.settings.gamma, expected)  # pyright: ignore
            q = np.where(tried, q, np.einsum("sa,sa->s", mix, q)[:, None])
            before, values = values, np.einsum("sa,sa->s", policy(q), q)
            q[unvisited] = values[unvisited] = shares @ values
            if abs(values - before).max() <= 1e-10 * abs(values).max():
                yield from itertools.repeat(q)
            yield q

    def action_values(self, policy: PolicyOfValues) -> Floats:
        """Returns the action values at an episode's start."""
        horizon = self.settings.log.steps.longest + self.settings.tail
        return next(itertools.islice(self.backups(policy), horizon - 1, None))
