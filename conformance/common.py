"""What a component of any kind promises."""

import copy
import pickle
import random
import tempfile
from pathlib import Path

import numpy as np

from ..agents import MonteCarloAgent
from .engines import check_engines_agree
from .naming import check_names
from .promises import Example, promise, require
from .subject import Subject

EPISODES = 40


def _alike(one: MonteCarloAgent, other: MonteCarloAgent) -> bool:
    pairs = (
        *zip(one.table.arrays.values(), other.table.arrays.values(), strict=True),
        (one.history.returns, other.history.returns),
    )
    return all(np.array_equal(*pair) for pair in pairs)


def _trained(agent: MonteCarloAgent) -> MonteCarloAgent:
    agent.train(EPISODES)
    return agent


@promise()
def check_seeded(subject: Subject, example: Example) -> None:
    """The agent's seed fixes all that it does: it draws only from the `rng` that it is given."""
    before = pickle.dumps((random.getstate(), np.random.get_state()))
    env = subject.pick_env(example)
    first, second = _trained(subject.agent(env)), _trained(subject.agent(env))
    after = pickle.dumps((random.getstate(), np.random.get_state()))
    require(before == after, "It drew from the global `random` or `numpy.random`.")
    require(_alike(first, second), "Two agents with the same seed learned different things.")


@promise()
def check_copies(subject: Subject, example: Example) -> None:
    """A deep copy behaves like the original, and shares nothing with it."""
    original = _trained(subject.agent(subject.pick_env(example)))
    twin = copy.deepcopy(original)
    same = _alike(_trained(original), _trained(twin))
    require(same, "A copy went its own way. Does it keep state in a class, module or closure?")


@promise()
def check_survives_checkpoint(subject: Subject, example: Example) -> None:
    """Saved and loaded into a new object, it goes on as if it had never stopped."""
    agent = _trained(subject.agent(subject.pick_env(example)))
    with tempfile.TemporaryDirectory() as folder:
        agent.save(path := Path(folder, "agent.npz"))
        given = {"env": subject.env, "estimator": subject.estimator} | subject.for_agent()
        loaded = MonteCarloAgent.load(path, **given, registry=subject.registry)
    same = _alike(_trained(agent), _trained(loaded))
    require(same, "The loaded agent went its own way. Keep what it learns in array fields.")


CHECKS = (check_names, check_seeded, check_copies, check_survives_checkpoint, check_engines_agree)
