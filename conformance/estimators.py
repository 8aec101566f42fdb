"""What an estimator promises."""

import copy
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ..agents import MonteCarloAgent
from ..analysis import policy_value
from ..core import ComponentError, Model, Table, Task
from ..envs import FiniteMDP
from ..plugins import Fixed
from . import strategies
from .promises import Example, NothingToCheck, promise, require
from .subject import MAX_STEPS, Subject

# Each is a discount and `table[state][action]`: (probability, next, reward, terminated).
LOOPS = {
    "one state that loops with probability 0.6": (
        1.0,
        [[[(0.6, 0, 1, False), (0.4, 0, 1, True)], [(0.6, 0, 0.5, False), (0.4, 0, 0.5, True)]]],
    ),
    "two states that lead to each other, at gamma 0.7": (
        0.7,
        [
            [[(0.7, 1, 1, False), (0.3, 0, 0, True)], [(0.5, 0, -1, False), (0.5, 0, 0, True)]],
            [[(0.7, 0, 2, False), (0.3, 0, 1, True)], [(0.5, 1, 0, False), (0.5, 0, -1, True)]],
        ],
    ),
}
EPISODES, SHARE = 6000, 0.08


def episodes_for(estimator: Any, task: Task) -> Any:
    off_policy = getattr(estimator, "target", None) is not None
    return strategies.episodes(task.cells, task.actions, task.gamma, off_policy=off_policy)


def _experienced(subject: Subject, example: Example) -> tuple[Any, Task, Table]:
    estimator, task = subject.ready(example)
    table = Table.zeros(task.cells, task.actions, task.columns)
    for number in range(example.data.draw(st.integers(0, 2))):
        episode = example.data.draw(episodes_for(estimator, task))._replace(number=number)
        estimator.update(table, example.note(f"earlier episode {number}", episode))
    return estimator, task, table


@promise(100)
def check_only_visited(subject: Subject, example: Example) -> None:
    """It changes only the pairs that the episode visited, and leaves the episode as it is."""
    estimator, task, table = _experienced(subject, example)
    episode = example.draw("episode", episodes_for(estimator, task))
    before, given = copy.deepcopy((table, episode))
    estimator.update(table, given)
    for name in ("values", "counts", "weights"):
        changed = ~np.isclose(getattr(table, name), getattr(before, name), 0, 0, equal_nan=True)
        changed[episode.cells, episode.actions] = False
        require(not changed.any(), f"It changed the {name} of {np.argwhere(changed).tolist()}.")
    require(
        np.array_equal(table.visits, before.visits), "It changed `visits`, which is the loop's."
    )
    for name, then, now in zip(episode._fields, episode, given, strict=True):
        require(np.array_equal(then, now), f"It changed the episode's {name}.")


@promise(100)
def check_finite(subject: Subject, example: Example) -> None:
    """The table stays finite, late in life and on long episodes too, or it raises
    `ComponentError`."""
    estimator, task, table = _experienced(subject, example)
    episode = example.draw("episode", episodes_for(estimator, task))
    if example.pick("repeated to 1,200 steps", (False, False, False, True)):
        steps = (np.resize(c, MAX_STEPS) for c in (episode.cells, episode.actions, episode.rewards))
        more = {"number": episode.number, "gamma": episode.gamma, "width": task.actions}
        if getattr(estimator, "target", None) is not None:
            more["target"] = np.ones(MAX_STEPS)  # Every ratio is 2.
        episode = strategies.episode_of(*steps, **more)
    try:
        estimator.update(table, episode)
    except ComponentError as refusal:
        raise NothingToCheck(f"It refused every episode: {refusal}") from None
    for name, array in table.arrays.items():
        require(np.isfinite(array).all(), f"It made the {name} {array.tolist()}.")


@promise(100)
def check_first_returns(subject: Subject, example: Example) -> None:
    """On an empty table, one episode without repeats gives exactly its returns, each counted."""
    estimator, task = subject.ready(example)
    table, shape = Table.zeros(task.cells, task.actions, task.columns), (task.cells, task.actions)
    episode = example.draw("episode", strategies.episodes(*shape, task.gamma, repeats=False))
    discounts = task.gamma ** np.arange(len(episode.rewards))
    returns = np.convolve(episode.rewards[::-1], discounts)[: len(discounts)][::-1]
    pairs, slack = (episode.cells.copy(), episode.actions.copy()), 1e-9 * abs(episode.rewards).sum()
    estimator.update(table, episode)
    found = table.values[pairs]
    close = np.allclose(found, returns, 0, slack + 1e-300)
    require(close, f"The returns are {returns.tolist()}, and it has {found.tolist()}.")
    require((table.counts[pairs] > 0).all(), "A visited pair's count is 0, which means untried.")


@promise(len(LOOPS) + 1)
def check_converges(subject: Subject, example: Example) -> None:
    """Under a fixed policy on small MDPs with loops, 6,000 episodes bring every value within 8%
    of the largest exact one."""
    gamma, table = LOOPS[example.pick("MDP", LOOPS)]
    env = FiniteMDP(Model.from_table(table, np.full(len(table), 1 / len(table))))
    estimator, policy = subject.build(), [[0.5, 0.5]]
    behaviour = Fixed(policy)
    if getattr(estimator, "target", None) is not None:
        policy = example.note("target policy", [[0.7, 0.3]])
        object.__setattr__(estimator, "target", Fixed(policy))
    agent = MonteCarloAgent(env, None, estimator, behaviour, gamma, seed=0, engine="python")
    agent.train(EPISODES)
    exact = policy_value(env, policy * len(table), gamma).action_values
    close = abs(agent.table.values - exact).max() <= SHARE * abs(exact).max()
    found = agent.table.values.round(3).tolist()
    require(close, f"The exact values are {exact.round(3).tolist()}, and it has {found}.")


CHECKS = (check_only_visited, check_finite, check_first_returns, check_converges)
