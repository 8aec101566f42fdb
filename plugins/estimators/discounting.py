"""Importance sampling that reads the discount as a chance of ending."""

import math

import attrs

from ...core import Episode, compilable, flag, validated_field
from .importance import ImportanceSampling, log_ratio, times_weight


@compilable(strict=True)
@attrs.define(eq=False)
class DiscountingAware(ImportanceSampling):
    """Off-policy: ratios beyond the discount's horizon hardly count (Sutton & Barto, section 5.8).

    A return is a blend of undiscounted partial returns, each weighted by its own ratios alone.
    Their total weight W and their weighted mean M are

        W(t) = 1 - gamma + gamma ratio(t + 1) W(t + 1),                     W(T - 1) = 1
        M(t) = rewards[t] + gamma ratio(t + 1) W(t + 1) M(t + 1) / W(t),    M(T) = 0

    The value is the mean of M weighted by W (equation 5.10) or, if not `weighted`, the plain mean
    of W M (5.9). With gamma 1 these are `weighted` and `ordinary`.
    """

    weighted: bool = validated_field(True, flag)  # pyright: ignore[reportIncompatibleVariableOverride]

    def previous_log_weight(self, log_weight: float, gamma: float) -> float:
        ends, goes_on = _log(1 - gamma), _log(gamma) + log_weight
        larger = max(ends, goes_on)
        if larger == -math.inf:
            return larger
        return larger + math.log(math.exp(ends - larger) + math.exp(goes_on - larger))

    def compute_terms(self, episode: Episode) -> None:
        later, log_weight = 0.0, 0.0
        for t in range(len(episode.cells) - 1, -1, -1):
            mean, of_state = episode.rewards[t] + later, log_weight + log_ratio(episode, t)
            self.terms[t, 0] = mean if self.weighted else times_weight(mean, log_weight)
            self.terms[t, 1] = mean if self.weighted else times_weight(mean, of_state)
            log_weight = self.previous_log_weight(of_state, episode.gamma)
            reaches = of_state > -math.inf and log_weight > -math.inf
            later = (
                times_weight(mean, _log(episode.gamma) + of_state - log_weight) if reaches else 0.0
            )


def _log(x: float) -> float:
    return math.log(x) if x > 0 else -math.inf
