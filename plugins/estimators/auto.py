"""The estimator that picks a method by whether observations recur."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import ClassVar, Literal

import attrs
import numpy as np

from ...core import Axes, Episode, InputError, Table, Task, array_field, compilable
from ...core.arrays import Bools, Floats, Ints, Scalar
from ...core.capabilities import StoredEpisode
from ...core.registry.specs import Spec
from ...core.validation import one_of, validated_field
from ..spaces import WIDE, is_categorical
from .lambda_return import LambdaReturn
from .markov import history_matters
from .planning import Planning

Method = Literal["planning", "lambda-return"]
METHODS = {"planning": Planning, "lambda-return": LambdaReturn}
MAX_STEPS, MAX_NUMBERS = 50_000, 4_000_000
"""The first steps are kept, up to these limits."""
FIRST_REVIEW, ENOUGH_STEPS, ENOUGH_EPISODES = 125, 1000, 5
RECURRING, NOVEL = 3, 0.8
"""Planning takes over at so many steps for each different observation, and gives way where this
share of the latest observations are new."""
GOES_ON, TERMINATED, TRUNCATED, FINAL = range(4)


@compilable
@attrs.define(eq=False)
class Experience:
    """An agent's first episodes, end to end. Each has a row more, for its final observation."""

    observations: Floats
    masks: Bools
    actions: Ints
    rewards: Floats
    kinds: Ints
    """By row, how its step ended: `GOES_ON`, `TERMINATED` or `TRUNCATED`. Else `FINAL`."""
    size: Scalar[Ints]
    full: Scalar[Bools]

    @classmethod
    def empty(cls, rows: int, axes: int, actions: int) -> "Experience":
        """Room for so many rows."""
        steps = np.zeros(rows, np.int64), np.zeros(rows), np.zeros(rows, np.int64)
        observations, masks = np.zeros((rows, axes)), np.zeros((rows, actions), bool)
        return cls(observations, masks, *steps, np.zeros(1, np.int64), np.zeros(1, bool))

    def add(self, episode: Episode) -> None:
        """Keep the new steps, if they fit."""
        length, row = len(episode.actions), int(self.size[0])
        self.full[0] |= row + length >= len(self.actions)
        if self.full[0]:
            return
        ending = TERMINATED if episode.terminated else TRUNCATED if episode.last else GOES_ON
        for t in range(episode.start, length + 1):
            shown = episode.observations[t] if t < length else episode.final_observation
            for axis in range(len(shown)):
                self.observations[row, axis] = shown[axis]
            for a in range(self.masks.shape[1]):
                self.masks[row, a] = episode.masks[t, a]
            self.kinds[row] = FINAL if t == length else ending if t == length - 1 else GOES_ON
            if t < length:
                self.actions[row], self.rewards[row] = episode.actions[t], episode.raw_rewards[t]
            row += 1
        self.size[0] = row if episode.last else row - 1  # The next segment starts on the final row.

    def episodes(self) -> Iterator[StoredEpisode]:
        """The whole episodes, in order."""
        first = 0
        for last in np.flatnonzero(self.kinds[: self.size[0]] == FINAL):
            rows, steps = slice(first, last + 1), slice(first, last)
            ended = bool(self.kinds[last - 1] == TERMINATED)
            shown, masks = self.observations[rows], self.masks[rows]
            yield StoredEpisode(shown, self.actions[steps], self.rewards[steps], masks, ended)
            first = last + 1

    def visited(self) -> Floats:
        """The observations in which an action was taken."""
        return self.observations[: self.size[0]][self.kinds[: self.size[0]] != FINAL]

    def hides_state(self) -> bool:
        """Whether what follows an observation and action depends on the step before as well."""
        size = int(self.size[0])
        states = np.unique(_as_labels(self.observations[:size]), return_inverse=True)[1].ravel()
        pairs = states * self.masks.shape[1] + self.actions[:size]
        acted = self.kinds[:size] != FINAL
        steps = 1 + np.flatnonzero(acted[:-2] & acted[1:-1])
        outcomes = np.where(self.kinds[steps] == TERMINATED, size, states[steps + 1])
        return history_matters(pairs[steps - 1], pairs[steps], outcomes)


@compilable
@attrs.define(eq=False)
class Auto:
    """`planning` where observations recur and tell the whole state, and else `lambda-return`.

    It starts with the method that the space suggests. Whenever the steps have doubled, it looks at
    what the observations have done. If the other method suits them better, the agent changes to
    that, with its discretizer and improver, and learns the first 50,000 steps again.

    Args:
        method: the one to start with. In an agent that has changed, it is the present one.
        hidden_state: whether the observations are known to hide part of the state. A plan would
            then rest on a false model, so it keeps to `lambda-return`.
    """

    method: Method | None = validated_field(None, one_of, METHODS)
    hidden_state: bool = False

    chosen: Planning | LambdaReturn = array_field()
    experience: Experience = array_field()
    review_step: Scalar[Ints] = array_field()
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

    def defaults(self, axes: Axes) -> Mapping[str, Spec]:
        if self.hidden_state:
            return LambdaReturn().defaults(axes)
        planning = (self.method or first_guess(axes)) == "planning"
        return Planning().defaults(axes) if planning else {"discretizer": "forest"}

    def setup(self, task: Task) -> None:
        axes, self.continuing = task.axes, task.continuing
        if self.method == "planning" and task.overlap > 1:
            raise InputError("'planning' works with single cells, and these overlap.")
        method = self.method or ("lambda-return" if task.overlap > 1 else first_guess(axes))
        self.chosen = LambdaReturn() if self.hidden_state else METHODS[method]()
        self.chosen.setup(task)
        rows = min(MAX_STEPS, MAX_NUMBERS // (len(axes) + task.actions // 8))
        self.experience = Experience.empty(rows, len(axes), task.actions)
        self.review_step, self.last_review = np.full(1, FIRST_REVIEW), np.zeros(3)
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

    def next_review(self) -> int:
        return int(self.review_step[0])

    def review(self, table: Table, steps: int) -> "Auto | None":
        self.review_step[0] = 2 * steps
        if self.hidden_state:
            return None
        if self.experience.full[0]:
            plan = self.plans and self._still_recur(table, steps)
        else:
            plan = self._recur(self.experience.visited())
            # In a task that never ends, even a plan on a false model has done better.
            if plan and not self.continuing and self.experience.hides_state():
                return Auto("lambda-return", hidden_state=True)
        self.advises_planning[0] = plan
        if plan == self.plans or not (plan or self.generalises):
            return None
        return Auto("planning" if plan else "lambda-return")

    def stored_episodes(self) -> Iterator[StoredEpisode]:
        return self.experience.episodes()

    def _recur(self, rows: Floats) -> bool:
        """Whether to plan, going by all the observations so far. If in doubt, as it does now."""
        steps = len(rows)
        _, firsts = np.unique(_as_labels(rows), return_index=True)
        novel = np.count_nonzero(firsts >= steps // 2) / math.ceil(steps / 2)
        self.last_review[:] = steps, len(firsts), novel
        one_hot = rows.shape[1] > 1 and (np.count_nonzero(rows, axis=1) <= 1).all()
        if steps >= RECURRING * len(firsts) or (one_hot and len(np.unique(rows)) <= 2):
            return True
        # Counts may recur in the end, and a clock not before the next episode. Reals never will.
        real = max(len(np.unique(axis)) for axis in rows.T[(rows % 1).any(axis=0)].tolist() or [[]])
        episodes = int(self.experience.size[0]) - steps
        enough = real > NOVEL * steps or (steps >= ENOUGH_STEPS and episodes >= ENOUGH_EPISODES)
        return self.plans and not (novel > NOVEL and enough and episodes > 1)

    def _still_recur(self, table: Table, steps: int) -> bool:
        """The same once the steps are no longer kept, going by the cells that planning has used."""
        (then, before, _), cells = self.last_review, np.count_nonzero(table.visits)
        self.last_review[:] = steps, cells, (cells - before) / (steps - then)
        may_fill = self.last_review[2] * 2 * steps > len(table.visits) - cells > 100_000
        return self.last_review[2] <= NOVEL and not may_fill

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


def _as_labels(rows: Floats) -> np.ndarray:
    """Each row as one item, so that equal observations are equal items. It counts -0.0 as 0.0."""
    return (rows + 0.0).view(f"V{rows[0].nbytes}")
