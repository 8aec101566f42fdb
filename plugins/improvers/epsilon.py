"""Improvers that take the best action, except when they explore."""

import math
from typing import ClassVar, cast

import attrs
import numpy as np

from ...core import (
    Bools,
    Choice,
    Floats,
    InputError,
    Schedule,
    Table,
    compilable,
    flag,
    number,
    validated_field,
)
from ..schedules import to_schedule

PROBABILITY_RANGE = {"low": 0.003, "high": 1.0}
"""Where tuning looks for a probability of exploring."""


def epsilon_greedy(scores: Floats, mask: Bools, epsilon: float, out: Floats) -> None:
    """Share `epsilon` among the legal actions, and the rest among those of highest score.

    Args:
        scores: One for each action. It may be `out` itself.
        mask: Which actions are legal. At least one must be.
        epsilon: From 0 to 1.
        out: Receives each action's probability.
    """
    best, legal, ties = best_score(scores, mask), 0, 0
    for a in range(len(out)):
        if mask[a]:
            legal += 1
            ties += 1 if scores[a] == best else 0
    explore, exploit = epsilon / legal, (1 - epsilon) / ties
    for a in range(len(out)):
        out[a] = explore + (exploit if scores[a] == best else 0.0) if mask[a] else 0.0


def best_score(scores: Floats, mask: Bools) -> float:
    """The highest score of a legal action."""
    best = -math.inf
    for a in range(len(mask)):
        if mask[a]:
            best = max(best, scores[a])
    return best


def random_action(choice: Choice, out: Floats) -> None:
    """Give all probability to one random legal action. The loop keeps it for the episode."""
    for a in range(len(out)):
        out[a] = choice.rng.random()
    epsilon_greedy(out, choice.mask, 0.0, out)


@compilable(strict=True)
@attrs.define
class Greedy:
    """Always the best action; tied actions share equally."""

    def probabilities(self, choice: Choice, out: Floats) -> None:
        epsilon_greedy(choice.values, choice.mask, 0.0, out)


@compilable(strict=True)
@attrs.define
class EpsilonGreedy:
    """Takes the best action, or at times a random one.

    Args:
        epsilon: The probability of a random action at each step: a number or a schedule.
    """

    epsilon: Schedule = attrs.field(
        default=cast(Schedule, 0.1), converter=to_schedule("epsilon", 0, 1)
    )

    tunable: ClassVar[dict[str, object]] = {"epsilon": PROBABILITY_RANGE}

    def exploration(self, choice: Choice) -> float:
        return self.epsilon.at(choice.episode, choice.visits)

    def probabilities(self, choice: Choice, out: Floats) -> None:
        epsilon_greedy(choice.values, choice.mask, self.exploration(choice), out)


@compilable(strict=True)
@attrs.define
class Optimistic(EpsilonGreedy):
    """Epsilon-greedy with a bonus for rarely tried actions, in cells whose best value is negative.

    An action with n returns gains `optimism * abs(best value) / n ** power`. Without that, a few
    returns from an early policy that loops can make the way out look bad for ever.

    Args:
        epsilon: The probability of a random action at each step: a number or a schedule.
        optimism: The size of the bonus.
        power: How fast the bonus fades.
    """

    optimism: float = validated_field(3.0, number, 0)
    power: float = attrs.field(default=0.5, kw_only=True, converter=lambda x: number("power", x, 0))

    tunable: ClassVar[dict[str, object]] = {
        "epsilon": PROBABILITY_RANGE,
        "optimism": {"low": 0.1, "high": 10.0},
    }

    def probabilities(self, choice: Choice, out: Floats) -> None:
        self.fill(choice, self.exploration(choice), out)

    def fill(self, choice: Choice, epsilon: float, out: Floats) -> None:
        """Write the epsilon-greedy probabilities of the values plus their bonuses."""
        bonus = self.optimism * max(0.0, -best_score(choice.values, choice.mask))
        for a in range(len(out)):
            out[a] = choice.values[a]
            if bonus > 0:
                count = max(choice.counts[a], 1.0)
                out[a] += bonus / (
                    math.sqrt(count) if self.power == 0.5 else math.pow(count, self.power)
                )
        epsilon_greedy(out, choice.mask, epsilon, out)


@compilable(strict=True)
@attrs.define
class Sticky(Optimistic):
    """Like `optimistic`, but a cell may keep one random action for a whole episode.

    One random step inside a wide cell hardly shows in the return. Repeating it tests what a change
    of the greedy action there would do.

    Args:
        epsilon: The probability of a random action at each step: a number or a schedule.
        optimism: The size of the bonus.
        power: How fast the bonus fades.
        hold: The probability that a cell keeps a random action: a number or a schedule.
    """

    hold: Schedule = attrs.field(default=cast(Schedule, 0.1), converter=to_schedule("hold", 0, 1))

    on_policy_only: ClassVar[bool] = True
    tunable: ClassVar[dict[str, object]] = Optimistic.tunable | {"hold": PROBABILITY_RANGE}

    def probabilities(self, choice: Choice, out: Floats) -> None:
        if choice.rng.random() < self.hold.at(choice.episode, choice.visits):
            random_action(choice, out)
        else:
            self.fill(choice, self.exploration(choice), out)

    def marginal(self, choice: Choice, out: Floats) -> None:
        """Write each action's probability, averaged over this improver's own random draws."""
        hold = self.hold.at(choice.episode, choice.visits)
        self.fill(choice, 1 - (1 - hold) * (1 - self.exploration(choice)), out)


@compilable(strict=True)
@attrs.define
class EpisodicEpsilon(EpsilonGreedy):
    """Plays each episode either greedily or by a new random deterministic policy.

    Args:
        epsilon: The probability of a random policy: a number or a schedule.
        random_first: Whether the first episode always has one.
    """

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
            random_action(choice, out)
        else:
            epsilon_greedy(choice.values, choice.mask, 0.0, out)

    def marginal(self, choice: Choice, out: Floats) -> None:
        """Write each action's probability, averaged over this improver's own random draws."""
        first = self.random_first and choice.episode == 0
        epsilon_greedy(choice.values, choice.mask, 1.0 if first else self.exploration(choice), out)

    def report(self, table: Table) -> list[str]:
        return [f"The last episode was {'an exploring' if self.exploring[0] else 'a greedy'} one."]
