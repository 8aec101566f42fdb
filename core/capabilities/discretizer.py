"""What a discretizer may have beyond `cell`."""

from typing import Protocol

from numpy.random import Generator

from ..records import Episode, Examples
from ..spaces import Floats, Ints
from ..table import Table


class DiscretizerCapabilities(Protocol):
    """The optional members of a `Discretizer`: first for learning, then for reading its policy."""

    overlap: int = 1
    """With `cells_of`, in how many cells an observation lies. Read once, after `setup`."""
    takes_mask: bool = False
    """Whether `cell` and `admit` are also given the legal actions, as an optional argument."""

    def cells_of(self, observation: Floats, out: Ints, /) -> None:
        """Fill `out` with `overlap` different cells. The first is what `cell` gives."""
        ...

    def features(self, observation: Floats, out: Floats, /) -> None:
        """Say how much of each cell an observation is in. With this method it needs no `cell`.

        Write a finite weight for each cell into `out`, which arrives as zeros. The observation's
        action values are then `out @ table.values`.
        """
        ...

    def feature_matrix(self, observations: Floats, /) -> Floats:
        """The features of many observations at once, one a row, for speed. Never compiled.

        Columns that are always 0 may be left off the end.
        """
        ...

    def adapt(self, examples: Examples, rng: Generator, /) -> None:
        """Change the features to suit these returns. All weights are fitted anew afterwards."""
        ...

    def baseline_actions(self, observations: Floats, /) -> Ints:
        """With `features`: the action of a rule that is to be left only on evidence, for each row.

        The last features are then one for each action, 1 for the rule's and 0 for the others.
        `feature_matrix` leaves them off. Their weights are not fitted: they hold the lead that
        another action needs.
        """
        ...

    def admit(self, observation: Floats, /) -> None:
        """Give a new observation a cell of its own. Called before it is learned from."""
        ...

    def refine(self, table: Table, episode: Episode, /) -> None:
        """After an episode, perhaps give part of a cell a new number, with `table.split`."""
        ...

    def ranges(self, cells: Ints, /) -> Floats:
        """If an observation lies in one cell: for each of these cells and each axis, a (low, high).

        The cell holds `low <= x < high`, infinite where it is open, or one value alone where
        `low == high`. A cell that no ranges describe is all NaN.
        """
        ...

    def landmarks(self, table: Table, /) -> Floats:
        """If cells overlap or are not boxes: the observations at which its policy is listed.

        They come one a row, spread over the places that the agent has visited.
        """
        ...

    def source(self) -> str:
        """Its lookup as Python for an exported policy, which needs only the standard library.

        It defines `cell(x)`; or `cells_of(x)` or `features(x)`, which return a list. `x` is a
        flattened observation, as a list of finite floats. The answer is exactly the
        discretizer's own, in the same order. The names that the rest of the module uses are
        `act`, `flatten`, `legal`, `numbers`, `values_at` and those that start with `POLICY_`.
        """
        ...
