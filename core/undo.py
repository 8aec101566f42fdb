"""The table's record of what an update overwrote, so that a failed update can be taken back."""

import attrs
import numpy as np

from .arrays import Bools, CompileTimeConstant, Floats, Ints, Scalar
from .components import compilable

CLOSED = -1


@compilable(strict=True)
@attrs.frozen(eq=False)
class UndoLog:
    """Holds each pair, and each cell's columns, as they were before their first change.

    Only the entries that an update reaches take memory.
    """

    logged: CompileTimeConstant[Bools]
    """Which pairs are in the log and, in one more column, which cells. Else all false."""
    pairs: CompileTimeConstant[Ints]
    """The cell and the action of each entry."""
    old_values: CompileTimeConstant[Floats]
    """Each entry's value, count, weight and variance."""
    cells: Ints
    old_columns: Floats
    """For each of `cells`, its entries in the declared columns."""
    pair_count: Scalar[Ints]
    """How many pairs are in the log; `CLOSED` outside an update, when nothing is logged."""
    cell_count: Scalar[Ints]

    @classmethod
    def of(cls, cells: int, actions: int, column_width: int, capacity: int) -> "UndoLog":
        """A closed log, with room for `capacity` pairs."""
        capacity = min(capacity, cells * actions)
        rows = min(capacity, cells) if column_width else 0
        return cls(
            np.zeros((cells if capacity else 0, actions + 1), bool),
            np.zeros((capacity, 2), np.int64),
            np.zeros((capacity, 4)),
            np.zeros(rows, np.int64),
            np.zeros((rows, column_width)),
            np.full(1, CLOSED),
            np.zeros(1, np.int64),
        )

    def __reduce__(self) -> tuple[object, ...]:
        cells, width = self.logged.shape  # A copy is made between updates, and so starts empty.
        return UndoLog.of, (cells, width - 1, self.old_columns.shape[1], len(self.pairs))

    def open(self) -> None:
        self.pair_count[0] = self.cell_count[0] = 0

    def close(self) -> None:
        """Forget the old contents, and log no more."""
        for i in range(self.pair_count[0]):
            self.logged[self.pairs[i, 0], self.pairs[i, 1]] = False
        for i in range(self.cell_count[0]):
            self.logged[self.cells[i], self.logged.shape[1] - 1] = False
        self.pair_count[0], self.cell_count[0] = CLOSED, 0
