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


class LongWait(gym.Env):
    """It declares no limit, always looks the same, and pays 100 when it ends by itself."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(1)

    def __init__(self, steps=1500):
        self.steps = steps

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return 0, {}

    def step(self, action):
        self.t += 1
        return 0, 100.0 * (self.t == self.steps), self.t == self.steps, False, {}


class Bandit(gym.Env):
    """One step, which pays the sum of the action."""

    observation_space = gym.spaces.Discrete(1)

    def __init__(self, action_space):
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return 0, float(np.sum(action)), True, False, {}


def assert_same(one, other):
    """Bit for bit."""
    np.testing.assert_equal(one.table.arrays, other.table.arrays)
    np.testing.assert_array_equal(one.table.visits, other.table.visits)
    for name in ("returns", "lengths", "truncated", "capped", "epsilon"):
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
    ("cartpole", "forest:trees=3", "lambda-return", None, {}),
    ("pendulum", "tiles:tilings=2", "lambda-return:steps=kesten", "thompson", {}),
    ("racetrack", "seen", "lambda-return", None, {}),
    ("Blackjack-v1", None, "discounting-aware", None, {}),
    (gym.make("Taxi-v4"), None, None, None, {"masks": True}),
]
