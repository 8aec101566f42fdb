"""The discretizer for discrete spaces that are too large to list."""

import math

import attrs
import numpy as np

from ...core import ComponentError, Table, Task, array_field, compilable
from ...core.arrays import Floats, Ints
from ...core.columns import check_room
from ...core.table import MAX_PAIRS, check_table_size
from ...core.validation import integer, validated_field
from .source import list_literal

UNSEEN = 0
USUAL_CELLS, USUAL_NUMBERS = 500_000, 10_000_000
PRIME = 1_000_003.0
FULL = (
    "The discretizer {discretizer} is full: it has numbered {last_cell} different observations, "
    "and met another. Give it more, with seen:cells=..., or use 'forest' or 'adaptive', which "
    "group similar observations."
)
SOURCE = """\
# Each observation that was learned from. Cell 0 stands for all others.
{}
CELLS = {{observation: cell for cell, observation in enumerate(SEEN, 1)}}


def cell(x):
    return CELLS.get(tuple(x), 0)
"""


@compilable
@attrs.define(eq=False)
class Seen:
    """A cell for each distinct observation, numbered from 1 as it is first learned from.

    Until then it lies in cell 0, where every action stays untried. No two observations ever
    share what they have learned: one more than `cells` can hold stops the run. By default there
    is room for 500,000, or for fewer if the axes or the actions are many.
    """

    cells: int = validated_field(None, integer, 2)

    observations: Floats = array_field()
    """By cell."""
    slots: Ints = array_field()
    """A hash table of cells, with linear probing. It is at most half full."""
    factors: Floats = array_field()
    used: Ints = array_field()

    def setup(self, task: Task) -> None:
        axes = task.axes
        if not self.cells:
            most = min(USUAL_CELLS, USUAL_NUMBERS // len(axes), MAX_PAIRS // task.actions - 1)
            self.cells = 1 + (min(most, axes.count) if axes.countable else most)
        check_table_size(self.cells, task.actions)
        check_room("'seen'", self.cells, len(axes))
        self.observations = np.zeros((self.cells, len(axes)))
        self.slots = np.zeros(2 * self.cells, np.int64)
        self.factors = 1 + np.random.default_rng(0).random(len(axes))
        self.used = np.ones(1, np.int64)

    def cell(self, observation: Floats) -> int:
        return int(self.slots[self.find(observation)])

    def admit(self, observation: Floats) -> None:
        slot, cell = self.find(observation), self.used[0]
        if self.slots[slot] == UNSEEN:
            if cell == len(self.observations):
                raise ComponentError(FULL)
            for axis in range(len(observation)):
                self.observations[cell, axis] = observation[axis]
            self.used[0], self.slots[slot] = cell + 1, cell

    def find(self, observation: Floats) -> int:
        """The slot that holds its cell, or the empty one that would."""
        mixed = 0.0
        for axis in range(len(observation)):
            x = observation[axis]
            mixed += self.factors[axis] * (x if abs(x) < PRIME else x % PRIME)
        slot = int((mixed - math.floor(mixed)) * (len(self.slots) - 1))
        while self.slots[slot] != UNSEEN and not self.holds(self.slots[slot], observation):
            slot = (slot + 1) % len(self.slots)
        return slot

    def holds(self, cell: int, observation: Floats) -> bool:
        axis = 0
        while axis < len(observation) and self.observations[cell, axis] == observation[axis]:
            axis += 1
        return axis == len(observation)

    def ranges(self, cells: Ints) -> Floats:
        rows = np.where(cells[:, None] == UNSEEN, np.nan, self.observations[cells])
        return np.stack([rows, rows], axis=-1)

    def source(self) -> str:
        rows = self.observations[1 : self.used[0]].tolist()
        short = (tuple(int(x) if x.is_integer() else x for x in row) for row in rows)
        return SOURCE.format(list_literal("SEEN", short))

    def report(self, table: Table) -> list[str]:
        return [f"Met {self.used[0] - 1:,} different observations, of at most {self.cells - 1:,}."]
