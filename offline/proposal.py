"""Policies that stay with the logged behaviour, except where the log speaks against it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..core import Floats
from ..core.returns import discounted_return
from .aggregation import StateAggregation
from .fitted_model import FittedModel, LoggedTransitions
from .packed_steps import PackedSteps
from .proposed_policy import TablePolicy
from .settings import EvaluationSettings
from .weights import BehaviourPolicy

MIN_TRIES = 3
"""The fewest times that an action must have been tried in a state to be favoured there."""
MARGIN = 0.5
"""An action loses probability if it trails the favoured one by this many standard errors."""
TEMPERATURES = (1e-9, 0.05, 0.2, 0.45, 0.7, 1, 1.25, 1.5, 2, 2.5, 3.3, 5, 10)
"""One for each candidate. An action that trails by this many typical gaps loses all its
probability; one that trails by less loses a proportional part."""
PRIOR_ROWS = 2
"""The weight, in rows, of the pooled variance as a prior for each pair's variance."""


class Proposer:
    """Makes candidate policies from a model that it fits to `steps`.

    Its arrays are `[state, action]`, with a last row for the states that the log never shows.

    Attributes:
        baseline: the behaviour's probabilities; in a state that the steps lack, its overall mix.
        counts: how often each action was taken.
        values: the action values of the boldest candidate.
        errors: their standard errors, from the spread of one-step returns.
    """

    def __init__(
        self, settings: EvaluationSettings, steps: PackedSteps, aggregation: StateAggregation
    ) -> None:
        states, shape = aggregation.states, (aggregation.count + 1, len(aggregation.log.actions))
        behaviour, one_fold = BehaviourPolicy(steps, states, shape), np.zeros(steps.episodes, int)
        model = FittedModel(LoggedTransitions(settings, behaviour, one_fold))
        self.aggregation, self.counts = aggregation, behaviour.counts
        # Only the actions that a state shows, since no test could vouch for others.
        visited = self.counts.any(axis=1, keepdims=True)
        baseline = np.where(visited, behaviour.probabilities, self.counts.sum(axis=0))
        self.baseline = baseline / baseline.sum(axis=1, keepdims=True)

        q = model.action_values(lambda _: self.baseline)
        values, next_values = (self.baseline * q).sum(axis=1), np.zeros(steps.episodes)
        targets, gamma = np.empty(len(steps.rewards)), settings.gamma
        for size, rows in reversed(steps.batches):
            targets[rows] = discounted_return(steps.rewards[rows], gamma, next_values[:size])  # pyright: ignore
            next_values[:size] = values[states[steps.contexts[rows]]]
        counts, pairs = np.maximum(self.counts, 1).ravel(), behaviour.pairs
        targets -= (np.bincount(pairs, targets, counts.size) / counts)[pairs]
        squares = np.bincount(pairs, targets**2, counts.size)
        variances = (squares + PRIOR_ROWS * squares.sum() / len(pairs)) / (counts - 1 + PRIOR_ROWS)
        self.errors = np.sqrt(variances / counts).reshape(shape)
        self.values = model.action_values(self.boldest)

    def boldest(self, values: Floats) -> Floats:
        """Moves all probability from clearly worse actions to that with the best lower bound."""
        states, known = np.arange(len(values)), self.counts >= MIN_TRIES
        best = np.where(known, values - self.errors, -np.inf).argmax(axis=1)
        top = values[states, best]
        threshold = top - MARGIN * self.errors[states, best] - 1e-9 * abs(top)
        threshold[~known[states, best]] = -np.inf
        policy = np.where(values < threshold[:, None], 0, self.baseline)
        policy[states, best] += (self.baseline - policy).sum(axis=1)
        return policy

    def candidates(self) -> Iterator[TablePolicy]:
        """Yields policies, from the boldest to one near the behaviour.

        Moving probability in proportion to what it gains keeps the weights lightest for that gain.
        """
        change = self.boldest(self.values) - self.baseline
        best = np.arange(len(change)), change.argmax(axis=1)
        movable, gaps = (-change).clip(0), (self.values[best][:, None] - self.values).clip(0)
        gains = movable * gaps * self.counts.sum(axis=1, keepdims=True)
        for temperature in TEMPERATURES if gains.any() else ():
            moved = movable * (gaps / (temperature * np.average(gaps, weights=gains))).clip(max=1)
            policy = self.baseline - moved
            policy[best] += moved.sum(axis=1)
            yield TablePolicy(self.aggregation, policy.clip(0))

    def changes(self, policy: TablePolicy) -> pd.DataFrame:
        """Lists the states in which a candidate differs, those that matter most first."""
        moved, actions = policy.probabilities - self.baseline, self.aggregation.log.actions
        gains = (moved * self.values).sum(axis=1) * self.counts.sum(axis=1)
        states = np.flatnonzero(moved.max(axis=1) > 1e-9)
        states = states[np.argsort(-gains[states])]
        new, old = moved[states].argmax(axis=1), moved[states].argmin(axis=1)
        return self.aggregation.table(
            states,
            action=[actions[action] for action in new],
            instead_of=[actions[action] for action in old],
            before=self.baseline[states, new],
            after=policy.probabilities[states, new],
            advantage=self.values[states, new] - self.values[states, old],
            error=np.hypot(self.errors[states, new], self.errors[states, old]),
            tries=self.counts[states, new],
            tries_other=self.counts[states, old],
        )
