"""The gambler, the windy gridworld, the queue and lost sales, against published optima."""

import numpy as np
import pytest

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import model_of, policy_value, solve
from montecontrol.envs import make_env


def test_bold_play_is_optimal_for_the_gambler():
    optimum = solve("gamblers-problem")
    assert optimum.values[[25, 50, 75]] == pytest.approx([0.16, 0.4, 0.64])
    assert optimum.expected_return == pytest.approx(0.399, abs=5e-4)
    assert optimum.policy[50] == 50


def test_the_windy_gridworld_takes_15_moves():
    assert solve("windy-gridworld").expected_return == pytest.approx(-15)


def test_the_queue():
    assert solve("access-control", continuing=True).per_step == pytest.approx(2.748, abs=5e-4)


@pytest.mark.parametrize(
    ("lead_time", "penalty", "cost"),
    [(1, 4, 4.04), (2, 4, 4.40), (1, 9, 5.44), (2, 9, 6.09), (2, 19, 7.66), (2, 39, 9.11)],
)
def test_zipkins_optimal_costs(lead_time, penalty, cost):
    optimum = solve(f"lost-sales:lead_time={lead_time},penalty={penalty}", continuing=True)
    assert optimum.per_step == pytest.approx(-cost, abs=0.006)


def test_the_best_base_stock_rule():
    position = model_of("lost-sales").observations.sum(axis=1).astype(int)
    orders = [(level - position).clip(0, 15) for level in (15, 16, 17)]
    best = max(policy_value("lost-sales", each, continuing=True).per_step for each in orders)
    assert best == pytest.approx(-4.64, abs=0.006)


@pytest.mark.parametrize("lead_time", [1, 3])
def test_lost_sales_steps_as_its_model_says(lead_time):
    env = make_env(f"lost-sales:lead_time={lead_time},max_order=4,max_stock=6,demand=2")
    model, rng, observation = env.model(), np.random.default_rng(0), np.zeros(lead_time)
    shape, surprises = env.observation_space.nvec, []
    for action in rng.integers(5, size=1000):
        outcomes = model.pairs == np.ravel_multi_index(observation.astype(int), shape) * 5 + action
        reward, *_ = env.step(action, observation, rng)
        same = (model.observations[model.next_states[outcomes]] == observation).all(axis=1)
        assert reward in model.rewards[outcomes][same]
        surprises.append(reward - model.probabilities[outcomes] @ model.rewards[outcomes])
    assert abs(np.mean(surprises)) < 3 * np.std(surprises) / 1000**0.5


def test_a_long_lead_time_has_no_model_and_draws_alike_whatever_the_order():
    env, draws = make_env("lost-sales:lead_time=10"), set()
    assert env.model() is None
    for order in (0, 5, 15):
        rng, observation = np.random.default_rng(0), np.zeros(10)
        for _ in range(50):
            env.step(order, observation, rng)
        draws.add(rng.random())
    assert len(draws) == 1


@pytest.mark.slow
def test_lost_sales_compiles():
    agents = [
        MonteCarloAgent("lost-sales", max_steps=30, seed=0, engine=engine)
        for engine in ("python", "compiled")
    ]
    for agent in agents:
        agent.train(20)
    np.testing.assert_array_equal(agents[0].table.values, agents[1].table.values)
