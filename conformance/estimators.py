"""What an estimator promises."""

import copy
from typing import Any

import attrs
import numpy as np
from gymnasium.spaces import Discrete
from hypothesis import strategies as st

from ..core import ComponentError, Table, Task
from ..core.capabilities import limit_of, takes_several_cells, target_of
from ..core.table import BAD_WEIGHT
from . import strategies
from .checks import CheckSkipped, Example, define_check, require
from .component import CELLS, MAX_STEPS, ComponentUnderTest

DECLARE = "If it is not meant to take whole returns, declare its `converges_to`."
CAP = " A product of ratios can overflow: cap it, as in min(weight * ratio, 1e100)."


def episodes_for(estimator: Any, task: Task) -> Any:
    off_policy = target_of(estimator) is not None
    return strategies.episodes(task.cells, task.actions, task.gamma, off_policy=off_policy)


def _experienced(tested: ComponentUnderTest, example: Example) -> tuple[Any, Task, Table]:
    estimator, task = tested.set_up_for_example(example)
    table = Table.zeros(task.cells, task.actions, task.columns)
    for number in range(example.draw_unrecorded(st.integers(0, 2))):
        episode = example.draw_unrecorded(episodes_for(estimator, task))._replace(number=number)
        estimator.update(table, example.record(f"earlier episode {number}", episode))
    return estimator, task, table


@define_check(50)
def check_only_visited(tested: ComponentUnderTest, example: Example) -> None:
    """It changes only the pairs that the episode visited, and leaves the episode as it is."""
    estimator, task, table = _experienced(tested, example)
    episode = example.draw("episode", episodes_for(estimator, task))
    before, given = copy.deepcopy((table, episode))
    estimator.update(table, given)
    for (name, now), then in zip(table.arrays.items(), before.arrays.values(), strict=True):
        changed = ~np.isclose(now, then, 0, 0, equal_nan=True)
        # A column may change anywhere in a visited cell, since it is taken back by the row.
        changed[episode.cells if "column" in name else (episode.cells, episode.actions)] = False
        require(not changed.any(), f"It changed the {name} of {np.argwhere(changed).tolist()}.")
    require(
        np.array_equal(table.visits, before.visits), "It changed `visits`, which is the loop's."
    )
    for name, then, now in zip(episode._fields, episode, given, strict=True):
        require(np.array_equal(then, now), f"It changed the episode's {name}.")


@define_check(50)
def check_finite(tested: ComponentUnderTest, example: Example) -> None:
    """The table stays finite, late in life and on long episodes too, or it raises
    `ComponentError`."""
    estimator, task, table = _experienced(tested, example)
    empty = Table.zeros(
        task.cells,
        task.actions,
        tested.set_up(task.axes.space, task.actions, task.gamma)[1].columns,
    )
    episode = example.draw("episode", episodes_for(estimator, task))
    if example.choose("repeated to 1,200 steps", (False, False, False, True)):
        steps = (np.resize(c, MAX_STEPS) for c in (episode.cells, episode.actions, episode.rewards))
        more = {"number": episode.number, "gamma": episode.gamma, "width": task.actions}
        if target_of(estimator) is not None:
            more["target"] = np.ones(MAX_STEPS)  # Every ratio is 2.
        episode = strategies.episode_of(*steps, **more)
    try:
        estimator.update(table, episode)
    except ComponentError as refusal:
        require(str(refusal) != BAD_WEIGHT, BAD_WEIGHT.format(estimator=tested.name))
        raise CheckSkipped(f"It refused every episode: {refusal}") from None
    for name, array in table.arrays.items():
        sound = np.isfinite(array) | (array == empty.arrays[name])
        hint = CAP * (target_of(estimator) is not None)
        require(sound.all(), f"It made the {name} {array.tolist()}.{hint}")
    require((table.weights >= 0).all(), f"It made the weights {table.weights.tolist()}.")


@define_check(30)
def check_first_returns(tested: ComponentUnderTest, example: Example) -> None:
    """On an empty table, one episode without repeats gives exactly its returns, each counted."""
    estimator, task = tested.set_up_for_example(example)
    if limit_of(estimator) is not None:
        raise CheckSkipped("It declares what it converges to, so it may bootstrap.")
    table, shape = Table.zeros(task.cells, task.actions, task.columns), (task.cells, task.actions)
    episode = example.draw("episode", strategies.episodes(*shape, task.gamma, repeats=False))
    discounts = task.gamma ** np.arange(len(episode.rewards))
    returns = np.convolve(episode.rewards[::-1], discounts)[: len(discounts)][::-1]
    pairs, slack = (episode.cells.copy(), episode.actions.copy()), 1e-9 * abs(episode.rewards).sum()
    estimator.update(table, episode)
    found = table.values[pairs]
    close = np.allclose(found, returns, 0, slack + 1e-300)
    require(close, f"The returns are {returns.tolist()}, and it has {found.tolist()}. {DECLARE}")
    require((table.counts[pairs] > 0).all(), "A visited pair's count is 0, which means untried.")


@define_check(20)
def check_several_cells(tested: ComponentUnderTest, example: Example) -> None:
    """With `several_cells`, it treats alike all the cells in which an observation lies."""
    if not takes_several_cells(tested.build()):
        raise CheckSkipped("It works with single cells.")
    estimator, task = tested.set_up(Discrete(CELLS), 2, 0.5, overlap=2)
    episode = example.draw("episode", episodes_for(estimator, attrs.evolve(task, cells=CELLS)))
    table = Table.zeros(task.cells, task.actions, task.columns)
    for (cell, action), value in np.ndenumerate(
        np.random.default_rng(0).normal(size=table.values.shape)
    ):
        table.add(cell, action, value)
    found, twins = [], np.where(episode.places < 0, -1, episode.places + CELLS)
    for order in ((episode.places, twins), (twins, episode.places)):
        one, its_table = copy.deepcopy((estimator, table))
        places = np.hstack(order)
        one.update(its_table, episode._replace(places=places, cells=places[:-1, 0].copy()))
        found.append(its_table.values)
    require(
        np.allclose(found[0], found[1], 1e-9, 1e-9),
        "The values depend on which of a step's cells is listed first. Give `episode.places[t]` "
        "to table.read and table.write, and leave the arrays alone.",
    )


CHECKS = (check_only_visited, check_finite, check_first_returns, check_several_cells)
