"""The improvers that draw for themselves."""

from statistics import NormalDist

import numpy as np
import pytest
from gymnasium.spaces import Box
from helpers import mdp, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import Axes, Choice, Task
from montecontrol.core.capabilities import set_up
from montecontrol.plugins import Regional, Thompson

RNG = np.random.default_rng


def ready(improver):
    return set_up(improver, Task(Axes.of(Box(-9, 9, (1,))), 3, 1.0, 10, None, 1))


def answer(method, rng, values=(0, 1, 0), x=0.0, step=0, counts=1, variances=0):
    values, counts, variances = (np.zeros(3) + each for each in (values, counts, variances))
    mask, out = np.array([True, True, False]), np.zeros(3)
    choice = Choice(0, values, counts, mask, 0, 0, rng, variances)
    method(choice._replace(observation=np.array([x]), step=step), out)
    return out


def test_each_side_of_the_first_observation_holds_an_action_of_its_own():
    regional, rng, pairs = ready(Regional(0, hold=1)), RNG(0), set()
    for number in range(40):
        regional.begin_episode(number, rng)
        walk = enumerate([5, -3, 4.9, 5.1, 8])
        found = [answer(regional.probabilities, rng, x=x, step=t).argmax() for t, x in walk]
        assert found[0] == found[1] == found[2]
        assert found[3] == found[4]
        pairs.add((found[0], found[3]))
    assert pairs == {(0, 0), (0, 1), (1, 0), (1, 1)}


def test_regional_on_average():
    regional, rng, total = ready(Regional(0.2, hold=0.5)), RNG(0), 0
    for number in range(2000):
        regional.begin_episode(number, rng)
        total += answer(regional.probabilities, rng) / 2000
    assert answer(regional.marginal, rng) == pytest.approx([0.3, 0.7, 0])
    assert total == pytest.approx([0.3, 0.7, 0], abs=0.03)


def test_thompson_takes_an_action_as_often_as_it_may_be_the_best():
    thompson, rng = ready(Thompson()), RNG(0)
    belief = {"values": (0, 0.5, 9), "counts": 1e9, "variances": (0.36, 0.64, 1)}
    chance = NormalDist().cdf(0.5)
    draws = np.mean([answer(thompson.probabilities, rng, **belief) for _ in range(2000)], axis=0)
    assert draws == pytest.approx([1 - chance, chance, 0], abs=0.03)
    assert answer(thompson.marginal, rng, **belief) == pytest.approx([1 - chance, chance, 0], 0.01)


def test_thompson_doubts_two_equal_returns():
    found = answer(ready(Thompson()).marginal, RNG(0), counts=(2, 1e9, 0))
    assert found[0] == pytest.approx(NormalDist().cdf(-2), abs=0.01)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_thompson_settles_on_the_better_arm_in_any_units(unit):
    arms = [[(chance, 0, unit, True), (1 - chance, 0, 0, True)] for chance in (0.3, 0.6)]
    settings = {"estimator": "first-visit", "improver": "thompson", "engine": "python"}
    agents = (trained(MonteCarloAgent(mdp([arms]), **settings, seed=s), 400) for s in range(5))
    assert np.median([agent.table.counts[0, 0] for agent in agents]) < 60
