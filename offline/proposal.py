"""A policy that stays with the logged behaviour, except where the log speaks against it."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..analysis import output
from ..core import InputError
from ..core.arrays import Floats
from .entries import guarded
from .model import Outcomes
from .policy_tables import ANY
from .question import Question
from .states import States
from .steps import Steps
from .weights import Habits

FEWEST = 3
"""An action must have been tried so often in a state to be favoured there."""
MARGIN = 0.5
"""Another gives way if it is worse by so many standard errors of the favoured one's value."""
CAUTIONS = (1e-9, 0.05, 0.2, 0.45, 0.7, 1, 1.25, 1.5, 2, 2.5, 3.3, 5, 10)
"""An action gives way wholly if it is worse by so many typical gaps, and otherwise in part."""
PRIOR = 2
"""A pair's variance starts from that of all pairs, which weighs as much as so many rows."""


@attrs.frozen(eq=False)
class Proposal:
    """For each state and action, by the model of some episodes."""

    usual: Floats
    """The behaviour's probabilities. The last row, for states never met, is its overall mix."""
    counts: Floats
    errors: Floats
    values: Floats

    @classmethod
    def of(cls, question: Question, steps: Steps, states: States) -> "Proposal":
        shape = (states.count + 1, len(states.log.actions))
        habits, outcomes = Habits.of(steps, states.of, shape), Outcomes.of(steps, states.of, shape)
        model, usual = outcomes.fitted(), _usual(habits)

        def last(sweeps: Any) -> Floats:
            return next(itertools.islice(sweeps, question.horizon - 1, None))

        q = last(model.sweeps(lambda q: usual, question.gamma))
        after, misses = np.zeros(steps.episodes), np.empty(len(steps.rewards))
        values = (usual * q).sum(axis=1)
        for width, rows in steps.slices(backwards=True):
            misses[rows] = steps.rewards[rows] + question.gamma * after[:width]
            after[:width] = values[states.of[steps.situations[rows]]]
        counts = np.maximum(model.counts, 1).ravel()
        misses -= (np.bincount(habits.pairs, misses, counts.size) / counts)[habits.pairs]
        squares = np.bincount(habits.pairs, misses**2, counts.size)
        variances = (squares + PRIOR * squares.sum() / len(misses)) / (counts - 1 + PRIOR)
        proposal = cls(usual, model.counts, np.sqrt(variances / counts).reshape(shape), q)
        return attrs.evolve(proposal, values=last(model.sweeps(proposal.bold, question.gamma)))

    def bold(self, values: Floats) -> Floats:
        """The action whose value is surely highest takes the place of those that seem worse."""
        states, known = np.arange(len(values)), self.counts >= FEWEST
        best = np.where(known, values - self.errors, -np.inf).argmax(axis=1)
        top = values[states, best]
        bar = top - MARGIN * self.errors[states, best] - 1e-9 * abs(top)
        policy = np.where(
            values < np.where(known[states, best], bar, -np.inf)[:, None], 0, self.usual
        )
        policy[states, best] += (self.usual - policy).sum(axis=1)
        return policy

    def candidates(self) -> Iterator[Floats]:
        """From the bold policy to one near the behaviour.

        Moving probability in proportion to what it gains keeps the weights lightest for that gain.
        """
        change = self.bold(self.values) - self.usual
        best = np.arange(len(change)), change.argmax(axis=1)
        spare, gaps = (-change).clip(0), (self.values[best][:, None] - self.values).clip(0)
        gains = spare * gaps * self.counts.sum(axis=1, keepdims=True)
        for caution in CAUTIONS if gains.any() else ():
            moved = spare * (gaps / (caution * np.average(gaps, weights=gains))).clip(max=1)
            policy = self.usual - moved
            policy[best] += moved.sum(axis=1)
            yield policy.clip(0)


def _usual(habits: Habits) -> Floats:
    """Only the actions that were seen in a state, since no test could vouch for others."""
    usual = np.where(
        habits.counts.any(axis=1, keepdims=True), habits.chances, habits.counts.sum(axis=0)
    )
    return usual / usual.sum(axis=1, keepdims=True)


@attrs.frozen(eq=False, repr=False)
class TablePolicy:
    """A function from an observation to the probability of each action."""

    states: States
    chances: Floats
    """For each state, and last for any other."""

    def __call__(self, observation: Any, action_mask: Any = None) -> "pd.Series[float]":
        """A Series with the log's actions as its index."""
        row, actions = self.chances[self.states.number(observation)], self.states.log.actions
        if action_mask is not None:
            mask = np.asarray(action_mask, bool)
            if mask.shape != row.shape or not mask.any():
                raise InputError(f"action_mask needs {len(row)} entries, at least one true.")
            row = _among(row, mask)
        return pd.Series(row, pd.Index(actions, tupleize_cols=False), copy=True)

    def __repr__(self) -> str:
        return f"TablePolicy({self.states.count:,} states, actions {self.states.log.actions})"

    def in_log(self) -> Floats:
        """For each of the log's situations."""
        rows, legal = self.chances[self.states.of], self.states.log.legal
        return rows if legal is None else _among(rows, legal)

    def table(self) -> pd.DataFrame:
        """A row for each state and possible action. `*` stands for any other observation."""
        states, log = self.states, self.states.log
        if not states.are_ranges:
            raise InputError(
                "This discretizer's cells are not ranges, so the policy makes no table. Use it as "
                "a function, or choose a discretizer such as 'quantile' or 'adaptive'."
            )
        names = [states.describe(state) for state in range(states.count)]
        names += [[ANY] * len(log.columns)] if log.columns else []
        rows = [
            (*name, log.actions[action], chances[action])
            for name, chances in zip(names, self.chances, strict=False)
            for action in np.flatnonzero(chances)
        ]
        return pd.DataFrame(rows, columns=states.headings(["action", "probability"]))

    def export(self, path: str | Path) -> None:
        """Write `table()` as a CSV file, which `evaluate_policy` reads."""
        table = self.table()
        rows = (map(_entry, row) for row in table.itertuples(index=False))
        output.write_csv(Path(path), map(guarded, table.columns), rows)


def _entry(value: Any) -> Any:
    if isinstance(value, tuple):
        return json.dumps(value)
    return guarded(value) if isinstance(value, str) else value


def _among(chances: Floats, legal: Any) -> Floats:
    kept = chances * legal
    kept = np.where(kept.any(axis=-1, keepdims=True), kept, legal)
    return kept / kept.sum(axis=-1, keepdims=True)
