"""Small environments and comparisons that several test files use."""

import numpy as np

from montecontrol.core import Model
from montecontrol.envs import FiniteMDP


def mdp(table, start=None, **more):
    """From `table[state][action]`, a list of (probability, next, reward, terminated)."""
    start = np.eye(len(table))[0] if start is None else start
    return FiniteMDP(Model.from_table(table, start, **more))


def endless_loop():
    return mdp([[[(1, 0, 1, False)]]])


def assert_same(one, other):
    """Bit for bit."""
    for name in ("values", "counts", "weights", "visits"):
        np.testing.assert_array_equal(getattr(one.table, name), getattr(other.table, name))
    for name in ("returns", "lengths", "truncated", "epsilon"):
        np.testing.assert_array_equal(getattr(one.history, name), getattr(other.history, name))


def trained(agent, episodes):
    agent.train(episodes)
    return agent
