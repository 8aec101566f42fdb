"""Checks of single updates by a return estimator."""

import copy
import functools
from numbers import Integral

import attrs
import cloudpickle
import numpy as np
from gymnasium.spaces import Discrete
from hypothesis import strategies as st

from ..core import Batch, ComponentError, Episode, Table, Task
from ..core.capabilities import declared, target_of
from ..core.table import BAD_WEIGHT
from . import strategies
from .checks import CheckSkipped, Example, arrays_of, copy_arrays, define_check, require, skip_if
from .component import CELLS, MAX_STEPS, ComponentUnderTest
from .learner import Learner

DECLARE = "If it is not meant to take whole returns, declare its `converges_to`."
CAP = " A product of ratios can overflow: cap it, as in min(weight * ratio, 1e100)."
BATCH_STEPS = 400
NO_EDIT = " before it had called batch.edit()."
UNLOGGED = (
    "Where this update's steps did not go, use table.write, add, move or assign, or first call "
    "table.remember(cell, action)."
)


def episodes_for(estimator: object, task: Task) -> st.SearchStrategy[Episode]:
    """Episodes of the task, with a target policy's probabilities if the estimator has a target."""
    off_policy = target_of(estimator) is not None
    return strategies.episodes(task.cells, task.actions, task.gamma, off_policy=off_policy)


def _after_some_episodes(tested: ComponentUnderTest, example: Example) -> tuple[Learner, Task]:
    """An estimator that has learned from up to two episodes, and its task."""
    estimator, task = tested.set_up_for_example(example)
    learner = Learner.of(estimator, task)
    for number in range(example.draw_unrecorded(st.integers(0, 2))):
        episode = example.draw_unrecorded(episodes_for(estimator, task))._replace(number=number)
        learner.learn(example.record(f"earlier episode {number}", episode))
    return learner, task


@define_check(35)
def check_only_visited(tested: ComponentUnderTest, example: Example) -> None:
    """It writes straight into arrays only where the episode went, and elsewhere through the table's
    methods, so that an update can be taken back. It leaves the episode as it is."""
    learner, task = _after_some_episodes(tested, example)
    estimator, table = learner.estimator, learner.table
    for segment in learner.segments(example.draw("episode", episodes_for(estimator, task))):
        table.undo_log.open()
        for cell, action in zip(segment.cells, segment.actions, strict=True):
            if not table.linear:  # The loop cannot know which weights a step will change.
                table.remember(cell, action)
        before, visits = copy.deepcopy((table.arrays, table.visits))
        estimator.update(table, given := copy_arrays(segment))
        after = copy.deepcopy(table.arrays)
        table.undo()
        for name, array in table.arrays.items():
            changed = np.argwhere(~np.isclose(array, before[name], 0, 0, equal_nan=True)).tolist()
            require(not changed, f"It changed the {name} of {changed}. {UNLOGGED}")
            array[...] = after[name]
        require(np.array_equal(table.visits, visits), "It changed `visits`, which is the loop's.")
        for name, array in arrays_of(given).items():
            same = np.array_equal(array, getattr(segment, name))
            require(same, f"It changed the episode's {name}.")


@define_check(15)
def check_keeps_no_views(tested: ComponentUnderTest, example: Example) -> None:
    """What it keeps of an episode is a copy, since the loop reuses the episode's arrays."""
    estimator, task = tested.set_up_for_example(example, actions=(2, 3))
    episodes = [example.draw(f"episode {n}", episodes_for(estimator, task)) for n in range(3)]
    values = []
    for overwrite in (False, True):
        learner = Learner.of(*tested.set_up(task.axes.space, task.actions, task.gamma))
        for episode in copy.deepcopy(episodes):
            for segment in map(copy_arrays, learner.segments(episode)):
                learner.estimator.update(learner.table, segment)
                for array in arrays_of(segment).values() if overwrite else ():
                    array.fill(0)
        values.append(learner.table.values)
    require(
        np.array_equal(*values, equal_nan=True),
        "It learns something else once an earlier episode's arrays are overwritten. Keep a .copy() "
        "of a row such as `episode.masks[t]`, and draw only from `episode.rng`.",
    )


@define_check(50)
def check_finite(tested: ComponentUnderTest, example: Example) -> None:
    """The table stays finite, late in life and on long episodes too, or it raises
    `ComponentError`."""
    learner, task = _after_some_episodes(tested, example)
    estimator, table = learner.estimator, learner.table
    empty = Learner.of(*tested.set_up(task.axes.space, task.actions, task.gamma)).table
    episode = example.draw("episode", episodes_for(estimator, task))
    example.record("episodes before it", episode.number)
    if example.choose("repeated to 1,200 steps", (False, False, False, True)):
        example.cost = 10
        again = np.arange(MAX_STEPS) % len(episode.actions)
        more = {"number": episode.number, "gamma": episode.gamma, "width": task.actions}
        if target_of(estimator) is not None:
            more["target"] = np.ones(MAX_STEPS)  # Every ratio is 2.
        episode = strategies.episode_of(
            episode.cells[again], episode.actions[again], episode.rewards[again], **more
        )
    try:
        learner.learn(episode)
    except ComponentError as refusal:
        require(str(refusal) != BAD_WEIGHT, BAD_WEIGHT.format(estimator=tested.name))
        raise CheckSkipped(f"It refused every episode: {refusal}") from None
    for name, array in table.arrays.items():
        valid = np.isfinite(array) | (array == empty.arrays[name])
        hint = CAP * (target_of(estimator) is not None)
        require(valid.all(), f"It made the {name} {array.tolist()}.{hint}")
    require((table.weights >= 0).all(), f"It made the weights {table.weights.tolist()}.")


@define_check(30)
def check_first_returns(tested: ComponentUnderTest, example: Example) -> None:
    """On an empty table, an episode that repeats no pair gives and counts exactly its returns."""
    estimator, task = tested.set_up_for_example(example)
    skip_if(tested.limit() is not None, "It declares what it converges to, so it may bootstrap.")
    learner, shape = Learner.of(estimator, task), (task.cells, task.actions)
    drawn = example.draw_unrecorded(strategies.episodes(*shape))
    steps = (x[drawn.first_pair].tolist() for x in (drawn.cells, drawn.actions, drawn.rewards))
    episode = strategies.episode_of(*steps, number=drawn.number, gamma=task.gamma, width=shape[1])
    example.record("episode", episode)
    discounts = task.gamma ** np.arange(len(episode.rewards))
    returns = np.convolve(episode.rewards[::-1], discounts)[: len(discounts)][::-1]
    pairs, slack = (episode.cells.copy(), episode.actions.copy()), 1e-9 * abs(episode.rewards).sum()
    learner.learn(episode)
    found, counts = learner.table.values[pairs], learner.table.counts[pairs]
    close = np.allclose(found, returns, 0, slack + 1e-300)
    require(close, f"The returns are {returns.tolist()}, and it has {found.tolist()}. {DECLARE}")
    cell, action = np.transpose(pairs)[counts.argmin()]
    require(counts.all(), f"Action {action} in state {cell} has the count 0, which means untried.")


@define_check(10)
def check_several_cells(tested: ComponentUnderTest, example: Example) -> None:
    """With `several_cells`, it treats alike all the cells in which an observation lies."""
    skip_if(not declared(tested.build(), "several_cells"), "It works with single cells.")
    estimator, task = tested.set_up(Discrete(CELLS), 2, 0.5, overlap=2)
    episode = example.draw("episode", episodes_for(estimator, attrs.evolve(task, cells=CELLS)))
    learner = Learner.of(estimator, task)
    values = np.random.default_rng(0).normal(size=learner.table.values.shape)
    for (cell, action), value in np.ndenumerate(values):
        learner.table.add(cell, action, value)
    found, shifted = [], np.where(episode.places < 0, -1, episode.places + CELLS)
    for order in ((episode.places, shifted), (shifted, episode.places)):
        (clone, its_episode), places = copy.deepcopy((learner, episode)), np.hstack(order)
        clone.learn(its_episode._replace(places=places, cells=places[:-1, 0].copy()))
        found.append(clone.table.values)
    require(
        np.allclose(found[0], found[1], 1e-9, 1e-9),
        "The values depend on which of a step's cells is listed first. Give `episode.places[t]` "
        "to table.read and table.write, and leave the arrays alone.",
    )


@define_check(3, needs="learn_batch")
def check_batches(tested: ComponentUnderTest, example: Example) -> None:
    """`learn_batch` calls `batch.edit()` before it changes anything, so that a batch that fails can
    be taken back, and returns a later step count."""
    estimator, task = tested.set_up_for_example(example, actions=(2, 3))
    learner, due = Learner.of(estimator, task), 1
    episode = example.draw("episode, played again and again", episodes_for(estimator, task))
    while learner.steps < BATCH_STEPS:
        learner.learn(episode, with_batch=False)
        if learner.steps >= due:
            due = _watch_batch(learner, episode.rng)


def _watch_batch(learner: Learner, rng: np.random.Generator) -> int:
    """Give a batch, and return the step count of the next."""
    estimator, table = learner.estimator, learner.table
    before = cloudpickle.dumps(table.arrays), cloudpickle.dumps(estimator)

    @functools.cache
    def edit() -> Table:
        require(cloudpickle.dumps(table.arrays) == before[0], f"It changed the table{NO_EDIT}")
        require(cloudpickle.dumps(estimator) == before[1], f"It changed itself{NO_EDIT}")
        return table

    due = estimator.learn_batch(Batch(learner.steps, rng, edit))
    if cloudpickle.dumps(table.arrays) != before[0]:
        edit()
    later = isinstance(due, Integral) and int(due) > learner.steps
    require(later, f"At step {learner.steps} it returned {due!r}.")
    return int(due)
