"""The result of playing two policies on the same seeds."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from ..core import Floats
from ..support.text import printable
from .intervals import mean_interval, rounded_to

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

UNPAIRED = " They were not paired: the same seed did not give the same episode twice."


@attrs.frozen(eq=False, repr=False)
class Comparison:
    """How much a policy gains over a baseline. It prints as one sentence.

    Attributes:
        returns: the policy's undiscounted return in each episode. In a continuing task, its reward
            per step in each of several independent runs.
        baseline_returns: the baseline's, on the same seeds.
        unit: "episode", or "step" in a continuing task.
        names: what the sentence calls the policy and the baseline.
        paired: whether both met the same random numbers. That only narrows the interval.
        independent: whether each episode depended on its seed alone. If not, the interval allows
            for episodes that resemble their neighbours.
        texts: the lines of each, where it is a rule or a function whose source is known.
    """

    returns: Floats
    baseline_returns: Floats
    unit: str
    names: Sequence[str]
    paired: bool = True
    independent: bool = True
    texts: Sequence[str | None] = (None, None)

    @property
    def mean(self) -> float:
        """The policy's mean."""
        return float(self.returns.mean())

    @property
    def baseline_mean(self) -> float:
        """The baseline's mean."""
        return float(self.baseline_returns.mean())

    @property
    def gain(self) -> float:
        """The policy's mean less the baseline's. It is positive if the policy is better."""
        return float(self._differences.mean())

    @property
    def low(self) -> float:
        """The lower end of a 95% confidence interval for the gain."""
        return mean_interval(self._differences, self.independent)[0]

    @property
    def high(self) -> float:
        """The upper end of that interval."""
        return mean_interval(self._differences, self.independent)[1]

    @property
    def percent(self) -> tuple[float, float, float] | None:
        """The gain and its interval, in percent of the size of the baseline's mean.

        None where that mean is too near 0 for a percentage to mean anything.
        """
        base = abs(self.baseline_mean)
        base_high = mean_interval(self.baseline_returns, self.independent)[1]
        if base <= 2 * (base_high - self.baseline_mean):
            return None
        # The delta method: the baseline's mean is uncertain too.
        ratio = self.gain / self.baseline_mean
        residuals = self._differences - ratio * self.baseline_returns
        low, high = mean_interval(self.gain + residuals, self.independent)
        return 100 * self.gain / base, 100 * low / base, 100 * high / base

    def as_dict(self) -> dict[str, Any]:
        """The figures as plain data, for JSON."""
        keys = "mean", "baseline_mean", "gain", "low", "high", "percent", "unit", "names", "paired"
        return {key: getattr(self, key) for key in keys} | {"samples": len(self.returns)}

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Draw a histogram of the gain on each seed, with the mean gain and its interval.

        Args:
            ax: where to draw. By default, in a new figure of pyplot's.

        Returns:
            The figure.
        """
        from matplotlib import pyplot, ticker

        ax = ax or pyplot.figure(figsize=(6.4, 4.2), layout="constrained").add_subplot()
        bins = int(np.clip(np.sqrt(2 * len(self.returns)), 8, 40))
        ax.hist(self._differences, bins, color="0.75", label="gain on one seed")
        ax.axvline(0, color="black", linewidth=1, label="no gain")
        ax.axvspan(self.low, self.high, color="C0", alpha=0.3, label="95% interval")
        ax.axvline(self.gain, color="C0", label=f"mean gain, {self._rounded(self.gain)[0]}")
        policy, baseline = (printable(name)[:30] for name in self.names)
        ax.set_title(f"Gain of {policy} over {baseline}", parse_math=False)
        ax.set_xlabel(f"difference in reward per {self.unit}")
        ax.set_ylabel("runs" if self.unit == "step" else "episodes")
        ax.yaxis.set_major_locator(ticker.MaxNLocator(integer=True))
        ax.legend()
        return ax.get_figure(root=True)  # pyright: ignore[reportReturnType]

    def __str__(self) -> str:
        policy, baseline = map(printable, self.names)
        policy = policy.replace("the ", "The ", policy.startswith("the "))
        mean, base = self._rounded(self.mean, self.baseline_mean)
        if not self._differences.any():
            return f"{policy} and {baseline} scored alike on every seed: {mean} per {self.unit}."
        sign, verb = (1, "gains") if self.gain >= 0 else (-1, "loses")
        ends = sorted((sign * self.low, sign * self.high))
        gain, low, high = self._rounded(abs(self.gain), *ends)
        share = ""
        if percent := self.percent:
            ends = sorted((sign * percent[1], sign * percent[2]))
            figures = rounded_to(percent[2] - percent[0], abs(percent[0]), *ends)
            share = ", or {}% ({} to {}),".format(*figures)
        doubt = ", which may be chance" if self.low <= 0 <= self.high else ""
        note = "" if self.paired else UNPAIRED
        return (
            f"{policy} {verb} {gain} per {self.unit} (95% interval {low} to {high}){share} "
            f"{'over' if sign > 0 else 'to'} {baseline}: {mean} against {base}{doubt}.{note}"
        )

    __repr__ = __str__

    @property
    def _differences(self) -> Floats:
        return self.returns - self.baseline_returns

    def _rounded(self, *values: float) -> list[str]:
        return rounded_to(self.high - self.gain, *values)
