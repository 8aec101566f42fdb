"""What a discretizer promises."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from ..core import Episode, Table, Task
from ..core.arrays import Bools, Floats, Ints
from ..core.capabilities import Admits, Overlaps, Refines, SetsUp, implements, overlap_of
from ..plugins import EveryVisit
from . import strategies
from .promises import Broken, Example, NothingToCheck, promise, require
from .subject import Subject

STEPS = 6


DISCRETE = (
    *(Discrete(3), Discrete(4, start=-2)),
    *(MultiDiscrete(sizes) for sizes in ([2, 2], [2, 3], [3, 2], [2, 5], [5, 2], [2, 3, 4])),
    MultiDiscrete([3, 3], start=[-1, -1]),
)
MOST_LISTED = 20_000


def cells_of(discretizer: Any, row: Floats) -> list[Any]:
    """Whatever it answers, for the checks to judge."""
    if not implements(discretizer, Overlaps):
        return [discretizer.cell(row)]
    discretizer.cells_of(row, out := np.full(discretizer.overlap, -1, np.int64))
    return out.tolist()


def experience(discretizer: Any, task: Task, table: Table, count: int) -> Iterator[Episode]:
    """Random episodes, each learned from and ready for `refine`."""
    rng = np.random.default_rng(0)
    for number, rows in enumerate(task.sample(count * STEPS).reshape(count, STEPS, -1)):
        for row in rows if implements(discretizer, Admits) else ():
            discretizer.admit(row.copy())
        places = np.array([cells_of(discretizer, row.copy()) for row in rows], np.int64)
        actions, rewards = rng.integers(task.actions, size=STEPS), rng.normal(size=STEPS)
        episode = strategies.episode_of(
            places[:, 0].tolist(),
            actions,
            rewards,
            number=number,
            observations=rows,
            width=task.actions,
            places=np.vstack([places, np.full_like(places[:1], -1)]),
        )
        EveryVisit().update(table, episode)
        table.visits[np.unique(places)] += 1
        yield episode


def _age(discretizer: Any, task: Task, count: int) -> None:
    table = Table.zeros(discretizer.cells, task.actions)
    for episode in experience(discretizer, task, table, count):
        if implements(discretizer, Refines):
            discretizer.refine(table, episode)


def _aged(subject: Subject, example: Example) -> tuple[Any, Task]:
    """A discretizer, new or refined a little."""
    discretizer, task = subject.ready(example)
    cells = getattr(discretizer, "cells", None)
    require(isinstance(cells, Integral) and int(cells) > 0, f"Its `cells` is {cells!r}.")
    learns = implements(discretizer, Refines) or implements(discretizer, Admits)
    if learns and (count := example.pick("episodes", (0, 0, 0, 0, 0, 0, 0, 30))):
        _age(discretizer, task, count)
    return discretizer, task


def _probes(task: Task, example: Example) -> list[Floats]:
    """A typical observation, the corners, points just beyond them, and any at all."""
    axes, typical = task.axes, task.sample(1)[0]
    low, high = (np.where(np.isfinite(end), end, typical) for end in (axes.low, axes.high))
    drawn = example.untold(strategies.observations(axes.space, beyond=True))
    return [typical, low, high, low - ~axes.discrete, high + ~axes.discrete, drawn]


@promise(80)
def check_in_range(subject: Subject, example: Example) -> None:
    """It gives a whole number from 0 to `cells - 1`, on the bounds and far beyond them too."""
    discretizer, task = _aged(subject, example)
    overlaps = bool(implements(discretizer, Overlaps))
    for observation in _probes(task, example):
        example.note("observation", observation)
        first, cells = discretizer.cell(observation.copy()), cells_of(discretizer, observation)
        for cell in cells:
            fits = isinstance(cell, Integral) and 0 <= int(cell) < discretizer.cells
            require(fits, f"It gave {cell!r}, and has {discretizer.cells} cells.")
        require(len(set(cells)) == len(cells), f"It gave a cell twice: {cells}.")
        agrees = first == cells[0] or not overlaps
        require(agrees, f"`cell` gave {first}, and `cells_of` began with {cells[0]}.")


@promise(30)
def check_repeatable(subject: Subject, example: Example) -> None:
    """An observation keeps its cell whatever is asked in between, and is left as it is."""
    discretizer, task = _aged(subject, example)
    probes, firsts = _probes(task, example), {}
    for index, observation in [*enumerate(probes)] * 2:
        found = cells_of(discretizer, given := example.note("observation", observation).copy())
        require(np.array_equal(given, observation), f"It made the observation {given.tolist()}.")
        first = firsts.setdefault(index, found)
        require(first == found, f"It gave {first}, and {found} once it had been asked of others.")


@promise()
def check_refinement_keeps_values(subject: Subject, example: Example) -> None:
    """After `refine`, each observation has the values that it had, and tried actions stay tried."""
    if not implements(subject.build(), Refines):
        raise NothingToCheck("It has no `refine`.")
    discretizer, task = subject.ready(example)
    table, probes, changes = Table.zeros(discretizer.cells, task.actions), task.sample(10), 0

    def look() -> tuple[Ints, Floats, Bools]:
        places = np.array([cells_of(discretizer, row.copy()) for row in probes])
        values = [[table.read(cells, a) for a in range(task.actions)] for cells in places]
        return places, np.array(values), table.counts[places].sum(axis=1) > 0

    for episode in experience(discretizer, task, table, 1000 // overlap_of(discretizer)):
        before, values, tried = look()
        discretizer.refine(table, episode)
        after, now, tried_now = look()
        if not (kept := (np.isclose(now, values) & (tried_now == tried)).all(axis=1)).all():
            worst = int(kept.argmin())
            example.note("observation", probes[worst])
            raise Broken(
                f"After episode {episode.number} its values went from {values[worst].tolist()} to "
                f"{now[worst].tolist()}, and being tried from {tried[worst].tolist()} to "
                f"{tried_now[worst].tolist()}. Call table.split(parent, child, keep)."
            )
        if (changes := changes + int((after != before).any())) == 4:
            return
    if not changes:
        raise NothingToCheck("No observation ever changed its cell.")


def _bins(discretizer: Any, task: Task) -> bool:
    """Whether it has cells between those of 0 and 1."""
    rows = (np.full(len(task.axes), x) for x in np.linspace(0, 1, 9))
    return len({tuple(cells_of(discretizer, row)) for row in rows}) > 2


@promise()
def check_keeps_apart(subject: Subject, example: Example) -> None:
    """Where it has room for every observation of a discrete space, no two share a cell."""
    discretizer, task = subject.ready(example, among=DISCRETE)
    axes, size = task.axes, discretizer.cells
    room = size // overlap_of(discretizer)
    if not axes.countable or axes.count > min(room, MOST_LISTED):
        raise NothingToCheck("It never has room for every observation.")
    if subject.env is None and not implements(subject.build(), SetsUp) and _bins(discretizer, task):
        raise NothingToCheck("It is made for real numbers, and is told of no space.")
    rows = [axes.flatten(axes.nth(number)) for number in range(axes.count)]
    for row in rows if implements(discretizer, Admits) else ():
        discretizer.admit(row.copy())
    cells = [tuple(cells_of(discretizer, row.copy())) for row in rows]
    if len(set(cells)) < len(cells) and implements(discretizer, Refines):
        _age(discretizer, task, 100)
        if len(set(cells)) == 1 or cells != [tuple(cells_of(discretizer, x.copy())) for x in rows]:
            raise NothingToCheck("It tells observations apart as it learns.")
    owners: dict[Any, Floats] = {}
    for row, found in zip(rows, cells, strict=True):
        other = owners.setdefault(found, row)
        require(
            other is row,
            f"{other.tolist()} and {row.tolist()} both lie in {list(found)}, of "
            f"{size} cells. If it hashes or coarsens on purpose, waive this.",
        )


CHECKS = (check_in_range, check_repeatable, check_refinement_keeps_values, check_keeps_apart)
