"""The lambda-return: a blend of the sampled return with what the table already expects."""

import math
from typing import ClassVar

import attrs
import numpy as np

from ...core import Episode, Floats, Table, Task, array_field, compilable, number, validated_field
from ...core.returns import lambda_return
from .step_sizes import DecreasingStepSizes, is_tabular

AVERAGING_STEPS = 2000
"""In a continuing task, the most steps that the estimated reward per step rests on."""
ESTIMATE, UPDATES = range(2)


@compilable(strict=True)
@attrs.define(eq=False)
class LambdaReturn(DecreasingStepSizes):
    """Blends each return with the best value of the next observation. It needs few episodes.

        G(t) = rewards[t] + discounts[t] ((1 - k) V(t + 1) + k G(t + 1))

    It goes backwards through a finished episode, so each step uses the values just updated. V is
    the highest value of a legal action, an untried one counting as 0. k is `lam` if the action at
    t + 1 was the best, and otherwise `lam` (1 - `cut`). In a continuing task the estimated reward
    per step is taken off each reward (Sutton & Barto, section 10.3), and the options default to
    0.6, 1 and 0.

    `cut=1,slack=0` is Watkins's Q(lambda) (section 12.10), and `cut=0` is Peng and Williams's.
    `lam=1,cut=0,steps=mean` is exactly `every-visit`.

    Args:
        steps: The rule for step sizes: "mean", "root" or "kesten". See `DecreasingStepSizes`.
        alpha: In place of `steps`, a constant step size, or a schedule of them.
        lam: The share of the sampled return. By default 0.6 for discrete observations, and 0.91
            for continuous ones, whose values are less to be trusted.
        cut: The share of `lam` that is lost after an action that is not the best. By default 1
            and 0.16, likewise.
        slack: An action within this share of a positive best value counts as the best. By default
            0.05 and 0. Costs get none, since their values start too high, which drives exploration.
    """

    lam: float | None = validated_field(None, number, 0, 1)
    cut: float | None = validated_field(None, number, 0, 1)
    slack: float | None = validated_field(None, number, 0, 1)

    lam_greedy: float = attrs.field(init=False, repr=False, default=0.0)
    lam_exploring: float = attrs.field(init=False, repr=False, default=0.0)
    """k after an action that is not the best."""
    near: float = attrs.field(init=False, repr=False, default=1.0)
    """1 - `slack`."""
    average_reward: Floats = array_field()
    """In a continuing task, the estimated reward per step and its updates so far. Else empty."""

    several_cells: ClassVar[bool] = True
    supports: ClassVar[tuple[str, ...]] = ("continuing", "games")
    tunable: ClassVar[dict[str, object]] = {
        "lam": {"low": 0.3, "high": 1.0},
        "cut": {"low": 0.03, "high": 1.0},
    }

    @property
    def bootstraps(self) -> bool:
        return (self.lam, self.cut) != (1, 0)

    @property
    def converges_to(self) -> str:
        """Unless it is Watkins's, the optimum only as the policy turns greedy."""
        return "optimum" if self.bootstraps else "policy"

    def setup(self, task: Task) -> None:
        super().setup(task)
        lam, cut, slack = (0.6, 1.0, 0.05) if is_tabular(task) else (0.91, 0.16, 0.0)
        if task.continuing:
            # The reward per step is the greedy policy's, so with any other's returns the values
            # would drift. And the sign of a differential value means nothing.
            lam, cut, slack = 0.6, 1.0, 0.0
        self.lam_greedy = lam if self.lam is None else self.lam
        self.lam_exploring = self.lam_greedy * (1 - (cut if self.cut is None else self.cut))
        self.near = 1 - (slack if self.slack is None else self.slack)
        self.average_reward = np.zeros(2 * task.continuing)

    def update(self, table: Table, episode: Episode) -> None:
        rewards, length = episode.raw_rewards, len(episode.actions)
        followed = length if episode.bootstraps else length - 1  # The steps with a next state.
        continuing = len(self.average_reward) > 0
        if continuing and self.average_reward[UPDATES] == 0:
            self.start_reward_per_step(rewards)

        g = episode.final_value
        for t in range(length - 1, -1, -1):
            cells, action, reward = episode.places[t], episode.actions[t], float(rewards[t])
            if continuing:
                reward -= self.average_reward[ESTIMATE]
            if t < followed:
                value, k = self.look_ahead(table, episode, t + 1)
                g = lambda_return(reward, episode.discounts[t], value, g, k)
                if continuing and table.best(cells, episode.masks[t], True) == action:
                    self.update_reward_per_step(reward + value - table.read(cells, action))
            else:
                g = reward
            self.write(table, episode, t, g)

    def start_reward_per_step(self, rewards: Floats) -> None:
        """Start from the mean of the first rewards, so that adding a constant changes nothing."""
        self.average_reward[ESTIMATE] = 0.0
        for reward in rewards:
            self.average_reward[ESTIMATE] += reward / len(rewards)

    def update_reward_per_step(self, error: float) -> None:
        """Follow a greedy step's one-step error, quickly at first, or all values would drift."""
        if math.isfinite(error):
            self.average_reward[UPDATES] += 1
            steps = min(20 + self.average_reward[UPDATES] / 20, AVERAGING_STEPS)
            self.average_reward[ESTIMATE] += error / steps

    def look_ahead(self, table: Table, episode: Episode, t: int) -> tuple[float, float]:
        """V(t), and the k that goes with it."""
        cells, mask = episode.places[t], episode.masks[t]
        action = episode.actions[t] if t < len(episode.actions) else -1
        if action < 0 and table.count(cells, table.best(cells, mask, False)) == 0:
            return episode.final_value, self.lam_exploring  # No action has a value there yet.
        best_value = taken_value = -math.inf
        for a in range(table.values.shape[1]):
            if mask[a]:
                value = table.read(cells, a)
                best_value = max(best_value, value)
                taken_value = value if a == action else taken_value
        is_greedy = taken_value >= min(best_value, self.near * best_value)
        return best_value, self.lam_greedy if is_greedy else self.lam_exploring
