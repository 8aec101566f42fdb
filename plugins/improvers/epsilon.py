"""Improvers that take the best action, except when they explore."""

import math
from typing import ClassVar

import attrs
import numpy as np

from ...core import Choice, InputError, Schedule, Table, compilable
from ...core.arrays import Bools, Floats
from ...core.validation import flag, number, validated_field
from ..schedules import scheduled
from .shares import any_one, epsilon_greedy, highest


@compilable
@attrs.define
class Greedy:
    """Always the best action; tied actions share equally."""

    def probabilities(self, choice: Choice, out: Floats) -> None:
        epsilon_greedy(choice.values, choice.mask, 0.0, out)


@compilable
@attrs.define
class EpsilonGreedy:
    """At each step, a random action with probability `epsilon`, else the best."""

    epsilon: Schedule = scheduled(0.1, 0, 1)

    def exploration(self, choice: Choice) -> float:
        return self.epsilon.at(choice.episode, choice.visits)

    def probabilities(self, choice: Choice, out: Floats) -> None:
        epsilon_greedy(choice.values, choice.mask, self.exploration(choice), out)


@compilable
@attrs.define
class Optimistic(EpsilonGreedy):
    """Epsilon-greedy that doubts a cost which rests on few returns.

    Where even the best value is negative, an action with n returns gains `optimism` x |best| /
    sqrt(n). Otherwise a few returns from an early, looping policy can bury the way out for good.
    """

    optimism: float = validated_field(3.0, number, 0)

    def probabilities(self, choice: Choice, out: Floats) -> None:
        self.share(choice, self.exploration(choice), out)

    def share(self, choice: Choice, epsilon: float, out: Floats) -> None:
        bonus = self.optimism * max(0.0, -highest(choice.values, choice.mask))
        for a in range(len(out)):
            out[a] = choice.values[a]
            if bonus > 0:
                out[a] += bonus / math.sqrt(max(choice.counts[a], 1.0))
        epsilon_greedy(out, choice.mask, epsilon, out)


@compilable
@attrs.define
class Sticky(Optimistic):
    """Like `optimistic`, but with probability `hold` a cell keeps a random action for the episode.

    One odd step inside a wide cell hardly shows in the return. Holding it tries what a change of
    the greedy action there would do.
    """

    hold: Schedule = scheduled(0.1, 0, 1)

    on_policy_only: ClassVar[bool] = True

    def probabilities(self, choice: Choice, out: Floats) -> None:
        if choice.rng.random() < self.hold.at(choice.episode, choice.visits):
            any_one(choice, out)
        else:
            self.share(choice, self.exploration(choice), out)

    def marginal(self, choice: Choice, out: Floats) -> None:
        hold = self.hold.at(choice.episode, choice.visits)
        self.share(choice, 1 - (1 - hold) * (1 - self.exploration(choice)), out)


@compilable
@attrs.define
class EpisodicEpsilon:
    """With probability `epsilon`, a whole episode follows a new random deterministic policy.

    With `random_first`, the first episode always does.
    """

    epsilon: Schedule = scheduled(0.1, 0, 1)
    random_first: bool = validated_field(False, flag)
    exploring: Bools = attrs.field(
        init=False, repr=False, eq=False, factory=lambda: np.zeros(1, bool)
    )

    # Within an episode every action but one has probability 0.
    on_policy_only: ClassVar[bool] = True

    def __attrs_post_init__(self) -> None:
        if self.epsilon.at(0, 0) != self.epsilon.at(0, 2**53):
            raise InputError("epsilon is drawn against once an episode, so it cannot be per cell.")

    def exploration(self, choice: Choice) -> float:
        return self.epsilon.at(choice.episode, 0)

    def begin_episode(self, number: int, rng: np.random.Generator) -> None:
        drawn = rng.random() < self.epsilon.at(number, 0)
        self.exploring[0] = drawn or (self.random_first and number == 0)

    def probabilities(self, choice: Choice, out: Floats) -> None:
        if self.exploring[0]:
            any_one(choice, out)
        else:
            epsilon_greedy(choice.values, choice.mask, 0.0, out)

    def marginal(self, choice: Choice, out: Floats) -> None:
        first = self.random_first and choice.episode == 0
        epsilon_greedy(choice.values, choice.mask, 1.0 if first else self.exploration(choice), out)

    def report(self, table: Table) -> list[str]:
        return [f"The last episode was {'an exploring' if self.exploring[0] else 'a greedy'} one."]
