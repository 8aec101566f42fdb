"""Exploration by the uncertainty of a fit."""

import math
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
    number,
    validated_field,
)
from ..schedules import to_schedule
from .epsilon import random_action
from .softmax import Softmax

LONGEST_HOLD, LONGEST_IF_CONTINUING = 100, 5
"""In steps. In a task that never ends, no reset soon undoes what a long hold has done."""
ACTION, STEPS_LEFT = range(2)


@compilable(strict=True)
@attrs.define(eq=False)
class Uncertain(Softmax):
    """Softmax on the scale of the values' standard error, and now and then a random action, held.

    So it tries the actions that may yet be the best, and does so less as the fit grows sure. A
    random action is kept for k steps or more with probability 1 / k, since single random steps
    cancel out. Until there are values, every action is such a one.

    Args:
        temperature: A number or a schedule, in standard errors.
        hold: The probability, at each step, of starting to hold a random action.
    """

    temperature: Schedule = attrs.field(
        default=cast(Schedule, 2.0), converter=to_schedule("temperature")
    )
    hold: float = validated_field(0.04, number, 0, 1)

    longest: int = attrs.field(init=False, repr=False, default=LONGEST_HOLD)
    held: Ints = array_field()

    on_policy_only: ClassVar[bool] = True
    every_step: ClassVar[bool] = True
    tunable: ClassVar[dict[str, object]] = {
        "temperature": {"low": 0.3, "high": 10.0},
        "hold": {"low": 0.001, "high": 0.1},
    }

    def setup(self, task: Task) -> None:
        self.longest = LONGEST_IF_CONTINUING if task.continuing else LONGEST_HOLD
        self.held = np.zeros(2, np.int64)

    def begin_episode(self, number: int, rng: np.random.Generator) -> None:
        self.held[STEPS_LEFT] = 0

    def exploration(self, choice: Choice) -> float:
        variance = 0.0
        for each in choice.variances:
            variance += each / len(choice.variances)
        return self.temperature.at(choice.episode, choice.visits) * math.sqrt(variance)

    def probabilities(self, choice: Choice, out: Floats) -> None:
        held, rng = self.held, choice.rng
        if held[STEPS_LEFT] == 0 and rng.random() < self.hold_probability(choice):
            random_action(choice, out)
            for a in range(len(out)):
                held[ACTION] = a if out[a] > 0 else held[ACTION]
            held[STEPS_LEFT] = int(1 / max(rng.random(), 1 / self.longest))
        if held[STEPS_LEFT] > 0 and choice.mask[held[ACTION]]:
            out[held[ACTION]] = 1.0
        else:
            Softmax.probabilities(self, choice, out)
        held[STEPS_LEFT] = max(held[STEPS_LEFT] - 1, 0)

    def marginal(self, choice: Choice, out: Floats) -> None:
        """Each action's probability at a step where none is being held yet."""
        Softmax.probabilities(self, choice, out)
        hold, legal = self.hold_probability(choice), 0
        for a in range(len(out)):
            legal += choice.mask[a]
        for a in range(len(out)):
            out[a] += hold * (choice.mask[a] / legal - out[a])

    def hold_probability(self, choice: Choice) -> float:
        for count in choice.counts:
            if count > 0:
                return self.hold
        return 1.0
