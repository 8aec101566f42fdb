"""The estimator that picks a method to suit the observations."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, cast

import attrs
import numpy as np

from ...core import (
    Axes,
    Batch,
    Bools,
    Episode,
    Floats,
    InputError,
    Scalar,
    Spec,
    Table,
    Task,
    array_field,
    compilable,
    one_of,
    validated_field,
)
from ...core.capabilities import has
from ..spaces import WIDE, are_labels, is_categorical
from .experience import FINAL, TERMINATED, Experience
from .lambda_return import LambdaReturn
from .least_squares import LeastSquares
from .markov import history_matters
from .planning import Planning

Method = Literal["planning", "least-squares", "lambda-return"]
Finding = tuple[bool, tuple[float, float, float]]
"""Whether to plan, and the facts for `last_review`."""
METHODS = {"planning": Planning, "least-squares": LeastSquares, "lambda-return": LambdaReturn}
PASSED_ON = "update_every", "lookback", "reserve", "confidence", "standard_errors", "kept_steps"
MAX_STEPS, MAX_NUMBERS = 50_000, 4_000_000
"""The first steps are kept, up to these limits."""
FIRST_REVIEW, ENOUGH_STEPS, ENOUGH_EPISODES = 125, 1000, 5
LAST_REVIEW_OF_NUMBERS = 4000
RECURRING, NOVEL = 3, 0.8
"""Planning takes over at so many steps for each different observation, and gives way where this
share of the latest observations are new."""
FEW_REWARDS, SAME_REWARD = 3, 0.9
"""A maze may pay for a step, for the goal and for a trap. This share of its steps pay the same."""
RELATED = 4.5
"""A reward is more than noise if it correlates, by so many standard errors, with the action or an
axis, with the square of one, or with their product."""


@compilable(strict=True)
@attrs.define(eq=False)
class Auto:
    """`planning` for labels, boards and mazes, and `least-squares` for numbers.

    1. It starts with `planning` if the space holds labels or a board, else with `least-squares`.
    2. Numbers that recur get `planning` after all if they are flags, as on a one-hot board, or a
       maze: steps whose outcome is certain, or whose rewards are nearly all the same.
    3. Other numbers get `lambda-return` with a forest while the rewards, apart from any noise,
       only count the steps, as in balancing a pole. There the forest learns sooner.
    4. It leaves `planning` if observations do not recur. If they hide part of the state, it leaves
       it for `lambda-return`.
    5. If you name a discretizer or an improver, it keeps to a method that suits that discretizer.

    After a change, the new method learns the first 50,000 steps again.

    Args:
        method: the one to start with. In an agent that has changed, it is the present one.
        hidden_state: whether the observations are known to hide part of the state. A plan would
            then rest on a false model, so it keeps to `lambda-return`.
    """

    method: Method | None = validated_field(None, one_of, METHODS)
    hidden_state: bool = False

    chosen: Planning | LeastSquares | LambdaReturn = array_field()
    in_use: str = attrs.field(init=False, repr=False, default="")
    """The name of `chosen`."""
    experience: Experience = array_field()
    last_review: Floats = array_field()
    """Its steps, the different observations by then, and the share of its latest that were new."""
    advises_planning: Scalar[Bools] = array_field()
    """The last review's finding, which the agent may not have been free to follow."""
    generalises: bool = attrs.field(init=False, repr=False, default=False)
    """Whether features could make anything of these axes."""
    continuing: bool = attrs.field(init=False, repr=False, default=False)

    several_cells: ClassVar[bool] = True
    takes_features: ClassVar[bool] = True
    hands_over: ClassVar[bool] = True
    supports: ClassVar[tuple[str, ...]] = ("continuing", "games")
    bootstraps: ClassVar[bool] = True
    converges_to: ClassVar[str] = "optimum"

    def __attrs_post_init__(self) -> None:
        if self.hidden_state and self.method not in (None, "lambda-return"):
            raise InputError(
                "With hidden_state=True, auto never plans or fits. Leave out that or the method."
            )

    def defaults(self, axes: Axes) -> Mapping[str, Spec]:
        guess = "planning" if are_labels(axes) else "least-squares"
        method = "lambda-return" if self.hidden_state else self.method or guess
        return METHODS[method]().defaults(axes)

    def setup(self, task: Task) -> None:
        axes, self.continuing = task.axes, task.continuing
        if self.method == "planning" and task.overlap > 1:
            raise InputError("'planning' works with single cells, and these overlap.")
        self.in_use = "lambda-return" if self.hidden_state else self.method or _method_for(task)
        if task.linear and self.in_use != "least-squares":
            raise InputError(f"'{self.in_use}' works with cells, and these are features.")
        # The value of an observation that hides state is less to be trusted than a sampled return.
        self.chosen = (
            LambdaReturn(lam=0.9, cut=0.2) if self.hidden_state else METHODS[self.in_use]()
        )
        self.chosen.setup(task)
        rows = min(MAX_STEPS, MAX_NUMBERS // (len(axes) + task.actions // 8))
        self.experience = Experience.empty(rows, len(axes), task.actions)
        self.last_review = np.zeros(3)
        self.advises_planning = np.array([self.plans])
        self.generalises = len(axes) <= WIDE and not (len(axes) == 1 and are_labels(axes))

    def __getattr__(self, name: str) -> Any:
        """The optional members of the method in use are its own too."""
        if name not in PASSED_ON:
            raise AttributeError(name)
        return getattr(self.chosen, name, None)

    @property
    def plans(self) -> bool:
        """Whether the present method is `planning`."""
        return self.in_use == "planning"

    def update(self, table: Table, episode: Episode) -> None:
        self.chosen.update(table, episode)
        self.experience.add(episode)

    def learn_batch(self, batch: Batch) -> int:
        """Review the choice of method, and let the one that stays learn its own batch."""
        last = LAST_REVIEW_OF_NUMBERS if self.in_use == "least-squares" else MAX_STEPS
        is_due = batch.steps >= FIRST_REVIEW and (self.plans or batch.steps <= last)
        # After a change of method in the middle of the first episode, it has no steps yet.
        if is_due and self.experience.size[0] and not self.hidden_state and self._review(batch):
            return 2 * batch.steps
        due = 2 * batch.steps
        if has(self.chosen, "learn_batch"):
            due = self.chosen.learn_batch(batch)
        return FIRST_REVIEW if batch.steps < FIRST_REVIEW else due

    def _review(self, batch: Batch) -> bool:
        """Hand over to another method, if that suits better and is allowed. Say whether it did."""
        past, full = self.experience, self.experience.full[0]
        plan, facts = self._still_recur(batch.steps) if full else self._recur()
        plan = plan and (self.plans or _are_flags(past) or _is_a_maze(past))
        for_numbers = "least-squares" if plan or not _only_counts_steps(past) else "lambda-return"
        successor = Auto("planning" if plan else for_numbers)
        # In a task that never ends, even a plan on a false model has done better.
        if plan and not (full or self.continuing) and _hides_state(past):
            successor = Auto("lambda-return", hidden_state=True)
        changes = successor.method != self.in_use and (plan or self.generalises)
        if batch.hand_over and (changes or successor.hidden_state):
            batch.hand_over(successor, past.episodes())
            return True
        if has(self.chosen, "learn_batch"):
            batch.edit()  # Its batch comes next. If that fails, this review is taken back too.
        self.advises_planning[0], self.last_review[:] = plan, facts
        return False

    def _recur(self) -> Finding:
        """Whether observations recur, going by all so far. If in doubt, whether it plans now."""
        rows = self.experience.visited()
        steps = len(rows)
        _, firsts = np.unique(_as_labels(rows), return_index=True)
        novel = np.count_nonzero(firsts >= steps // 2) / math.ceil(steps / 2)
        facts = steps, len(firsts), novel
        one_hot = rows.shape[1] > 1 and (np.count_nonzero(rows, axis=1) <= 1).all()
        if steps >= RECURRING * len(firsts) or (one_hot and len(np.unique(rows)) <= 2):
            return True, facts
        # Counts may recur in the end, and a clock not before the next episode. Reals never will.
        real = max(len(np.unique(axis)) for axis in rows.T[(rows % 1).any(axis=0)].tolist() or [[]])
        episodes = int(self.experience.size[0]) - steps
        enough = real > NOVEL * steps or (steps >= ENOUGH_STEPS and episodes >= ENOUGH_EPISODES)
        return self.plans and not (novel > NOVEL and enough and episodes > 1), facts

    def _still_recur(self, steps: int) -> Finding:
        """The same once the steps are no longer kept, going by the cells that planning has used."""
        then, before, novel = self.last_review
        if not self.plans:
            return False, (then, before, novel)
        planning = cast(Planning, self.chosen)
        cells = int(planning.known_count[0])
        novel = (cells - before) / (steps - then)
        may_fill = novel * 2 * steps > len(planning.known) - cells > 100_000
        return novel <= NOVEL and not may_fill, (steps, cells, novel)

    def report(self, table: Table) -> list[str]:
        steps, different, novel = self.last_review
        if self.hidden_state:
            return ["auto chose lambda-return, since the observations hide part of the state."]
        if not steps:
            return [f"auto began with {self.in_use}, going by the space of the observations."]
        finding = "recur" if self.advises_planning[0] else "are numbers"
        facts = (
            f"observations {finding}: {steps:,.0f} steps met {different:,.0f} different ones, and "
            f"{novel:.0%} of the latest were new."
        )
        if self.advises_planning[0] == self.plans:
            return [f"auto chose {self.in_use}, since {facts}"]
        named = self.generalises or not self.plans
        reason = "A discretizer or improver was named" if named else "No features suit these axes"
        return [f"auto kept {self.in_use}, although {facts} {reason}, so it could not change."]


def _method_for(task: Task) -> Method:
    """The method that suits the discretizer."""
    if task.linear:
        return "least-squares"
    is_table = is_categorical(task.axes) or has(task.discretizer, "admit")
    return "planning" if is_table and task.overlap == 1 else "lambda-return"


def _are_flags(past: Experience) -> bool:
    """Whether several axes vary, and each has taken only two values."""
    rows = past.visited()
    low, high = rows.min(axis=0), rows.max(axis=0)
    return bool(np.count_nonzero(low < high) > 1 and ((rows == low) | (rows == high)).all())


def _is_a_maze(past: Experience) -> bool:
    """Whether steps have certain outcomes, or rewards that give a regression nothing to follow."""
    steps = np.flatnonzero(past.kinds[: past.size[0]] != FINAL)
    counts = np.unique(past.rewards[steps], return_counts=True)[1]
    pairs = np.column_stack([past.observations[steps], past.actions[steps]])
    outcomes = np.column_stack([pairs, past.rewards[steps], past.observations[steps + 1]])
    tried, seen = (len(np.unique(_as_labels(rows))) for rows in (pairs, outcomes))
    is_flat = len(counts) <= FEW_REWARDS and int(counts.max()) >= SAME_REWARD * len(steps)
    return is_flat or tried == seen <= len(steps) // 2


def _only_counts_steps(past: Experience) -> bool:
    """Whether all steps pay alike, but for noise or for one reward at the end."""
    kinds, rewards = past.kinds[: past.size[0]], past.rewards[: past.size[0]]
    steps = np.flatnonzero((kinds != TERMINATED) & (kinds != FINAL))
    paid, counts = np.unique(rewards[steps], return_counts=True)
    if len(paid) <= 1:
        return len(np.setdiff1d(rewards[kinds == TERMINATED], paid)) <= 1
    if len(steps) < ENOUGH_STEPS or counts.max() >= SAME_REWARD * len(steps):
        return False  # A rare reward is no noise.
    x = _standardized(np.column_stack([past.actions[steps], past.observations[steps]]))
    terms = _standardized(np.hstack([x, x * x, x * x[:, :1]]))
    return abs(_standardized(rewards[steps]) @ terms).max() < RELATED * math.sqrt(len(steps))


def _standardized(x: np.ndarray) -> Floats:
    return (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-300)


def _hides_state(past: Experience) -> bool:
    """Whether what follows an observation and action depends on the step before as well."""
    size = int(past.size[0])
    states = np.unique(_as_labels(past.observations[:size]), return_inverse=True)[1].ravel()
    pairs = states * past.masks.shape[1] + past.actions[:size]
    acted = past.kinds[:size] != FINAL
    steps = 1 + np.flatnonzero(acted[:-2] & acted[1:-1])
    outcomes = np.where(past.kinds[steps] == TERMINATED, size, states[steps + 1])
    return history_matters(pairs[steps - 1], pairs[steps], outcomes)


def _as_labels(rows: np.ndarray) -> np.ndarray:
    """Each row as one item, so that equal observations are equal items. It counts -0.0 as 0.0."""
    return (rows + 0.0).view(f"V{rows[0].nbytes}")
