import gymnasium as gym
import numpy as np
import pytest
from helpers import assert_same, endless_loop, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import exact_return
from montecontrol.conformance.strategies import cut_short, episode_of
from montecontrol.core import Axes, Table, Task
from montecontrol.core.capabilities import set_up
from montecontrol.plugins import LambdaReturn, NStep

FIRM = 1e18  # So many returns that one more moves nothing.


def learned(estimator, *episodes, later=None, space=None):
    task = Task(Axes.of(space or gym.spaces.Discrete(4)), 2, 1.0, 100, None, 4)
    set_up(estimator, task)
    table = Table.zeros(4, 2, task.columns)
    if later is not None:
        table.values[1:], table.counts[1:], table.weights[1:] = later, FIRM, FIRM
    for episode in episodes:
        estimator.update(table, episode)
    return table.values[0, 0]


def two_steps(second, **more):
    return episode_of([0, 1], [0, second], [1, 100], width=2, gamma=0.5, **more)


@pytest.mark.parametrize(
    ("lam", "cut", "second", "expected"),
    [
        (0, 1, 1, 11),
        (1, 1, 1, 51),
        (0.25, 1, 1, 21),
        (0.25, 1, 0, 11),
        (0.25, 0, 0, 21),
        (0.25, 0.5, 0, 16),
    ],
)
def test_the_lambda_return_blends_the_best_value_with_the_return(lam, cut, second, expected):
    estimator = LambdaReturn(steps="mean", lam=lam, cut=cut)
    assert learned(estimator, two_steps(second), later=[10, 20]) == pytest.approx(expected)


@pytest.mark.parametrize(("later", "expected"), [([19.5, 20], 51), ([-20.5, -20], -9)])
def test_an_action_near_a_positive_best_does_not_cut_the_return(later, expected):
    estimator = LambdaReturn(steps="mean", lam=1, cut=1, slack=0.05)
    assert learned(estimator, two_steps(0), later=later) == pytest.approx(expected)


def test_the_best_value_is_that_of_a_legal_action():
    masks = np.array([[1, 1], [1, 0], [1, 1]], bool)
    estimator = LambdaReturn(steps="mean", lam=0)
    assert learned(estimator, two_steps(0, masks=masks), later=[10, 20]) == pytest.approx(6)


def test_an_untried_action_counts_as_zero():
    assert learned(LambdaReturn(), episode_of([0, 1], [0, 0], [-1, -100], width=2)) == -1


def test_a_time_limit_leads_to_the_best_value_unless_it_counts_as_the_end():
    ended = episode_of([0], [0], [1], width=2, gamma=0.5)
    assert learned(LambdaReturn(), cut_short(ended, 1, 15), later=[10, 20]) == 11
    assert learned(LambdaReturn(), ended._replace(terminated=False), later=[10, 20]) == 1


def test_a_final_cell_that_was_never_acted_in_gets_the_agents_own_bootstrap():
    cut = cut_short(episode_of([0], [0], [1], width=2, gamma=0.5), 1, -40)
    assert learned(LambdaReturn(), cut) == -19


def test_the_value_changes_sign_where_the_turn_passes():
    episode = two_steps(1, discounts=np.array([-0.5, 0.5]))
    assert learned(LambdaReturn(steps="mean", lam=0), episode, later=[10, 20]) == pytest.approx(-9)


def test_an_endless_loop_comes_to_its_fixed_point():
    agent = MonteCarloAgent(endless_loop(), estimator="lambda-return", gamma=0.9, max_steps=5)
    assert trained(agent, 100).table.values[0, 0] == pytest.approx(10)


@pytest.mark.parametrize(
    ("env", "discretizer"), [("taxi", "identity"), ("mountain-car", "forest:trees=3")]
)
@pytest.mark.parametrize("estimator", ["lambda-return:lam=1,cut=0", "n-step:n=200"])
def test_with_whole_returns_and_plain_means_it_is_exactly_every_visit(env, discretizer, estimator):
    one, other = (
        MonteCarloAgent(env, discretizer, each, "epsilon-greedy", seed=0, engine="python")
        for each in ("every-visit", f"{estimator},steps=mean")
    )
    assert_same(trained(one, 5), trained(other, 5))


@pytest.mark.parametrize(("n", "expected"), [(1, 1 + 5), (2, 1 + 1 + 5), (3, 1 + 1 + 1), (9, 3)])
def test_n_rewards_and_then_the_value_of_the_action_taken(n, expected):
    episode = episode_of([0, 1, 2], [0, 0, 1], [1, 2, 4], gamma=0.5)
    assert learned(NStep(steps="mean", n=n), episode, later=[10, 20]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("steps", "returns", "expected"),
    [
        ("mean", [0, 0, 0, 8], 2),
        ("root", [0, 0, 0, 8], 4),
        ("root", [0] * 9999 + [100], 2),
        ("kesten", [9, 5, 2, 1], 1),
        ("kesten", [9, 5, 5, 6], 5 + 2**-0.7),
    ],
)
def test_step_sizes(steps, returns, expected):
    episodes = [episode_of([0], [0], [g], width=2) for g in returns]
    assert learned(LambdaReturn(steps=steps), *episodes) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_one_word_walks_along_the_cliff(seed):
    agent = MonteCarloAgent("CliffWalking-v1", estimator="lambda-return", seed=seed)
    assert exact_return(trained(agent, 200)) == -13


def test_one_word_drives_up_the_mountain():
    agents = (
        MonteCarloAgent("MountainCar-v0", estimator="lambda-return", seed=s) for s in range(3)
    )
    assert np.median([trained(agent, 1000).evaluate().returns.mean() for agent in agents]) > -126
