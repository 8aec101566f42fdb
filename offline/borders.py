"""Two ways to divide a log's observations: a grid of our own, and any discretizer."""

import math
from collections.abc import Hashable
from typing import Any

import attrs
import numpy as np

from ..agents import MonteCarloAgent
from ..core import InputError
from ..core.arrays import Floats, Ints
from ..core.capabilities import Admits, HasRanges, Refines, implements
from .log import Log, is_text
from .numbering import combined, numbered
from .steps import Steps

MOST_LABELS = 32
"""A column of fractions with more values than this holds measurements."""
MOST_TAUGHT = 20_000
"""A discretizer that grows with experience gets so many steps of it."""


@attrs.frozen(eq=False)
class Grid:
    """Each label stands alone. Measurements are cut into bins with equal shares of the rows."""

    edges: dict[int, Floats]
    """Of each axis that holds measurements."""

    @classmethod
    def of(cls, log: Log, steps: Steps) -> "Grid":
        measured = [
            axis
            for axis, labels in enumerate(log.labels)
            if labels.dtype.kind == "f" and len(labels) > MOST_LABELS
        ]
        if not measured:
            return cls({})
        others = [log.codes[:, axis] for axis in range(len(log.labels)) if axis not in measured]
        pairs = len(combined(others, len(log.codes))[1]) * len(log.actions)
        cells = np.sqrt(len(steps.rewards) / pairs) / 2
        bins = int(np.clip(cells ** (1 / len(measured)), 2, MOST_LABELS))
        sample, edges = steps.situations[:: 1 + len(steps.situations) // 100_000], {}
        for axis in measured:
            cuts = np.unique(np.quantile(log.flat[sample, axis], np.linspace(0, 1, bins + 1)))
            digits = 1 - math.floor(math.log10(np.diff(cuts).min())) if len(cuts) > 1 else 0
            inner = [round(cut, digits) for cut in cuts[1:-1].tolist()]
            edges[axis] = np.array([-np.inf, *inner, np.inf])
        return cls(edges)

    def divide(self, log: Log) -> list[Ints]:
        """Numbered columns that, together, tell the state of each situation."""
        parts = list(log.codes.T[: len(log.labels)])
        for axis, edges in self.edges.items():
            parts[axis] = numbered(edges.searchsorted(log.flat[:, axis], "right"))[0]
        return parts

    def cell(self, row: Floats) -> Hashable:
        """Equal for the flattened observations of one state."""
        return tuple(self.box(row)[:, 0])

    def box(self, row: Floats) -> Floats:
        """The low and high end of an observation's state on each axis; equal for one value."""
        ends = np.column_stack([row, row])
        for axis, edges in self.edges.items():
            ends[axis] = edges[edges[1:-1].searchsorted(row[axis], "right") :][:2]
        return ends


@attrs.frozen(eq=False)
class Cells:
    """A discretizer divides the columns of numbers. Text has no order, so it stays as it is.

    Where cells overlap, the first of each observation's divide the space between them.
    """

    agent: MonteCarloAgent
    """It holds the discretizer."""
    numeric: list[int]
    texts: list[int]

    @classmethod
    def of(cls, log: Log, steps: Steps, given: Any) -> "Cells":
        texts = [axis for axis, labels in enumerate(log.labels) if is_text(labels)]
        if not (numeric := [axis for axis in range(len(log.labels)) if axis not in texts]):
            raise InputError(f"A discretizer needs a column of numbers; {log.columns} has none.")
        shown = attrs.evolve(
            log,
            columns=tuple(log.columns[axis] for axis in numeric),
            labels=tuple(log.labels[axis] for axis in numeric),
            codes=log.codes[:, numeric],
            steps=steps,
            places=np.random.default_rng(0).permutation(steps.episodes),
            finals=None,
        )
        agent, taught = shown.agent(discretizer=given, seed=0, engine="python", gamma=1), 0
        for trajectory in shown.trajectories() if implements(agent.discretizer, Refines) else ():
            agent.learn(trajectory)
            if (taught := taught + len(trajectory)) >= MOST_TAUGHT:
                break
        if implements(discretizer := agent.discretizer, Admits):
            for row in shown.flat[np.unique(steps.situations)]:
                discretizer.admit(row)
        return cls(agent, numeric, texts)

    def divide(self, log: Log) -> list[Ints]:
        cells = np.array([self._first(row) for row in log.flat])
        return [numbered(cells)[0], *log.codes.T[self.texts]]

    def cell(self, row: Floats) -> Hashable:
        try:
            return self._first(row), *row[self.texts]
        except InputError:
            return None

    def box(self, row: Floats) -> Floats:
        """NaN if the discretizer cannot say."""
        ends = np.column_stack([row, row])
        if implements(discretizer := self.agent.discretizer, HasRanges):
            ends[self.numeric] = discretizer.ranges(np.array([self._first(row)]))[0]
        else:
            ends[self.numeric] = np.nan
        return ends

    def _first(self, row: Floats) -> int:
        return self.agent.cell_of_row(row[self.numeric])
