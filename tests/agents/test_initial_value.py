"""`untried=number` is the book's initial value."""

import runpy

import pytest
from gymnasium.spaces import Discrete

from montecontrol import MonteCarloAgent, Trajectory
from montecontrol.core import InputError


def after_one_step(estimator, untried, terminated=True):
    agent = MonteCarloAgent.for_spaces(
        Discrete(2), Discrete(2), estimator=estimator, untried=untried, gamma=0.5, seed=0
    )
    agent.learn(Trajectory([0, 1], [0], [1.0], terminated=terminated))
    return agent


@pytest.mark.parametrize(
    ("estimator", "terminated", "value"),
    [
        ("q-learning:alpha=0.25", True, 4 + 0.25 * (1 - 4)),
        ("q-learning:alpha=0.25", False, 4 + 0.25 * (1 + 0.5 * 4 - 4)),
        ("first-visit", True, 1),
        ("first-visit", False, 1 + 0.5 * 4),
    ],
)
def test_learning_starts_from_it(estimator, terminated, value):
    assert after_one_step(estimator, 4, terminated).action_values(0).tolist() == [value, 4]


@pytest.mark.parametrize(("untried", "action"), [(4, 1), (0.5, 0), ("4", 1), ("first", 0)])
def test_every_form_of_the_policy_lets_it_compete(untried, action):
    agent = after_one_step("first-visit", untried)
    agent.save("agent.npz")
    agent.export("policy.py")
    loaded = MonteCarloAgent.load("agent.npz")
    assert agent.act(0) == loaded.act(0) == runpy.run_path("policy.py")["act"](0) == action
    assert loaded.action_values(1).tolist() == [agent.settings.initial_value] * 2


def test_zero_is_not_mistaken_for_no_setting():
    assert after_one_step("first-visit", 0).settings.untried == 0


@pytest.mark.parametrize("untried", ["last", float("nan"), True, [1]])
def test_anything_else_is_refused(untried):
    with pytest.raises(InputError, match='"first", "zero" or a number'):
        after_one_step("first-visit", untried)
