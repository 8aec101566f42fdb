"""What a component is told about the problem, before it learns."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from ..errors import InputError, integer, one_of
from ..spaces.actions import Actions
from ..spaces.arrays import Floats
from ..spaces.axes import Axes
from ..table.columns import SPLITS, Column, DeclaredColumns, Per, Split, check_room
from .task_kinds import TaskKind


@attrs.frozen(eq=False)
class Task:
    """What a component's `setup` is told."""

    axes: Axes
    """The axes of an observation."""
    actions: int
    gamma: float
    max_steps: int
    """No episode is longer."""
    _sample: Callable[[int], Floats] = attrs.field(repr=False, alias="sample")
    cells: int = 0
    """The rows of the table. The discretizer decides this, so its own `setup` sees 0."""
    overlap: int = 1
    """In how many cells at once an observation lies."""
    _seed: int = attrs.field(default=0, alias="seed")
    action_set: Actions | None = attrs.field(default=None, repr=False)
    """Which element of the user's space each action's number stands for."""
    columns: DeclaredColumns = attrs.field(factory=DeclaredColumns, repr=False)
    """`columns[name]` is a column that an earlier component declared: the estimator goes first."""
    kind: TaskKind = attrs.Factory(TaskKind)
    """Episodes, a task that never ends, or a game."""
    discretizer: Any = attrs.field(default=None, repr=False)
    """The agent's own, once that has been set up."""
    evaluates_policy: bool = False
    """Whether the values are to be those of a given policy, as under `guarded`. Each mask then
    allows only that policy's action. An estimator that needs the task's own masks declares the
    column "policy_values" instead: the policy takes the legal action that is highest in it."""
    used_seed: set[str] = attrs.field(factory=set, repr=False)
    """Which of `seed` and `sample` have been asked for. If neither, `agent.reset` is quicker."""

    @property
    def seed(self) -> int:
        """The agent's, for a component that makes random choices of its own."""
        self.used_seed.add("seed")
        return self._seed

    @property
    def sample(self) -> Callable[[int], Floats]:
        """`sample(n)` gives n observations, one a row, met while acting at random. It is seeded."""
        self.used_seed.add("sample")
        return self._sample

    @property
    def linear(self) -> bool:
        """Whether the discretizer has `features`, so that the table's rows are their weights."""
        return callable(getattr(self.discretizer, "features", None))

    @property
    def continuing(self) -> bool:
        """Whether the task never ends. `gamma` is then 1, and the aim is the reward per step."""
        return not self.kind.ends

    @property
    def two_player(self) -> bool:
        """Whether it is a zero-sum game, in which values are those of the player to move."""
        return self.kind.players == 2

    def column(
        self,
        name: str,
        shape: int | Sequence[int] = (),
        *,
        per: Per = "pair",
        initial: float = 0.0,
        on_split: Split = "copy",
    ) -> Floats:
        """Declare an array `[cell, action, *shape]` or, `per` "cell", `[cell, *shape]`.

        The table checks it, saves it, and takes it back when an update fails.

        Args:
            name: By which a later component can find it, as `task.columns[name]`.
            shape: Of each entry; by default a single number.
            per: Whether there is an entry for each "pair" or for each "cell".
            initial: What every number starts as.
            on_split: When a cell splits, both halves get a "copy"; or a copy at the "scale" to
                which the counts are cut, which suits sums; or they "reset" to `initial`.

        Returns:
            The array. Keep it, and write into it in `update`.

        Raises:
            InputError: If it is too large, or the name is declared already in another way.
        """
        if not self.cells:
            raise InputError("A discretizer cannot declare a column, since it decides the cells.")
        one_of("per", per, ("pair", "cell"))
        one_of("on_split", on_split, SPLITS)
        if math.isnan(initial):
            raise InputError(f"The column {name!r} cannot start as NaN, which marks a fault.")
        entry = [integer("A column's shape", size, 1) for size in np.ravel(shape).tolist()]
        full = (self.cells, self.actions, *entry) if per == "pair" else (self.cells, *entry)
        if (old := self.columns.found.get(name)) is None:
            check_room(f"The column {name!r}", *full)
            array = np.full(full, float(initial)) if initial else np.zeros(full)
            old = self.columns.found[name] = Column(array, per, float(initial), on_split)
        if (old.array.shape, old.per, old.initial, old.on_split) != (full, per, initial, on_split):
            raise InputError(f"The column {name!r} is declared twice, in different ways.")
        return old.array
