"""What an estimator may have beyond `update`."""

from collections.abc import Collection, Mapping
from typing import Any, Protocol

from ..protocols import PolicyImprover
from ..records import Batch, Estimates
from ..spaces import Axes, Bools, Floats, Ints
from ..table import Table

ABOUT_UPDATE = ("several_cells", "takes_features", "supports")
"""These describe `update`, so a subclass with another `update` must repeat them."""


class EstimatorCapabilities(Protocol):
    """The optional members of a `ReturnEstimator`: first for learning, then for judging it."""

    update_every: int | None = None
    """The steps between its updates. None means that it learns from whole episodes."""
    lookback: int = 0
    """How many earlier steps it wants to see again before each segment."""
    target: PolicyImprover | None = None
    """If it is off-policy, the improver whose values it learns."""
    several_cells: bool = False
    """Whether its `update` passes all of a step's cells to the table's methods."""
    takes_features: bool = False
    """Whether it can learn a `linear` table, as with `table.move_at`."""
    supports: Collection[str] = ()
    """The kinds of task that it can learn beyond one player's episodes: "continuing", "games"."""
    hands_over: bool = False
    """Whether a batch may call `hand_over`, and so change the discretizer and the improver."""
    bootstraps: bool = False
    """Whether it learns from its own values, whose errors are then not those of a sample mean."""
    converges_to: Any = None
    """For the kit: "policy", "optimum", or a method from the kit's `Problem` to its values."""

    def defaults(self, axes: Axes, /) -> Mapping[str, Any]:
        """The "discretizer", "improver", "untried" and "action_levels" that suit such a space."""
        ...

    def reserve(self, steps: int, /) -> None:
        """Grow its arrays, so that they have room for so many more steps. Never compiled."""
        ...

    def learn_batch(self, batch: Batch, /) -> int:
        """Learn from many steps at once, or hand over to another estimator. Never compiled.

        It is called after the first `update`, and from then on after the first `update` that
        reaches the step count which it returned. If it fails, all that it changed after calling
        `batch.edit()` is taken back. Ctrl-C waits for it.

        Returns:
            How many steps the agent is to have taken, in its life, by the next batch.
        """
        ...

    def estimates(self, table: Table, /) -> tuple[Estimates, Estimates]:
        """V and Q for `predict`, with the errors that they have if episodes are independent."""
        ...

    def confidence(self, table: Table, cells: Ints, /) -> Floats:
        """For each cell, the probability that its greedy action is optimal; NaN if too little is
        known. The policy table's verdicts then rest on this."""
        ...

    def standard_errors(self, table: Table, observations: Floats, actions: Ints, /) -> Floats:
        """With features, how sure the fit is of the differences between action values.

        Args:
            table: The agent's. Nothing is changed.
            observations: Flat observations, one a row.
            actions: For each, the action with which the others are compared.

        Returns:
            By observation and action, the standard error of the difference; infinite before a fit.
        """
        ...

    def kept_steps(self) -> tuple[Floats, Bools]:
        """The past observations in which an action was taken, one a row, and their masks."""
        ...
