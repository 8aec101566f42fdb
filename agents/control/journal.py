"""What an episode visited and what the table held there, so that an update can be undone."""

import math

import attrs
import numpy as np

from ...core import Table, Task, compilable
from ...core.arrays import Baked, Bools, Floats, Ints
from .cells import Slots
from .trace import Trace


@compilable
@attrs.frozen(eq=False)
class Journal:
    table: Table
    slots: Slots
    seen: Baked[Bools]
    """By slot, the actions that the episode has taken there."""
    rows: Floats
    """By slot, the cell's entries in the declared columns, end to end."""
    pairs: Baked[Ints]
    """Each pair that it visited, as (cell, action, the step of its first visit)."""
    before: Baked[Floats]
    """Each one's value, count, weight and variance."""
    noted: Ints
    """How many pairs there are."""
    cells: Ints
    first_cell: Bools
    first_pair: Bools

    @classmethod
    def of(cls, task: Task, table: Table) -> "Journal":
        room = task.max_steps
        slots = Slots.of(task.cells, room * task.overlap)
        pairs = min(room * task.overlap, task.cells * task.actions)
        width = sum(array[0].size for array in table.columns.declared.values())
        return cls(
            table,
            slots,
            seen=np.zeros((len(slots.cells), task.actions), bool),
            rows=np.zeros((len(slots.cells), width)),
            pairs=np.zeros((pairs, 3), np.int64),
            before=np.zeros((pairs, 4)),
            noted=np.zeros(1, np.int64),
            cells=np.zeros(room, np.int64),
            first_cell=np.zeros(room, bool),
            first_pair=np.zeros(room, bool),
        )

    def open(self, trace: Trace) -> None:
        """One pass over the episode, which also finds its first visits."""
        slots, seen, places = self.slots, self.seen, trace.places
        for t in range(trace.length[0]):
            action, new_cell, new_pair, cell = trace.actions[t], False, False, 0
            for k in range(places.shape[1] - 1, -1, -1):
                cell = places[t, k]
                slot = slots.find(cell)
                new_cell = slot < 0
                if new_cell:
                    slot = self.note_cell(cell)
                new_pair = not seen[slot, action]
                if new_pair:
                    seen[slot, action] = True
                    self.note_pair(cell, action, t)
            self.cells[t], self.first_cell[t], self.first_pair[t] = cell, new_cell, new_pair

    def note_cell(self, cell: int) -> int:
        slot = self.slots.add(cell)
        for a in range(self.seen.shape[1]):
            self.seen[slot, a] = False
        if self.table.columns.some:
            self.table.columns.keep(cell, self.rows[slot])
        return slot

    def note_pair(self, cell: int, action: int, t: int) -> None:
        table, before, i = self.table, self.before, self.noted[0]
        self.pairs[i, 0], self.pairs[i, 1], self.pairs[i, 2] = cell, action, t
        before[i, 0], before[i, 1] = table.values[cell, action], table.counts[cell, action]
        before[i, 2], before[i, 3] = table.weights[cell, action], table.variances[cell, action]
        self.noted[0] = i + 1

    def spoiled(self) -> int:
        """The first step whose pair, or whose cell's columns, no longer make sense; or -1."""
        table = self.table
        for i in range(self.noted[0]):
            pair = self.pairs[i, 0], self.pairs[i, 1]
            count, weight = table.counts[pair], table.weights[pair]
            sound = 0 <= count < math.inf and 0 <= weight < math.inf
            sound = sound and math.isfinite(table.values[pair] + 0 * table.variances[pair])
            if not sound or (table.columns.some and not table.columns.sound(pair[0])):
                return self.pairs[i, 2]
        return -1

    def commit(self) -> None:
        for slot in range(self.slots.used[0]):
            self.table.visits[self.slots.cells[slot]] += 1
        self.slots.used[0] = self.noted[0] = 0

    def undo(self) -> None:
        """Take back whatever has not been committed. This is never compiled."""
        table, noted = self.table, self.noted[0]
        pairs = self.pairs[:noted, 0], self.pairs[:noted, 1]
        own = table.values, table.counts, table.weights, table.variances
        for array, before in zip(own, self.before[:noted].T, strict=True):
            array[pairs] = before
        cells = self.slots.cells[: self.slots.used[0]]
        table.columns.restore(cells, self.rows[: len(cells)])
        self.slots.used[0] = self.noted[0] = 0
