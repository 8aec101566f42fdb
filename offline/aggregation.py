"""Groups a log's observations into states, for the fitted model and for a proposed policy."""

import math
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..core import (
    Discretizer,
    Floats,
    InputError,
    Ints,
    Spec,
    default_registry,
    display_name,
    is_spec,
)
from ..core.capabilities import has
from ..support.tabular.columns import MAX_LABELS, factorize, factorize_rows
from ..support.text import distinct
from .labels import is_text
from .log import Log
from .packed_steps import PackedSteps
from .policy_tables import WILDCARD

TRAINING_STEPS = 20_000
"""The number of logged steps that an adaptive discretizer is trained on."""


class QuantilePartition:
    """Each label is a cell of its own. Measurements get bins with equal shares of the rows.

    There are more bins, the more rows there are for each combination of labels and action.

    Attributes:
        edges: the bin edges of each column that holds measurements.
    """

    def __init__(self, log: Log, steps: PackedSteps) -> None:
        measured = [axis for axis, labels in enumerate(log.labels) if _are_measurements(labels)]
        others = [log.codes[:, axis] for axis in range(len(log.labels)) if axis not in measured]
        pairs = len(factorize_rows(others, len(log.codes)).values) * len(log.actions)
        cells = np.sqrt(len(steps.rewards) / pairs) / 2
        sample = steps.contexts[:: 1 + len(steps.contexts) // 100_000]
        self.edges: dict[int, Floats] = {}
        for axis in measured:
            bins = int(np.clip(cells ** (1 / len(measured)), 2, MAX_LABELS))
            cuts = np.unique(np.quantile(log.flat[sample, axis], np.linspace(0, 1, bins + 1)))
            digits = 1 - math.floor(math.log10(np.diff(cuts).min())) if len(cuts) > 1 else 0
            inner = [round(cut, digits) for cut in cuts[1:-1].tolist()]
            self.edges[axis] = np.array([-np.inf, *inner, np.inf])

    def cells(self, rows: Floats) -> Floats:
        """Turns each flattened observation into a row that is the same throughout its cell."""
        cells = rows.copy()
        for axis, edges in self.edges.items():
            cells[:, axis] = edges[1:-1].searchsorted(rows[:, axis], "right")
        return cells

    def ranges(self, row: Floats) -> Floats:
        """Returns the low and high end of an observation's cell on each axis; equal for a label."""
        ends = np.column_stack([row, row])
        for axis, edges in self.edges.items():
            ends[axis] = edges[edges[1:-1].searchsorted(row[axis], "right") :][:2]
        return ends


def _are_measurements(labels: np.ndarray) -> bool:
    return labels.dtype.kind == "f" and len(labels) > MAX_LABELS


class DiscretizerPartition:
    """The methods of `QuantilePartition`, from a discretizer of the columns of numbers.

    Text has no order, so it stays as it is. Of overlapping cells, the first layer counts. A
    discretizer that grows with experience is first shown the steps.

    Attributes:
        numeric: the columns that hold numbers.
        agent: the agent that holds the discretizer.
    """

    def __init__(self, log: Log, steps: PackedSteps, given: Discretizer | Spec) -> None:
        self.numeric = [axis for axis, labels in enumerate(log.labels) if not is_text(labels)]
        if not self.numeric:
            raise InputError(f"A discretizer needs a column of numbers; {log.columns} has none.")
        given = default_registry().build("discretizer", given) if is_spec(given) else given
        if has(given, "features"):
            raise InputError(
                f"The discretizer {display_name(given)} gives features, and a log's model needs "
                "cells, such as those of 'quantile'. For features, train `log.agent()`."
            )
        shown = attrs.evolve(
            log,
            columns=tuple(log.columns[axis] for axis in self.numeric),
            labels=tuple(log.labels[axis] for axis in self.numeric),
            codes=log.codes[:, self.numeric],
            steps=steps,
            places=np.random.default_rng(0).permutation(steps.episodes),
            final_observations=None,
        )
        self.agent, learned = shown.agent(discretizer=given, seed=0, engine="python", gamma=1), 0
        for trajectory in shown.trajectories() if has(self.agent.discretizer, "refine") else ():
            self.agent.learn(trajectory)
            if (learned := learned + len(trajectory)) >= TRAINING_STEPS:
                break
        if has(discretizer := self.agent.discretizer, "admit"):
            for row in shown.flat[np.unique(steps.contexts)]:
                discretizer.admit(row)

    def cells(self, rows: Floats) -> Floats:
        numbers = [self.agent.cell_of_row(row[self.numeric]) for row in rows]
        return np.column_stack([numbers, np.delete(rows, self.numeric, axis=1)])

    def ranges(self, row: Floats) -> Floats:
        """Like `QuantilePartition.ranges`, with NaN where the discretizer has no ranges."""
        ends = np.column_stack([row, row])
        ends[self.numeric] = np.nan
        if has(discretizer := self.agent.discretizer, "ranges"):
            cell = self.agent.cell_of_row(row[self.numeric])
            ends[self.numeric] = discretizer.ranges(np.array([cell]))[0]
        return ends


class StateAggregation:
    """Numbers the cells of a partition that a log's contexts fall in: the states.

    The partition is fitted to `steps` alone, and all the log's contexts get a state.

    Attributes:
        states: the state of each context.
        states_by_mask: the same, but split further by the contexts' legal actions.
        count: how many states there are.
    """

    def __init__(
        self, log: Log, steps: PackedSteps, discretizer: Discretizer | Spec | None
    ) -> None:
        if discretizer is None:
            self.partition = QuantilePartition(log, steps)
        else:
            self.partition = DiscretizerPartition(log, steps, discretizer)
        columns = [factorize(column).codes for column in self.partition.cells(log.flat).T]
        self.states = factorize_rows(columns, len(log.codes)).codes
        masks = log.codes.T[len(log.labels) :]
        self.states_by_mask = factorize_rows([self.states, *masks], len(log.codes)).codes
        self.log, self.count = log, int(self.states.max()) + 1
        self._examples = np.empty(self.count, np.int64)  # A context of each state.
        self._examples[self.states] = np.arange(len(self.states))

    @property
    def has_ranges(self) -> bool:
        """Whether every state is a range or a value on each axis."""
        rows = self.log.flat[self._examples]
        return not any(np.isnan(self.partition.ranges(row)).any() for row in rows)

    def state_of(self, observation: Any) -> int:
        """Returns an observation's state, or -1 for one that the log never shows."""
        row = self.log.flatten(observation)
        try:
            return self._states_by_cell.get(tuple(self.partition.cells(row[None])[0]), -1)
        except InputError:  # The discretizer has no cell for it.
            return -1

    def table(self, states: Ints, **others: Any) -> pd.DataFrame:
        """Returns a row for each of the `states`: its observation's columns, then the `others`."""
        described = {state: self._describe(state) for state in set(states)}
        headings = distinct(self.log.columns, others, "_observed")
        return pd.DataFrame([described[it] for it in states], columns=headings).assign(**others)

    def _describe(self, state: int) -> list[Any]:
        """Returns a value or a range for each column; an example's value, if there is no range.

        The state after the last stands for any observation that the log never shows.
        """
        if state == self.count:
            return [WILDCARD] * len(self.log.columns)
        log, example = self.log, self._examples[state]
        ends = self.partition.ranges(log.flat[example]).tolist()
        return [
            f"[{low!r}, {high!r})" if low < high else labels[code : code + 1].tolist()[0]
            for labels, code, (low, high) in zip(log.labels, log.codes[example], ends, strict=False)
        ]

    @cached_property
    def _states_by_cell(self) -> dict[tuple[float, ...], int]:
        cells = self.partition.cells(self.log.flat[self._examples])
        return {tuple(cell): state for state, cell in enumerate(cells.tolist())}
