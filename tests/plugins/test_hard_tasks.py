"""Kinds of task that defeat simple methods. `auto` must find the answer worked out by hand."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from helpers import trained

from montecontrol import MonteCarloAgent
from montecontrol.analysis import exact_return, solve
from montecontrol.core import Model
from montecontrol.envs import FiniteMDP


class Scripted(gym.Env):
    """`show(rng, t)` gives an observation, and `pay(rng, observation, action)` a reward."""

    def __init__(self, axes, actions, length, show, pay):
        self.observation_space = Box(-np.inf, np.inf, (axes,), float)
        self.action_space, self.length, self.show, self.pay = Discrete(actions), length, show, pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.shown = 0, self.show(self.np_random, 0)
        return self.shown, {}

    def step(self, action):
        reward, self.t = self.pay(self.np_random, self.shown, action), self.t + 1
        self.shown = self.show(self.np_random, self.t)
        return self.shown, reward, self.t == self.length, False, {}


class Queue(gym.Env):
    """Three jobs in four steps come. Fast service costs 3, and only it keeps up."""

    observation_space, action_space = Box(0, np.inf, (1,)), Discrete(2)
    resets = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.waiting, self.resets = 0, self.resets + 1
        return np.float32([0]), {}

    def step(self, fast):
        comes, leaves = self.np_random.random(2) < (0.75, 0.95 if fast else 0.2)
        self.waiting = max(self.waiting + int(comes) - int(leaves), 0)
        return np.float32([self.waiting]), -float(self.waiting + 3 * fast), False, False, {}


def learner(env, discretizer=None, estimator="auto", **options):
    return MonteCarloAgent(env, discretizer, estimator, **{"seed": 0} | options)


def machine(bonus=0.0):
    """It wears by up to two levels a step, each of which costs 0.5. A new one costs 60."""
    table = {
        wear: {
            new: [
                (p, min(wear * (1 - new) + more, 19), bonus - (60 if new else 0.5 * wear), False)
                for more, p in enumerate((0.5, 0.4, 0.1))
            ]
            for new in (0, 1)
        }
        for wear in range(20)
    }
    return FiniteMDP(Model.from_table(table, 0))


@pytest.mark.parametrize(("discretizer", "episodes"), [(None, 1000), ("forest:trees=4", 500)])
def test_it_leaves_twenty_random_bits_alone(discretizer, episodes):
    env = Scripted(21, 2, 1, lambda rng, t: rng.integers(2, size=21), lambda _, x, a: a == x[7])
    agent = trained(learner(env, discretizer, engine="python"), episodes)
    assert agent.evaluate(200).mean > 0.97


def test_noise_is_smoothed_out_of_the_values():
    env = Scripted(1, 1, 100, lambda *_: np.zeros(1), lambda rng, *_: rng.normal(1, 10))
    agent = trained(learner(env, gamma=0), 60)
    assert agent.action_values([0])[0] == pytest.approx(1, abs=0.5)


def test_it_finds_the_best_arm_of_a_very_noisy_bandit():
    env = Scripted(1, 4, 1, lambda *_: np.zeros(1), lambda rng, _, a: (a == 2) + rng.normal(0, 4))
    assert [trained(learner(env, seed=seed), 2000).act([0]) for seed in range(4)] == [2] * 4


def test_it_does_not_settle_for_a_fine():
    """One action in eight goes on, at a cost of 1. The others cost 30, and twelve steps cost 12."""

    class Ledge(Scripted):
        def step(self, action):
            shown, reward, ended, *rest = super().step(action)
            return shown, reward, ended or reward == -30, *rest

    env = Ledge(1, 8, 12, lambda _, t: np.array([t]), lambda _, x, a: -1 if a == x[0] % 3 else -30)
    agents = [learner(env, seed=seed) for seed in range(2)]
    assert [trained(agent, 1200).evaluate(1).mean for agent in agents] == [-12] * 2


@pytest.mark.slow
def test_with_only_costs_it_replaces_a_worn_machine_in_time():
    agent = trained(learner(machine(), max_steps=200), 5000)
    assert exact_return(agent) > 1.04 * 200 * solve(machine(), continuing=True).per_step


@pytest.mark.slow
def test_with_no_discount_the_gambler_beats_random_stakes():
    assert exact_return(trained(learner("gamblers-problem", gamma=1), 20_000)) > 0.34


def test_rewards_that_shrink_do_not_leave_it_circling():
    env = gym.make("FrozenLake-v1", desc=["SFF", "FHF", "FFG"], is_slippery=False)
    agents = (learner(env, wrappers=["NormalizeReward"], seed=s, engine="python") for s in range(6))
    assert sum(trained(agent, 300).evaluate(1).mean > 0 for agent in agents) >= 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "steps"),
    [("auto", 50_000), ("least-squares", 20_000), ("lambda-return", 300_000)],
)
@pytest.mark.parametrize("bonus", [-1000.0, 1000.0])
def test_it_earns_the_most_per_step_whatever_is_added_to_the_rewards(estimator, steps, bonus):
    agent = learner(machine(bonus), None, estimator, continuing=True)
    agent.train(steps=steps)
    best = solve(machine(), continuing=True).per_step
    assert exact_return(agent) - bonus > 1.05 * best
    if estimator == "lambda-return":
        assert agent.estimator.average_reward[0] - bonus == pytest.approx(best, rel=0.15)


@pytest.mark.slow
def test_it_finds_a_goal_that_random_steps_never_reach():
    agents = [
        trained(learner("MountainCar-v0", None, "least-squares", seed=seed), 100)
        for seed in range(3)
    ]
    assert np.median([agent.evaluate(10).mean for agent in agents]) > -150


def test_exploring_does_not_carry_a_queue_away():
    """Always serving fast costs 3.19 a step."""
    agent = learner(Queue(), continuing=True)
    agent.train(steps=10_000)
    assert agent.evaluate(5).per_step > -3.6


def test_restarts_come_ever_more_rarely_and_can_be_forbidden():
    envs = Queue(), Queue()
    restarted, left = (
        learner(
            env, "uniform:low=0,high=9", "q-learning", continuing=True, max_steps=110, **options
        )
        for env, options in zip(envs, [{}, {"restarts": False}], strict=True)
    )
    before = [env.resets for env in envs]
    assert restarted.train(8).lengths.tolist() == [100, 104, 108, 110, 110, 110, 110, 110]
    assert left.train(8).lengths.tolist() == [110] * 8
    assert [env.resets - count for env, count in zip(envs, before, strict=True)] == [6, 1]
