"""The one-step methods are the book's, step for step."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import trained

from montecontrol import MonteCarloAgent, Trajectory
from montecontrol.analysis import exact_return
from montecontrol.core import InputError

ALPHA, GAMMA, EPSILON = 0.5, 0.9, 0.1


class Recorded(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.steps = []

    def reset(self, **arguments):
        self.state, info = self.env.reset(**arguments)
        return self.state, info

    def step(self, action):
        result = self.env.step(action)
        self.steps.append((self.state, action, result[1], result[0], result[2]))
        self.state = result[0]
        return result


def reference(method, steps):
    q = np.zeros((48, 4))
    for t, (s, a, r, s2, ended) in enumerate(steps):
        if ended:
            later = 0
        elif method == "sarsa":
            later = q[s2, steps[t + 1][1]]
        else:
            later = q[s2].max() + (method == "expected-sarsa") * EPSILON * (
                q[s2].mean() - q[s2].max()
            )
        q[s, a] += ALPHA * (r + GAMMA * later - q[s, a])
    return q


@pytest.mark.parametrize("method", ["q-learning", "sarsa", "expected-sarsa"])
def test_it_matches_a_reference_on_the_same_steps(method):
    env = Recorded(gym.make("CliffWalking-v1"))
    agent = MonteCarloAgent(env, estimator=f"{method}:alpha={ALPHA}", gamma=GAMMA, seed=0)
    assert not agent.train(12).truncated.any()
    assert agent.table.values == pytest.approx(reference(method, env.steps), abs=1e-9)


def test_the_next_action_is_chosen_from_the_values_just_updated():
    """A bump into the wall costs 1, so a greedy Q-learner never repeats it at once."""
    env = Recorded(gym.make("CliffWalking-v1"))
    agent = MonteCarloAgent(env, estimator="q-learning:alpha=1", improver="greedy", seed=0)
    agent.train(steps=40)
    first_tries = [action for state, action, *_ in env.steps if state == 36][:4]
    assert len(set(first_tries)) == len(first_tries) > 1


WITH_ALPHA = ["first-visit", "every-visit", "q-learning", "n-step", "lambda-return", "td"]


def one_step_episodes(estimator, states, **options):
    """An agent that has been paid 10 once in each of these states, from a table of ones."""
    spaces = gym.spaces.Discrete(2), gym.spaces.Discrete(1)
    agent = MonteCarloAgent.for_spaces(*spaces, estimator=estimator, untried=1, **options)
    agent.learn([Trajectory([state, 0], [0], [10], True) for state in states])
    return agent


@pytest.mark.parametrize("name", WITH_ALPHA)
@pytest.mark.parametrize(
    ("alpha", "steps"),
    [
        (0.25, [0.25, 0.25]),
        ("decay:start=0.5,scale=1", [0.5 / 2, 0.5 / 3]),
        ("decay:start=0.5,scale=1,per_cell=true", [0.5, 0.5 / 2]),
        ("linear:start=0.5,episodes=2", [0.25, 0]),
    ],
)
def test_alpha_is_the_books_step_size_or_a_schedule_of_them(name, alpha, steps):
    agent = one_step_episodes({"name": name, "alpha": alpha}, [1, 0, 0])
    assert agent.action_values(0) == pytest.approx(10 - 9 * np.prod(1 - np.array(steps)))


def test_a_schedule_of_alpha_survives_a_checkpoint_and_may_be_replaced():
    one_step_episodes({"name": "sarsa", "alpha": "decay:start=0.5,scale=1"}, [1]).save("agent.npz")
    agent, episode = MonteCarloAgent.load("agent.npz"), Trajectory([0, 0], [0], [10], True)
    agent.learn(episode)
    assert agent.action_values(0) == 1 + 9 / 4
    agent.estimator.alpha = 1
    agent.learn(episode)
    assert agent.action_values(0) == 10


@pytest.mark.parametrize(
    "spec", ["n-step:alpha=0.1,steps=mean", "sarsa:alpha=0", "sarsa:alpha=2", "td:alpha=true"]
)
def test_a_step_size_that_makes_no_sense_is_refused(spec):
    with pytest.raises(InputError, match="alpha"):
        MonteCarloAgent("gridworld", estimator=spec)


@pytest.mark.slow
def test_one_step_sarsa_by_its_other_name_does_not_collapse_on_the_cliff():
    for seed in range(5):
        agent = MonteCarloAgent("CliffWalking-v1", estimator="n-step:n=1", seed=seed)
        assert exact_return(trained(agent, 500)) >= -17
