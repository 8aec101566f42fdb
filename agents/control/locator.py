"""Asks the discretizer for an observation's cells, and checks that they are in the table."""

from collections.abc import Callable

import attrs

from ...core import Discretizer, Task, compilable
from ...core.arrays import Floats, Ints
from ...core.capabilities import Overlaps, implements


@compilable(strict=True)
@attrs.frozen(eq=False)
class OneCell:
    """For a discretizer that puts each observation in one cell."""

    cell: Callable[[Floats], int]
    cells: int

    def locate(self, observation: Floats, places: Ints, t: int) -> bool:
        """Fill `places[t]`, and say whether the discretizer's answer is in the table."""
        found = self.cell(observation)
        if not (0 <= found < self.cells and found == int(found)):
            return False
        places[t, 0] = found
        return True


@compilable(strict=True)
@attrs.frozen(eq=False)
class SeveralCells:
    """For a discretizer whose cells overlap."""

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
    if implements(discretizer, Overlaps):
        return SeveralCells(discretizer.cells_of, task.cells)
    return OneCell(discretizer.cell, task.cells)
