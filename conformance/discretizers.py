"""What a discretizer promises."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from ..core import Episode, Table, Task
from ..plugins import EveryVisit
from . import strategies
from .promises import Example, NothingToCheck, promise, require
from .subject import Subject

STEPS = 6


def experience(discretizer: Any, task: Task, table: Table, count: int) -> Iterator[Episode]:
    """Random episodes, each learned from and ready for `refine`."""
    rng = np.random.default_rng(0)
    for number, rows in enumerate(task.sample(count * STEPS).reshape(count, STEPS, -1)):
        cells = [discretizer.cell(row.copy()) for row in rows]
        actions, rewards = rng.integers(task.actions, size=STEPS), rng.normal(size=STEPS)
        episode = strategies.episode_of(cells, actions, rewards, number=number, observations=rows)
        EveryVisit().update(table, episode)
        table.visits[episode.cells[episode.first_cell]] += 1
        yield episode


def _aged(subject: Subject, example: Example) -> tuple[Any, Any]:
    """A discretizer, new or refined a little, and a strategy for its observations."""
    discretizer, task = subject.ready(example)
    cells = getattr(discretizer, "cells", None)
    require(isinstance(cells, Integral) and int(cells) > 0, f"Its `cells` is {cells!r}.")
    if hasattr(discretizer, "refine") and (count := example.pick("episodes", (0, 0, 0, 0, 60))):
        table = Table.zeros(discretizer.cells, task.actions)
        for episode in experience(discretizer, task, table, count):
            discretizer.refine(table, episode)
    return discretizer, strategies.observations(task.axes.space, beyond=True)


@promise()
def check_in_range(subject: Subject, example: Example) -> None:
    """It gives a whole number from 0 to `cells - 1`, on the bounds and far beyond them too."""
    discretizer, observations = _aged(subject, example)
    cell = discretizer.cell(example.draw("observation", observations))
    fits = isinstance(cell, Integral) and 0 <= int(cell) < discretizer.cells
    require(fits, f"It gave {cell!r}, and has {discretizer.cells} cells.")


@promise(100)
def check_repeatable(subject: Subject, example: Example) -> None:
    """An observation keeps its cell whatever is asked in between, and is left as it is."""
    discretizer, observations = _aged(subject, example)
    observation = example.draw("observation", observations)
    first = discretizer.cell(given := observation.copy())
    require(np.array_equal(given, observation), f"It made the observation {given.tolist()}.")
    discretizer.cell(example.draw("in between", observations))
    second = discretizer.cell(given)
    require(first == second, f"It gave {first}, and then {second}.")


@promise(12)
def check_refinement_keeps_values(subject: Subject, example: Example) -> None:
    """After `refine`, each observation has the values that it had, and tried actions stay tried."""
    discretizer, task = subject.ready(example)
    if not hasattr(discretizer, "refine"):
        raise NothingToCheck("It has no `refine`.")
    table, probes, changes = Table.zeros(discretizer.cells, task.actions), task.sample(10), 0
    cells = [discretizer.cell(row.copy()) for row in probes]
    for episode in experience(discretizer, task, table, 1000):
        before, values, tried = cells, table.values[cells], table.counts[cells] > 0
        discretizer.refine(table, episode)
        cells = [discretizer.cell(row.copy()) for row in probes]
        kept = np.isclose(table.values[cells], values) & ((table.counts[cells] > 0) == tried)
        if not kept.all():
            worst = int(kept.all(axis=1).argmin())
            example.note("observation", probes[worst])
            now = table.values[cells[worst]].tolist(), table.counts[cells[worst]].tolist()
            require(
                False,
                f"After episode {episode.number} its values went from {values[worst].tolist()} "
                f"to {now[0]}, with counts {now[1]}. Call table.split(parent, child, keep).",
            )
        if (changes := changes + (cells != before)) == 4:
            return
    if not changes:
        raise NothingToCheck("No observation changed its cell in 1,000 episodes.")


CHECKS = (check_in_range, check_repeatable, check_refinement_keeps_values)
