"""The summary says why a run ended badly, and says nothing of one that did not."""

import gymnasium
import numpy as np
import pytest
from helpers import mdp, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import summarize
from montecontrol.cli.summaries import describe
from montecontrol.core import TaskKind

SIGNS = ("No episode ever ended", "only one episode visited", "greedy policy circles")


def signs(agent):
    notes = " ".join(summarize(agent, 3)["notes"])
    return [sign for sign in SIGNS if sign in notes]


@pytest.mark.parametrize(
    ("env", "settings", "expected"),
    [
        ("MountainCar-v0", {"max_steps": 30}, SIGNS[:1]),
        (
            "Acrobot-v1",
            {"discretizer": "uniform:bins=12", "max_steps": 30, "exploring_starts": "state"},
            SIGNS[1:],
        ),
        ("Pendulum-v1", {"max_steps": 30}, ()),
        ("CartPole-v1", {"max_steps": 12}, ()),
        ("Blackjack-v1", {"discretizer": "uniform:bins=2"}, ()),
    ],
)
def test_what_can_be_seen(env, settings, expected):
    assert signs(trained(MonteCarloAgent(env, **settings, seed=0), 40)) == list(expected)


def test_a_greedy_policy_that_circles():
    env = mdp([[[(1, 0, -1, False)], [(1, 0, -2, True)]]])
    agent = trained(MonteCarloAgent(env, improver="fixed", gamma=0, max_steps=20, seed=0), 40)
    assert signs(agent) == [SIGNS[2]]


def test_the_levels_of_continuous_actions_are_stated():
    agent = MonteCarloAgent("Pendulum-v1", action_levels=5, max_steps=3)
    assert "has 5 levels" in " ".join(summarize(agent, 1)["notes"])


def test_continuing_is_suggested_only_where_no_episode_has_ended():
    for env, suggested in (("Pendulum-v1", True), ("Blackjack-v1", False)):
        notes = summarize(trained(MonteCarloAgent(env, max_steps=5, seed=0), 3), 2)["notes"]
        assert any("continuing=True" in note for note in notes) == suggested


class Doors(gymnasium.Env):
    """It shows one of two signs, and pays `prize(sign, door)` with some noise."""

    observation_space, steps = gymnasium.spaces.Discrete(2), 0

    def __init__(self, prize, doors=2, noise=0.0, length=1, legal=None):
        self.prize, self.noise, self.length, self.legal = prize, noise, length, legal
        self.action_space = gymnasium.spaces.Discrete(doors)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.length
        return self.look()

    def look(self):
        self.sign = int(self.np_random.integers(2))
        doors = np.arange(self.action_space.n)
        return self.sign, {"action_mask": self.legal(self.sign, doors)} if self.legal else {}

    def step(self, door):
        assert not self.legal or self.legal(self.sign, door)
        Doors.steps, self.left = Doors.steps + 1, self.left - 1
        reward = self.prize(self.sign, door) + self.noise * self.np_random.normal()
        sign, info = self.look()
        return sign, float(reward), not self.left, False, info


def summary_of(env, episodes=200, greedy_episodes=100, **settings):
    return summarize(trained(MonteCarloAgent(env, seed=0, **settings), episodes), greedy_episodes)


def test_a_policy_that_beats_both_baselines_gets_no_warning():
    summary = summary_of(Doors(lambda sign, door: (sign == door) * (1 + 2 * sign), noise=0.5))
    assert (summary["warning"], summary["constant_action"]) == (None, "1")
    assert summary["random_score"] == pytest.approx(1, abs=0.4)
    assert summary["constant_score"] == pytest.approx(1.5, abs=0.4)


def test_a_close_call_is_played_again_before_it_is_a_warning():
    env = Doors(lambda sign, door: sign == door, noise=3)
    assert summary_of(env, 2000, improver="epsilon-greedy:epsilon=1")["warning"] is None


def test_noise_alone_is_no_better_than_random():
    warning = summary_of(Doors(lambda sign, door: 0, noise=1))["warning"]
    assert "no better than acting at random" in warning


def test_a_policy_that_ignores_its_observation_is_no_better_than_a_constant():
    env = Doors(lambda sign, door: (sign == door) * (1 + 8 * sign))
    warning = summary_of(env, discretizer="uniform:bins=1")["warning"]
    assert "no better than always taking the action 1" in warning
    assert "at random" not in warning


def test_an_optimal_policy_gets_no_warning_although_it_is_constant():
    env = mdp([[[(1, 0, 1, True)], [(1, 0, 2, True)]]])
    summary = summary_of(env)
    assert (summary["warning"], summary["constant_score"], summary["score"]) == (None, 2, 2)


def test_baselines_obey_masks_and_take_bounded_steps_among_many_actions():
    def legal(sign, door):
        return door % 2 == sign

    env = Doors(lambda sign, door: -abs(door - 300), 500, length=400, legal=legal)
    agent = trained(MonteCarloAgent(env, seed=0), 1)
    Doors.steps = 0
    summary = summarize(agent, 2)
    assert summary["scoring_steps"] == Doors.steps <= 20_000
    assert abs(int(summary["constant_action"]) - 300) < 40
    assert summary["random_score"] == pytest.approx(-130 * 400, rel=0.03)


@pytest.mark.parametrize(
    ("length", "settings"),
    [(300, {}), (10**9, {}), (10**9, {"continuing": True}), (10**9, {"max_steps": 5000})],
)
def test_a_summary_keeps_to_its_steps_and_says_how_many_it_took(length, settings):
    env = Doors(lambda sign, door: 0, noise=1, length=length)
    agent = MonteCarloAgent(env, estimator="q-learning", seed=0, engine="python", **settings)
    agent.train(steps=50)
    Doors.steps = 0
    summary = summarize(agent, steps=6000)
    assert 0 < summary["scoring_steps"] == Doors.steps <= 6000
    unscored = any("not scored" in note for note in summary["notes"])
    assert unscored == (summary["score"] is None) == ("max_steps" in settings)


def test_quitting_is_named_as_the_cause():
    # Going on costs 1 and ends by chance with a prize of 30. A short sight takes the exit.
    env = mdp([[[(0.9, 0, -1, False), (0.1, 0, 30, True)], [(1, 0, 5, True)]]])
    warning = summary_of(env, 500, gamma=0, improver="fixed")["warning"]
    assert "worse than always taking the action 0" in warning
    assert "quits early" in warning


def test_the_environments_own_return_is_given_beside_a_clipped_one():
    env = gymnasium.wrappers.ClipReward(Doors(lambda sign, door: 700 * door), 0, 1)
    summary = summary_of(env, 20, 5)
    assert (summary["greedy_return"], summary["own_return"]) == (1, 700)
    assert "Own return      700," in describe(summary, TaskKind())


@pytest.mark.parametrize(("estimator", "is_advised"), [("first-visit", True), ("auto", False)])
def test_a_user_of_auto_is_not_told_to_try_it(estimator, is_advised):
    agent = MonteCarloAgent("MountainCar-v0", estimator=estimator, max_steps=5, engine="python")
    assert ('try estimator="auto"' in summarize(trained(agent, 20), 3)["warning"]) == is_advised
