"""What an episode visited, and what the table held there, so that an update can be undone."""

import math

import attrs
import numpy as np

from ...core import Table, Task, compilable
from ...core.arrays import Bools, CompileTimeConstant, Floats, Ints
from .buffer import EpisodeBuffer

CELL, ACTION, STEP, IS_FIRST = range(4)


@compilable
@attrs.frozen(eq=False)
class Journal:
    table: Table
    seen: CompileTimeConstant[Bools]
    """A flag for each pair and, last, for its cell. Between episodes none is set."""
    pairs: CompileTimeConstant[Ints]
    """Each visited pair, the step of its first visit, and whether that was its cell's too."""
    before: CompileTimeConstant[Floats]
    """Each one's value, count, weight and variance."""
    rows: Floats
    """For those that came first in their cell, that cell's entries in the declared columns."""
    noted: Ints
    """How many pairs there are; -1 while they are being found."""
    first_cell: Bools
    first_pair: Bools

    @classmethod
    def of(cls, task: Task, table: Table) -> "Journal":
        pairs = 1 + min(task.max_steps * task.overlap, task.cells * task.actions)
        width = sum(array[0].size for array in table.columns.declared.values())
        return cls(
            table,
            seen=np.zeros((task.cells, task.actions + 1), bool),
            pairs=np.zeros((pairs, 4), np.int64),
            before=np.zeros((pairs, 4)),
            rows=np.zeros((min(pairs, task.cells), width)),
            noted=np.zeros(1, np.int64),
            first_cell=np.zeros(task.max_steps, bool),
            first_pair=np.zeros(task.max_steps, bool),
        )

    def open(self, trace: EpisodeBuffer) -> None:
        """Find the episode's first visits, and keep what the table holds there."""
        seen, pairs, places, noted = self.seen, self.pairs, trace.places, 0
        self.noted[0] = -1
        for t in range(trace.length[0]):
            action, new = int(trace.actions[t]), False
            for k in range(places.shape[1] - 1, -1, -1):
                cell = int(places[t, k])
                new = not seen[cell, action]
                seen[cell, action] = True
                # It is kept only if it is new: a branch would be guessed wrong too often.
                pairs[noted, CELL], pairs[noted, STEP] = cell, t
                noted += 1 if new else 0
            self.first_pair[t], self.first_cell[t] = new, False
        self.back_up(trace, noted)
        self.noted[0] = noted

    def back_up(self, trace: EpisodeBuffer, noted: int) -> None:
        table, seen, pairs, before, cells = self.table, self.seen, self.pairs, self.before, 0
        for i in range(noted):
            cell, t = pairs[i, CELL], pairs[i, STEP]
            action, first = trace.actions[t], not seen[cell, seen.shape[1] - 1]
            seen[cell, action], seen[cell, seen.shape[1] - 1] = False, True
            pairs[i, ACTION], pairs[i, IS_FIRST] = action, first
            self.first_cell[t] |= first & (cell == trace.places[t, 0])
            before[i, 0], before[i, 1] = table.values[cell, action], table.counts[cell, action]
            before[i, 2], before[i, 3] = table.weights[cell, action], table.variances[cell, action]
            if table.columns.some and first:
                table.columns.keep(cell, self.rows[cells])
                cells += 1

    def spoiled(self) -> int:
        """The first step whose pair, or whose cell's columns, no longer make sense; or -1."""
        table, pairs = self.table, self.pairs
        for i in range(self.noted[0]):
            cell, action = pairs[i, CELL], pairs[i, ACTION]
            count, weight = table.counts[cell, action], table.weights[cell, action]
            # Only finite numbers, times 0, add up to 0.
            value, variance = table.values[cell, action], table.variances[cell, action]
            finite = math.isfinite(0 * count + 0 * weight + 0 * value + 0 * variance)
            if not finite or min(count, weight) < 0:
                return pairs[i, STEP]
            if table.columns.some and pairs[i, IS_FIRST] and not table.columns.sound(cell):
                return pairs[i, STEP]
        return -1

    def commit(self) -> None:
        seen, pairs = self.seen, self.pairs
        for i in range(self.noted[0]):
            self.table.visits[pairs[i, CELL]] += pairs[i, IS_FIRST]
            seen[pairs[i, CELL], seen.shape[1] - 1] = False
        self.noted[0] = 0

    def undo(self) -> None:
        """Take back whatever has not been committed. This is never compiled."""
        if not self.noted[0]:
            return
        table, pairs = self.table, self.pairs[: max(0, self.noted[0])]
        own = table.values, table.counts, table.weights, table.variances
        for array, before in zip(own, self.before[: len(pairs)].T, strict=True):
            array[pairs[:, CELL], pairs[:, ACTION]] = before
        cells = pairs[pairs[:, IS_FIRST] == 1, CELL]
        table.columns.restore(cells, self.rows[: len(cells)])
        self.seen[...], self.noted[0] = False, 0
