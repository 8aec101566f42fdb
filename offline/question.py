"""What is asked of a log: which return, within what bounds, and how surely."""

import math
from typing import Any

import attrs
import numpy as np

from ..core import InputError
from ..core.arrays import Bools, Floats
from ..core.validation import flag, number, one_of
from .log import Log
from .steps import Steps

LONGEST_TAIL = 10_000
"""The fitted model follows an unfinished episode for at most so many more steps."""


@attrs.frozen(eq=False)
class Question:
    gamma: float
    bounds: tuple[float, float] | None
    confidence: float
    limit: float
    """An episode that is cut after this many steps has ended. One cut sooner is unfinished."""
    horizon: int
    """How many steps the fitted model looks ahead."""
    rewards: tuple[float, float]
    """The least and the most that a step after an episode's cut is taken to bring."""
    estimated: bool
    """Whether the probabilities are estimated."""
    unconfounded: bool

    @classmethod
    def of(
        cls,
        log: Log,
        gamma: float,
        bounds: Any,
        confidence: float,
        truncation: str | None,
        unconfounded: bool,
    ) -> "Question":
        if not isinstance(log, Log):
            raise InputError(f"Give the Log that read_log makes, not a {type(log).__name__}.")
        steps, gamma = log.steps, number("gamma", gamma, 0, 1)
        horizon = int(steps.lengths[0])
        if truncation is None:
            # Only episodes that were cut at the greatest length are a sign of a time limit.
            limited = gamma == 1 and steps.truncated[steps.lengths == horizon].any()
            limit = horizon if limited else math.inf
        else:
            choice = one_of("truncation", truncation, ("terminal", "bootstrap"))
            limit = 0 if choice == "terminal" else math.inf
        if limit == math.inf and steps.truncated.any():
            fading = math.log(1e-9) / math.log(gamma) if 0 < gamma < 1 else 10 * horizon * gamma
            horizon += int(min(fading, LONGEST_TAIL))
        return cls(
            gamma,
            _bounds(bounds),
            number("confidence", confidence, 0.5, 0.9999),
            limit,
            horizon,
            (min(float(steps.rewards.min()), 0), max(float(steps.rewards.max()), 0)),
            steps.probabilities is None,
            flag("unconfounded", unconfounded),
        )

    @property
    def blind(self) -> bool:
        """Whether nothing may be assumed of how the actions were chosen."""
        return self.estimated and not self.unconfounded

    def unfinished(self, steps: Steps) -> Bools:
        return steps.truncated & (steps.lengths < self.limit)

    def returns(self, steps: Steps) -> tuple[Floats, Floats, Floats]:
        """Each episode's logged return, and the least and most that it could have come to."""
        returns, unfinished = steps.returns(self.gamma), self.unfinished(steps)
        low, high = self.bounds or (-math.inf, math.inf)
        slack = 1e-6 * (high - low) if self.bounds else 0
        if (outside := ((returns < low - slack) | (returns > high + slack)) & ~unfinished).any():
            raise InputError(
                f"bounds must hold every episode's return, and {outside.sum():,} of the log's "
                f"lie outside {low:g} to {high:g}: they reach from {returns.min():g} to "
                f"{returns.max():g}."
            )
        least, most = returns.copy(), returns.copy()
        if self.gamma < 1:
            left = self.gamma ** steps.lengths[unfinished] / (1 - self.gamma)
            least[unfinished] += left * self.rewards[0]
            most[unfinished] += left * self.rewards[1]
        else:
            least[unfinished], most[unfinished] = low, high
        return returns, np.clip(least, low, high), np.clip(most, low, high)


def _bounds(given: Any) -> tuple[float, float] | None:
    if given is None:
        return None
    if np.shape(given) != (2,):
        raise InputError(f"bounds must be the least and the greatest return, not {given!r}.")
    low, high = (number("Each of the bounds", end) for end in given)
    if not low < high:
        raise InputError(f"The first of the bounds must be below the second: {given!r}.")
    return low, high
