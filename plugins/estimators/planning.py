"""Model-based control: count what followed each pair, and run value iteration on those counts."""

import math
import os
from typing import ClassVar

import attrs
import numpy as np

from ...core import Axes, Choice, ComponentError, Episode, Table, Task, array_field, compilable
from ...core.arrays import Bools, Floats, Ints
from ..improvers import epsilon_greedy
from .transitions import (
    END,
    LINK,
    MEAN_REWARD,
    NEXT_CELL,
    REWARD_DEVIATIONS,
    TRIES,
    TURN_PASSES,
    TransitionCounts,
)

E = lambda k, v: type(v)(os.environ.get(k, v))
BACKUPS = E("BACKUPS", 5.0)
WORK = E("WORK", 300.0)
NOISE = E("NOISE", 1.0)
RARITY = E("RARITY", 3.0)
FLOOR = E("FLOOR", 0.05)
GH = E("GH", 0.99)
HOPE = E("HOPE", 3.0)
EVERY = E("EVERY", 5)
GC = E("GC", 0.9999)
MAX_REWARD = 1e100
TOO_LARGE = "The estimator {estimator} cannot plan with a reward of more than 1e100 in size."

LOW, HIGH, VLOW, VHIGH, SLOW, SHIGH, SUM, BASE, CREDIT, RETRIES, SURPRISES = range(11)
KNOWN, CURSOR, STAND_IN = range(3)


@compilable
@attrs.define(eq=False)
class Planning:
    model: TransitionCounts = array_field()
    legal: Bools = array_field()
    values: Floats = array_field()
    state_bonuses: Floats = array_field()
    bonuses: Floats = array_field()
    visits: Floats = array_field()
    known: Ints = array_field()
    f: Floats = array_field()
    i: Ints = array_field()
    continuing: bool = attrs.field(init=False, repr=False, default=False)

    update_every: ClassVar[int] = EVERY
    lookback: ClassVar[int] = 1
    supports: ClassVar[tuple[str, ...]] = ("continuing", "games")
    bootstraps: ClassVar[bool] = True
    converges_to: ClassVar[str] = "optimum"

    def defaults(self, axes: Axes) -> dict[str, str]:
        return {"improver": "bonus"} | ({} if axes.countable else {"discretizer": "seen"})

    def setup(self, task: Task) -> None:
        cells = task.cells
        self.model = TransitionCounts.empty(cells, task.actions)
        self.legal = np.zeros((cells, task.actions), bool)
        self.values, self.state_bonuses = np.zeros(cells + 1), np.zeros(cells + 1)
        self.visits, self.known = np.zeros(cells), np.zeros(cells, np.int64)
        self.bonuses = task.column("bonus")
        self.f, self.i = np.zeros(11), np.array([0, 0, cells])
        self.continuing = task.continuing

    def reserve(self, steps: int) -> None:
        self.model.reserve(steps)

    def update(self, table: Table, episode: Episode) -> None:
        f, length = self.f, len(episode.actions)
        self.model.require_room(length)
        for reward in episode.raw_rewards:
            if abs(reward) > MAX_REWARD:
                raise ComponentError(TOO_LARGE)
        for t in range(episode.start, length):
            self.observe(episode, t)
        new = length - episode.start
        f[CREDIT] = min(f[CREDIT], 0.0) + WORK * new
        for k in range(length + int(BACKUPS * new)):
            if f[CREDIT] <= 0:
                break
            if k < length:
                cell = int(episode.cells[length - 1 - k])
            else:
                if self.i[CURSOR] == 0:
                    self.i[CURSOR] = self.i[KNOWN]
                    f[VLOW], f[VHIGH] = f[SLOW], f[SHIGH]
                    f[SLOW] = f[SHIGH] = self.values[self.known[0]]
                self.i[CURSOR] -= 1
                cell = int(self.known[self.i[CURSOR]])
            self.back_up(table, cell, episode.gamma)

    def observe(self, episode: Episode, t: int) -> None:
        f, cell, action = self.f, episode.cells[t], episode.actions[t]
        if self.continuing and self.i[KNOWN] == 0:
            f[BASE] = episode.raw_rewards[t]
        reward = episode.raw_rewards[t] - f[BASE]
        f[LOW], f[HIGH] = min(f[LOW], reward), max(f[HIGH], reward)
        if self.visits[cell] == 0:
            if self.continuing and self.i[KNOWN]:
                self.values[cell] = f[SUM] / self.i[KNOWN]
                f[SUM] += self.values[cell]
            self.known[self.i[KNOWN]] = cell
            self.i[KNOWN] += 1
        self.visits[cell] += 1
        for a in range(self.legal.shape[1]):
            self.legal[cell, a] |= episode.masks[t, a]
        pair = self.model.pairs[cell, action]
        second = pair[TRIES] == 1
        surprise = reward != pair[MEAN_REWARD]
        self.model.count_reward(cell, action, reward)
        final = t + 1 == len(episode.actions)
        if not final or episode.bootstraps:
            after = episode.places[t + 1, 0]
            surprise |= self.model.count_transition(
                cell, action, after, int(episode.discounts[t] < 0)
            )
            if final and (episode.last or self.continuing) and self.visits[after] > 0:
                self.i[STAND_IN] = after
        if second:
            f[RETRIES] += 1
            f[SURPRISES] += surprise

    def back_up(self, table: Table, cell: int, gamma: float) -> None:
        f, model = self.f, self.model
        span = max(f[VHIGH] - f[VLOW], f[HIGH] - f[LOW], 1e-100)
        gh = min(gamma, GH)
        hope = HOPE * span / (1 - GH)
        rarity = RARITY * span * max(FLOOR, min(1.0, 3 * (f[SURPRISES] + 1) / (f[RETRIES] + 1)))
        offset = f[SUM] / self.i[KNOWN] if self.continuing else 0.0
        patience = math.log(math.e + self.visits[cell])
        best, best_hope, untried, work = -math.inf, -math.inf, False, 0
        for a in range(self.legal.shape[1]):
            n = model.pairs[cell, a, TRIES]
            if n == 0:
                untried |= self.legal[cell, a]
                continue
            mean = square = onward = 0.0
            i = int(model.first[cell, a])
            while i != END:
                after = int(model.transitions[i, NEXT_CELL])
                if self.visits[after] == 0:
                    after = int(self.i[STAND_IN])
                count, value = model.counts[i], self.values[after]
                if model.transitions[i, TURN_PASSES]:
                    value = -value
                mean += count * value
                square += count * value * value
                onward += count * self.state_bonuses[after]
                i = int(model.transitions[i, LINK])
                work += 1
            work += 4
            mean /= n
            reward = model.pairs[cell, a, MEAN_REWARD]
            variance = (
                max(square / n - mean * mean, 0.0) + model.pairs[cell, a, REWARD_DEVIATIONS] / n
            )
            discount = GC if self.continuing else min(gamma, 0.999) if reward == 0 else gamma
            q = reward - offset + discount * mean
            bonus = NOISE * math.sqrt(variance * patience / n) + rarity / n + GH * onward / n
            bonus = min(bonus, hope)
            table.assign(cell, a, q, n, variance / n + 1e-200)
            self.bonuses[cell, a] = bonus
            best, best_hope = max(best, q), max(best_hope, q + bonus)
        f[SUM] += best - self.values[cell]
        self.values[cell] = best
        self.state_bonuses[cell] = hope if untried else best_hope - best
        f[SLOW], f[SHIGH] = min(f[SLOW], best), max(f[SHIGH], best)
        f[CREDIT] -= work


@compilable
@attrs.define(eq=False)
class GreedyWithBonus:
    """An untried action, or else the one of highest value plus exploration bonus.

    The estimator keeps the bonuses in the column "bonus", as `planning` does. Else they are 0.
    """

    bonuses: Floats = array_field()

    on_policy_only: ClassVar[bool] = True

    def setup(self, task: Task) -> None:
        self.bonuses = task.column("bonus")

    def probabilities(self, choice: Choice, out: Floats) -> None:
        for a in range(len(out)):
            tried = choice.counts[a] > 0
            out[a] = choice.values[a] + self.bonuses[choice.cell, a] if tried else math.inf
        epsilon_greedy(out, choice.mask, 0.0, out)
