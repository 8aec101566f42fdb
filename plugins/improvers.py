"""Improvers: from a cell's values to the probability of each action."""

import math
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ..core import Choice, InputError, Schedule, Table, Task, compilable
from ..core.arrays import Bools, Floats
from ..core.files import array_option
from ..core.model import TOLERANCE
from ..core.validation import checked, flag, number
from .schedules import scheduled


def epsilon_greedy(scores: Floats, mask: Bools, epsilon: float, out: Floats) -> None:
    """Share `epsilon` among the legal actions, and the rest among those of highest score.

    `scores` may be `out` itself.
    """
    best, legal, ties = _highest(scores, mask), 0, 0
    for a in range(len(out)):
        if mask[a]:
            legal += 1
            ties += 1 if scores[a] == best else 0
    explore, exploit = epsilon / legal, (1 - epsilon) / ties
    for a in range(len(out)):
        out[a] = explore + (exploit if scores[a] == best else 0.0) if mask[a] else 0.0


def _highest(scores: Floats, mask: Bools) -> float:
    best = -math.inf
    for a in range(len(mask)):
        if mask[a]:
            best = max(best, scores[a])
    return best


def _any_one(choice: Choice, out: Floats) -> None:
    """The loop asks once per cell and episode, so the action drawn here holds throughout."""
    for a in range(len(out)):
        out[a] = choice.rng.random()
    epsilon_greedy(out, choice.mask, 0.0, out)


def _normalize(out: Floats) -> None:
    total = 0.0
    for a in range(len(out)):
        total += out[a]
    for a in range(len(out)):
        out[a] /= total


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

    optimism: float = checked(3.0, number, 0)

    def probabilities(self, choice: Choice, out: Floats) -> None:
        self.share(choice, self.exploration(choice), out)

    def share(self, choice: Choice, epsilon: float, out: Floats) -> None:
        bonus = self.optimism * max(0.0, -_highest(choice.values, choice.mask))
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
            _any_one(choice, out)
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
    random_first: bool = checked(False, flag)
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
            _any_one(choice, out)
        else:
            epsilon_greedy(choice.values, choice.mask, 0.0, out)

    def marginal(self, choice: Choice, out: Floats) -> None:
        first = self.random_first and choice.episode == 0
        epsilon_greedy(choice.values, choice.mask, 1.0 if first else self.exploration(choice), out)

    def report(self, table: Table) -> list[str]:
        return [f"The last episode was {'an exploring' if self.exploring[0] else 'a greedy'} one."]


@compilable
@attrs.define
class Softmax:
    """Probabilities in proportion to exp(value / `temperature`); greedy at 0."""

    temperature: Schedule = scheduled(1.0)

    def exploration(self, choice: Choice) -> float:
        return self.temperature.at(choice.episode, choice.visits)

    def probabilities(self, choice: Choice, out: Floats) -> None:
        temperature, best = self.exploration(choice), _highest(choice.values, choice.mask)
        for a in range(len(out)):
            if choice.mask[a] and choice.values[a] == best:
                out[a] = 1.0
            elif choice.mask[a] and temperature > 0:
                out[a] = math.exp((choice.values[a] - best) / temperature)
        _normalize(out)


@compilable
@attrs.define
class UCB:
    """The action of highest value + `c` sqrt(ln N / n), after n of the cell's N returns.

    Sutton & Barto, equation 2.10. `c` is in the units of the return.
    """

    c: float = checked(2.0, number, 0)

    def probabilities(self, choice: Choice, out: Floats) -> None:
        total = 0.0
        for a in range(len(out)):
            total += choice.counts[a]
        log = math.log(max(total, 1.0))
        for a in range(len(out)):
            count = choice.counts[a]
            out[a] = choice.values[a] + self.c * math.sqrt(log / count) if count > 0 else math.inf
        epsilon_greedy(out, choice.mask, 0.0, out)


@compilable
@attrs.define(eq=False)
class Fixed:
    """A policy that never changes, for prediction; uniformly random if none is given.

    `policy` holds an action for each cell, or a row of probabilities for each cell, or one row
    for all of them.
    """

    policy: ArrayLike | Path | None = checked(None, array_option)
    rows: Floats = attrs.field(init=False, repr=False, factory=lambda: np.zeros((0, 0)))

    def setup(self, task: Task) -> None:
        cells, actions = task.cells, task.actions
        rows = np.full((1, actions), 1 / actions) if self.policy is None else np.array(self.policy)
        if rows.shape == (cells,) and np.isin(rows, np.arange(actions)).all():
            rows = (rows[:, None] == np.arange(actions)).astype(float)
        if rows.shape not in ((cells, actions), (1, actions)):
            raise InputError(
                f"A fixed policy needs {cells} actions from 0 to {actions - 1}, or probabilities "
                f"of shape ({cells}, {actions}) or (1, {actions}). It has shape {rows.shape}."
            )
        valid = (rows >= 0).all(axis=1) & (abs(rows.sum(axis=1) - 1) <= TOLERANCE)
        if not valid.all():
            raise InputError(f"Row {valid.argmin()} of the fixed policy is not a distribution.")
        self.rows = rows

    def probabilities(self, choice: Choice, out: Floats) -> None:
        row, possible = choice.cell if len(self.rows) > 1 else 0, False
        for a in range(len(out)):
            if choice.mask[a] and self.rows[row, a] > 0:
                out[a], possible = self.rows[row, a], True
        if possible:
            _normalize(out)
        else:
            epsilon_greedy(out, choice.mask, 1.0, out)
