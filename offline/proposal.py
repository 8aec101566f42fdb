"""Policies that stay with the logged behaviour, except where the log speaks against it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core import Bools, Floats, InputError
from ..core.returns import discounted_return
from ..support import outputs
from ..support.tabular.parsing import escape_text
from .aggregation import StateAggregation
from .fitted_model import LoggedTransitions
from .packed_steps import PackedSteps
from .policy_tables import WILDCARD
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


@attrs.frozen(eq=False)
class Proposer:
    """Makes candidate policies from a fitted model. Its arrays are `[state, action]`."""

    baseline: Floats
    """The behaviour's probabilities. The last row, for states never met, is its overall mix."""
    counts: Floats
    errors: Floats
    """The standard errors of `values`."""
    values: Floats
    """The action values of the boldest candidate."""

    @classmethod
    def fit(
        cls, settings: EvaluationSettings, steps: PackedSteps, aggregation: StateAggregation
    ) -> "Proposer":
        """Fits the model to the steps, and finds the errors from the spread of one-step returns."""
        states, shape = aggregation.states, (aggregation.count + 1, len(aggregation.log.actions))
        behaviour = BehaviourPolicy.of(steps, states, shape)
        model = LoggedTransitions.of(settings, steps, states, shape).fit()
        # Only the actions that a state shows, since no test could vouch for others.
        visited = behaviour.counts.any(axis=1, keepdims=True)
        baseline = np.where(visited, behaviour.probabilities, behaviour.counts.sum(axis=0))
        baseline = baseline / baseline.sum(axis=1, keepdims=True)

        q = model.action_values(lambda _: baseline, settings)
        values, next_values = (baseline * q).sum(axis=1), np.zeros(steps.episodes)
        targets, gamma = np.empty(len(steps.rewards)), settings.gamma
        for size, rows in reversed(steps.batches):
            targets[rows] = discounted_return(steps.rewards[rows], gamma, next_values[:size])  # pyright: ignore
            next_values[:size] = values[states[steps.contexts[rows]]]
        counts, pairs = np.maximum(model.counts, 1).ravel(), behaviour.pairs
        targets -= (np.bincount(pairs, targets, counts.size) / counts)[pairs]
        squares = np.bincount(pairs, targets**2, counts.size)
        variances = (squares + PRIOR_ROWS * squares.sum() / len(pairs)) / (counts - 1 + PRIOR_ROWS)
        proposer = cls(baseline, model.counts, np.sqrt(variances / counts).reshape(shape), q)
        return attrs.evolve(proposer, values=model.action_values(proposer.boldest, settings))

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

    def candidates(self) -> Iterator[Floats]:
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
            yield policy.clip(0)


@attrs.frozen(eq=False, repr=False)
class TablePolicy:
    """The policy that `improve` finds: a function from an observation to probabilities."""

    aggregation: StateAggregation
    probabilities: Floats
    """`[state, action]`, with a last row for any state that the log never shows."""

    def __call__(
        self, observation: Any, action_mask: ArrayLike | None = None
    ) -> "pd.Series[float]":
        """Gives the probability of each action.

        Args:
            observation: a value, or a tuple with one for each of the log's columns.
            action_mask: whether each of the log's actions is legal.

        Returns:
            A Series with the log's actions as its index.

        Raises:
            InputError: the observation or the mask does not fit the log.
        """
        row = self.probabilities[self.aggregation.state_of(observation)]
        if action_mask is not None:
            mask = np.asarray(action_mask, bool)
            if mask.shape != row.shape or not mask.any():
                raise InputError(f"action_mask needs {len(row)} entries, at least one true.")
            row = _restrict(row, mask)
        actions = pd.Index(self.aggregation.log.actions, tupleize_cols=False)
        return pd.Series(row, actions, copy=True)

    def __repr__(self) -> str:
        aggregation = self.aggregation
        return f"TablePolicy({aggregation.count:,} states, actions {aggregation.log.actions})"

    def by_context(self) -> Floats:
        """Returns the probabilities in each of its own log's contexts, among the legal actions."""
        rows, legal = self.probabilities[self.aggregation.states], self.aggregation.log.legal
        return rows if legal is None else _restrict(rows, legal)

    def table(self) -> pd.DataFrame:
        """Lists the policy.

        Returns:
            A row for each state and possible action. `*` stands for any other observation.

        Raises:
            InputError: the discretizer's cells are not ranges.
        """
        aggregation, log = self.aggregation, self.aggregation.log
        if not aggregation.has_ranges:
            raise InputError(
                "This discretizer's cells are not ranges, so the policy makes no table. Use it as "
                "a function, or choose a discretizer such as 'quantile' or 'adaptive'."
            )
        states = [aggregation.describe(state) for state in range(aggregation.count)]
        states += [[WILDCARD] * len(log.columns)] if log.columns else []
        rows = [
            (*state, log.actions[action], probabilities[action])
            for state, probabilities in zip(states, self.probabilities, strict=False)
            for action in np.flatnonzero(probabilities)
        ]
        return pd.DataFrame(rows, columns=aggregation.headings(["action", "probability"]))

    def export(self, path: str | Path) -> None:
        """Writes `table()` as a CSV file, which `evaluate_policy` reads.

        Args:
            path: a name that ends in .csv.

        Raises:
            InputError: the discretizer's cells are not ranges, or a file that is no exported table
                would be replaced.
        """
        with outputs.POLICY_TABLE.write(path) as file:
            outputs.write_marked_csv(self.table().map(_csv_entry), file, "probability")


def _csv_entry(value: Any) -> Any:
    if isinstance(value, tuple):
        return json.dumps(value, default=str)
    return escape_text(value) if isinstance(value, str) else value


def _restrict(probabilities: Floats, legal: Bools) -> Floats:
    """Renormalizes over the legal actions; evenly, where none of them has any probability."""
    kept = probabilities * legal
    kept = np.where(kept.any(axis=-1, keepdims=True), kept, legal)
    return kept / kept.sum(axis=-1, keepdims=True)
