"""Temporal-difference control: Sarsa, Q-learning, Expected Sarsa and n-step Sarsa.

They update after every step, as in chapters 6 and 7 of Sutton & Barto, and differ only in the
value that stands for the rest of the return. In a task that never ends they learn differential
values, from the rewards less a running estimate of the reward per step (section 10.3).
"""

import math
from typing import Any, ClassVar

import attrs
import numpy as np

from ...core import Axes, Episode, Table, Task, array_field, compilable
from ...core.arrays import Floats, Ints
from ...core.returns import discounted_return, n_step_return
from ...core.validation import integer, number, validated_field
from .step_sizes import DecreasingStepSizes

BETA = 0.01
"""The step size of the estimated reward per step."""


class TemporalDifference:
    """The one body of the n-step methods. A one-step method has n = 1."""

    __slots__ = ()

    update_every: ClassVar[int] = 1
    several_cells: ClassVar[bool] = True
    supports: ClassVar[tuple[str, ...]] = ("continuing", "games")
    bootstraps: ClassVar[bool] = True

    n: int
    lookback: int
    """How many steps an update waits: n - 1, and one more if it needs the next action."""
    average_reward: Floats
    """One entry in a continuing task, and else none."""

    def next_value(self, table: Table, episode: Episode, t: int) -> float:
        """The estimate that stands for the return from step t, which may be the final one."""
        raise NotImplementedError

    def step_towards(self, table: Table, cells: Ints, action: int, target: float) -> None:
        """Move the action's value towards the target."""
        raise NotImplementedError

    def update(self, table: Table, episode: Episode) -> None:
        rewards, discounts, length = episode.raw_rewards, episode.discounts, len(episode.actions)
        ready = max(0, length - self.lookback)
        for t in range(ready):
            ahead = t + self.n < length or episode.bootstraps
            value = self.next_value(table, episode, t + self.n) if ahead else 0.0
            self.learn(table, episode, t, n_step_return(rewards, discounts, t, self.n, value))
        if episode.last:  # The steps that are still waiting have fewer than n rewards.
            g = episode.final_value
            for t in range(length - 1, ready - 1, -1):
                g = discounted_return(rewards[t], discounts[t], g)
                self.learn(table, episode, t, g)

    def learn(self, table: Table, episode: Episode, t: int, g: float) -> None:
        cells, action = episode.places[t], episode.actions[t]
        if len(self.average_reward):
            steps = min(self.n, len(episode.actions) - t)
            g -= steps * self.average_reward[0]
            error = g - table.read(cells, action)
            if math.isfinite(error):
                self.average_reward[0] += BETA * error / self.n
        self.step_towards(table, cells, action, g)


def value_of_action_taken(table: Table, episode: Episode, t: int) -> float:
    """Q(S(t), A(t))."""
    return table.read(episode.places[t], episode.actions[t])


@attrs.define(eq=False)
class OneStep(TemporalDifference):
    """The book's setting: a table of zeros, a constant step size and an epsilon-greedy policy.

    Args:
        alpha: the step size.
    """

    alpha: float = validated_field(0.1, number, 1e-9, 1)
    average_reward: Floats = array_field()

    n: ClassVar[int] = 1  # pyright: ignore[reportIncompatibleVariableOverride]
    lookback: ClassVar[int] = 0  # pyright: ignore[reportIncompatibleVariableOverride]
    converges_to: ClassVar[str] = "policy"
    tunable: ClassVar[dict[str, Any]] = {"alpha": {"low": 0.003, "high": 1.0}}

    def defaults(self, axes: Axes) -> dict[str, str]:
        return {"improver": "epsilon-greedy:epsilon=0.1", "untried": "zero"}

    def setup(self, task: Task) -> None:
        self.average_reward = np.zeros(int(task.continuing))

    def step_towards(self, table: Table, cells: Ints, action: int, target: float) -> None:
        table.move(cells, action, target, self.alpha)


@compilable(strict=True)
@attrs.define(eq=False)
class Sarsa(OneStep):
    """Q(S, A) <- Q(S, A) + alpha (R + gamma Q(S', A') - Q(S, A)), equation 6.7.

    Where a time limit leaves no A', the policy's mean value of S' takes its place.
    """

    lookback: ClassVar[int] = 1

    def next_value(self, table: Table, episode: Episode, t: int) -> float:
        return value_of_action_taken(table, episode, t)


@compilable(strict=True)
@attrs.define(eq=False)
class QLearning(OneStep):
    """Q(S, A) <- Q(S, A) + alpha (R + gamma max Q(S', a) - Q(S, A)), equation 6.8."""

    converges_to: ClassVar[str] = "optimum"

    def next_value(self, table: Table, episode: Episode, t: int) -> float:
        cells = episode.places[t]
        return table.read(cells, table.best(cells, episode.masks[t], True))


@compilable(strict=True)
@attrs.define(eq=False)
class ExpectedSarsa(OneStep):
    """Q(S, A) <- Q(S, A) + alpha (R + gamma sum pi(a | S') Q(S', a) - Q(S, A)), equation 6.9."""

    def next_value(self, table: Table, episode: Episode, t: int) -> float:
        expected = 0.0
        for a in range(len(episode.final_probabilities)):
            expected += episode.final_probabilities[a] * table.read(episode.places[t], a)
        return expected


@compilable(strict=True)
@attrs.define(eq=False)
class NStep(TemporalDifference, DecreasingStepSizes):
    """n-step Sarsa: `n` rewards, then the value of the action that was taken next (equation 7.4).

    Args:
        steps: the rule for step sizes, as for `lambda-return`.
        n: how many rewards. With more than an episode has, this is `every-visit`.
    """

    n: int = validated_field(8, integer, 1, 10**9)
    average_reward: Floats = array_field()

    tunable: ClassVar[dict[str, Any]] = {"n": {"low": 1, "high": 64}}

    @property
    def lookback(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.n

    def setup(self, task: Task) -> None:
        super().setup(task)
        self.average_reward = np.zeros(int(task.continuing))

    def next_value(self, table: Table, episode: Episode, t: int) -> float:
        return value_of_action_taken(table, episode, t)

    def step_towards(self, table: Table, cells: Ints, action: int, target: float) -> None:
        for cell in cells:
            table.remember(cell, action)  # The step sizes are kept in a column.
        self.write(table, cells, action, target)
