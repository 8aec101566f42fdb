"""Quantities as actions."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from helpers import trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import Actions, InputError


class Kiosk(gym.Env):
    """Buys papers at 1 and sells them at 3, so the best order is a little above the demand."""

    observation_space = Discrete(1)
    steps = 0

    def __init__(self, demands=(40,), most=5000, dtype=np.float32, masked=False):
        self.demands, self.action_space = np.array(demands), Box(0, most, (len(demands),), dtype)
        self.info = {"action_mask": np.ones(most + 1, bool)} if masked else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, self.info

    def step(self, orders):
        assert self.action_space.contains(orders)
        Kiosk.steps += 1
        sold = np.minimum(orders, self.np_random.poisson(self.demands))
        return 0, float((3 * sold - orders).sum()), True, False, self.info


def agent_in(env, **options):
    return MonteCarloAgent(env, seed=0, engine="python", **options)


def rescaled(env):
    return gym.wrappers.RescaleAction(env, np.float32(-1), np.float32(1))


@pytest.mark.parametrize(
    ("env", "demand"),
    [
        (Kiosk(), 40),
        (Kiosk([900], dtype=np.int64), 900),
        (Kiosk([30, 90], dtype=np.int32), 120),
        (rescaled(Kiosk()), 40),
    ],
)
def test_it_finds_the_useful_range_in_few_steps(env, demand):
    before, agent = Kiosk.steps, agent_in(env)
    assert Kiosk.steps - before < 500
    assert trained(agent, 400).evaluate(100).mean > 0.8 * 2 * demand  # Foresight earns 2 a paper.


def test_the_resolved_setting_and_a_checkpoint_give_the_same_actions_with_no_search(tmp_path):
    agent = agent_in(Kiosk([30, 90]))
    agent.save(tmp_path / "a.npz")
    before = Kiosk.steps
    again = agent_in(Kiosk([1, 1]), action_levels=agent.settings.action_levels)
    assert Kiosk.steps == before
    for other in (again, MonteCarloAgent.load(tmp_path / "a.npz", env=Kiosk([1, 1]))):
        assert other.actions.count == agent.actions.count == 25
        assert all((other.actions.nth(n) == agent.actions.nth(n)).all() for n in range(25))


def test_the_levels_reach_the_busy_episodes_that_a_constant_order_must_neglect():
    class Seasonal(Kiosk):
        def reset(self, *, seed=None, options=None):
            started = super().reset(seed=seed)
            self.demands = np.array([300 if self.np_random.random() < 0.4 else 5])
            return started

        def step(self, orders):
            shown, reward, *rest = super().step(orders)
            return shown, reward - 0.9 * float(orders[0]), *rest

    levels = agent_in(Seasonal()).actions.levels[0]
    assert abs(levels - 5).min() < 3
    assert abs(levels - 300).min() < 50


def test_a_force_keeps_both_ends_and_the_middle():
    actions = agent_in("Pendulum-v1").actions
    assert [actions.nth(n).item() for n in range(actions.count)] == [-2, 0, 2]


@pytest.mark.parametrize("env", [Kiosk([5], 20, np.int64), Kiosk([5], 99, np.int64, masked=True)])
def test_whole_numbers_that_are_few_or_masked_keep_every_value(env):
    assert trained(agent_in(env), 2).actions.count == env.action_space.high[0] + 1


@pytest.mark.parametrize(
    ("levels", "dtype", "expected"),
    [
        (3, np.float32, [0, 50, 100]),
        (4, np.int64, [0, 33, 67, 100]),
        ("all", np.int64, list(range(101))),
        ([25, 0, 10], np.int64, [0, 10, 25]),
        (np.array([[0.5, 7]]), np.float32, [0.5, 7]),
    ],
)
def test_levels_that_are_given_are_taken_with_no_search(levels, dtype, expected):
    before, actions = Kiosk.steps, agent_in(Kiosk([5], 100, dtype), action_levels=levels).actions
    assert [actions.nth(n).item() for n in range(actions.count)] == expected
    assert Kiosk.steps == before


def test_a_count_leaves_whole_numbers_beside_continuous_axes_as_they_are():
    space = Dict(price=Box(0, 1), shelves=Box(0, 9, (1,), np.int64), van=Discrete(2))
    assert Actions.of(space, 3).shape == (3, 10, 2)


def test_listed_levels_need_no_bounds():
    assert Actions.of(Box(0, np.inf), [0, 7]).nth(1) == 7


@pytest.mark.parametrize(
    ("levels", "words"),
    [
        ([0, 101], "has 101.*from 0 to 100"),
        ([0, 2.5], "whole numbers"),
        ([[0, 1], [0, 1]], "one for each of the 1 axes"),
        ([], "needs a list"),
        ([1, [2]], "needs a list"),
        ([0, float("nan")], "finite"),
        ("many", "whole number"),
    ],
)
def test_levels_that_do_not_fit_are_refused(levels, words):
    with pytest.raises(InputError, match=words):
        agent_in(Kiosk([5], 100, np.int64), action_levels=levels)
