"""What an estimator may have beyond `update`: first its attributes, then its optional methods."""

from collections.abc import Mapping
from typing import Any, Protocol

from ..arrays import Bools, Floats, Ints
from ..protocols import PolicyImprover
from ..records import Batch, Estimates
from ..spaces import Axes
from ..table import Table
from ..task_kinds import TaskKind
from ..validation import integer


def update_interval(estimator: object) -> int | None:
    """`update_every`: the steps between its updates. None means at each episode's end."""
    steps = getattr(estimator, "update_every", None)
    return None if steps is None else integer("update_every", steps, 1, 2**53)


def lookback_of(estimator: object) -> int:
    """`lookback`: how many earlier steps it wants to see again before each segment."""
    return integer("lookback", getattr(estimator, "lookback", 0), 0, 2**53)


def takes_several_cells(estimator: object) -> bool:
    """`several_cells = True`: its `update` passes all of a step's cells to the table's methods."""
    return bool(_claim_about_update(estimator, "several_cells"))


def takes_features(estimator: object) -> bool:
    """`takes_features = True`: it can learn a `linear` table, as with `table.move_at`."""
    return bool(_claim_about_update(estimator, "takes_features"))


def supports(estimator: object, kind: str) -> bool:
    """`supports`: the kinds of task, beyond one player's episodes, that its `update` can learn."""
    return kind == TaskKind.name or kind in (_claim_about_update(estimator, "supports") or ())


def _claim_about_update(estimator: object, name: str) -> Any:
    """An attribute that describes `update`. A subclass with another `update` must repeat it."""
    for cls in type(estimator).__mro__:
        if name in vars(cls):
            return getattr(estimator, name)
        if "update" in vars(cls):
            break
    return None


def target_of(estimator: object) -> PolicyImprover | None:
    """`target`: the improver whose values an off-policy estimator learns."""
    return getattr(estimator, "target", None)


def limit_of(estimator: object) -> Any:
    """`converges_to`: "policy", "optimum", or a method from the kit's `Problem` to its values."""
    return getattr(estimator, "converges_to", None)


class HasDefaults(Protocol):
    def defaults(self, axes: Axes, /) -> Mapping[str, str | Mapping[str, Any]]:
        """The "discretizer", "improver", "untried" and "action_levels" that suit such a space."""
        ...


class Predicts(Protocol):
    def estimates(self, table: Table, /) -> tuple[Estimates, Estimates]:
        """V and Q for `predict`, with the errors that they have if episodes are independent."""
        ...


class ReservesMemory(Protocol):
    def reserve(self, steps: int, /) -> None:
        """Grow its arrays, so that they have room for so many more steps. Never compiled."""
        ...


class KnowsConfidence(Protocol):
    def confidence(self, table: Table, cells: Ints, /) -> Floats:
        """For each cell, the probability that its greedy action is optimal; NaN if too little is
        known. The policy table's verdicts then rest on this."""
        ...


class HasStandardErrors(Protocol):
    def standard_errors(self, table: Table, observations: Floats, actions: Ints, /) -> Floats:
        """How sure the fit is of the differences between action values. Nothing is changed.

        Args:
            table: The agent's.
            observations: Flat observations, one a row.
            actions: For each, the action with which the others are compared.

        Returns:
            By observation and action, the standard error of the difference; infinite before a fit.
        """
        ...


class KeepsSteps(Protocol):
    def kept_steps(self) -> tuple[Floats, Bools]:
        """The past observations in which an action was taken, one a row, and their masks."""
        ...


class LearnsInBatches(Protocol):
    def learn_batch(self, batch: Batch, /) -> int:
        """Learn from many steps at once, or hand over to another estimator. Never compiled.

        It is called after the first `update`, and from then on after the first `update` that
        reaches the step count which it returned. If it fails, all that it changed after calling
        `batch.edit()` is taken back. Ctrl-C waits for it.

        Returns:
            How many steps the agent is to have taken, in its life, by the next batch.
        """
        ...
