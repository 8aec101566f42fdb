"""Groups a log's observations into states, for the fitted model and for a proposed policy."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from ..core import InputError
from ..core.abilities import Admits, HasRanges, Refines, offers
from ..core.arrays import Floats, Ints
from .log import Log, is_text
from .numbering import combined, numbered
from .steps import Steps

MOST_LABELS = 32
"""A column of fractions with more values than this holds measurements."""
MOST_TAUGHT = 20_000
"""A discretizer that grows with experience gets so many steps of it."""


@attrs.frozen(eq=False, slots=False)
class States:
    log: Log
    of: Ints
    """The state of each of the log's situations."""
    cell: Callable[[Floats], Hashable]
    """Equal for the flattened observations of one state."""
    box: Callable[[Floats], Floats] | None
    """The low and high end, on each axis, of an observation's state; equal for a single value."""

    @classmethod
    def find(cls, log: Log, steps: Steps, discretizer: Any = None) -> "States":
        """Only `steps` has a say in where the borders lie."""
        return _grid(log, steps) if discretizer is None else _cells(log, steps, discretizer)

    @property
    def count(self) -> int:
        return int(self.of.max()) + 1

    @cached_property
    def with_masks(self) -> Ints:
        """Like `of`, but situations with other legal actions are apart."""
        masks = self.log.codes.T[len(self.log.labels) :]
        return combined([self.of, *masks], len(self.of))[0]

    @cached_property
    def examples(self) -> Ints:
        """A situation of each state."""
        examples = np.empty(self.count, np.int64)
        examples[self.of] = np.arange(len(self.of))
        return examples

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {self.cell(row): state for state, row in enumerate(self.log.flat[self.examples])}

    def number(self, observation: Any) -> int:
        """-1 for a state that the log never shows."""
        return self._numbers.get(self.cell(self.log.flatten(observation)), -1)

    def describe(self, state: int) -> dict[str, Any]:
        """A value or a range for each column; those of an example, if the state is no box."""
        log, example = self.log, self.examples[state]
        ends = self.box(log.flat[example]).tolist() if self.box else [(0, 0)] * len(log.columns)
        return {
            name: labels[code : code + 1].tolist()[0] if low == high else f"[{low!r}, {high!r})"
            for name, labels, code, (low, high) in zip(
                log.columns, log.labels, log.codes[example], ends, strict=False
            )
        }


def _grid(log: Log, steps: Steps) -> States:
    """Each label is a state of its own. Measurements are cut into bins with equal shares."""
    measured = [
        axis
        for axis, labels in enumerate(log.labels)
        if labels.dtype.kind == "f" and len(labels) > MOST_LABELS
    ]
    parts, edges = list(log.codes.T[: len(log.labels)]), {}
    if measured:
        cells = np.sqrt(len(steps.rewards) / len(log.actions))
        bins = int(np.clip(cells ** (1 / len(measured)), 2, MOST_LABELS))
        sample = steps.situations[:: 1 + len(steps.situations) // 100_000]
        for axis in measured:
            column = log.labels[axis][parts[axis]].astype(float)
            inner = np.quantile(column[sample], np.arange(1, bins) / bins)
            edges[axis] = np.unique([-np.inf, *(float(f"{x:.6g}") for x in inner), np.inf])
            parts[axis] = numbered(edges[axis].searchsorted(column, "right"))[0]

    def box(row: Floats) -> Floats:
        ends = np.column_stack([row, row])
        for axis, cuts in edges.items():
            ends[axis] = cuts[cuts[1:-1].searchsorted(row[axis], "right") :][:2]
        return ends

    def cell(row: Floats) -> Hashable:
        return tuple(box(row)[:, 0])

    return States(log, combined(parts, len(log.codes))[0], cell, box)


def _cells(log: Log, steps: Steps, given: Any) -> States:
    """The discretizer divides the columns of numbers. Text has no order, so it stays as it is."""
    numeric = [axis for axis, labels in enumerate(log.labels) if not is_text(labels)]
    texts = [axis for axis in range(len(log.labels)) if axis not in numeric]
    if not numeric:
        raise InputError(f"A discretizer needs a column of numbers, and {log.columns} has none.")
    shown = attrs.evolve(
        log,
        columns=tuple(log.columns[axis] for axis in numeric),
        labels=tuple(log.labels[axis] for axis in numeric),
        codes=log.codes[:, numeric],
        steps=steps,
        places=np.random.default_rng(0).permutation(steps.episodes),
        finals=None,
    )
    agent = shown.agent(discretizer=given, seed=0, engine="python", gamma=1)
    discretizer, taught = agent.discretizer, 0
    if offers(discretizer, Refines):
        for trajectory in shown.trajectories():
            agent.learn(trajectory)
            if (taught := taught + len(trajectory)) >= MOST_TAUGHT:
                break
    if offers(discretizer, Admits):
        for row in shown.flat[np.unique(steps.situations)]:
            discretizer.admit(row)

    def cell(row: Floats) -> Hashable:
        try:
            # Where cells overlap, the first of each observation's divide the space between them.
            return agent.cells_of_row(row[numeric])[0], *row[texts]
        except InputError:
            return None

    cells, met = numbered(np.array([agent.cells_of_row(row)[0] for row in shown.flat]))
    of = combined([cells, *log.codes.T[texts]], len(cells))[0]
    ranges = discretizer.ranges(met) if offers(discretizer, HasRanges) else None
    if ranges is None or np.isnan(ranges).any():
        return States(log, of, cell, None)

    def box(row: Floats) -> Floats:
        ends = np.column_stack([row, row])
        ends[numeric] = ranges[met.searchsorted(agent.cells_of_row(row[numeric])[0])]
        return ends

    return States(log, of, cell, box)
