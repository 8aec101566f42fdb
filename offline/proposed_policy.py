"""`TablePolicy`: the policy that `improve` returns, as a function and as a table."""

import json
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core import Bools, Floats, InputError
from ..support import outputs
from ..support.tabular.parsing import escape_text
from .aggregation import StateAggregation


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
        # With no columns there is one observation, and so no other for the last row to stand for.
        listed = self.probabilities if log.columns else self.probabilities[:-1]
        states, taken = np.nonzero(listed)
        actions = [log.actions[action] for action in taken]
        return aggregation.table(states, action=actions, probability=listed[states, taken])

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
