"""Softmax and upper-confidence-bound action selection."""

import math
from typing import ClassVar, cast

import attrs

from ...core import Choice, Schedule, compilable
from ...core.arrays import Floats
from ...core.validation import number, validated_field
from ..schedules import to_schedule
from .shares import best_score, epsilon_greedy, normalize


@compilable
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


@compilable
@attrs.define
class UCB:
    """Takes the action of highest value + `c` sqrt(ln N / n), after n of the cell's N returns.

    This is the upper confidence bound of Sutton & Barto's equation 2.10.

    Args:
        c: The weight of the bonus, in the units of the return.
    """

    c: float = validated_field(2.0, number, 0)

    tunable: ClassVar[dict[str, object]] = {"c": {"low": 0.01, "high": 100.0}}

    def probabilities(self, choice: Choice, out: Floats) -> None:
        total = 0.0
        for a in range(len(out)):
            total += choice.counts[a]
        log = math.log(max(total, 1.0))
        for a in range(len(out)):
            count = choice.counts[a]
            out[a] = choice.values[a] + self.c * math.sqrt(log / count) if count > 0 else math.inf
        epsilon_greedy(out, choice.mask, 0.0, out)
