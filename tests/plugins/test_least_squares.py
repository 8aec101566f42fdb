"""`least-squares`, against answers worked out by hand."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from threadpoolctl import threadpool_limits

from montecontrol import MonteCarloAgent, Trajectory


class OneChoice(gym.Env):
    """It shows x from 0 to 1, pays `pay(x, action)` with some noise, and ends."""

    observation_space = Box(0, 1, (1,), float)

    def __init__(self, action_space, pay, noise=0.0):
        self.action_space, self.pay, self.noise = action_space, pay, noise

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.random(1)
        return self.x, {}

    def step(self, action):
        reward = self.pay(self.x[0], action) + self.noise * self.np_random.normal()
        return self.x, float(reward), True, False, {}


class Shop(gym.Env):
    """A stock with backorders. No order may overfill the shelf."""

    observation_space = Dict({"stock": Box(-np.inf, 12, (1,)), "day": Discrete(2)})
    action_space = Discrete(8)

    def shown(self):
        mask = (self.stock + np.arange(8) <= 12).astype(np.int8)
        return {"stock": np.float32([self.stock]), "day": self.day}, {"action_mask": mask}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = self.day = 0
        return self.shown()

    def step(self, order):
        assert self.stock + order <= 12
        self.stock += order - self.np_random.poisson(2 + 2 * self.day)
        self.day = 1 - self.day
        shown, info = self.shown()
        return shown, -float(max(self.stock, -4 * self.stock)), False, False, info


def fitted(env, steps, **options):
    agent = MonteCarloAgent(env, estimator="least-squares", **{"seed": 0} | options)
    agent.train(steps=steps)
    return agent


def shop(steps, **options):
    return fitted(Shop(), steps, continuing=True, **options)


@pytest.fixture(scope="module")
def shopkeeper():
    return shop(10_000)


def test_it_orders_up_to_the_newsvendors_quantile(shopkeeper):
    """Four times in five, demand is at most 3 on one day and 6 on the other."""
    for day, level in enumerate((3, 6)):
        for stock in (-1, 0, 1):
            order = shopkeeper.act({"stock": np.float32([stock]), "day": day})
            assert abs(stock + order - level) <= 1


def test_both_engines_and_any_split_of_the_steps_give_one_table(tmp_path):
    whole, parts = shop(900, engine="compiled"), shop(333, engine="python")
    parts.train(steps=267)
    parts.save(tmp_path / "shop.mc")
    loaded = MonteCarloAgent.load(tmp_path / "shop.mc", env=Shop())
    for agent in (copy.deepcopy(parts), loaded):
        agent.train(steps=300)
        assert np.array_equal(agent.table.values, whole.table.values)
    assert whole.table.values.any()


def test_start_from_keeps_what_was_learned(shopkeeper):
    heir = MonteCarloAgent(Shop(), continuing=True, start_from=shopkeeper, seed=1)
    heir.train(steps=1000)
    assert heir.evaluate(2).per_step == shopkeeper.evaluate(2, seed=1).per_step


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_a_log_gives_the_discounted_values_in_any_unit(scale):
    """Three steps, each of which pays 1 for action 1 and nothing for action 0."""
    agent = MonteCarloAgent.for_spaces(
        Box(0, 3), Discrete(2), estimator="least-squares", gamma=0.5, seed=0, engine="python"
    )
    logged = np.random.default_rng(0).integers(2, size=(700, 3))
    agent.learn([Trajectory([[0], [1], [2], [3]], each, scale * each, True) for each in logged])
    values = np.array([agent.action_values([x]) for x in range(3)]) / scale
    assert values == pytest.approx(np.array([[0.75, 1.75], [0.5, 1.5], [0, 1]]), abs=0.03)


def test_a_quantity_on_both_sides_of_zero_gets_fine_levels():
    env = OneChoice(Box(-20, 60), lambda x, a: -abs(a[0] - (50 * x - 10)), noise=3)
    agent = fitted(env, 4000)
    assert agent.task.actions == 41
    for x in (0.1, 0.5, 0.9):
        assert agent.act([x])[0] == pytest.approx(50 * x - 10, abs=3)


def test_the_parts_of_an_action_share_what_they_learn():
    """There are 400 actions, and only ten steps for each."""
    env = OneChoice(MultiDiscrete([20, 20]), lambda x, a: -abs(a[0] - 19 * x) - abs(a[1] - 7), 1)
    agent = fitted(env, 4000)
    for x in (0.2, 0.8):
        assert agent.act([x]) == pytest.approx([19 * x, 7], abs=2)


def test_labels_are_not_taken_for_quantities():
    """The best of twelve actions lies between the two worst."""
    pays = np.array([0.6, 0.7, 0.6, 0.7, 0.5, -1, 1, -1, 0.4, 0.7, 0.6, 0.7])
    agent = fitted(OneChoice(Discrete(12), lambda x, a: pays[a], noise=0.3), 3000)
    assert [agent.act([x]) for x in (0.1, 0.5, 0.9)] == [6] * 3


def test_the_standard_error_is_that_of_a_difference_of_two_means():
    class Constant:
        cells = 1

        def features(self, observation, out):
            out[0] = 1.0

    env = OneChoice(Discrete(2), lambda x, a: a, noise=2)
    agent = fitted(env, 1000, discretizer=Constant(), improver="uncertain:hold=1", engine="python")
    [errors] = agent.estimator.standard_errors(agent.table, np.zeros((1, 1)), np.array([0]))
    assert errors == pytest.approx([0, 2 * (2 / 500) ** 0.5], rel=0.25)


def test_it_keeps_only_the_latest_steps():
    agent = MonteCarloAgent(Shop(), None, "least-squares:memory=1000", continuing=True, seed=0)
    agent.train(steps=3000)
    assert 900 < len(agent.estimator.kept_steps()[0]) < 1300


def test_the_number_of_threads_changes_no_result():
    tables = []
    for threads in (1, 2):
        agent = MonteCarloAgent("pendulum", estimator="least-squares", seed=0, engine="python")
        with threadpool_limits(threads):
            agent.train(steps=1000)
        tables.append(agent.table.values)
    np.testing.assert_array_equal(*tables)


class Offers(gym.Env):
    """Take an offer from 0 to 1, or wait for the next. After the fifth, it truncates."""

    observation_space, action_space = Box(-1, 5, (3,), float), Discrete(2)

    def __init__(self, clock):
        self.clock = clock

    def shown(self):
        self.offer = self.np_random.random()
        return np.array([*self.clock(self.time), self.offer])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.shown(), {}

    def step(self, take):
        paid, self.time = self.offer * take, self.time + 1
        return self.shown(), paid, bool(take), self.time == 5 and not take, {}


@pytest.mark.parametrize("clock", [lambda t: (t, 0), lambda t: (np.sin(t), np.cos(t))])
def test_a_limit_that_the_observations_foretell_is_the_end(clock):
    """Waiting is worth nothing at the last offer, a half at the one before, and then 5/8."""
    agent = fitted(Offers(clock), 20_000, engine="python")
    waiting = [agent.action_values([*clock(time), 0.2])[0] for time in (4, 3, 2)]
    assert waiting == pytest.approx([0, 0.5, 0.625], abs=0.05)


def test_a_limit_that_comes_without_warning_adds_no_noise():
    """Ten steps pay 1 each, and one action pays a hundredth more than the other."""

    class Endless(OneChoice):
        def step(self, action):
            return self.np_random.random(1), 1 + action / 100, False, False, {}

    agent = fitted(Endless(Discrete(2), None), 5000, gamma=1, max_steps=10, engine="python")
    for x in (0.1, 0.5, 0.9):
        worse, better = agent.action_values([x])
        assert better == pytest.approx(10.1, rel=0.02)
        assert better - worse == pytest.approx(0.01, abs=0.003)


def test_a_log_of_single_steps_goes_on_after_each():
    agent = MonteCarloAgent.for_spaces(
        Box(0, 1), Discrete(1), estimator="least-squares", gamma=0.5, seed=0, engine="python"
    )
    pairs = np.random.default_rng(0).random((500, 2, 1))
    agent.learn([Trajectory(each, [0], [1.0], False) for each in pairs])
    assert agent.action_values([0.5]) == pytest.approx([2], abs=0.05)


def test_a_few_very_noisy_states_do_not_spoil_the_rest():
    """In a twentieth of the states, the noise is three hundred times as large."""

    class Uneven(OneChoice):
        def step(self, action):
            self.noise = 30 if self.x[0] > 0.95 else 0.1
            return super().step(action)

    agent = fitted(Uneven(Discrete(2), lambda x, a: a * (x - 0.4)), 5000, engine="python")
    for x in (0.1, 0.3, 0.5, 0.7):
        assert agent.action_values([x]) == pytest.approx([0, x - 0.4], abs=0.06)
