"""`compare` against gains that are known exactly."""

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.figure import Figure
from rule_tasks import Machine, Masked, Newsvendor, machine_reward, newsvendor_return, up_to

from montecontrol import MonteCarloAgent, compare
from montecontrol.core import ComponentError, InputError
from montecontrol.rules import Comparison
from montecontrol.rules.intervals import mean_interval


def level(value):
    return lambda observation: up_to(observation, value)


def test_the_interval_holds_the_exact_gain_and_pairing_narrows_it():
    result = compare(Newsvendor(), level(7), level(6))
    exact = newsvendor_return(7) - newsvendor_return(6)
    assert result.low < exact < result.high
    assert result.percent[1] < 100 * exact / -newsvendor_return(6) < result.percent[2]
    assert result.gain == pytest.approx(result.mean - result.baseline_mean)
    unpaired = mean_interval(result.returns - result.baseline_returns[::-1])
    assert result.high - result.low < (unpaired[1] - unpaired[0]) / 1.5


def test_a_task_that_never_ends_is_compared_by_reward_per_step():
    late, early = (lambda wear: wear > 11), (lambda wear: wear > 5)
    result = compare(gym.wrappers.TimeLimit(Machine(), 7), late, early, 20, continuing=True)
    assert result.low < machine_reward(late) - machine_reward(early) < result.high
    assert result.mean == pytest.approx(machine_reward(late), rel=0.01)
    assert "per step" in str(result)


def test_an_endless_episode_asks_for_a_declaration():
    with pytest.raises(InputError, match="continuing=True"):
        compare(Machine(), lambda _: 0, lambda _: 1)
    with pytest.raises(ComponentError, match="ended an episode"):
        compare(Masked(), lambda _: 0, lambda _: 0, continuing=True)
    assert compare(Machine(), lambda _: 0, lambda _: 1, 2, max_steps=3).baseline_mean == -180


@pytest.mark.parametrize(
    ("draw", "mean"),
    [
        (lambda rng: rng.normal(size=200), 0),
        (lambda rng: rng.lognormal(0, 1.5, 200), np.exp(1.125)),
        (lambda rng: -rng.exponential(size=20), -1),
        (lambda rng: 1.0 * (rng.random(200) < 0.02), 0.02),
    ],
)
def test_intervals_cover_skewed_and_rare_gains(draw, mean):
    rng = np.random.default_rng(0)
    low, high = np.array([mean_interval(draw(rng)) for _ in range(600)]).T
    assert 0.93 <= np.mean((low <= mean) & (mean <= high)) < 0.997


def test_a_random_policy_against_itself_gains_nothing():
    rng = np.random.default_rng()

    def at_random(observation):
        return rng.integers(5)

    assert compare(Newsvendor(), at_random, at_random, 5).gain == 0


def test_a_native_twin_and_its_original_play_the_same_episodes():
    policies = (lambda x: int(x[2] > 0)), (lambda x: 0)
    ours, theirs = (compare(env, *policies, 5) for env in ("CartPole-v1", gym.make("CartPole-v1")))
    assert ours.returns.tolist() == theirs.returns.tolist()


@pytest.mark.parametrize("env", ["Pendulum-v1", "pendulum"])
def test_a_continuous_action_is_not_rounded_to_a_few_levels(env):
    policies = (lambda x: [0.37]), (lambda x: [0.0])
    expected = compare(gym.make("Pendulum-v1"), *policies, 2).returns
    assert compare(env, *policies, 2).returns == pytest.approx(expected, rel=1e-3)


def test_an_agent_is_not_played_without_the_wrapper_that_it_sees_through():
    env = Masked()
    flipped = gym.wrappers.TransformObservation(env, lambda most: 5 - most, env.observation_space)
    with pytest.raises(InputError, match="TransformObservation"):
        compare(env, MonteCarloAgent(flipped), lambda _: 0)


def test_an_agent_plays_alike_in_a_native_twin_and_its_original():
    agent = MonteCarloAgent("FrozenLake-v1", seed=0)
    agent.train(100)
    ours, theirs = (
        compare(env, agent, agent, 50) for env in (agent.env, gym.make("FrozenLake-v1"))
    )
    assert ours.returns.tolist() == theirs.returns.tolist()


def test_agents_and_their_folders_are_policies(tmp_path):
    agent = MonteCarloAgent(Masked(), seed=0)
    agent.train(200)
    (tmp_path / "run").mkdir()
    agent.save("run/checkpoint.npz")
    assert compare(Masked(), agent, "run", 10).gain == 0
    result = compare(Masked(), agent, lambda _, action_mask: 0 * action_mask.sum(), 50)
    assert result.low < 25 < result.high + 5
    with pytest.raises(InputError, match="The agent observes"):
        compare(Newsvendor(), agent, level(3))


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError"),
        (lambda: 6, "6, which is not in Discrete"),
        (lambda: 0.5, "0.5, which is not in"),
        (lambda: None, "None, which is not in"),
        (lambda: 5, "5, which is not legal"),
    ],
)
def test_a_faulty_function_is_named_with_the_observation(action, message):
    def mine(observation):
        return action() if observation == 2 else 0

    with pytest.raises(ComponentError, match=rf"observation 2, the rule mine.*{message}"):
        compare(Masked(), mine, lambda _: 0)


def test_a_comparison_keeps_the_lines_of_a_function_but_not_of_a_lambda():
    def nothing(observation):
        return 0

    texts = compare(Masked(), nothing, lambda _: 0, 2).texts
    assert texts == ("def nothing(observation):\n    return 0", None)


def test_the_sentence_and_the_plot():
    base = np.tile([-100.0, -102.0], 50)
    gains = np.tile([4.0, 4.0, 6.0, 6.0], 25)
    better = Comparison(base + gains, base, "episode", ("the rule", "$x\x1b$"))
    assert str(better) == (
        r"The rule gains 5.00 per episode (95% interval 4.79 to 5.21), or 4.95% (4.74 to 5.16), "
        r"over $x\x1b$: -96.00 against -101.00."
    )
    assert "loses 5.00" in str(Comparison(base - gains, base, "step", ("a", "b")))
    assert Comparison(base + 101 + gains, base + 101, "step", ("a", "b")).percent is None
    figure = better.plot(Figure().add_subplot())
    assert sum(bar.get_height() for bar in figure.axes[0].containers[0]) == 100
    figure.savefig("gain.png")
