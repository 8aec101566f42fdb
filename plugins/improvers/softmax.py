"""Softmax action selection."""

import math
from typing import ClassVar, cast

import attrs

from ...core import Choice, Floats, Schedule, compilable
from ..schedules import to_schedule
from .epsilon import best_score


@compilable(strict=True)
@attrs.define
class Softmax:
    """Gives each action a probability in proportion to exp(value / `temperature`).

    Args:
        temperature: A number or a schedule, in the units of the return. At 0 it is greedy.
    """

    temperature: Schedule = attrs.field(
        default=cast(Schedule, 1.0), converter=to_schedule("temperature")
    )

    tunable: ClassVar[dict[str, object]] = {"temperature": {"low": 0.003, "high": 100.0}}

    def exploration(self, choice: Choice) -> float:
        return self.temperature.at(choice.episode, choice.visits)

    def probabilities(self, choice: Choice, out: Floats) -> None:
        temperature, best = self.exploration(choice), best_score(choice.values, choice.mask)
        for a in range(len(out)):
            if choice.mask[a] and choice.values[a] == best:
                out[a] = 1.0
            elif choice.mask[a] and temperature > 0:
                out[a] = math.exp((choice.values[a] - best) / temperature)
        normalize(out)


def normalize(out: Floats) -> None:
    total = 0.0
    for a in range(len(out)):
        total += out[a]
    for a in range(len(out)):
        out[a] /= total
