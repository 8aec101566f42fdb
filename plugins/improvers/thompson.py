"""Thompson sampling."""

import math
from statistics import NormalDist
from typing import ClassVar

import attrs
import numpy as np

from ...core import Choice, Floats, Task, array_field, compilable, number, validated_field
from .epsilon import epsilon_greedy
from .softmax import normalize

MIN_DEVIATION, MAX_DEVIATION = 1e-100, 1e100
QUANTILES = 64


@compilable(strict=True)
@attrs.define(eq=False)
class Thompson:
    """Draws each value from a normal distribution, and takes the best draw (Thompson, 1933).

        draw = value + `scale` sqrt(variance + (spread / n) ** 2) Z

    The variance is the table's, of a value that rests on n returns. A few equal returns prove
    little, so the second term acts as a prior. The spread is the range of the cell's values, or the
    largest standard deviation of its returns.

    Args:
        scale: A larger one explores more. It does not depend on the units of the reward.
    """

    scale: float = validated_field(1.0, number, 1e-6, 1e6)

    quantiles: Floats = array_field()

    on_policy_only: ClassVar[bool] = True
    tunable: ClassVar[dict[str, object]] = {"scale": {"low": 0.3, "high": 10.0}}

    def setup(self, task: Task) -> None:
        shares = (np.arange(QUANTILES) + 0.5) / QUANTILES
        self.quantiles = np.array([NormalDist().inv_cdf(share) for share in shares])

    def probabilities(self, choice: Choice, out: Floats) -> None:
        spread = _spread(choice)
        for a in range(len(out)):
            out[a] = (
                choice.values[a] + self.deviation(choice, a, spread) * choice.rng.standard_normal()
            )
        epsilon_greedy(out, choice.mask, 0.0, out)

    def marginal(self, choice: Choice, out: Floats) -> None:
        """Each action's probability of the best draw, integrated over the quantiles of its own."""
        spread = _spread(choice)
        for a in range(len(out)):
            for z in self.quantiles:
                if choice.mask[a]:
                    out[a] += self.win_probability(choice, a, float(z), spread)
        normalize(out)

    def win_probability(self, choice: Choice, action: int, z: float, spread: float) -> float:
        """The probability that the action's draw is the best, given that its Z is `z`."""
        probability, offset = 1.0, z * self.deviation(choice, action, spread)
        for a in range(len(choice.mask)):
            if choice.mask[a] and a != action:
                lead = float(choice.values[action]) - float(choice.values[a]) + offset
                probability *= 0.5 * math.erfc(
                    -lead / (math.sqrt(2.0) * self.deviation(choice, a, spread))
                )
        return probability

    def deviation(self, choice: Choice, action: int, spread: float) -> float:
        prior = spread / max(float(choice.counts[action]), 1.0)
        error = math.sqrt(float(choice.variances[action]) + prior * prior)
        return self.scale * min(max(error, MIN_DEVIATION), MAX_DEVIATION)


def _spread(choice: Choice) -> float:
    low, high, spread = math.inf, -math.inf, 0.0
    for a in range(len(choice.mask)):
        if choice.mask[a] and choice.counts[a] > 0:
            low, high = min(low, float(choice.values[a])), max(high, float(choice.values[a]))
            spread = max(spread, math.sqrt(float(choice.variances[a]) * float(choice.counts[a])))
    return min(max(spread, high - low), MAX_DEVIATION)
