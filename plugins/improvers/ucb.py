"""Upper-confidence-bound action selection."""

import math
from typing import ClassVar

import attrs

from ...core import Choice, Floats, compilable, number, validated_field
from .epsilon import epsilon_greedy


@compilable(strict=True)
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
