import itertools

import numpy as np
import pytest
from helpers import endless_loop, mdp
from hypothesis import given
from hypothesis import strategies as st

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import UnboundedError, model_of, policy_value, solve, summarize
from montecontrol.conformance.strategies import mdps
from montecontrol.core import InputError, Model


@pytest.mark.parametrize(
    ("env", "optimum"),
    [
        ("Blackjack-v1", -0.043113),
        ("FrozenLake-v1", 0.744190),
        ("FrozenLake8x8-v1", 0.913220),
        ("Taxi-v4", 7.93),
        ("CliffWalking-v1", -13),
    ],
)
def test_optimal_return_within_the_limit(env, optimum):
    summary = summarize(MonteCarloAgent(env, engine="python"), episodes=1)
    assert summary["optimal_return"] == pytest.approx(optimum, abs=1e-6)
    assert summary["exact_return"] < optimum


def test_the_price_of_the_discount():
    summary = summarize(MonteCarloAgent("FrozenLake8x8-v1"), episodes=1)
    assert summary["optimal_return"] - summary["discount_gap"] == pytest.approx(0.863, abs=1e-3)


def test_figure_4_1():
    values = policy_value("gridworld:goal_reward=-1", np.full((16, 4), 0.25)).values
    half = [0, -14, -20, -22, -14, -18, -20, -20]
    assert values == pytest.approx(half + half[::-1])


def test_figure_5_2():
    lowest = [[17, 13, 13, 12, 12, 12, 17, 17, 17, 17], [19, 18, 18, 18, 18, 18, 18, 18, 19, 19]]
    states = model_of("blackjack").observations.astype(int)
    book = [total < lowest[ace][shown - 1] for total, shown, ace in states]
    assert policy_value("blackjack", book).values == pytest.approx(solve("blackjack").values)


def dense_values(model, actions, gamma):
    moves, states = np.zeros((model.states * model.actions, model.states)), np.arange(model.states)
    np.add.at(moves, (model.pairs, model.next_states), model.probabilities * ~model.ends)
    pairs = states * model.actions + actions
    rewards = model.expect(model.rewards).ravel()
    return np.linalg.solve(np.eye(model.states) - gamma * moves[pairs], rewards[pairs])


@given(mdps(max_states=4), st.sampled_from([0, 0.9, 1]))
def test_against_trying_every_policy(env, gamma):
    model = env.model()
    policies = itertools.product(range(model.actions), repeat=model.states)
    best = np.max([dense_values(model, policy, gamma) for policy in policies], axis=0)
    optimum = solve(env, gamma)
    assert optimum.values == pytest.approx(best, abs=1e-9)
    assert policy_value(env, optimum.policy, gamma).values == pytest.approx(best, abs=1e-9)
    assert solve(env, gamma, horizon=10**4).values == pytest.approx(best, abs=1e-9)


def test_a_horizon():
    assert solve(endless_loop(), 0.9, horizon=5).expected_return == pytest.approx(4.0951)
    assert policy_value(endless_loop(), [0], horizon=10**9).expected_return == 10**9


def test_unbounded_values_are_said_to_be():
    tempting = mdp([[[(1, 0, 0, True)], [(1, 0, 1, False)]]])
    for attempt in (lambda: solve(tempting), lambda: solve(endless_loop())):
        with pytest.raises(UnboundedError, match="state 0 is unbounded"):
            attempt()
    with pytest.raises(UnboundedError, match="state 1 is unbounded"):
        policy_value("gridworld", [0] * 16)


def test_loops_that_pay_nothing_are_bounded():
    assert solve(mdp([[[(1, 0, -1, True)], [(1, 0, 0, False)]]])).expected_return == 0
    assert solve("FrozenLake-v1").expected_return == pytest.approx(14 / 17)
    lake = solve("FrozenLake-v1:is_slippery=false")
    assert policy_value("FrozenLake-v1:is_slippery=false", lake.policy).expected_return == 1


def test_100000_states():
    row, column = np.divmod(np.arange(317**2), 317)
    distance = np.minimum(row + column, 2 * 316 - row - column)
    np.testing.assert_allclose(solve("gridworld:rows=317,goal_reward=-1").values, -distance)
    rng, size = np.random.default_rng(0), 10**5
    pairs, ones = np.arange(2 * size).repeat(2), np.ones(4 * size)
    after = rng.integers(size, size=4 * size)
    tangle = Model(2, pairs, ones / 2, after, pairs % 2, ones < 0, np.full(size, 1 / size))
    np.testing.assert_allclose(solve(tangle, 0.99).values, 100)


def test_no_model():
    with pytest.raises(InputError, match="CartPole-v1 has no known model"):
        solve("CartPole-v1")
