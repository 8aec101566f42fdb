"""Kinds of task that defeat a plain lambda-return, each against an answer worked out by hand."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete
from helpers import trained

from montecontrol import MonteCarloAgent, Trajectory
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


def learner(env, discretizer=None, **options):
    return MonteCarloAgent(env, discretizer, "lambda-return", **{"seed": 0} | options)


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


def test_the_forest_leaves_twenty_random_bits_alone():
    env = Scripted(21, 2, 1, lambda rng, t: rng.integers(2, size=21), lambda _, x, a: a == x[7])
    agent = trained(learner(env, "forest:trees=4", engine="python"), 500)
    assert agent.evaluate(200).mean > 0.97
    assert agent.discretizer.used[0] < 150  # Two cells a tree would do, and blind splits add some.


def test_noise_is_smoothed_out_of_the_values():
    def error(estimator):
        agent = MonteCarloAgent.for_spaces(
            Box(0, 1),
            Discrete(1),
            discretizer="forest:trees=1",
            estimator=estimator,
            gamma=0,
            engine="python",
        )
        errors, rng = [], np.random.default_rng(0)
        for _ in range(60):
            agent.learn(Trajectory(np.zeros((101, 1)), [0] * 100, rng.normal(1, 10, 100), False))
            errors.append(agent.action_values([0])[0] - 1)
        return np.sqrt(np.mean(np.square(errors[20:])))

    assert error("lambda-return") < 0.5 < error("lambda-return:robust=false")


def test_it_goes_on_exploring_a_very_noisy_bandit():
    env = Scripted(1, 4, 1, lambda *_: np.zeros(1), lambda rng, _, a: (a == 2) + rng.normal(0, 4))
    agents = [learner(env, "forest:trees=1", seed=seed, engine="python") for seed in range(4)]
    assert [trained(agent, 2000).act([0]) for agent in agents] == [2] * 4
    assert all(agent.table.counts[0].min() > 100 for agent in agents)


@pytest.mark.slow
def test_it_does_not_settle_for_a_fine():
    """One action in eight goes on, at a cost of 1. The others cost 30, and twelve steps cost 12."""

    class Ledge(Scripted):
        def step(self, action):
            shown, reward, ended, *rest = super().step(action)
            return shown, reward, ended or reward == -30, *rest

    env = Ledge(1, 8, 12, lambda _, t: np.array([t]), lambda _, x, a: -1 if a == x[0] % 3 else -30)
    agents = [learner(env, "forest:trees=4", seed=seed, engine="python") for seed in range(2)]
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
@pytest.mark.parametrize("discretizer", ["identity", "forest"])
@pytest.mark.parametrize("bonus", [-1000.0, 1000.0])
def test_it_earns_the_most_per_step_whatever_is_added_to_the_rewards(discretizer, bonus):
    agent = learner(machine(bonus), discretizer, continuing=True)
    agent.train(steps=300_000)
    best = solve(machine(), continuing=True).per_step
    assert exact_return(agent) - bonus > 1.05 * best
    assert agent.estimator.average_reward[0] - bonus == pytest.approx(best, rel=0.15)
