"""Temporal-difference learning: Sarsa, Q-learning, Expected Sarsa, n-step Sarsa, TD prediction.

They update after every step, as in chapters 6 and 7 of Sutton & Barto, and differ only in the
value that stands for the rest of the return. In a task that never ends they learn differential
values, from the rewards less a running estimate of the reward per step (section 10.3).
"""

import math
from typing import Any, ClassVar

import attrs
import numpy as np

from ...core import (
    Axes,
    Episode,
    Estimates,
    Floats,
    InputError,
    Schedule,
    Table,
    Task,
    array_field,
    compilable,
    integer,
    validated_field,
)
from ...core.returns import discounted_return, n_step_return
from ..schedules import StepSize, step_size_field
from .step_sizes import DecreasingStepSizes

BETA = 0.01
"""The step size of the estimated reward per step."""


@attrs.define(eq=False, slots=False)
class TemporalDifference(StepSize):
    """The one body of the n-step methods. A one-step method has n = 1."""

    average_reward: Floats = array_field()
    """One entry in a continuing task, and else none."""
    last_returns: Floats = array_field()
    """Room for the returns of an episode's last n steps."""

    update_every: ClassVar[int] = 1
    several_cells: ClassVar[bool] = True
    supports: ClassVar[tuple[str, ...]] = ("continuing", "games")
    bootstraps: ClassVar[bool] = True

    n: ClassVar[int] = 1
    lookback: ClassVar[int] = 0
    """How many steps an update waits: n - 1, and one more if it needs the next action."""

    def setup(self, task: Task) -> None:
        self.average_reward = np.zeros(int(task.continuing))
        self.last_returns = np.zeros(min(self.n, task.max_steps))

    def next_value(self, table: Table, episode: Episode, t: int) -> float:
        """The estimate that stands for the return from step t. For Sarsa it is Q(S(t), A(t))."""
        return table.read(episode.places[t], episode.actions[t])

    def step_towards(self, table: Table, episode: Episode, t: int, target: float) -> None:
        """Move the value of step t towards the target."""
        self.move(table, episode, t, target)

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
                self.last_returns[t - ready] = g = discounted_return(rewards[t], discounts[t], g)
            for i in range(length - ready):  # The book's order matters only with its step size.
                t = ready + i if self.has_alpha() else length - 1 - i
                self.learn(table, episode, t, self.last_returns[t - ready])

    def learn(self, table: Table, episode: Episode, t: int, g: float) -> None:
        if len(self.average_reward):
            steps = min(self.n, len(episode.actions) - t)
            g -= steps * self.average_reward[0]
            error = g - table.read(episode.places[t], episode.actions[t])
            if math.isfinite(error):
                self.average_reward[0] += BETA * error / self.n
        self.step_towards(table, episode, t, g)


@attrs.define(eq=False)
class OneStep(TemporalDifference):
    """The book's setting: a table of zeros, a constant step size and an epsilon-greedy policy.

    Args:
        alpha: the step size, or a schedule of them.

    Raises:
        InputError: if it is 0.
    """

    alpha: float | Schedule = step_size_field(0.1)

    converges_to: ClassVar[str] = "policy"
    tunable: ClassVar[dict[str, Any]] = {"alpha": {"low": 0.003, "high": 1.0}}

    def __attrs_post_init__(self) -> None:
        if not self.has_alpha():
            raise InputError("alpha must start above 0, or nothing is learned.")

    def defaults(self, axes: Axes) -> dict[str, str]:
        return {"improver": "epsilon-greedy:epsilon=0.1", "untried": "zero"}


@compilable(strict=True)
@attrs.define(eq=False)
class Sarsa(OneStep):
    """Q(S, A) <- Q(S, A) + alpha (R + gamma Q(S', A') - Q(S, A)), equation 6.7.

    Where a time limit leaves no A', the policy's mean value of S' takes its place.
    """

    lookback: ClassVar[int] = 1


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
class NStep(DecreasingStepSizes, TemporalDifference):
    """n-step Sarsa: `n` rewards, then the value of the action that was taken next (equation 7.4).

    Args:
        steps: the rule for step sizes, as for `lambda-return`.
        alpha: in place of `steps`, the book's constant step size, or a schedule of them.
        n: how many rewards. With more than an episode has, this is `every-visit`.
    """

    n: int = validated_field(8, integer, 1, 10**9)  # pyright: ignore[reportIncompatibleVariableOverride]

    tunable: ClassVar[dict[str, Any]] = {"n": {"low": 1, "high": 64}}

    @property
    def lookback(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.n

    def setup(self, task: Task) -> None:
        TemporalDifference.setup(self, task)
        DecreasingStepSizes.setup(self, task)

    def step_towards(self, table: Table, episode: Episode, t: int, target: float) -> None:
        for cell in episode.places[t]:
            table.remember(cell, episode.actions[t])  # The step sizes are kept in a column.
        self.write(table, episode, t, target)


@compilable(strict=True)
@attrs.define(eq=False)
class TD(OneStep):
    """For `predict`: V(S) <- V(S) + alpha (R + gamma V(S') - V(S)), equations 6.2 and 7.2.

    It learns the values of states, and gives that value to each of their actions. So it cannot
    tell which action is better.

    Args:
        alpha: the step size, or a schedule of them.
        n: how many rewards come before the value. With 1 this is TD(0).
    """

    n: int = validated_field(1, integer, 1, 10**9)  # pyright: ignore[reportIncompatibleVariableOverride]

    waivers: ClassVar[dict[str, str]] = dict.fromkeys(
        ("converges", "continuing"), "It learns the values of states, not of actions."
    )

    @property
    def lookback(self) -> int:  # pyright: ignore[reportIncompatibleVariableOverride]
        return self.n - 1

    def next_value(self, table: Table, episode: Episode, t: int) -> float:
        return table.read(episode.places[t], 0)

    def step_towards(self, table: Table, episode: Episode, t: int, target: float) -> None:
        for action in range(table.values.shape[1]):
            table.move(episode.places[t], action, target, self.step_size(table, episode, t))

    def estimates(self, table: Table) -> tuple[Estimates, Estimates]:
        counts, unknown = table.counts[:, 0].copy(), np.full_like(table.values, np.nan)
        values = np.where(counts > 0, table.values[:, 0], np.nan)
        v = Estimates(values, counts, unknown[:, 0], unknown[:, 0])
        return v, Estimates(unknown, np.zeros_like(unknown), unknown, unknown)
