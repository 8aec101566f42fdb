"""An agent with features learns from a log, and is judged by one."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

from montecontrol import MonteCarloAgent, Trajectory
from montecontrol.core import InputError
from montecontrol.offline import evaluate_policy, read_log, write_log


def doses(rows, seed=0):
    """The best of 9 doses is a tenth of the weight, and each unit away from it costs 1."""
    rng = np.random.default_rng(seed)
    weight, dose = rng.uniform(20, 100, rows), rng.integers(2, 11, rows)
    frame = {"state": weight, "action": dose, "reward": -abs(dose - weight / 10)}
    return pd.DataFrame(frame | {"probability": 1 / 9})


def fitted(frame):
    log = read_log(frame, episode=None)
    agent = log.agent(estimator="least-squares", seed=0, engine="python")
    agent.learn(log.trajectories())
    return agent


def test_a_short_log_is_enough_and_another_tells_the_worth():
    agent, weights = fitted(doses(250)), np.linspace(20, 100, 161)
    worth = np.mean([-abs(agent.act(weight) - weight / 10) for weight in weights])
    assert worth > -0.6  # The best is -0.25, and the best constant dose -2.
    found = evaluate_policy(read_log(doses(2000, 1), episode=None), agent, bounds=(-8, 0))
    assert found.low < worth < found.high < found.low + 0.5


def test_the_last_rows_count():
    frame = pd.DataFrame({"state": [0.5] * 800 + [9.5] * 150, "action": [0, 1] * 475})
    agent = fitted(frame.assign(reward=1.0 * (frame.action == (frame.state > 5))))
    assert [agent.act(0.5), agent.act(9.5)] == [0, 1]


def shop_days(order, rng):
    """Fifty days of a shop where a unit left over costs 1, and a lost sale 4."""
    stocks, orders, rewards = [0], [], []
    for demand in rng.poisson(5, 50):
        orders.append(order(stocks[-1]))
        rewards.append(min(demand - stocks[-1], 4 * (stocks[-1] - demand)))
        stocks.append(max(stocks[-1] - demand, 0) + orders[-1])
    return Trajectory([[stock] for stock in stocks], orders, rewards, False, truncated=True)


@pytest.mark.parametrize("seed", range(2))
def test_it_improves_on_a_log_that_tried_few_of_the_actions(seed):
    rng = np.random.default_rng(seed)
    log = [shop_days(lambda _: rng.integers(3, 6), rng) for _ in range(60)]
    stock, orders = spaces.Box(0, np.inf, (1,)), spaces.Discrete(16)
    agent = MonteCarloAgent.for_spaces(stock, orders, estimator="least-squares", seed=seed)
    agent.learn(log)
    played = [shop_days(lambda stock: agent.act([stock]), rng) for _ in range(40)]
    before, after = (np.mean([day.rewards for day in days]) for days in (log, played))
    assert after > before + 0.5


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_tiny_log(rows):
    assert np.isfinite(fitted(doses(rows)).action_values(50.0)).all()


class Shelf(gym.Env):
    """Pick the dearest of three items that is in stock. Prices are in the thousands."""

    action_space, prices = spaces.Discrete(3, start=1), spaces.Box(1000, 2000, (3,))

    def __init__(self, mask_inside):
        both = spaces.Dict(prices=self.prices, action_mask=spaces.MultiBinary(3))
        self.observation_space = both if mask_inside else self.prices

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.price = self.np_random.uniform(1000, 2000, 3).astype(np.float32)
        self.stocked = np.int8(np.arange(3) != self.np_random.integers(3))
        if self.observation_space == self.prices:
            self.shown = self.price, {"action_mask": self.stocked}
        else:
            self.shown = {"prices": self.price, "action_mask": self.stocked}, {}
        return self.shown

    def step(self, item):
        assert self.stocked[item - 1]
        best = self.price[item - 1] == (self.price * self.stocked).max()
        return self.shown[0], float(best), True, False, self.shown[1]


@pytest.mark.parametrize("wrappers", [None, "NormalizeObservation"])
def test_with_a_mask_in_a_dict_or_with_scaled_observations(wrappers):
    env, random = Shelf(mask_inside=not wrappers), "epsilon-greedy:epsilon=1"
    player = MonteCarloAgent(env, "uniform:bins=2", improver=random, seed=1, engine="python")
    write_log("log.csv", [player.play() for _ in range(600)], player)
    agent = MonteCarloAgent(env, None, "least-squares", wrappers=wrappers, seed=0, engine="python")
    agent.train(600)
    found = evaluate_policy(read_log("log.csv"), agent, bounds=(0, 1))
    assert found.reason is None and 0.8 < found.low < agent.evaluate(400).mean < found.high


def test_features_cannot_group_a_logs_observations():
    with pytest.raises(InputError, match="Ramps gives features, and a log's model needs cells"):
        evaluate_policy(read_log(doses(50), episode=None), lambda weight: 5, discretizer="ramps")
