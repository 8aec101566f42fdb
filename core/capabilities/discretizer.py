"""What a discretizer may have beyond `cell`: first for learning, then for reading its policy."""

from typing import Any, Protocol

from numpy.random import Generator

from ..arrays import Floats, Ints
from ..records import Episode, Examples
from ..table import Table
from .common import implements


class Overlaps(Protocol):
    """A discretizer that puts each observation in several cells at once."""

    @property
    def overlap(self) -> int:
        """In how many. Read once, after `setup`."""
        ...

    def cells_of(self, observation: Floats, out: Ints, /) -> None:
        """Fill `out` with that many different cells. The first is what `cell` gives."""
        ...


class HasFeatures(Protocol):
    """A discretizer that says how much of each cell an observation is in. It needs no `cell`."""

    def features(self, observation: Floats, out: Floats, /) -> None:
        """Write a finite weight for each cell into `out`, which arrives as zeros.

        The observation's action values are then `out @ table.values`.
        """
        ...


class HasFeatureMatrix(Protocol):
    def feature_matrix(self, observations: Floats, /) -> Floats:
        """The features of many observations at once, one a row, for speed. Never compiled.

        Columns that are always 0 may be left off the end.
        """
        ...


class AdaptsFeatures(Protocol):
    def adapt(self, examples: Examples, rng: Generator, /) -> None:
        """Change the features to suit these returns. All weights are fitted anew afterwards."""
        ...


class Admits(Protocol):
    def admit(self, observation: Floats, /) -> None:
        """Give the observation a cell of its own. Called before it is learned from."""
        ...


class Enlarges(Protocol):
    def enlarge_from(self, smaller: Any, /) -> None:
        """Go on from one of its class that was set up for fewer `cells`, whose numbers stay.

        It already has the attributes of `smaller`, with each array that has more rows filled from
        the top. It mends whatever else depends on the number of cells. A discretizer with this
        method may be given more cells when an agent is loaded; an estimator needs it only if that
        filling is not enough.
        """
        ...


class Refines(Protocol):
    def refine(self, table: Table, episode: Episode, /) -> None:
        """After an update, perhaps give part of a cell a new number, with `table.split`."""
        ...


def takes_mask(discretizer: object) -> bool:
    """`takes_mask = True`: `cell` and `admit` get the legal actions as an optional argument."""
    return bool(getattr(discretizer, "takes_mask", False))


def overlap_of(discretizer: object) -> int:
    """In how many cells it puts an observation."""
    return discretizer.overlap if implements(discretizer, Overlaps) else 1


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

        It defines `cell(x)`; or `cells_of(x)` or `features(x)`, which return a list. `x` is a
        flattened observation, as a list of finite floats. The answer is exactly the
        discretizer's own, in the same order. The names that the rest of the module uses are
        `act`, `flatten`, `legal`, `numbers`, `values_at` and those that start with `POLICY_`.
        """
        ...
