"""Checks of a discretizer: its cells are in range, stable and distinct."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, cast

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete

from ..core import Bools, Episode, Examples, Floats, Ints, Table, Task
from ..core.capabilities import has, overlap_of
from ..plugins import EveryVisit
from . import strategies
from .checks import (
    CheckFailed,
    CheckSkipped,
    Example,
    NothingPassed,
    define_check,
    require,
    skip_if,
    text,
)
from .component import SPACES, ComponentUnderTest

STEPS = 6
DISCRETE_SPACES = (
    *(Discrete(3), Discrete(4, start=-2)),
    *(MultiDiscrete(sizes) for sizes in ([2, 2], [2, 3], [3, 2], [2, 5], [5, 2], [2, 3, 4])),
    MultiDiscrete([3, 3], start=[-1, -1]),
)
MAX_OBSERVATIONS = 20_000


def cells_of(discretizer: Any, row: Floats) -> list[Any]:
    """The cells that the discretizer gives for an observation, valid or not; or its features."""
    if has(discretizer, "features"):
        returned = discretizer.features(row, out := np.zeros(cast(Any, discretizer).cells))
        require(returned is None or out.any(), "It returned its features instead of filling `out`.")
        return out.tolist()
    if not has(discretizer, "cells_of"):
        return [discretizer.cell(row)]
    discretizer.cells_of(row, out := np.full(discretizer.overlap, -1, np.int64))
    return out.tolist()


def places_of(discretizer: Any, rows: Sequence[Floats] | Floats) -> list[tuple[Any, ...]]:
    """The cells of each observation, once all have been admitted."""
    for row in rows if has(discretizer, "admit") else ():
        discretizer.admit(row.copy())
    return [tuple(cells_of(discretizer, row.copy())) for row in rows]


def random_episodes(discretizer: Any, task: Task, table: Table, count: int) -> Iterator[Episode]:
    """Random episodes, each learned from and ready for `refine`."""
    rng = np.random.default_rng(0)
    for number, rows in enumerate(task.sample(count * STEPS).reshape(count, STEPS, -1)):
        places = np.array(places_of(discretizer, rows), np.int64)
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


def train(discretizer: Any, task: Task, count: int) -> None:
    """Let the discretizer admit, refine or adapt, by so many random episodes."""
    table, rng = Table.zeros(discretizer.cells, task.actions), np.random.default_rng(0)
    if has(discretizer, "adapt"):
        rows = task.sample(count * STEPS)
        steps = rows, rng.integers(task.actions, size=len(rows)), rng.normal(size=len(rows))
        discretizer.adapt(Examples(*steps, rng.normal(size=table.values.shape), 0.5), rng)
    elif not has(discretizer, "features"):
        for episode in random_episodes(discretizer, task, table, count):
            if has(discretizer, "refine"):
                discretizer.refine(table, episode)


def _new_or_trained(tested: ComponentUnderTest, example: Example) -> tuple[Any, Task]:
    """A discretizer that is set up. One that learns has sometimes seen a few episodes."""
    discretizer, task = tested.set_up_for_example(example)
    cells = getattr(discretizer, "cells", None)
    require(isinstance(cells, Integral) and int(cells) > 0, f"Its `cells` is {cells!r}.")
    learns = any(has(discretizer, each) for each in ("refine", "admit", "adapt"))
    if learns and (count := example.choose("episodes", (0, 0, 0, 0, 0, 0, 0, 30))):
        train(discretizer, task, count)
        example.cost = 5
    return discretizer, task


def _test_observations(task: Task, example: Example) -> list[Floats]:
    """A typical observation, the corners, points just beyond them, and any at all."""
    axes, typical = task.axes, task.sample(1)[0]
    low, high = (np.where(np.isfinite(end), end, typical) for end in (axes.low, axes.high))
    drawn = example.draw_unrecorded(strategies.observations(axes.space, beyond=True))
    return [typical, low, high, low - ~axes.discrete, high + ~axes.discrete, drawn]


@define_check(80)
def check_in_range(tested: ComponentUnderTest, example: Example) -> None:
    """It gives a whole number from 0 to `cells - 1`, on the bounds and far beyond them too."""
    skip_if(has(tested.build(), "features"), "It gives features.")
    discretizer, task = _new_or_trained(tested, example)
    overlaps = bool(has(discretizer, "cells_of"))
    for observation in _test_observations(task, example):
        example.record("observation", observation)
        first, cells = discretizer.cell(observation.copy()), cells_of(discretizer, observation)
        for cell in cells:
            fits = isinstance(cell, Integral) and 0 <= int(cell) < discretizer.cells
            require(fits, f"It gave {cell!r}, and has {discretizer.cells} cells.")
        require(len(set(cells)) == len(cells), f"It gave a cell twice: {cells}.")
        agrees = first == cells[0] or not overlaps
        require(agrees, f"`cell` gave {first}, and `cells_of` began with {cells[0]}.")


@define_check(20, needs="features")
def check_features(tested: ComponentUnderTest, example: Example) -> None:
    """Its `features` are finite all over the space, and its `feature_matrix` has the same ones."""
    discretizer, task = _new_or_trained(tested, example)
    rows = np.array([*_test_observations(task, example)[:3], *task.sample(20)])
    each = together = np.array(places_of(discretizer, rows))
    if has(discretizer, "feature_matrix"):
        together = discretizer.feature_matrix(rows.copy())
        together = np.pad(together, ((0, 0), (0, each.shape[1] - together.shape[1])))
    for row, alone, in_matrix in zip(rows, each, together, strict=True):
        example.record("observation", row)
        i = (~np.isfinite(alone)).argmax()
        require(np.isfinite(alone[i]), f"Feature {i} is {alone[i]}.")
        i = abs(alone - in_matrix).argmax()
        same = np.isclose(alone[i], in_matrix[i], 1e-3, 1e-3)  # The matrix may be float32.
        require(same, f"Feature {i} is {alone[i]:.4g}, and {in_matrix[i]:.4g} in `feature_matrix`.")


@define_check(30)
def check_repeatable(tested: ComponentUnderTest, example: Example) -> None:
    """An observation keeps its cell whatever is asked in between, and is left as it is."""
    discretizer, task = _new_or_trained(tested, example)
    observations, firsts = _test_observations(task, example), {}
    for index, observation in [*enumerate(observations)] * 2:
        found = cells_of(discretizer, given := example.record("observation", observation).copy())
        require(np.array_equal(given, observation), f"It made the observation {given.tolist()}.")
        first = firsts.setdefault(index, found)
        message = f"It gave {text(first)}, and {text(found)} once it had been asked of others."
        require(np.array_equal(first, found, equal_nan=True), message)


@define_check(needs="refine")
def check_refinement_keeps_values(tested: ComponentUnderTest, example: Example) -> None:
    """After `refine`, each observation has the values that it had, and tried actions stay tried."""
    discretizer, task = tested.set_up_for_example(example, spaces=SPACES[::2])
    table, observations, changes = Table.zeros(discretizer.cells, task.actions), task.sample(10), 0

    def snapshot() -> tuple[Ints, Floats, Bools]:
        """Each observation's cells, its values as `table.read` has them, and what is tried."""
        places = np.array([cells_of(discretizer, row.copy()) for row in observations])
        tried = table.counts[places] > 0
        values = (table.values[places] * tried).sum(axis=1) / np.maximum(tried.sum(axis=1), 1)
        return places, values, np.asarray(tried.any(axis=1))

    for episode in random_episodes(discretizer, task, table, 500 // overlap_of(discretizer)):
        before, values, tried = snapshot()
        discretizer.refine(table, episode)
        after, now, tried_now = snapshot()
        if not (kept := (np.isclose(now, values) & (tried_now == tried)).all(axis=1)).all():
            worst = int(kept.argmin())
            example.record("observation", observations[worst])
            raise CheckFailed(
                f"After episode {episode.number} its values went from {values[worst].tolist()} to "
                f"{now[worst].tolist()}, and being tried from {tried[worst].tolist()} to "
                f"{tried_now[worst].tolist()}. Call table.split(parent, child, keep)."
            )
        if (changes := changes + int((after != before).any())) == 4:
            return
    skip_if(not changes, "No observation ever changed its cell.")


@define_check()
def check_keeps_apart(tested: ComponentUnderTest, example: Example) -> None:
    """Where it has room for every observation of a discrete space, no two share a cell."""
    discretizer, task = tested.set_up_for_example(example, spaces=DISCRETE_SPACES)
    axes, size = task.axes, discretizer.cells
    capacity = size // overlap_of(discretizer)
    skip_if(has(discretizer, "features"), "It gives features.")
    if not axes.countable or axes.count > min(capacity, MAX_OBSERVATIONS):
        raise CheckSkipped("It never has room for every observation.")
    if tested.env is None and not has(discretizer, "setup"):
        raise CheckSkipped("It has no `setup` to tell it of a space. Give its environment.")
    rows = [axes.flatten(axes.nth(number)) for number in range(axes.count)]
    cells = places_of(discretizer, rows)
    if len(set(cells)) < len(cells) and has(discretizer, "refine"):
        train(discretizer, task, 100)
        if len(set(cells)) == 1 or cells != places_of(discretizer, rows):
            raise CheckSkipped("It tells observations apart as it learns.")
    owners: dict[Any, Floats] = {}
    for row, found in zip(rows, cells, strict=True):
        other = owners.setdefault(found, row)
        require(
            other is row,
            f"{other.tolist()} and {row.tolist()} both lie in {list(found)}, of "
            f"{size} cells. If it hashes or coarsens on purpose, waive this.",
        )


@define_check()
def check_uses_cells(tested: ComponentUnderTest, example: Example) -> None:
    """Observations from all over a space lie in more than one cell, if only after learning."""
    discretizer, task = tested.set_up_for_example(example)
    skip_if(discretizer.cells == overlap_of(discretizer), "It has a single cell.")
    train(discretizer, task, 30)
    if len(cells := set(places_of(discretizer, task.sample(30 * STEPS)))) == 1:
        raise NothingPassed(
            f"It has {discretizer.cells:,} cells, and always gave {text([*cells.pop()])}."
        )
