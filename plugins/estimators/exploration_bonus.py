"""How much a planner should hope to gain by trying a pair again."""

import math

import attrs
import numpy as np

from ...core import Floats, Scalar, compilable

BONUS_DISCOUNT = 0.99
"""A pair's bonus includes those of the states that follow it, discounted by this."""
UNTRIED = 300.0
"""An untried pair's bonus, in spans. It must outweigh any sum of other bonuses, from far away."""
NOISE, RARITY, MIN_RARITY = 1.0, 0.5, 0.02
LOW, HIGH = range(2)


def _zero() -> Floats:
    return np.zeros(1)


@compilable(strict=True)
@attrs.define(eq=False)
class ExplorationBonus:
    """An empirical Bernstein bonus, whose scales are measured from the rewards and values seen.

    For a pair with n tries, whose one-step returns have a variance, in a state with N visits:

        NOISE sqrt(variance ln N / n) + max(RARITY deviation, MIN_RARITY span) ln N / n

    The first term is for noise. The second is for outcomes that have not shown yet, going by the
    standard deviation of the noisier pairs, and by the span of all values or rewards. Any finite
    bonus can be outweighed by bad luck, so each pair is also owed a slowly growing number of tries.
    """

    steps: Scalar[Floats] = attrs.Factory(_zero)
    tried_pairs: Scalar[Floats] = attrs.Factory(_zero)
    reward_range: Floats = attrs.Factory(lambda: np.zeros(2))

    # Gathered during a sweep.
    value_range: Floats = attrs.Factory(lambda: np.array([math.inf, -math.inf]))
    variance_sum: Scalar[Floats] = attrs.Factory(_zero)
    squared_variance_sum: Scalar[Floats] = attrs.Factory(_zero)

    # As of the last sweep.
    span: Scalar[Floats] = attrs.Factory(lambda: np.full(1, 1e-100))
    deviation: Scalar[Floats] = attrs.Factory(_zero)
    tries_owed: Scalar[Floats] = attrs.Factory(_zero)
    model_error: Scalar[Floats] = attrs.Factory(_zero)
    """A typical pair's standard error, as a share of the span."""

    def of_untried(self) -> float:
        return UNTRIED * float(self.span[0])

    def of_tried(self, tries: float, variance: float, log_visits: float, later: float) -> float:
        """The bonus of a pair, given the discounted mean bonus of the states that come `later`."""
        if tries > 1:
            self.variance_sum[0] += variance
            self.squared_variance_sum[0] += variance * variance
        bonus = (
            NOISE * math.sqrt(variance * log_visits / tries) + self.rarity() * log_visits / tries
        )
        bonus += later
        if tries + 1 <= self.tries_owed[0]:
            bonus = max(bonus, self.of_untried() / (tries + 1))
        return min(bonus, self.of_untried())

    def rarity(self) -> float:
        """How far an outcome that has not shown yet might move a pair with one try."""
        return max(RARITY * float(self.deviation[0]), MIN_RARITY * float(self.span[0]))

    def margin(self) -> float:
        """The share of a value that may be mere noise in a backup. It fades as the counts grow."""
        mean_tries = float(self.steps[0] / self.tried_pairs[0])
        return 0.3 * min(float(self.model_error[0]), 0.1) + 0.01 / mean_tries

    def note_step(self, reward: float, first_try: bool) -> None:
        self.steps[0] += 1
        self.tried_pairs[0] += first_try
        rewards = self.reward_range
        rewards[LOW], rewards[HIGH] = min(rewards[LOW], reward), max(rewards[HIGH], reward)
        self.span[0] = max(self.span[0], rewards[HIGH] - rewards[LOW])

    def note_value(self, value: float) -> None:
        values = self.value_range
        values[LOW], values[HIGH] = min(values[LOW], value), max(values[HIGH], value)

    def end_sweep(self) -> None:
        """Take up the scales that the sweep has measured."""
        rewards, values = self.reward_range, self.value_range
        self.span[0] = max(values[HIGH] - values[LOW], rewards[HIGH] - rewards[LOW], 1e-100)
        values[LOW], values[HIGH] = math.inf, -math.inf
        self.deviation[0] = math.sqrt(
            self.squared_variance_sum[0] / max(self.variance_sum[0], 1e-300)
        )
        self.variance_sum[0] = self.squared_variance_sum[0] = 0.0
        mean_tries = float(self.steps[0] / self.tried_pairs[0])
        self.tries_owed[0] = math.pow(mean_tries, 0.75) / 15
        self.model_error[0] = self.deviation[0] / self.span[0] / math.sqrt(mean_tries)
