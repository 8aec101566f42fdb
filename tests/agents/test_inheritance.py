"""`start_from`."""

import copy

import numpy as np
import pytest
from helpers import assert_same, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import exact_return
from montecontrol.core import InputError

BEFORE = ["S.......", ".##.##..", "........", "..#..##.", "........", ".##..#.G"]
AFTER = ["S.......", ".##.##..", "....#...", "..#..###", "........", ".##..#.G"]


def grid(rows):
    return {"name": "gridworld", "map": rows, "slip": 0.1, "max_steps": 100}


def test_a_warm_start_on_a_changed_grid_beats_a_cold_one():
    old = trained(MonteCarloAgent(grid(BEFORE), seed=100), 3000)
    warm, cold = (
        np.array(
            [
                exact_return(trained(MonteCarloAgent(grid(AFTER), seed=s, start_from=start), 30))
                for s in range(20)
            ]
        )
        for start in (old, None)
    )
    assert warm.mean() > cold.mean() + 2 * (warm - cold).std(ddof=1) / np.sqrt(20)


def test_it_has_the_old_policy_and_a_life_of_its_own():
    old = MonteCarloAgent("cartpole", "adaptive:patience=2", "every-visit", gamma=0.9, seed=0)
    before = copy.deepcopy(trained(old, 30))
    new = MonteCarloAgent("cartpole:max_steps=50", start_from=old, seed=1)
    rows = old.task.sample(50)
    assert [new.action_values(x).tolist() for x in rows] == [
        old.action_values(x).tolist() for x in rows
    ]
    assert (new.episodes, new.settings.gamma, new.defaults["estimator"]["name"]) == (
        0,
        0.9,
        "every-visit",
    )
    assert new.train(30).epsilon[0] == old.history.epsilon[0] > old.history.epsilon[-1]
    assert_same(old, before)
    new.save("new.npz")
    assert_same(trained(MonteCarloAgent.load("new.npz"), 10), trained(new, 10))


@pytest.mark.parametrize(
    ("env", "more", "message"),
    [
        ("gridworld:rows=5", {}, r"Discrete\(16\), and these are Discrete\(25\)"),
        ("cartpole", {}, "does not fit|discrete observations"),
        ("gridworld", {"discretizer": "uniform"}, "Leave `discretizer` out"),
    ],
)
def test_what_does_not_fit_gets_a_message(env, more, message):
    with pytest.raises(InputError, match=message):
        MonteCarloAgent(env, start_from=MonteCarloAgent("gridworld"), **more)


def test_columns_follow_as_at_a_split():
    old = trained(MonteCarloAgent("gridworld", estimator="weighted", seed=0), 300)
    new = MonteCarloAgent("gridworld:slip=0.1", start_from=old)
    assert new.estimator.states.values.tolist() == old.estimator.states.values.tolist()
    assert 0 < new.estimator.pair_moments.effective_sample_size.max() <= 10 < old.table.counts.max()
