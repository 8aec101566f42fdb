"""What an estimator makes of an episode, found by trying it. It may be anyone's estimator.

The table's counts say how many of a pair's visits counted. If that is some but not all, an
experiment says which: raise the return of one visit alone, learn the episode again from the same
table, and see whether the pair's value rises.
"""

import copy
from collections import defaultdict
from collections.abc import Iterable

import attrs
import numpy as np

from ...core import Episode, ReturnEstimator, Table
from ...core.arrays import Floats, Ints

WORK = 100_000
"""The most steps, times their cells, that are learned again to see into one pair."""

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
    taken = {pair: round(table.counts[pair] - count) for pair, count in counts.items()}
    counted = {p: _which(trial, episode, fellows[p], taken[p]) for p in {pairs[t] for t in steps}}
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

    def learn(self, episode: Episode) -> Floats:
        for name, array in self.table.arrays.items():
            array[self.cells] = self.rows[name]
        copy.deepcopy(self.estimator).update(self.table, copy.deepcopy(episode))
        return self.table.values


def _estimate(table: Table, episode: Episode, t: int) -> Estimate:
    cells, action = episode.places[t], episode.actions[t]
    count = float(table.count(cells, action))
    return float(table.read(cells, action)) if count else None, count


def _which(trial: _Trial, episode: Episode, fellows: list[int], taken: int) -> list[int] | None:
    if not 0 < taken < len(fellows):
        return fellows if taken else []
    if len(fellows) * len(episode.cells) * episode.places.shape[1] > WORK:
        return None
    pair = episode.cells[fellows[0]], episode.actions[fellows[0]]
    # A return may count and yet be multiplied by a ratio of 0. So try ratios of 1 as well.
    for version in (episode, episode._replace(target=episode.behaviour)):
        usual, found = trial.learn(version)[pair], []
        size = 1e3 * (1 + abs(usual) + abs(episode.rewards).sum())
        for t in fellows:
            if trial.learn(_raised(version, t, size))[pair] - usual > 1e-13 * size:
                found.append(t)
        if len(found) == taken:
            return found
    return None


def _raised(episode: Episode, t: int, size: float) -> Episode:
    """With the return from step t higher by `size`, and every other return as it was."""
    change = np.zeros(len(episode.rewards))
    change[t] = size
    if t:
        change[t - 1] = -episode.gamma * size
    rewards, raw = episode.rewards + change, episode.raw_rewards + change
    return episode._replace(rewards=rewards, raw_rewards=raw)
