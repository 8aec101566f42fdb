"""Models as users write them."""

import itertools

import numpy as np
import pytest
from helpers import mdp

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import policy_value, solve
from montecontrol.core import InputError, Model


def pays(reward):
    return [(1, 0, reward, True)]


@pytest.mark.parametrize("form", [list, np.array, np.float32, np.bool_])
def test_legal_in_any_type(form):
    env = mdp([[pays(1), pays(5)]] * 2, [0.5, 0.5], legal=form([[1, 0], [1, 1]]))
    assert solve(env).values.tolist() == [1, 5]


@pytest.mark.parametrize(
    "table",
    [
        [[pays(-1)], [pays(1), pays(5)]],
        [[pays(-1), []], [pays(1), pays(5)]],
        {1: {1: pays(5), 0: pays(1)}, 0: {1: pays(-1)}},
    ],
)
def test_missing_actions_are_illegal(table):
    env = mdp(table, [0.5, 0.5])
    assert solve(env).values.tolist() == solve(env, masks=False).values.tolist() == [-1, 5]
    assert set(MonteCarloAgent(env, seed=0, engine="python").train(50).returns) == {-1, 1, 5}
    with pytest.raises(InputError, match="no such action"):
        MonteCarloAgent(env, masks=False, seed=0, engine="python").train(50)
    with pytest.raises(InputError, match="in state 0, which has no such action"):
        policy_value(env, [[0.5, 0.5]] * 2)


def test_a_final_state_needs_no_actions():
    model = Model.from_table({0: {0: [(1, 1, 7, True)]}}, start=0)
    assert solve(model).values.tolist() == policy_value(model, [0, 0]).values.tolist() == [7, 0]


def test_rounded_probabilities():
    model = Model.from_table([[[(0.3333, 0, reward, True) for reward in (0, 0, 3)]]], [1])
    assert solve(model).expected_return == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize(
    ("table", "more", "message"),
    [
        ([[[(1, 0.5, 0, True)]]], {}, "whole numbers, not 0.5"),
        ([[[(1, 0, True, -1)]]], {}, "ends must hold true and false"),
        ([[[(1, 0, 0)]]], {}, r"must be a list of \(probability"),
        ([[[(1.075, 0, 0, True)]]], {}, r"state 0, action 0 .* sum to 1\.075"),
        ({"home": [pays(1)]}, {}, "Each state of the table"),
        ([[pays(1)], [pays(1)]], {}, "start has 1 probabilities"),
        ([[pays(1)]], {"legal": [[1, 1]]}, r"legal must have the shape \(1, 1\)"),
        ([[pays(1)]], {"legal": [[0]]}, "start state 0 has no legal action"),
        ([[pays(1)]], {"observations": [1, 2]}, "observations must have the shape"),
        ([[[(1, 1, 0, False)]], []], {"start": 0}, "next state with no legal action"),
    ],
)
def test_refusals(table, more, message):
    with pytest.raises(InputError, match=message):
        Model.from_table(table, **{"start": [1]} | more)


def test_circles_against_trying_every_policy():
    rng, answers = np.random.default_rng(0), []
    for _ in range(150):
        after, ends = rng.integers(4, size=16), rng.random(16) < 0.25
        chances = np.eye(2)[rng.integers(2, size=8)] * 0.5 + rng.integers(2, size=(8, 1)) * 0.5
        chances = (chances / chances.sum(axis=1, keepdims=True)).ravel()
        model = Model(2, np.arange(16) // 2, chances, after, np.zeros(16), ends, [1, 0, 0, 0])
        allowed = np.array([[1, 1], [1, 0], [0, 1]], bool)[rng.integers(3, size=4)]
        moves = np.zeros((8, 4))
        np.add.at(moves, (model.pairs, after), chances * ~ends)
        policies = itertools.product(*map(np.flatnonzero, allowed))
        chains = [moves[2 * np.arange(4) + policy] for policy in policies]
        answers.append(any(np.linalg.matrix_power(c, 2**14)[0].sum() > 1e-9 for c in chains))
        assert model.circles(allowed) == answers[-1]
    assert 30 < sum(answers) < 120
