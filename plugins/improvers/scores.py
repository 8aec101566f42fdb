"""Improvers that explore where the values, or the counts, lead them."""

import math

import attrs

from ...core import Choice, Schedule, compilable
from ...core.arrays import Floats
from ...core.validation import number, validated_field
from ..schedules import scheduled
from .shares import epsilon_greedy, highest, normalize


@compilable
@attrs.define
class Softmax:
    """Probabilities in proportion to exp(value / `temperature`); greedy at 0."""

    temperature: Schedule = scheduled(1.0)

    def exploration(self, choice: Choice) -> float:
        return self.temperature.at(choice.episode, choice.visits)

    def probabilities(self, choice: Choice, out: Floats) -> None:
        temperature, best = self.exploration(choice), highest(choice.values, choice.mask)
        for a in range(len(out)):
            if choice.mask[a] and choice.values[a] == best:
                out[a] = 1.0
            elif choice.mask[a] and temperature > 0:
                out[a] = math.exp((choice.values[a] - best) / temperature)
        normalize(out)


@compilable
@attrs.define
class UCB:
    """The action of highest value + `c` sqrt(ln N / n), after n of the cell's N returns.

    Sutton & Barto, equation 2.10. `c` is in the units of the return.
    """

    c: float = validated_field(2.0, number, 0)

    def probabilities(self, choice: Choice, out: Floats) -> None:
        total = 0.0
        for a in range(len(out)):
            total += choice.counts[a]
        log = math.log(max(total, 1.0))
        for a in range(len(out)):
            count = choice.counts[a]
            out[a] = choice.values[a] + self.c * math.sqrt(log / count) if count > 0 else math.inf
        epsilon_greedy(out, choice.mask, 0.0, out)
