"""The discretizer for spaces that are too large to list, of which few observations occur."""

import math

import attrs
import numpy as np
from numpy.typing import NDArray

from ...core import (
    ComponentError,
    Floats,
    Ints,
    Table,
    Task,
    array_field,
    compilable,
    integer,
    validated_field,
)
from ...core.table import MAX_PAIRS, check_table_size
from ...core.table.columns import check_room
from ..spaces import WIDE
from .source import list_literal

UNSEEN = 0
DEFAULT_CELLS, DEFAULT_ENTRIES = 500_000, 10_000_000
WIDE_ENTRIES = 100
"""The room for each cell's entries, on average, where observations are wide."""
PRIME = 1_000_003.0
REMEDY = (
    "To go on with more room, give seen:cells=... as --discretizer to `montecontrol resume`, or "
    "save the agent and give it as discretizer= to `load`."
)
FULL = (
    "The discretizer {discretizer} is full: it has numbered {last_cell} different observations, "
    f"and met another. {REMEDY} Or use 'forest' or 'adaptive', which group similar ones."
)
TOO_VARIED = (
    "The discretizer {discretizer} is full: these wide observations differ on too many axes. "
    f"{REMEDY} Or wrap the environment so that it shows a few features."
)
SOURCE = """\
# Each observation that was learned from, as the (axis, value) pairs in which it differs from
# BASELINE. Cell 0 stands for all others.
BASELINE = {}
{}
CELLS = {{observation: cell for cell, observation in enumerate(SEEN, 1)}}


def cell(x):
    return CELLS.get(tuple((i, value) for i, value in enumerate(x) if value != BASELINE[i]), 0)
"""


@compilable(strict=True)
@attrs.define(eq=False)
class Seen:
    """A cell for each distinct observation, numbered from 1 as it is first learned from.

    Until then it lies in cell 0, where every action stays untried. An observation is stored as
    its differences from the first, so a one-hot one takes little room however wide it is.

    Args:
        cells: The most cells. One observation more stops the run, since no two ever share a
            cell. By default 500,000, or fewer if the axes or the actions are many.
    """

    cells: int = validated_field(None, integer, 2)

    baseline: Floats = array_field()
    """The first observation."""
    starts: Ints = array_field()
    """A cell's entries run from `starts[cell]` to `starts[cell + 1]`."""
    entry_axes: NDArray[np.int16] = array_field()
    entry_values: Floats = array_field()
    slots: Ints = array_field()
    """A hash table of cells, with linear probing. It is at most half full."""
    factors: Floats = array_field()
    used: Ints = array_field()

    def setup(self, task: Task) -> None:
        axes = task.axes
        entries = len(axes) if len(axes) <= WIDE else WIDE_ENTRIES
        if not self.cells:
            most = min(DEFAULT_CELLS, DEFAULT_ENTRIES // entries, MAX_PAIRS // task.actions - 1)
            self.cells = 1 + (min(most, axes.count) if axes.countable else most)
        check_table_size(self.cells, task.actions)
        check_room("'seen'", self.cells, entries)
        self.baseline, self.starts = np.zeros(len(axes)), np.zeros(self.cells + 1, np.int64)
        self.entry_axes = np.zeros(self.cells * entries, np.int16)
        self.entry_values = np.zeros(self.cells * entries)
        self.slots = np.zeros(2 * self.cells, np.int64)
        self.factors = 1 + np.random.default_rng(0).random(len(axes))
        self.used = np.ones(1, np.int64)

    def cell(self, observation: Floats) -> int:
        return int(self.slots[self.find_slot(observation)])

    def admit(self, observation: Floats) -> None:
        slot, cell = self.find_slot(observation), self.used[0]
        if self.slots[slot] != UNSEEN:
            return
        if cell == len(self.starts) - 1:
            raise ComponentError(FULL)
        entry = self.starts[cell]
        for axis in range(len(observation)):
            if cell == 1:
                self.baseline[axis] = observation[axis]
            elif observation[axis] != self.baseline[axis]:
                if entry == len(self.entry_axes):
                    raise ComponentError(TOO_VARIED)
                self.entry_axes[entry], self.entry_values[entry] = axis, observation[axis]
                entry += 1
        self.starts[cell + 1], self.used[0], self.slots[slot] = entry, cell + 1, cell

    def enlarge_from(self, smaller: "Seen") -> None:
        self.slots[:] = UNSEEN
        for cell in range(1, self.used[0]):
            self.slots[self.find_slot(self.ranges(np.array([cell]))[0, :, 0])] = cell

    def find_slot(self, observation: Floats) -> int:
        """The slot that holds the observation's cell, or the empty one that would."""
        mixed, differences = 0.0, 0
        for axis in range(len(observation)):
            x = observation[axis]
            if x != 0:
                mixed += self.factors[axis] * (x if abs(x) < PRIME else x % PRIME)
            if x != self.baseline[axis]:
                differences += 1
        slot = int((mixed - math.floor(mixed)) * (len(self.slots) - 1))
        while self.slots[slot] != UNSEEN:
            if self.holds(self.slots[slot], observation, differences):
                break
            slot = (slot + 1) % len(self.slots)
        return slot

    def holds(self, cell: int, observation: Floats, differences: int) -> bool:
        """Whether the cell is that of an observation with so many differences from the baseline."""
        entry, stop = self.starts[cell], self.starts[cell + 1]
        if stop - entry != differences:
            return False
        while entry < stop and observation[self.entry_axes[entry]] == self.entry_values[entry]:
            entry += 1
        return entry == stop

    def entries(self, cell: int) -> tuple[NDArray[np.int16], Floats]:
        """The axes on which the cell's observation differs from the baseline, and its values."""
        span = slice(self.starts[cell], self.starts[cell + 1])
        return self.entry_axes[span], self.entry_values[span]

    def ranges(self, cells: Ints) -> Floats:
        rows = np.where(cells[:, None] == UNSEEN, np.nan, self.baseline)
        for row, (axes, values) in zip(rows, map(self.entries, cells), strict=True):
            row[axes] = values
        return np.stack([rows, rows], axis=-1)

    def source(self) -> str:
        seen = (
            tuple(zip(axes.tolist(), _shortest(values), strict=True))
            for axes, values in map(self.entries, range(1, self.used[0]))
        )
        return SOURCE.format(_shortest(self.baseline), list_literal("SEEN", seen))

    def report(self, table: Table) -> list[str]:
        return [f"Met {self.used[0] - 1:,} different observations, of at most {self.cells - 1:,}."]


def _shortest(values: Floats) -> list[float]:
    return [int(x) if x.is_integer() else x for x in values.tolist()]
