"""`predict` agrees with the exact solver, or says why it cannot."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import Bandit, LongWait, endless_loop, mdp, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import policy_value, predict, solve
from montecontrol.core import ComponentError, InputError

STICK_ON_20 = -0.277204


def stick_on_20(observation):
    return int(observation[0] < 20)


@pytest.mark.slow
def test_example_5_4_exact_value_and_ordinary_error():
    env, episodes = "blackjack:start=[13,2,1]", 400_000
    prediction = predict(env, stick_on_20, episodes, behaviour=[[0.5, 0.5]], seed=0)
    sums = prediction.agent.env.model().observations[:, 0]
    assert policy_value(env, sums < 20).expected_return == pytest.approx(STICK_ON_20, abs=1e-6)
    error = prediction.standard_error((13, 2, 1))
    assert error**2 * episodes == pytest.approx(10.156, rel=0.08)
    assert prediction.value((13, 2, 1)) == pytest.approx(STICK_ON_20, abs=4 * error)
    assert prediction.v.effective_sample_sizes[prediction.agent.cell((13, 2, 1))] < episodes / 5


def test_example_5_5_weighted_sampling_gives_exactly_1():
    env = mdp([[[(0.9, 0, 0, False), (0.1, 0, 1, True)], [(1, 0, 0, True)]]])
    prediction = predict(env, [0], 500, behaviour=[[0.5, 0.5]], estimator="weighted", seed=0)
    assert prediction.value(0) == 1
    assert np.isnan(prediction.standard_error(0))


@pytest.mark.slow
def test_prediction_of_figure_4_1_within_its_standard_errors():
    env, random = "gridworld:goal_reward=-1", np.full((16, 4), 0.25)
    prediction, exact = predict(env, random, 3000, seed=0), policy_value(env, random)
    for found, truth in ((prediction.v, exact.values), (prediction.q, exact.action_values)):
        error = abs(found.values - truth)[1:15]
        assert (error <= 4.5 * found.standard_errors[1:15] + 1e-9).all()
        assert np.nanmax(found.standard_errors) < 1.5
    assert np.isnan(prediction.v.values[[0, 15]]).all()


@pytest.mark.parametrize(
    "settings", [{"estimator": "ordinary:every_visit=true"}, {"gamma": 0.9, "max_steps": 3}]
)
def test_no_standard_error_for_dependent_returns(settings):
    prediction = predict("gridworld", [[0.25] * 4], 100, seed=0, **settings)
    assert np.isnan(prediction.v.standard_errors).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "policy", "start", "gamma", "episodes"),
    [
        ("FrozenLake-v1", "best", 0, 1.0, 3000),
        ("FrozenLake-v1", "best", 0, 0.999, 3000),
        ("CliffWalking-v1", np.full((48, 4), 0.25), 36, 1.0, 300),
    ],
    ids=["lake", "discounted lake", "cliff"],
)
def test_a_time_limit_is_not_taken_for_the_end(env, policy, start, gamma, episodes):
    policy = solve(env, 0.99).policy if isinstance(policy, str) else policy
    found = predict(env, policy, episodes, gamma=gamma, seed=0)
    exact = policy_value(env, policy, gamma).values[start]
    assert found.value(start) == pytest.approx(exact, abs=3.5 * found.standard_error(start))
    assert found.standard_error(start) < 0.07 * abs(exact)


def test_a_long_episode_is_played_whole():
    assert predict(LongWait(), lambda _: 0, 2, seed=0).value(0) == 100


@pytest.mark.parametrize(
    ("env", "more", "steps"),
    [(gym.make("FrozenLake-v1"), {}, "100"), (endless_loop(), {"max_steps": 7}, "7")],
)
def test_a_cut_that_cannot_be_lifted_is_refused_or_asked_for(env, more, steps):
    up = lambda _: 3 if more == {} else 0  # noqa: E731
    with pytest.raises(InputError, match=f"cut short after {steps} steps"):
        predict(env, up, 20, seed=0, **more)
    value = predict(env, up, 20, seed=0, truncation="terminal", **more).value(0)
    assert value == (7 if more else 0)


@pytest.mark.parametrize(
    ("space", "best"),
    [
        (gym.spaces.Discrete(3, start=1), 3),
        (gym.spaces.Discrete(3, start=-1), 1),
        (gym.spaces.MultiDiscrete([2, 3]), 3),
        (gym.spaces.Box(-2, 2, (1,)), 2),
    ],
    ids=str,
)
def test_actions_are_elements_of_the_space(space, best):
    agent = trained(MonteCarloAgent(Bandit(space), seed=0), 200)
    for policy in (agent, agent.act, lambda _: agent.act(0), [agent.act(0)]):
        assert predict(Bandit(space), policy, 5, seed=0).value(0) == best


def test_an_illegal_action_is_never_quietly_replaced():
    env = mdp([[[(1, 0, 9, True)], [(1, 0, 1, True)]]], legal=[[False, True]])
    with pytest.raises(ComponentError, match=r"illegal .* masks=False"):
        predict(env, [0], 3)
    assert predict(env, [0], 3, masks=False).value(0) == 9
    assert predict(env, MonteCarloAgent(env).act, 3).value(0) == 1


def test_any_estimator_predicts_and_cells_must_stay_put():
    env, random = "gridworld:goal_reward=-1", [[0.25] * 4]
    found = predict(env, random, 3000, estimator="every-visit", seed=0)
    assert found.value(1) == pytest.approx(-14, abs=1.5)
    with pytest.raises(InputError, match="no `target`"):
        predict(env, random, 5, behaviour=random, estimator="every-visit")
    with pytest.raises(InputError, match="stay as they are"):
        predict("CartPole-v1", [[0.5, 0.5]], 100, discretizer="adaptive", seed=0)


def test_a_policy_may_be_a_dictionary():
    two_steps = mdp(
        [[[(1, 1, 1, False)], [(1, 1, 2, False)]], [[(1, 1, 10, True)], [(1, 1, 20, True)]]]
    )
    assert predict(two_steps, {0: 1, 1: 0}, 3, engine="python").value(0) == 12
    with pytest.raises(InputError, match="no entry for the observation 1"):
        predict(two_steps, {0: 1}, 3)


@pytest.mark.parametrize("n", [1, 3])
def test_td_learns_the_values_of_states_as_in_equation_7_2(n):
    env, options = "gridworld:goal_reward=-1", {"untried": -5, "engine": "python", "seed": 0}
    prediction = predict(env, "fixed", 0, estimator=f"td:alpha=0.2,n={n}", gamma=0.9, **options)
    values = np.full(16, -5.0)
    for _ in range(5):
        prediction.agent.learn(episode := prediction.agent.play())
        states, length = episode.observations, len(episode)
        for t in range(length):
            g = sum(-(0.9**k) for k in range(min(n, length - t)))
            g += 0.9**n * values[states[t + n]] if t + n < length else 0
            values[states[t]] += 0.2 * (g - values[states[t]])
    assert prediction.v.values == pytest.approx(values)
    assert np.isnan(prediction.q.values).all()


def test_a_callable_object_is_given_the_mask():
    class Highest:
        def __call__(self, observation, action_mask):
            return int(np.flatnonzero(action_mask)[-1])

    env = mdp([[[(1, 0, reward, True)] for reward in (1, 2, 3)]], legal=[[True, True, False]])
    assert predict(env, Highest(), 2).value(0) == 2
    assert predict(env, Highest(), 2, masks=False).value(0) == 3
