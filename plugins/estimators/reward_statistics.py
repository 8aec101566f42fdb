"""What `lambda-return` watches in the rewards: whether they are mostly noise, or are shrinking."""

import math

import attrs
import numpy as np

from ...core import Episode, Table, Task, compilable
from ...core.arrays import Floats, Ints
from ...core.returns import discounted_return

COUNT, MEAN, VARIANCE, ROUGHNESS, PREVIOUS, MODELLED, MODELLED_VARIANCE, RESIDUAL = range(8)
MIN_WEIGHT = 1e-4
"""Of a new reward in the running moments, which thus follow the policy as it changes."""
MIN_ROUGHNESS = 0.8
"""Rewards may be noise if successive ones differ by this share of what independent ones would."""
PRIOR_COUNT = 30
"""The samples that a cell's inherited mean reward counts for."""
WARM_UP = 1000
"""The samples that the model needs before it can tell noise from what it has yet to learn."""
OUTLIER = 4.0
"""A reward so many standard deviations from its mean is a rare event, and not noise."""

PAID, NEXT_WINDOW, HIGHEST, HIGHEST_IN_WINDOW, INFLATED_UNTIL = range(5)
WINDOW_GROWTH, MARGIN, INFLATED_EPISODES = 1.5, 1.2, 300


@compilable(strict=True)
@attrs.frozen(eq=False)
class RewardModel:
    """Replaces a reward by its pair's mean, as far as the rewards are noise.

    Values need large steps, since their targets move, and so they pick up noise. Mean rewards do
    not move, and can be averaged over far more samples.
    """

    offsets: Floats
    """By pair, the mean reward less the mean of all rewards. Empty if there is no model."""
    moments: Floats

    @classmethod
    def of(cls, task: Task, enabled: bool) -> "RewardModel":
        return cls(task.column("reward_offsets") if enabled else np.zeros((0, 0)), np.zeros(8))

    def observe(self, rewards: Floats) -> None:
        """Update the running moments of the rewards."""
        m = self.moments
        for reward in rewards:
            deviation, change = float(reward - m[MEAN]), float(reward - m[PREVIOUS])
            if math.isfinite(deviation * deviation + change * change):
                m[COUNT] += 1
                weight = max(1 / m[COUNT], MIN_WEIGHT)
                m[MEAN] += deviation * weight
                m[VARIANCE] += (deviation * deviation * (1 - weight) - m[VARIANCE]) * weight
                m[ROUGHNESS] += (change * change / 2 - m[ROUGHNESS]) * weight
                m[PREVIOUS] = reward

    def applies(self) -> bool:
        """Whether the rewards jump about. Those that change smoothly, or never, are no noise."""
        m = self.moments
        return len(self.offsets) > 0 and m[ROUGHNESS] > MIN_ROUGHNESS * m[VARIANCE] > 0

    def denoise(self, table: Table, cells: Ints, action: int, reward: float) -> float:
        """Learn from the reward, and give what should stand for it in the return."""
        m, offset = self.moments, 0.0
        for cell in cells:
            offset += self.offsets[cell, action]
        deviation = float(reward - m[MEAN])
        error = deviation - offset / len(cells)
        if not math.isfinite(error * error + deviation * deviation):
            return reward
        for cell in cells:
            self.offsets[cell, action] += error / (table.counts[cell, action] + PRIOR_COUNT)
        m[MODELLED] += 1
        weight = max(1 / m[MODELLED], MIN_WEIGHT)
        m[MODELLED_VARIANCE] += (deviation * deviation - m[MODELLED_VARIANCE]) * weight
        m[RESIDUAL] += (error * error - m[RESIDUAL]) * weight
        rare = error * error >= OUTLIER * OUTLIER * m[RESIDUAL]
        if rare or m[MODELLED] < WARM_UP or m[MODELLED_VARIANCE] == 0:
            return reward
        # Where the model explains a third of the variance, the rest may well be detail that it
        # has yet to resolve, and so the reward is kept whole.
        explained = 1 - m[RESIDUAL] / m[MODELLED_VARIANCE]
        return reward - error * (1 - min(max(3 * explained, 0.0), 1.0))


@compilable(strict=True)
@attrs.frozen(eq=False)
class InflationDetector:
    """Notices values that are higher than any recent return, as when rewards have shrunk.

    Bootstrapping keeps such values alive round any loop, so that the policy circles.
    """

    state: Floats = attrs.Factory(lambda: np.array([0.0, 1.0, 0.0, 0.0, -1.0]))

    def observe(self, episode: Episode) -> None:
        """Note the highest return. "Recent" grows with time, so that rare prizes count too."""
        s, g, highest = self.state, 0.0, 0.0
        if not episode.terminated:
            return
        for t in range(len(episode.actions) - 1, -1, -1):
            g = discounted_return(episode.raw_rewards[t], episode.discounts[t], g)
            highest = max(highest, g)
        if 0 < highest < math.inf:
            s[PAID] += 1
            s[HIGHEST] = max(s[HIGHEST], highest)
            s[HIGHEST_IN_WINDOW] = max(s[HIGHEST_IN_WINDOW], highest)
            if s[PAID] >= s[NEXT_WINDOW]:
                s[HIGHEST], s[HIGHEST_IN_WINDOW] = s[HIGHEST_IN_WINDOW], 0.0
                s[NEXT_WINDOW] = s[PAID] * WINDOW_GROWTH

    def is_inflated(self, number: int, value: float) -> bool:
        """Whether this value, or any in the few hundred episodes up to `number`, was too high."""
        s = self.state
        if value > MARGIN * s[HIGHEST] > 0:
            s[INFLATED_UNTIL] = number + INFLATED_EPISODES
        return number <= s[INFLATED_UNTIL]
