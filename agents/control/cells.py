"""Finding an observation's cells, and keeping something for each cell of one episode."""

from collections.abc import Callable

import attrs
import numpy as np
from numpy.typing import NDArray

from ...core import Discretizer, Task, compilable
from ...core.abilities import Overlaps, offers
from ...core.arrays import Floats, Ints


@compilable
@attrs.frozen(eq=False)
class OneCell:
    cell: Callable[[Floats], int]
    cells: int

    def locate(self, observation: Floats, places: Ints, t: int) -> bool:
        """Fill `places[t]`, and say whether the discretizer's answer is in the table."""
        found = self.cell(observation)
        if not (0 <= found < self.cells and found == int(found)):
            return False
        places[t, 0] = found
        return True


@compilable
@attrs.frozen(eq=False)
class SeveralCells:
    cells_of: Callable[[Floats, Ints], None]
    cells: int

    def locate(self, observation: Floats, places: Ints, t: int) -> bool:
        out, valid = places[t], True
        self.cells_of(observation, out)
        for cell in out:
            valid &= 0 <= cell < self.cells
        return valid


Locator = OneCell | SeveralCells


def locator_of(discretizer: Discretizer, task: Task) -> Locator:
    if offers(discretizer, Overlaps):
        return SeveralCells(discretizer.cells_of, task.cells)
    return OneCell(discretizer.cell, task.cells)


@compilable
@attrs.frozen(eq=False)
class Slots:
    """Numbers the cells of one episode from 0, as it meets them (Briggs & Torczon, 1993).

    What is kept by slot is sized by the episode, and nothing of the table's size is ever cleared.
    """

    of_cell: NDArray[np.int32]
    cells: Ints
    used: Ints

    @classmethod
    def of(cls, cells: int, most: int) -> "Slots":
        return cls(np.zeros(cells, np.int32), np.zeros(min(cells, most), int), np.zeros(1, int))

    def find(self, cell: int) -> int:
        """Its slot, or -1."""
        slot = int(self.of_cell[cell])
        return slot if slot < self.used[0] and self.cells[slot] == cell else -1

    def add(self, cell: int) -> int:
        slot = int(self.used[0])
        self.of_cell[cell], self.cells[slot], self.used[0] = slot, cell, slot + 1
        return slot
