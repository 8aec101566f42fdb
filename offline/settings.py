"""The checked arguments of `evaluate_policy` and `improve`, and the returns that they define."""

import math
from typing import Literal, NamedTuple

import attrs
import numpy as np

from ..core import Bools, Floats, InputError, flag, number, one_of
from .log import Log
from .packed_steps import PackedSteps

MAX_TAIL = 10_000
"""The most steps for which the fitted model extends an unfinished episode."""
MIN_CUT_SHARE = 0.1
"""The model looks beyond the longest episodes only if more than this share of them are
unfinished. A few unfinished episodes are no sign that episodes outlast the log."""

Truncation = Literal["terminal", "bootstrap"]


class Returns(NamedTuple):
    """Each episode's return. The three differ only where it is unfinished."""

    logged: Floats
    least: Floats
    most: Floats


@attrs.frozen(eq=False, kw_only=True)
class EvaluationSettings:
    """Which return is estimated, within what bounds, and at what confidence level."""

    gamma: float
    bounds: tuple[float, float] | None
    confidence: float
    time_limit: float
    """An episode that is truncated after this many steps is over. Any sooner, it is unfinished."""
    tail: int
    """How many steps beyond the longest episode the fitted model looks: 0 if they are over."""
    horizon: int
    """The total number of steps that the fitted model looks ahead."""
    reward_range: tuple[float, float]
    """The least and the most that a step of an unfinished episode is taken to bring."""
    estimated_probabilities: bool
    unconfounded: bool

    @classmethod
    def of(
        cls,
        log: Log,
        gamma: float,
        bounds: tuple[float, float] | None,
        confidence: float,
        truncation: str | None,
        unconfounded: bool,
    ) -> "EvaluationSettings":
        """Checks the arguments, and works out what truncation means in this log."""
        if not isinstance(log, Log):
            raise InputError(f"Give the Log that read_log makes, not a {type(log).__name__}.")
        steps, gamma = log.steps, number("gamma", gamma, 0, 1)
        cut_share = steps.truncated[steps.lengths == steps.longest].mean()
        if truncation is None:
            # Only episodes that were cut at the greatest length are a sign of a time limit.
            time_limit = steps.longest if gamma == 1 and cut_share else math.inf
        else:
            choice = one_of("truncation", truncation, ("terminal", "bootstrap"))
            time_limit = 0 if choice == "terminal" else math.inf
        tail = 0
        if cut_share > MIN_CUT_SHARE and time_limit == math.inf:
            fading = (
                math.log(1e-9) / math.log(gamma) if 0 < gamma < 1 else 10 * steps.longest * gamma
            )
            tail = int(min(fading, MAX_TAIL))
        return cls(
            gamma=gamma,
            bounds=_check_bounds(bounds),
            confidence=number("confidence", confidence, 0.5, 0.9999),
            time_limit=time_limit,
            tail=tail,
            horizon=steps.longest + tail,
            reward_range=(min(float(steps.rewards.min()), 0), max(float(steps.rewards.max()), 0)),
            estimated_probabilities=steps.probabilities is None,
            unconfounded=flag("unconfounded", unconfounded),
        )

    @property
    def may_be_confounded(self) -> bool:
        """Whether nothing may be assumed of how the actions were chosen."""
        return self.estimated_probabilities and not self.unconfounded

    def unfinished(self, steps: PackedSteps) -> Bools:
        """Whether each episode had more to earn when the log ended."""
        return steps.truncated & (steps.lengths < self.time_limit)

    def returns(self, steps: PackedSteps) -> Returns:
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
            remaining = self.gamma ** steps.lengths[unfinished] / (1 - self.gamma)
            least[unfinished] += remaining * self.reward_range[0]
            most[unfinished] += remaining * self.reward_range[1]
        else:
            least[unfinished], most[unfinished] = low, high
        return Returns(returns, np.clip(least, low, high), np.clip(most, low, high))

    def notes(self, log: Log) -> list[str]:
        """Caveats that apply to any estimate from this log."""
        notes, unfinished = list(log.notes), np.count_nonzero(self.unfinished(log.steps))
        if limited := np.count_nonzero(log.steps.truncated) - unfinished:
            notes.append(f"Returns count up to the time limit, which {limited:,} episodes met.")
        if unfinished:
            notes.append(
                f"{unfinished:,} episodes are unfinished. The interval allows for what they had "
                "yet to earn; of the other figures, only the fitted model counts it."
            )
        if self.bounds is None:
            notes.append(
                "With no bounds, returns far outside the logged ones are assumed not to occur."
            )
        if self.estimated_probabilities:
            notes.append(
                "The probabilities are estimated, as each action's share of its state's rows. The "
                "estimates are right only if the choices rested on nothing but those states, which "
                "no log can show."
            )
        return notes


def _check_bounds(given: tuple[float, float] | None) -> tuple[float, float] | None:
    if given is None:
        return None
    if np.shape(given) != (2,):
        raise InputError(f"bounds must be the least and the greatest return, not {given!r}.")
    low, high = (number("Each of the bounds", end) for end in given)
    if not low < high:
        raise InputError(f"The first of the bounds must be below the second: {given!r}.")
    return low, high
