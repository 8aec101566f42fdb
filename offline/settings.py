"""The checked arguments of `evaluate_policy` and `improve`, and the returns that they define."""

import math
from functools import cached_property
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from ..core import Bools, Floats, InputError, flag, number, one_of, validated_field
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


def _check_bounds(name: str, given: Any) -> tuple[float, float]:
    if np.shape(given) != (2,):
        raise InputError(f"{name} must be the least and the greatest return, not {given!r}.")
    low, high = (number(f"Each of the {name}", end) for end in given)
    if not low < high:
        raise InputError(f"The first of the {name} must be below the second: {given!r}.")
    return low, high


@attrs.frozen(eq=False, slots=False)
class EvaluationSettings:
    """Which return is estimated from a log, within what bounds, and at what confidence level."""

    log: Log
    gamma: float = validated_field(1.0, number, 0, 1)
    bounds: tuple[float, float] | None = validated_field(None, _check_bounds)
    confidence: float = validated_field(0.95, number, 0.5, 0.9999)
    truncation: Truncation | None = validated_field(None, one_of, ("terminal", "bootstrap"))
    unconfounded: bool = validated_field(False, flag)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.log, Log):
            raise InputError(f"Give the Log that read_log makes, not a {type(self.log).__name__}.")

    @cached_property
    def tail(self) -> int:
        """How many steps beyond the longest episodes the fitted model looks: 0 if they are over."""
        steps, gamma = self.log.steps, self.gamma
        if self.unfinished(steps)[steps.lengths == steps.longest].mean() <= MIN_CUT_SHARE:
            return 0
        fading = math.log(1e-9) / math.log(gamma) if 0 < gamma < 1 else 10 * steps.longest * gamma
        return int(min(fading, MAX_TAIL))

    @property
    def estimated_probabilities(self) -> bool:
        """Whether the log lacks the behaviour's probabilities."""
        return self.log.steps.probabilities is None

    @property
    def may_be_confounded(self) -> bool:
        """Whether nothing may be assumed of how the actions were chosen."""
        return self.estimated_probabilities and not self.unconfounded

    def unfinished(self, steps: PackedSteps) -> Bools:
        """Whether each episode was cut short while it could still have earned more.

        By default, with no discount, those cut at the log's greatest length met a time limit.
        """
        if self.truncation is None and self.gamma == 1:
            return steps.truncated & (steps.lengths < self.log.steps.longest)
        return steps.truncated & (self.truncation != "terminal")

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
            least[unfinished] += remaining * self.log.steps.rewards.min(initial=0)
            most[unfinished] += remaining * self.log.steps.rewards.max(initial=0)
        else:
            least[unfinished], most[unfinished] = low, high
        return Returns(returns, np.clip(least, low, high), np.clip(most, low, high))

    def notes(self) -> list[str]:
        """Caveats that apply to any estimate from this log."""
        notes, unfinished = list(self.log.notes), np.count_nonzero(self.unfinished(self.log.steps))
        if limited := np.count_nonzero(self.log.steps.truncated) - unfinished:
            notes.append(f"Returns count up to the time limit, which {limited:,} episodes met.")
        if unfinished:
            notes.append(
                f"{unfinished:,} episodes are unfinished. The interval allows for the rewards that "
                "would have followed; of the other figures, only the fitted model counts them."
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
