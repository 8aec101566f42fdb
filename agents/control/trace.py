"""The episode under way."""

import math

import attrs
import numpy as np

from ...core import Episode, InputError, Table, Task, compilable
from ...core.arrays import Baked, Bools, Floats, Ints

MAX_NUMBERS = 200_000_000


@compilable
@attrs.frozen(eq=False)
class Trace:
    """Room for the longest episode, reused by every episode.

    A cell or pair has been seen in this episode if it bears the episode's stamp, so nothing of
    the table's size is ever cleared.
    """

    observations: Baked[Floats]
    cells: Ints
    actions: Ints
    rewards: Floats
    first_pair: Bools
    first_cell: Bools
    behaviour: Floats
    target: Floats

    stamp: Ints
    cell_stamps: Ints
    pair_stamps: Baked[Ints]
    distinct: Ints
    """How many pairs have been visited."""
    firsts: Ints
    """The step of each one's first visit."""
    backup: Baked[Floats]
    """Each one's value, count and weight before the update."""

    @classmethod
    def of(cls, task: Task) -> "Trace":
        room, width = task.max_steps + 1, len(task.axes)
        if room * (width + 10) > MAX_NUMBERS:
            raise InputError(
                f"Episodes of {task.max_steps:,} steps are too long to keep. "
                f"Give a max_steps of at most {MAX_NUMBERS // (width + 10) - 1:,}."
            )
        kinds = (np.int64, np.int64, float, bool, bool, float, float)
        counts = (1, task.cells, (task.cells, task.actions), 1, room)
        return cls(
            np.zeros((room, width)),
            *(np.zeros(room, kind) for kind in kinds),  # pyright: ignore[reportArgumentType]
            *(np.zeros(shape, np.int64) for shape in counts),  # pyright: ignore[reportArgumentType]
            backup=np.zeros((room, 3)),
        )

    def clear(self) -> None:
        self.stamp[0] += 1

    def observe(self, t: int, observation: Floats) -> bool:
        """Keep the observation, and say whether it is finite."""
        finite = True
        for axis in range(len(observation)):
            self.observations[t, axis] = x = observation[axis]
            finite &= math.isfinite(x)
        return finite

    def enter(self, t: int, cell: int) -> bool:
        """Keep the cell, and say whether it is new to this episode."""
        self.cells[t] = cell
        self.first_cell[t] = first = self.cell_stamps[cell] != self.stamp[0]
        if first:
            self.cell_stamps[cell] = self.stamp[0]
        return first

    def find_first_pairs(self, length: int) -> None:
        distinct, stamp = 0, self.stamp[0]
        for t in range(length):
            cell, action = self.cells[t], self.actions[t]
            self.first_pair[t] = first = self.pair_stamps[cell, action] != stamp
            self.pair_stamps[cell, action] = stamp
            self.firsts[distinct] = t  # Kept only if it is first; a branch would cost more.
            distinct += 1 if first else 0
        self.distinct[0] = distinct

    def episode(self, number: int, gamma: float, length: int) -> Episode:
        return Episode(
            number,
            gamma,
            self.observations[:length],
            self.cells[:length],
            self.actions[:length],
            self.rewards[:length],
            self.first_pair[:length],
            self.first_cell[:length],
            self.behaviour[:length],
            self.target[:length],
        )

    def back_up(self, table: Table) -> None:
        for i in range(self.distinct[0]):
            cell, action = self.cells[self.firsts[i]], self.actions[self.firsts[i]]
            self.backup[i, 0] = table.values[cell, action]
            self.backup[i, 1] = table.counts[cell, action]
            self.backup[i, 2] = table.weights[cell, action]

    def spoiled(self, table: Table) -> int:
        """The first step whose pair is no longer finite, or -1."""
        for i in range(self.distinct[0]):
            cell, action = self.cells[self.firsts[i]], self.actions[self.firsts[i]]
            size = table.counts[cell, action] + table.weights[cell, action]
            if not (math.isfinite(table.values[cell, action]) and math.isfinite(size)):
                return self.firsts[i]
        return -1

    def restore(self, table: Table) -> None:
        steps = self.firsts[: self.distinct[0]]
        pairs = self.cells[steps], self.actions[steps]
        table.values[pairs], table.counts[pairs], table.weights[pairs] = self.backup[: len(steps)].T

    def count_visits(self, table: Table) -> None:
        for i in range(self.distinct[0]):
            table.visits[self.cells[self.firsts[i]]] += self.first_cell[self.firsts[i]]
