"""What an estimator makes of an episode, found by trying it. It may be anyone's estimator.

The table's counts say how many of a pair's visits counted. If that is some but not all, an
experiment says which: raise the return of one visit alone, learn the episode again from the same
table, and see whether the pair's value rises.
"""

import copy
import itertools
from collections import defaultdict
from collections.abc import Iterable

import attrs
import numpy as np

from ...core import Episode, ReturnEstimator, Table
from ...core.arrays import Floats, Ints

WORK = 2_000_000
"""The experiments stop once they have learned so many steps, times their cells."""

Estimate = tuple[float | None, float]
"""A value, or None if untried, and how many returns it rests on."""


@attrs.frozen
class Visit:
    """What became of one step."""

    fellows: list[int]
    """Every step that took this action in this cell, itself included."""
    taken: int
    """How many of those counted."""
    counted: bool | None
    """Whether this one did; None if the experiment cannot tell."""
    before: Estimate
    after: Estimate


def observe(
    estimator: ReturnEstimator, table: Table, episode: Episode, steps: Iterable[int]
) -> tuple[dict[int, Visit], int]:
    """The visits at `steps`, and how many counted in all. It scribbles on the table."""
    steps, trial = list(steps), _Trial(estimator, table, np.unique(episode.places[:-1]))
    pairs = list(zip(episode.cells.tolist(), episode.actions.tolist(), strict=True))
    fellows = defaultdict(list)
    for t, pair in enumerate(pairs):
        fellows[pair].append(t)

    before = {t: _estimate(table, episode, t) for t in steps}
    counts = {pair: table.counts[pair] for pair in fellows}
    trial.learn(episode)
    after = {t: _estimate(table, episode, t) for t in steps}
    taken = {pair: round(float(table.counts[pair] - count)) for pair, count in counts.items()}
    shown = dict.fromkeys(pairs[t] for t in steps)
    counted = {p: _which(trial, episode, fellows[p], taken[p]) for p in shown}
    visits = {}
    for t, pair in ((t, pairs[t]) for t in steps):
        known = None if (which := counted[pair]) is None else t in which
        visits[t] = Visit(fellows[pair], taken[pair], known, before[t], after[t])
    return visits, sum(taken.values())


class _Trial:
    """Learns episodes, each from the estimator and the table as they were at first."""

    def __init__(self, estimator: ReturnEstimator, table: Table, cells: Ints) -> None:
        self.estimator, self.table, self.cells = estimator, table, cells
        self.rows = {name: array[cells] for name, array in table.arrays.items()}
        self.work = 0

    def learn(self, episode: Episode) -> Floats:
        for name, array in self.table.arrays.items():
            array[self.cells] = self.rows[name]
        copy.deepcopy(self.estimator).update(self.table, copy.deepcopy(episode))
        self.work += episode.places.size
        return self.table.values


def _estimate(table: Table, episode: Episode, t: int) -> Estimate:
    cells, action = episode.places[t], episode.actions[t]
    count = float(table.count(cells, action))
    return float(table.read(cells, action)) if count else None, count


def _which(trial: _Trial, episode: Episode, fellows: list[int], taken: int) -> list[int] | None:
    if not 0 < taken < len(fellows):
        return fellows if taken else []
    # A return may count and yet be multiplied by a ratio of 0. So try ratios of 1 as well.
    for version in (episode, episode._replace(target=episode.behaviour)):
        if found := _felt(trial, version, fellows, taken):
            return found
    return None


def _felt(trial: _Trial, episode: Episode, fellows: list[int], taken: int) -> list[int]:
    """The visits whose returns move their pair's value, if there are just `taken` of them."""
    if trial.work > WORK:
        return []
    pair = episode.cells[fellows[0]], episode.actions[fellows[0]]
    usual = trial.learn(episode)[pair]
    size = 1e3 * (1 + abs(usual) + abs(episode.rewards).sum())

    def rises(steps: list[int]) -> bool:
        return trial.learn(_raised(episode, steps, size))[pair] - usual > 1e-13 * size

    found = list(itertools.islice((t for t in fellows if trial.work <= WORK and rises([t])), taken))
    return found if len(found) == taken and not rises(sorted({*fellows} - {*found})) else []


def _raised(episode: Episode, steps: list[int], size: float) -> Episode:
    """With the returns from `steps` higher by `size`, and every other return as it was."""
    returns = np.zeros(len(episode.rewards) + 1)
    returns[steps] = size
    change = returns[:-1] - episode.gamma * returns[1:]
    rewards, raw = episode.rewards + change, episode.raw_rewards + change
    return episode._replace(rewards=rewards, raw_rewards=raw)
