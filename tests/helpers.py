"""Small environments and comparisons that several test files use."""

import gymnasium as gym
import numpy as np

from montecontrol.core import Model
from montecontrol.envs import FiniteMDP, MatrixMDP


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


def scheduled(improver, option, schedule):
    return {"name": improver, option: {"name": schedule, "start": 0.8, "end": 0.1}}


# An agent's arguments. Between them, these have every built-in and every setting.
COVER = [
    ("cartpole", "adaptive:patience=2", "every-visit:recency=3", "softmax", {}),
    ("CartPole-v1", None, None, None, {}),
    ("mountain-car", "uniform", "first-visit:alpha=0.1", "ucb", {"exploring_starts": "state"}),
    ("acrobot", "quantile", "weighted", scheduled("epsilon-greedy", "epsilon", "decay"), {}),
    ("gridworld", None, None, "episodic-epsilon", {"opening": [3, 1], "untried": "zero"}),
    ("taxi", None, "ordinary", scheduled("softmax", "temperature", "linear"), {"masks": True}),
    ("blackjack", None, "per-decision", "fixed", {"exploring_starts": "state-action"}),
    ("frozen-lake", None, None, None, {"truncation": "discard"}),
    ("cliff-walking", None, None, scheduled("epsilon-greedy", "epsilon", "exponential"), {}),
    (
        {"name": "matrix", **MatrixMDP.example},
        None,
        None,
        "greedy",
        {},
    ),
    (gym.make("Taxi-v4"), None, None, None, {"masks": True}),
]
