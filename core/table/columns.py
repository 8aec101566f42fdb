"""What components keep for each cell beside the values. The table owns all of it."""

import math
from collections.abc import Iterator, Mapping
from typing import Literal

import attrs
import numpy as np

from ..components import compilable
from ..errors import InputError, unknown_name_error
from ..spaces.arrays import CompileTimeConstant, Floats, Ints

MAX_NUMBERS = 1_000_000_000
"""In one array that is sized by the cells: 8 GB, which is also what a checkpoint holds."""
SPLITS = ("copy", "scale", "reset")
COPY, SCALE, RESET = range(3)

Per = Literal["pair", "cell"]
Split = Literal["copy", "scale", "reset"]


def check_room(what: str, *shape: int) -> None:
    """Refuse an array of this shape before it is allocated, if it is past the limit."""
    if (size := math.prod(shape)) > MAX_NUMBERS:
        raise InputError(
            f"{what} would need {size:,} numbers, and the limit is {MAX_NUMBERS:,}. "
            "Use fewer cells."
        )


@attrs.frozen(eq=False)
class Column:
    """One declared array, with how it starts and how it splits."""

    array: Floats
    per: Per
    initial: float
    on_split: Split

    @property
    def block(self) -> Floats:
        """The same memory as `[cell, action, entry]`; a cell's own column has one action."""
        shape = self.array.shape
        return self.array.reshape(shape[0], shape[1] if self.per == "pair" else 1, -1)


@attrs.frozen(eq=False)
class DeclaredColumns(Mapping[str, Floats]):
    """The columns that an agent's components have declared with `Task.column`, by name."""

    found: dict[str, Column] = attrs.Factory(dict)

    def __getitem__(self, name: str) -> Floats:
        if name not in self.found:
            raise InputError(
                f"{unknown_name_error('column', name, self.found)} The estimator must declare it, "
                f"with task.column({name!r})."
            )
        return self.found[name].array

    def __contains__(self, name: object) -> bool:
        return name in self.found

    def __iter__(self) -> Iterator[str]:
        return iter(self.found)

    def __len__(self) -> int:
        return len(self.found)


@compilable(strict=True)
@attrs.frozen(eq=False)
class Columns:
    """The declared columns, in the form that the loop goes through. `columns[name]` is one."""

    declared: DeclaredColumns
    some: CompileTimeConstant[bool]
    """Whether any column is declared."""
    blocks: tuple[Floats, ...]
    """Never empty, for Numba's sake: with no columns it holds one of no width."""
    splits: Ints
    initials: Floats

    @classmethod
    def of(cls, declared: DeclaredColumns) -> "Columns":
        columns = declared.found.values()
        return cls(
            declared,
            bool(columns),
            tuple(column.block for column in columns) or (np.zeros((0, 0, 0)),),
            np.array([SPLITS.index(column.on_split) for column in columns], np.int64),
            np.array([column.initial for column in columns]),
        )

    def __reduce__(self) -> tuple[object, ...]:
        return Columns.of, (self.declared,)  # A copy of a view would not be a view.

    def __getitem__(self, name: str) -> Floats:
        return self.declared[name]

    @property
    def width(self) -> int:
        """How many numbers a cell has in all the columns."""
        return sum(array[0].size for array in self.declared.values())

    def split(self, parent: int, child: int, counts: Floats, keep: float) -> None:
        """Divide a cell's entries as each column asks. `counts` are the parent's, before that."""
        total = 0.0
        for count in counts:
            total += count
        for i in range(len(self.splits)):
            block = self.blocks[i]
            for action in range(block.shape[1]):
                count = counts[action] if block.shape[1] > 1 else total
                for entry in range(block.shape[2]):
                    if self.splits[i] == RESET:
                        block[parent, action, entry] = self.initials[i]
                    elif self.splits[i] == SCALE and count > keep:
                        block[parent, action, entry] *= keep / count
                    block[child, action, entry] = block[parent, action, entry]

    def copy_cell(self, cell: int, out: Floats) -> None:
        """Copy the cell's entries into `out`, end to end."""
        at = 0
        for block in self.blocks:
            for action in range(block.shape[1]):
                for entry in range(block.shape[2]):
                    out[at] = block[cell, action, entry]
                    at += 1

    def restore(self, cells: Ints, kept: Floats) -> None:
        """Put back what `copy_cell` copied, a row for each of `cells`. This is never compiled."""
        for block in self.blocks if self.some else ():
            size = block[0].size
            block[cells], kept = kept[:, :size].reshape(-1, *block.shape[1:]), kept[:, size:]

    def is_valid(self, cell: int) -> bool:
        """Whether each of the cell's entries is finite, or still as it began."""
        for i in range(len(self.initials)):
            block = self.blocks[i]
            for action in range(block.shape[1]):
                for entry in range(block.shape[2]):
                    x = block[cell, action, entry]
                    if not (math.isfinite(x) or x == self.initials[i]):
                        return False
        return True
