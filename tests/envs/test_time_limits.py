"""In a task that never ends, a TimeLimit does nothing, and an environment's own end counts."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import Autoreset, RepeatAction, TimeLimit

from montecontrol import MonteCarloAgent
from montecontrol.envs import make_env


class Tape(gym.Env):
    """Pays 3 for each of its `length` entries, and truncates after the last."""

    observation_space = action_space = gym.spaces.Discrete(1)

    def __init__(self, length=10**9):
        self.length = length

    def reset(self, *, seed=None, options=None):
        self.read = 0
        return 0, {}

    def step(self, action):
        self.read += 1
        return 0, 3.0 * (self.read <= self.length), False, self.read >= self.length, {}


def agent_of(env):
    return MonteCarloAgent(
        env, estimator="q-learning", continuing=True, max_steps=40, seed=0, engine="python"
    )


@pytest.mark.parametrize("limit", [4, 9, 500])
def test_an_environments_own_truncation_counts_under_any_limit(limit):
    agent = agent_of(TimeLimit(Tape(9), limit))
    history = agent.train(steps=90)
    assert history.per_step == agent.evaluate(3).per_step == 3
    assert history.lengths.tolist() == [9] * 10


@pytest.mark.parametrize(
    ("wrap", "per_step"),
    [
        (Autoreset, 3),
        (lambda env: RepeatAction(env, 7), 21),
        (lambda env: TimeLimit(RepeatAction(env, 2), 3), 6),
    ],
)
def test_wrappers_see_no_truncation_from_a_limit(wrap, per_step):
    agent = agent_of(wrap(TimeLimit(Tape(), 5)))
    assert agent.train(steps=80).per_step == agent.evaluate(2).per_step == per_step


def test_the_users_object_keeps_its_limit():
    agent_of(env := TimeLimit(Tape(), 3)).train(steps=20)
    env.reset()
    assert [env.step(0)[3] for _ in range(3)] == [False, False, True]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_is_as_endless_as_its_original(clone):
    env = clone(make_env(gym.make("Pendulum-v1", max_episode_steps=2), continuing=True))
    row, rng = np.zeros(3), np.random.default_rng(0)
    env.reset(row, rng)
    assert not any(env.step(0, row, rng)[2] for _ in range(5))
    episodic = make_env(env)
    episodic.reset(row, rng)
    assert [episodic.step(0, row, rng)[2] for _ in range(2)] == [False, True]
