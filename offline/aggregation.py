"""Groups a log's observations into states, for the fitted model and for a proposed policy."""

import math
from collections.abc import Hashable
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from ..agents import MonteCarloAgent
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

TRAINING_STEPS = 20_000
"""The number of logged steps that an adaptive discretizer is trained on."""


@attrs.frozen(eq=False)
class QuantilePartition:
    """Each label is a cell of its own. Measurements get bins with equal shares of the rows."""

    edges: dict[int, Floats]
    """The bin edges of each column that holds measurements."""

    @classmethod
    def fit(cls, log: Log, steps: PackedSteps) -> "QuantilePartition":
        """Makes more bins, the more rows there are for each combination of labels and action."""
        measured = [
            axis
            for axis, labels in enumerate(log.labels)
            if labels.dtype.kind == "f" and len(labels) > MAX_LABELS
        ]
        if not measured:
            return cls({})
        others = [log.codes[:, axis] for axis in range(len(log.labels)) if axis not in measured]
        pairs = len(factorize_rows(others, len(log.codes)).values) * len(log.actions)
        cells = np.sqrt(len(steps.rewards) / pairs) / 2
        bins = int(np.clip(cells ** (1 / len(measured)), 2, MAX_LABELS))
        sample, edges = steps.contexts[:: 1 + len(steps.contexts) // 100_000], {}
        for axis in measured:
            cuts = np.unique(np.quantile(log.flat[sample, axis], np.linspace(0, 1, bins + 1)))
            digits = 1 - math.floor(math.log10(np.diff(cuts).min())) if len(cuts) > 1 else 0
            inner = [round(cut, digits) for cut in cuts[1:-1].tolist()]
            edges[axis] = np.array([-np.inf, *inner, np.inf])
        return cls(edges)

    def codes(self, log: Log) -> list[Ints]:
        """Returns columns of codes that, together, tell the cell of each context."""
        columns = list(log.codes.T[: len(log.labels)])
        for axis, edges in self.edges.items():
            columns[axis] = factorize(edges.searchsorted(log.flat[:, axis], "right")).codes
        return columns

    def cell(self, row: Floats) -> Hashable:
        """Returns a key that is equal for the flattened observations of one cell."""
        return tuple(self.ranges(row)[:, 0])

    def ranges(self, row: Floats) -> Floats:
        """Returns the low and high end of an observation's cell on each axis; equal for a label."""
        ends = np.column_stack([row, row])
        for axis, edges in self.edges.items():
            ends[axis] = edges[edges[1:-1].searchsorted(row[axis], "right") :][:2]
        return ends


@attrs.frozen(eq=False)
class DiscretizerPartition:
    """The methods of `QuantilePartition`, from a discretizer of the columns of numbers.

    Text has no order, so it stays as it is. Of overlapping cells, the first layer counts.
    """

    agent: MonteCarloAgent
    """The agent that holds the discretizer."""
    numeric: list[int]
    textual: list[int]

    @classmethod
    def fit(cls, log: Log, steps: PackedSteps, given: Discretizer | Spec) -> "DiscretizerPartition":
        """Sets the discretizer up and, if it grows with experience, shows it the steps."""
        textual = [axis for axis, labels in enumerate(log.labels) if is_text(labels)]
        if not (numeric := [axis for axis in range(len(log.labels)) if axis not in textual]):
            raise InputError(f"A discretizer needs a column of numbers; {log.columns} has none.")
        given = default_registry().build("discretizer", given) if is_spec(given) else given
        if has(given, "features"):
            raise InputError(
                f"The discretizer {display_name(given)} gives features, and a log's model needs "
                "cells, such as those of 'quantile'. For features, train `log.agent()`."
            )
        shown = attrs.evolve(
            log,
            columns=tuple(log.columns[axis] for axis in numeric),
            labels=tuple(log.labels[axis] for axis in numeric),
            codes=log.codes[:, numeric],
            steps=steps,
            places=np.random.default_rng(0).permutation(steps.episodes),
            final_observations=None,
        )
        agent, learned = shown.agent(discretizer=given, seed=0, engine="python", gamma=1), 0
        for trajectory in shown.trajectories() if has(agent.discretizer, "refine") else ():
            agent.learn(trajectory)
            if (learned := learned + len(trajectory)) >= TRAINING_STEPS:
                break
        if has(discretizer := agent.discretizer, "admit"):
            for row in shown.flat[np.unique(steps.contexts)]:
                discretizer.admit(row)
        return cls(agent, numeric, textual)

    def codes(self, log: Log) -> list[Ints]:
        cells = np.array([self.agent.cell_of_row(row[self.numeric]) for row in log.flat])
        return [factorize(cells).codes, *log.codes.T[self.textual]]

    def cell(self, row: Floats) -> Hashable:
        try:
            return self.agent.cell_of_row(row[self.numeric]), *row[self.textual]
        except InputError:
            return None

    def ranges(self, row: Floats) -> Floats:
        """Like `QuantilePartition.ranges`, with NaN where the discretizer has no ranges."""
        ends = np.column_stack([row, row])
        ends[self.numeric] = np.nan
        if has(discretizer := self.agent.discretizer, "ranges"):
            cell = self.agent.cell_of_row(row[self.numeric])
            ends[self.numeric] = discretizer.ranges(np.array([cell]))[0]
        return ends


@attrs.frozen(eq=False, slots=False)
class StateAggregation:
    """Numbers the cells of a partition that a log's contexts fall in: the states."""

    log: Log
    partition: QuantilePartition | DiscretizerPartition
    states: Ints
    """The state of each context."""

    @classmethod
    def fit(
        cls, log: Log, steps: PackedSteps, discretizer: Discretizer | Spec | None
    ) -> "StateAggregation":
        """Fits the partition to `steps` alone, and assigns a state to all the log's contexts."""
        if discretizer is None:
            partition = QuantilePartition.fit(log, steps)
        else:
            partition = DiscretizerPartition.fit(log, steps, discretizer)
        return cls(log, partition, factorize_rows(partition.codes(log), len(log.codes)).codes)

    @property
    def count(self) -> int:
        """How many states there are."""
        return int(self.states.max()) + 1

    @cached_property
    def states_by_mask(self) -> Ints:
        """Like `states`, but split further by the contexts' legal actions."""
        masks = self.log.codes.T[len(self.log.labels) :]
        return factorize_rows([self.states, *masks], len(self.states)).codes

    @property
    def has_ranges(self) -> bool:
        """Whether every state is a range or a value on each axis."""
        rows = self.log.flat[self._examples]
        return not any(np.isnan(self.partition.ranges(row)).any() for row in rows)

    def state_of(self, observation: Any) -> int:
        """Returns an observation's state, or -1 for one that the log never shows."""
        return self._states_by_cell.get(self.partition.cell(self.log.flatten(observation)), -1)

    def describe(self, state: int) -> list[Any]:
        """Returns a value or a range for each column; an example's value, if there is no range."""
        log, example = self.log, self._examples[state]
        ends = self.partition.ranges(log.flat[example]).tolist()
        return [
            f"[{low!r}, {high!r})" if low < high else labels[code : code + 1].tolist()[0]
            for labels, code, (low, high) in zip(log.labels, log.codes[example], ends, strict=False)
        ]

    def headings(self, others: list[str]) -> list[str]:
        """Returns the header of a table in which `others` follow what `describe` gives."""
        return [*distinct(self.log.columns, others, "_observed"), *others]

    @cached_property
    def _examples(self) -> Ints:
        """A context of each state."""
        examples = np.empty(self.count, np.int64)
        examples[self.states] = np.arange(len(self.states))
        return examples

    @cached_property
    def _states_by_cell(self) -> dict[Hashable, int]:
        rows = self.log.flat[self._examples]
        return {self.partition.cell(row): state for state, row in enumerate(rows)}
