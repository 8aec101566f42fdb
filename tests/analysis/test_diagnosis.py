"""The summary says why a run ended badly, and says nothing of one that did not."""

import pytest
from helpers import mdp, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import summarize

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
