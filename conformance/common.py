"""Checks of a component of any kind: seeding, copying and saving."""

import copy
import pickle
import random
import tempfile
from pathlib import Path

import numpy as np

from ..agents import MonteCarloAgent
from ..core.capabilities import has
from .checks import Example, define_check, require
from .component import ComponentUnderTest

STEPS, STEPS_WITH_BATCHES = 150, 300


def _learned_the_same(one: MonteCarloAgent, other: MonteCarloAgent) -> bool:
    mine, theirs = ([*each.table.arrays.values(), each.history.returns] for each in (one, other))
    return all(map(np.array_equal, mine, theirs))


def _trained(agent: MonteCarloAgent) -> MonteCarloAgent:
    more = STEPS_WITH_BATCHES if has(agent.estimator, "learn_batch") else STEPS
    goal = agent.steps + more
    agent.train(more, callback=lambda _: agent.steps >= goal, every=3)
    return agent


@define_check()
def check_seeded(tested: ComponentUnderTest, example: Example) -> None:
    """The agent's seed fixes all that it does: it draws only from the `rng` that it is given."""
    before = pickle.dumps((random.getstate(), np.random.get_state()))
    env = tested.choose_env(example)
    first, second = _trained(tested.make_agent(env)), _trained(tested.make_agent(env))
    after = pickle.dumps((random.getstate(), np.random.get_state()))
    require(before == after, "It drew from the global `random` or `numpy.random`.")
    require(_learned_the_same(first, second), "Two agents with one seed learned different things.")


@define_check()
def check_copies(tested: ComponentUnderTest, example: Example) -> None:
    """A deep copy behaves like the original, and shares nothing with it."""
    original = _trained(tested.make_agent(tested.choose_env(example)))
    clone = copy.deepcopy(original)
    same = _learned_the_same(_trained(original), _trained(clone))
    require(same, "A copy went its own way. Does it keep state in a class, module or closure?")


@define_check()
def check_survives_checkpoint(tested: ComponentUnderTest, example: Example) -> None:
    """Saved and loaded into a new object, it goes on as if it had never stopped."""
    agent = _trained(tested.make_agent(tested.choose_env(example)))
    with tempfile.TemporaryDirectory() as folder:
        agent.save(path := Path(folder, "agent.npz"))
        given = {"env": tested.env, "estimator": tested.estimator} | tested.agent_arguments()
        loaded = MonteCarloAgent.load(path, **given, registry=tested.registry)
    same = _learned_the_same(_trained(agent), _trained(loaded))
    require(same, "The loaded agent went its own way. Keep what it learns in array fields.")
