"""The records that pass between users, the agent and components."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from .actions import Actions
from .arrays import Bools, Floats, Ints
from .columns import DeclaredColumns, Per, Split
from .spaces import Axes
from .table import Table
from .task_kinds import TaskKind

Element = Any
"""An element of the user's own space: an observation or an action, as Gymnasium has it."""


def _is_false(flag: object) -> bool:
    return flag is False or flag is np.False_


@attrs.frozen(eq=False)
class Trajectory:
    """What happened in T steps, in the elements of the user's own spaces, for `agent.learn`.

    It is a whole episode or, if neither `terminated` nor `truncated`, a segment of one. A segment
    suits an estimator that learns as it goes, such as `q-learning`, and a task that never ends.
    """

    observations: Sequence[Element] | np.ndarray
    """T + 1 of them: the last is the one on which the episode ended."""
    actions: Sequence[Element] | np.ndarray
    rewards: ArrayLike
    terminated: bool | None = None
    """Whether it came to its end. False alone means that it was cut short, as by a time limit."""
    truncated: bool = attrs.field(
        default=attrs.Factory(lambda self: _is_false(self.terminated), takes_self=True),
        kw_only=True,
    )
    """Whether it was cut short. For a segment, pass both flags just as `env.step` gave them."""
    masks: Sequence[Any] | np.ndarray | None = attrs.field(default=None, kw_only=True)
    """The legal actions at each observation; the last may be left out."""
    probabilities: ArrayLike | None = attrs.field(default=None, kw_only=True)
    """With which each action was taken. Off-policy estimators need them."""
    capped: bool = attrs.field(default=False, kw_only=True)
    """Whether the agent cut it short, in an environment with no limit of its own."""
    exploration: float | None = attrs.field(default=None, kw_only=True)
    """Set by `agent.play`: the improver's epsilon or the like, or NaN, for the history."""

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        ending = "terminated" if self.terminated else "truncated"
        return f"Trajectory({len(self)} steps, {ending})"


@attrs.frozen(eq=False)
class Task:
    """What a component's `setup` is told."""

    axes: Axes
    """The axes of an observation."""
    actions: int
    gamma: float
    max_steps: int
    """No episode is longer."""
    _sample: Callable[[int], Floats] = attrs.field(repr=False)
    cells: int = 0
    """The rows of the table. The discretizer decides this, so its own `setup` sees 0."""
    overlap: int = 1
    """In how many cells at once an observation lies."""
    _seed: int = 0
    action_set: Actions | None = attrs.field(default=None, repr=False)
    """Which element of the user's space each action's number stands for."""
    columns: DeclaredColumns = attrs.field(factory=DeclaredColumns, repr=False)
    """`columns[name]` is a column that an earlier component declared: the estimator goes first."""
    kind: TaskKind = attrs.Factory(TaskKind)
    """Episodes, a task that never ends, or a game."""
    discretizer: Any = attrs.field(default=None, repr=False)
    """The agent's own, once that has been set up."""
    masks_show_policy: bool = False
    """Whether each mask allows only the action of a policy that is being evaluated, as under
    `guarded`. A cell's earlier masks are then out of date, and say nothing about the task."""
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
        return self.columns.declare(name, (self.cells, self.actions), shape, per, initial, on_split)


@attrs.frozen(eq=False)
class Estimates:
    """Predicted values, by cell or by cell and action."""

    values: Floats
    """NaN where there has been no return."""
    counts: Floats
    standard_errors: Floats
    """NaN where there is no valid one."""
    effective_sample_sizes: Floats


class Choice(NamedTuple):
    """What an improver knows when it decides how to act. It leaves the arrays as they are."""

    cell: int
    """The first of `cells`."""
    values: Floats
    """Finite, one per action. With `untried="first"` an untried action stands just above the
    best tried one, so an improver that favours high values tries it first. For a target policy
    it stands just below the worst."""
    counts: Floats
    """How many returns each value rests on; 0 means untried."""
    mask: Bools
    """Which actions are legal. At least one is."""
    episode: int
    """How many episodes the agent has finished in its life."""
    visits: int
    """How many of them visited this cell."""
    rng: np.random.Generator
    variances: Floats = np.zeros(0)
    """Of each value, as `Table.variances` has it."""
    cells: Ints = np.zeros(0, np.int64)
    """All the cells in which the observation lies."""
    observation: Floats = np.zeros(0)
    step: int = 0
    """How many steps of this episode came before."""


class Episode(NamedTuple):
    """What an estimator learns from: a whole episode or, with `update_every`, a segment of one.

    Index t is the step that took `actions[t]`. The arrays belong to the loop, which reuses them.
    """

    number: int
    """How many episodes came before it, with some for what `start_from` brought."""
    gamma: float
    observations: Floats
    cells: Ints
    """The cell of each step; the first of `places[t]`."""
    actions: Ints
    rewards: Floats
    """The reward that followed `actions[t]`. If it `bootstraps`, the last one includes the
    discounted `final_value`, so that a sum of these needs no special case."""
    first_pair: Bools
    """Whether step t is the episode's first visit to its (cell, action) pair."""
    first_cell: Bools
    """Whether step t is the episode's first visit to its cell."""
    behaviour: Floats
    """The probability with which `actions[t]` was taken."""
    target: Floats
    """Its probability under the estimator's target policy; `behaviour`, if there is none."""
    places: Ints = np.zeros((0, 1), np.int64)
    """`places[t]` holds all the cells of step t, for `table.read` and `table.write`. There is one
    more row, for the final observation, which is -1 if that is terminal or has no cell."""
    masks: Bools = np.zeros((0, 0), bool)
    """The legal actions at each step and, in one more row, at the final observation."""
    raw_rewards: Floats = np.zeros(0)
    """The rewards as the environment paid them."""
    final_observation: Floats = np.zeros(0)
    terminated: bool = True
    """Whether the final observation is terminal."""
    bootstraps: bool = False
    """Whether the value of the final observation counts: the episode goes on, or was cut short by
    a time limit. An estimator that reads `raw_rewards` must then add that value itself."""
    discounts: Floats = np.zeros(0)
    """What follows `rewards[t]` is multiplied by `discounts[t]`. That is `gamma`, but in a game
    it is -gamma where the turn passes, since one player's gain is the other's loss."""
    rng: np.random.Generator = np.random.default_rng(0)
    """The estimator's own generator. Checkpoints keep it."""
    final_value: float = 0.0
    """If it `bootstraps`, the value of the final observation under the evaluated policy; or 0."""
    final_probabilities: Floats = np.zeros(0)
    """If it `bootstraps`, that policy's probability of each action there."""
    last: bool = True
    """Whether the episode ends here. Only a segment can have false."""
    start: int = 0
    """The first step that is new. It is 0 unless the estimator asks to `lookback`."""


class StoredEpisode(NamedTuple):
    """T steps, with flat observations and numbered actions. `masks` has T + 1 rows too."""

    observations: Floats
    actions: Ints
    rewards: Floats
    masks: Bools
    terminated: bool


class Batch(NamedTuple):
    """What an estimator's `learn_batch` is given."""

    steps: int
    """How many steps the agent has taken in its life."""
    rng: np.random.Generator
    """The estimator's own generator."""
    edit: Callable[[], Table]
    """Gives the table. Call it before you change the table, the discretizer or the estimator: it
    notes how they stand, so that a failed batch can be taken back."""
    hand_over: Callable[[Any, Iterable[StoredEpisode]], None] | None = None
    """`hand_over(estimator, episodes)` replaces this estimator. The new one gets its own default
    discretizer and improver and an empty table, and first learns from those episodes. It is None
    if the user has named a discretizer or an improver, which must then stay."""
    final: bool = False
    """Whether this batch is out of turn, since a new agent with no environment has just been given
    many trajectories at once, such as a log. No more steps may come, so learn from all of them."""


class Examples(NamedTuple):
    """Past steps with their returns, to which a discretizer may `adapt` its features."""

    observations: Floats
    actions: Ints
    returns: Floats
    importance: Floats
    """How much each step's squared error counts."""
    weights: Floats
    """The table's values, which go with the features as they are."""
    misfit: float
    """From 0, if the fit's errors look like noise, to 1, if better features would remove them."""
