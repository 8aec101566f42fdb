"""The estimator that picks a method by whether observations recur."""

import math
from collections.abc import Callable, Mapping
from typing import ClassVar, Literal, cast

import attrs
import numpy as np

from ...core import (
    Axes,
    Batch,
    Bools,
    Episode,
    Floats,
    InputError,
    Ints,
    Scalar,
    Spec,
    Table,
    Task,
    array_field,
    compilable,
    one_of,
    validated_field,
)
from ...core.capabilities import Admits, implements
from ..spaces import WIDE, is_categorical
from .experience import FINAL, TERMINATED, Experience
from .lambda_return import LambdaReturn
from .markov import history_matters
from .planning import Planning

Method = Literal["planning", "lambda-return"]
Finding = tuple[bool, tuple[float, float, float]]
"""Whether to plan, and the facts for `last_review`."""
METHODS = {"planning": Planning, "lambda-return": LambdaReturn}
MAX_STEPS, MAX_NUMBERS = 50_000, 4_000_000
"""The first steps are kept, up to these limits."""
FIRST_REVIEW, ENOUGH_STEPS, ENOUGH_EPISODES = 125, 1000, 5
RECURRING, NOVEL = 3, 0.8
"""Planning takes over at so many steps for each different observation, and gives way where this
share of the latest observations are new."""


@compilable(strict=True)
@attrs.define(eq=False)
class Auto:
    """`planning` where observations recur and tell the whole state, and else `lambda-return`.

    It starts with the method that the space suggests. Whenever the steps have doubled, it looks at
    what the observations have done. If the other method suits them better, the agent changes to
    that, with its discretizer and improver, and learns the first 50,000 steps again. If you have
    named a discretizer or an improver, it keeps to its first method.

    Args:
        method: the one to start with. In an agent that has changed, it is the present one.
        hidden_state: whether the observations are known to hide part of the state. A plan would
            then rest on a false model, so it keeps to `lambda-return`.
    """

    method: Method | None = validated_field(None, one_of, METHODS)
    hidden_state: bool = False

    chosen: Planning | LambdaReturn = array_field()
    experience: Experience = array_field()
    last_review: Floats = array_field()
    """Its steps, the different observations by then, and the share of its latest that were new."""
    advises_planning: Scalar[Bools] = array_field()
    """The last review's finding, which the agent may not have been free to follow."""
    generalises: bool = attrs.field(init=False, repr=False, default=False)
    """Whether a forest could make anything of these axes."""
    continuing: bool = attrs.field(init=False, repr=False, default=False)

    several_cells: ClassVar[bool] = True
    supports: ClassVar[tuple[str, ...]] = ("continuing", "games")
    bootstraps: ClassVar[bool] = True
    converges_to: ClassVar[str] = "optimum"

    def __attrs_post_init__(self) -> None:
        if self.hidden_state and self.method == "planning":
            raise InputError(
                "With hidden_state=True, auto never plans. Leave out either that or the method."
            )

    def defaults(self, axes: Axes) -> Mapping[str, Spec]:
        if self.hidden_state:
            return LambdaReturn().defaults(axes)
        planning = (self.method or first_guess(axes)) == "planning"
        return Planning().defaults(axes) if planning else {"discretizer": "forest"}

    def setup(self, task: Task) -> None:
        axes, self.continuing = task.axes, task.continuing
        if self.method == "planning" and task.overlap > 1:
            raise InputError("'planning' works with single cells, and these overlap.")
        # A discretizer that gives each observation a cell of its own makes labels of them.
        guess = "planning" if implements(task.discretizer, Admits) else first_guess(axes)
        method = self.method or ("lambda-return" if task.overlap > 1 else guess)
        self.chosen = LambdaReturn() if self.hidden_state else METHODS[method]()
        self.chosen.setup(task)
        rows = min(MAX_STEPS, MAX_NUMBERS // (len(axes) + task.actions // 8))
        self.experience = Experience.empty(rows, len(axes), task.actions)
        self.last_review = np.zeros(3)
        self.advises_planning = np.array([self.plans])
        self.generalises = len(axes) <= WIDE and not (len(axes) == 1 and is_categorical(axes))

    @property
    def update_every(self) -> int | None:
        return getattr(self.chosen, "update_every", None)

    @property
    def lookback(self) -> int:
        return getattr(self.chosen, "lookback", 0)

    @property
    def reserve(self) -> Callable[[int], None] | None:
        return getattr(self.chosen, "reserve", None)

    @property
    def confidence(self) -> Callable[[Table, Ints], Floats] | None:
        return getattr(self.chosen, "confidence", None)

    @property
    def plans(self) -> bool:
        """Whether the present method is `planning`, which alone learns during an episode."""
        return self.update_every is not None

    def update(self, table: Table, episode: Episode) -> None:
        self.chosen.update(table, episode)
        self.experience.add(episode)

    def learn_batch(self, batch: Batch) -> int:
        """Review the choice of method."""
        if batch.steps < FIRST_REVIEW:
            return FIRST_REVIEW
        if self.hidden_state:
            return 2 * batch.steps
        full = self.experience.full[0]
        plan, facts = self._still_recur(batch.steps) if full else self._recur()
        successor = Auto("planning" if plan else "lambda-return")
        # In a task that never ends, even a plan on a false model has done better.
        if plan and not (full or self.continuing) and _hides_state(self.experience):
            successor = Auto("lambda-return", hidden_state=True)
        changes = plan != self.plans and (plan or self.generalises)
        if batch.hand_over and (changes or successor.hidden_state):
            batch.hand_over(successor, self.experience.episodes())
        else:
            self.advises_planning[0], self.last_review[:] = plan, facts
        return 2 * batch.steps

    def _recur(self) -> Finding:
        """Whether to plan, going by all the observations so far. If in doubt, as it does now."""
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
        method = "planning" if self.plans else "lambda-return"
        if self.hidden_state:
            return ["auto chose lambda-return, since the observations hide part of the state."]
        if not steps:
            return [f"auto began with {method}, going by the space of the observations."]
        facts = (
            f"observations {'recur' if self.advises_planning[0] else 'seldom recur'}: {steps:,.0f} "
            f"steps met {different:,.0f} different ones, and {novel:.0%} of the latest were new."
        )
        if self.advises_planning[0] == self.plans:
            return [f"auto chose {method}, since {facts}"]
        named = self.generalises or not self.plans
        reason = "A discretizer or improver was named" if named else "No forest suits these axes"
        return [f"auto kept {method}, although {facts} {reason}, so it could not change."]


def first_guess(axes: Axes) -> Method:
    """Before any step: labels probably recur, and measurements do not."""
    return "planning" if is_categorical(axes) else "lambda-return"


def _hides_state(past: Experience) -> bool:
    """Whether what follows an observation and action depends on the step before as well."""
    size = int(past.size[0])
    states = np.unique(_as_labels(past.observations[:size]), return_inverse=True)[1].ravel()
    pairs = states * past.masks.shape[1] + past.actions[:size]
    acted = past.kinds[:size] != FINAL
    steps = 1 + np.flatnonzero(acted[:-2] & acted[1:-1])
    outcomes = np.where(past.kinds[steps] == TERMINATED, size, states[steps + 1])
    return history_matters(pairs[steps - 1], pairs[steps], outcomes)


def _as_labels(rows: Floats) -> np.ndarray:
    """Each row as one item, so that equal observations are equal items. It counts -0.0 as 0.0."""
    return (rows + 0.0).view(f"V{rows[0].nbytes}")
