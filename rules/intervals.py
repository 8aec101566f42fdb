"""A 95% confidence interval for a mean, which holds up when the values are skewed or mostly 0."""

import math

import attrs
import numpy as np

from ..core import Floats

BLOCKS = 10


def mean_interval(values: Floats, independent: bool = True) -> tuple[float, float]:
    """Student's interval, widened in two ways, since a sample seldom shows the end of a long tail.

    Each end is worked out as if one more value had been seen on its side, as far from the mean as
    the farthest that was: the idea of Clopper and Pearson's interval for a proportion. The end
    towards which the values are skewed then moves by Johnson's correction (1978).

    Unless the values are `independent`, neighbours may be alike, as in a spell of busy days. The
    interval then also covers that of the means of ten consecutive blocks.
    """
    from scipy.special import stdtrit

    mean, count = float(values.mean()), len(values)
    if count < 2:
        return -math.inf, math.inf
    if not independent and count > BLOCKS:
        blocks = np.array([block.mean() for block in np.array_split(values, BLOCKS)])
        ends = [*mean_interval(values), *mean_interval(blocks - blocks.mean() + mean)]
        return min(ends), max(ends)
    if values.min() == values.max():
        return mean, mean
    deviations, quantile = values - mean, stdtrit(count - 1, 0.975)
    farthest = np.abs(deviations).max()
    error = np.append(values, mean + farthest).std(ddof=1) / math.sqrt(count + 1)
    reach = farthest / (count + 1) + quantile * error
    skewness = np.mean((deviations / farthest) ** 3) / np.mean((deviations / farthest) ** 2) ** 1.5
    tail = error * skewness * (2 * quantile**2 + 1) / (6 * math.sqrt(count))
    return float(mean - reach + min(tail, 0)), float(mean + reach + max(tail, 0))


def rounded_to(reach: float, *values: float) -> list[str]:
    """The values as text, with the decimals that an interval of that half-width deserves."""
    if not 0 < reach < math.inf:
        return [f"{value + 0.0:,.6g}" for value in values]
    decimals = max(0, -math.floor(math.log10(reach / 3)))
    return [f"{round(value, decimals) + 0.0:,.{decimals}f}" for value in values]


@attrs.frozen
class Score:
    """A policy's mean on seeds that played no part in choosing it.

    Attributes:
        mean: its mean return for an episode, or reward for a step.
        low: the lower end of a 95% confidence interval for the mean.
        high: the upper end.
        unit: "episode", or "step" in a continuing task.
    """

    mean: float
    low: float
    high: float
    unit: str

    def __str__(self) -> str:
        mean, low, high = rounded_to(self.high - self.mean, self.mean, self.low, self.high)
        return f"{mean} per {self.unit} (95% interval {low} to {high})"
