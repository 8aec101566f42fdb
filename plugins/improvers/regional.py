"""Exploration that repeats one random action throughout a region of the observations."""

from typing import ClassVar, cast

import attrs
import numpy as np

from ...core import (
    Choice,
    Floats,
    Ints,
    Schedule,
    Task,
    array_field,
    compilable,
    integer,
    validated_field,
)
from ..schedules import to_schedule
from .epsilon import PROBABILITY_RANGE, EpsilonGreedy, epsilon_greedy

MAX_CUTS = 3
CONTINUING_HOLD = 50
"""In a task that never resets, an action is kept for only so many steps of a period."""
FADING = {
    "name": "regional",
    "hold": "decay:start=0.28,scale=45",
    "epsilon": "decay:start=0.35,scale=15",
    "min_steps": 20,
}
"""The default improver where cells overlap."""


@compilable(strict=True)
@attrs.define(eq=False)
class Regional(EpsilonGreedy):
    """Epsilon-greedy, but a whole region may keep one random action for an episode.

    Each episode cuts the space through its first observation, along one to three random axes,
    and each region draws for itself. Random steps cancel out, whereas "push left whenever the
    speed is negative" leads somewhere new.

    Args:
        epsilon: The probability of a random action at each step: a number or a schedule.
        hold: The probability that a region keeps a random action: a number or a schedule.
        min_steps: The schedules count at most one episode for so many steps, so that exploration
            does not end after a few hundred very short episodes.
    """

    hold: Schedule = attrs.field(default=cast(Schedule, 0.1), converter=to_schedule("hold", 0, 1))
    min_steps: int = validated_field(0, integer, 0)

    continuing: bool = attrs.field(init=False, repr=False, default=False)
    steps: Ints = array_field()
    """How many steps it has chosen: so far, and before this episode."""
    cuts: Ints = array_field()
    """The axes along which this episode is cut; -1 for none."""
    origin: Floats = array_field()
    draws: Floats = array_field()
    """By region: the number that decides whether it holds, then a rank for each action."""

    on_policy_only: ClassVar[bool] = True
    every_step: ClassVar[bool] = True
    tunable: ClassVar[dict[str, object]] = EpsilonGreedy.tunable | {"hold": PROBABILITY_RANGE}

    def setup(self, task: Task) -> None:
        self.cuts, self.origin = np.full(MAX_CUTS, -1), np.zeros(len(task.axes))
        self.draws = np.ones((2**MAX_CUTS, 1 + task.actions))
        self.steps, self.continuing = np.zeros(2, np.int64), task.continuing

    def age(self, choice: Choice) -> int:
        """The number of episodes that the schedules are told."""
        if self.min_steps == 0:
            return choice.episode
        return min(choice.episode, int(self.steps[1]) // self.min_steps)

    def exploration(self, choice: Choice) -> float:
        return self.epsilon.at(self.age(choice), choice.visits)

    def hold_probability(self, choice: Choice) -> float:
        if self.continuing and choice.step >= CONTINUING_HOLD:
            return 0.0
        return self.hold.at(self.age(choice), choice.visits)

    def begin_episode(self, number: int, rng: np.random.Generator) -> None:
        self.steps[1] = self.steps[0]
        count = 1 + int(rng.random() * MAX_CUTS)
        for i in range(MAX_CUTS):
            self.cuts[i] = int(rng.random() * len(self.origin)) if i < count else -1
        for region in range(len(self.draws)):
            for i in range(self.draws.shape[1]):
                self.draws[region, i] = rng.random()

    def probabilities(self, choice: Choice, out: Floats) -> None:
        self.steps[0] += int(self.min_steps > 0)
        if choice.step == 0:
            for axis in range(len(choice.observation)):
                self.origin[axis] = choice.observation[axis]
        region = 0
        for axis in self.cuts:
            above = axis >= 0 and choice.observation[axis] > self.origin[axis]
            region = 2 * region + int(above)
        if self.draws[region, 0] < self.hold_probability(choice):
            for a in range(len(out)):
                out[a] = self.draws[region, 1 + a]
            epsilon_greedy(out, choice.mask, 0.0, out)
        else:
            epsilon_greedy(choice.values, choice.mask, self.exploration(choice), out)

    def marginal(self, choice: Choice, out: Floats) -> None:
        """Write each action's probability, averaged over this improver's own random draws."""
        hold = self.hold_probability(choice)
        epsilon = 1 - (1 - hold) * (1 - self.exploration(choice))
        epsilon_greedy(choice.values, choice.mask, epsilon, out)
