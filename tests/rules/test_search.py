"""`fit_rule` and `find_rule` on tasks whose best rules are known."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from rule_tasks import (
    Aim,
    Counted,
    Machine,
    Masked,
    Newsvendor,
    machine_reward,
    newsvendor_return,
    up_to,
)

from montecontrol import MonteCarloAgent, compare, find_rule, fit_rule
from montecontrol.core import ComponentError, InputError


def test_a_whole_parameter_is_fitted_and_scored_on_fresh_seeds():
    rule = fit_rule(Counted(Newsvendor()), up_to, {"level": (0, 20)}, steps=40_000)
    assert rule.parameters == {"level": 7}
    assert rule.text == "action = up_to(observation, level=7)"
    assert rule({"on hand": 2}) == 5
    assert rule.score.low < newsvendor_return(7) < rule.score.high
    assert rule.steps == Counted.steps <= 40_000


def test_real_parameters_are_fitted():
    env = Aim(spaces.Box(-50, 50, (1,)), lambda x, y: 1.5 * x - 4)
    ranges = {"slope": (0.0, 3.0), "shift": (-10, 10.0)}
    rule = fit_rule(env, lambda x, slope, shift: slope * x[0] + shift, ranges, steps=12_000)
    assert rule.parameters == pytest.approx({"slope": 1.5, "shift": -4}, rel=0.1)


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({}, "ranges must be"),
        ({"level": 3}, "must be .low, high."),
        ({"level": (5, 1)}, "high end of level"),
        ({"lvl": (0, 5)}, "Cannot call up_to"),
    ],
)
def test_bad_ranges_are_refused(ranges, message):
    with pytest.raises(InputError, match=message):
        fit_rule(Newsvendor(), up_to, ranges)


def test_an_illegal_action_names_the_parameters():
    with pytest.raises(ComponentError, match=r"up_to\(observation, level=\d+\) gave the action"):
        fit_rule(Newsvendor(), up_to, {"level": (0, 60)})


@pytest.mark.slow
def test_a_formula_is_found_in_the_users_names():
    rule = find_rule(Newsvendor(), steps=100_000)
    assert rule.leaves == 1
    assert "on hand" in rule.text
    assert compare(Newsvendor(), rule, lambda x: up_to(x, 7), 50).percent[0] > -3


@pytest.mark.slow
def test_a_threshold_is_found_in_a_task_that_never_ends():
    rule = find_rule(Machine(), lambda wear: wear > 6, steps=150_000, continuing=True)
    assert rule.leaves == 2
    assert "# replace" in rule.text
    assert machine_reward(rule) > 1.02 * machine_reward(lambda wear: wear > 10)
    exact = machine_reward(rule) - machine_reward(lambda wear: wear > 6)
    assert rule.against_teacher.low < exact < rule.against_teacher.high


def test_a_long_episode_that_pays_at_its_end_is_not_cut_short():
    class Harvest(gym.Env):
        observation_space, action_space = spaces.Discrete(1), spaces.Discrete(20)

        def reset(self, *, seed=None, options=None):
            self.day = 0
            return 0, {}

        def step(self, water):
            self.day += 1
            return 0, (self.day == 400) * (20 - abs(water - 13)), self.day == 400, False, {}

    rule = fit_rule(Harvest(), lambda _, water: water, {"water": (0, 19)}, steps=30_000)
    assert rule.parameters == {"water": 13}


def test_the_option_with_the_best_score_is_found_among_more_than_a_tree_could_hold():
    class Checkouts(Aim):
        observation_space = spaces.Box(0, 10, (6,))

    rule = find_rule(
        Checkouts(spaces.Discrete(6, start=1), shortest), lambda x: shortest(*x), 2, 20_000
    )
    assert "arg" in rule.text
    queues = np.random.default_rng(0).uniform(0, 10, (300, 6))
    assert np.mean([rule.act(each) == shortest(*each) for each in queues]) > 0.9


def shortest(*queues):
    return 1 + np.argmin(queues)


def test_each_part_of_an_action_gets_a_test_of_its_own():
    class Shops(Aim):
        observation_space = spaces.Box(0, 10, (3,))

    def orders(*stocks):
        return np.float32([(10 - x) * (x < low) for x, low in zip(stocks, (3, 5, 7), strict=True)])

    rule = find_rule(Shops(spaces.Box(0, 10, (3,)), orders), lambda x: orders(*x), 4, 20_000)
    assert rule.leaves == 4
    for stocks in [2, 6, 6], [4, 4, 8], [1, 1, 1]:
        assert rule.act(stocks) == pytest.approx(orders(*stocks), abs=0.5)


def test_a_rule_leaves_out_an_axis_that_repeats_another():
    def best(x, y, *_):
        return int(x + 2 * y > 15)

    both_units = gym.wrappers.TransformObservation(
        Aim(spaces.Discrete(2), best),
        lambda seen: np.append(seen.astype(float), 1.8 * float(seen[0]) + 32),
        spaces.Box(0, 50, (3,), float),
    )
    rule = find_rule(both_units, lambda seen: best(*seen), steps=10_000)
    assert "axis_0" in rule.text and "axis_2" not in rule.text


class Noisy(Aim):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        luck = self.np_random.normal(size=5)[action]  # Pairing cannot cancel it.
        return observation, reward + 20 * luck, *rest


@pytest.mark.parametrize("seed", range(2))
def test_noise_does_not_talk_the_search_out_of_a_teachers_small_rule(seed):
    def best(x, y):
        return 4 * (x > y)

    rule = find_rule(Noisy(spaces.Discrete(5), best), lambda x: best(*x), steps=15_000, seed=seed)
    points = np.random.default_rng(0).uniform(0, 10, (300, 2))
    assert np.mean([rule.act(point) == best(*point) for point in points]) > 0.97


def test_few_steps_are_enough_to_copy_a_teacher_in_a_task_that_never_ends():
    rule = find_rule(Machine(), lambda wear: wear > 10, steps=20_000, continuing=True)
    assert machine_reward(rule) > 1.02 * machine_reward(lambda wear: wear > 10)


def test_where_a_constant_is_best_nothing_else_is_returned():
    rule = find_rule(Aim(spaces.Discrete(5), lambda x, y: 3), lambda x: int(x[0] > 5), steps=8000)
    assert rule.text == "action = 3"


def test_masks_are_obeyed():
    rule = find_rule(Masked(), lambda most: most, steps=10_000)
    assert rule.leaves == 1
    assert [rule(most, np.arange(6) <= most) for most in range(6)] == list(range(6))


@pytest.mark.slow
def test_rules_that_go_in_circles_do_not_use_up_the_steps():
    assert find_rule("CliffWalking-v1", steps=200_000).score.mean > -20


@pytest.mark.parametrize("steps", [300, 2_345])
@pytest.mark.parametrize("continuing", [False, True])
def test_steps_is_a_hard_budget_with_a_trained_teacher_too(steps, continuing):
    env = Counted(Machine() if continuing else gym.make("CartPole-v1"))
    try:
        rule = find_rule(env, steps=steps, continuing=continuing, max_steps=100)
    except InputError as error:
        assert "too few" in str(error)
        assert steps < 1000
    else:
        assert rule.steps == Counted.steps
    assert 0 < Counted.steps <= steps


def test_steps_is_a_hard_budget_where_the_teacher_needs_levels_for_its_actions():
    orders = gym.wrappers.TransformAction(Machine(), lambda x: x[0] > 5, spaces.Box(0, 9, (1,)))
    assert find_rule(Counted(orders), steps=6000, continuing=True).steps == Counted.steps <= 6000


def test_ctrl_c_keeps_the_best_rule_so_far():
    calls = []

    def interrupt(done, total):
        if done > 8_000 and not calls:
            calls.append(done)
            raise KeyboardInterrupt

    rule = fit_rule(Newsvendor(), up_to, {"level": (0, 20)}, steps=60_000, progress=interrupt)
    assert rule.interrupted
    assert rule.parameters["level"] in (6, 7, 8)
    assert rule.steps < calls[0] + 4_000
    assert "interrupted" in str(rule)


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (Machine(), {"steps": 4000}, "continuing=True"),
        (Aim(spaces.Box(0, np.inf), None), {}, "need bounds"),
        (Newsvendor(), {"leaves": 0}, "leaves"),
        (Newsvendor(), {"teacher": 3}, "teacher must be"),
        (Newsvendor(), {"axis_names": ["a", "b"]}, "axis_names"),
        (gym.wrappers.NormalizeObservation(gym.make("CartPole-v1")), {}, "own units"),
    ],
)
def test_bad_input_is_refused(env, options, message):
    with pytest.raises(InputError, match=message):
        find_rule(env, **options)


@pytest.mark.slow
def test_workers_change_no_result():
    found = [find_rule(Newsvendor(), steps=20_000, workers=count) for count in (None, 2)]
    assert found[0].as_dict() == found[1].as_dict()


@pytest.mark.slow
def test_lost_sales_comes_within_one_percent_of_the_optimum():
    env = "lost-sales:lead_time=2,penalty=4"
    rule = find_rule(env, steps=2_000_000, continuing=True)
    assert -compare(env, rule, rule, 3000).mean < 1.01 * 4.40


@pytest.mark.slow
def test_a_teachers_cartpole_fits_in_two_leaves():
    teacher = MonteCarloAgent("CartPole-v1", estimator="lambda-return", seed=0)
    teacher.train(300)
    rule = find_rule("CartPole-v1", teacher, steps=300_000)
    assert rule.leaves == 2
    assert compare(gym.make("CartPole-v1"), rule, rule, 20, seed=1).mean >= 495
