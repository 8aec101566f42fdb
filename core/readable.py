"""What a discretizer may offer so that people can read its policy, and run it elsewhere."""

from collections.abc import Iterable
from typing import Protocol

from .arrays import Floats, Ints
from .table import Table


class HasRanges(Protocol):
    """A discretizer that puts an observation in one cell, and can say what each cell holds."""

    def ranges(self, cells: Ints, /) -> Floats:
        """For each of these visited cells and each axis, a (low, high).

        The cell holds `low <= x < high`, infinite where it is open, or one value alone where
        `low == high`. A cell that no ranges describe is all NaN.
        """
        ...


class HasLandmarks(Protocol):
    """A discretizer whose cells overlap, or are not boxes. Its policy is listed at points."""

    def landmarks(self, table: Table, /) -> Floats:
        """Observations, one a row, spread over the places that the agent has visited."""
        ...


class HasSource(Protocol):
    """A discretizer that can write its lookup down, for an exported policy."""

    def source(self) -> str:
        """Python that needs only the standard library, and holds its own data.

        It defines `cell(x)` or, if cells overlap, `cells_of(x)`, which returns a list. `x` is a
        flattened observation, as a list of finite floats. The answer is exactly the
        discretizer's own, in the same order. The names that the rest of the module uses are
        `act`, `flatten`, `legal`, `numbers`, `values_at` and those that start with `POLICY_`.
        """
        ...


def listing(name: str, items: Iterable[object]) -> str:
    """The statement `name = [...]`, an item to a line, for `source`.

    Items are made of Python's own containers and finite numbers, such as `tolist` gives.
    """
    return f"{name} = [\n" + "".join(f"    {item!r},\n" for item in items) + "]\n"
