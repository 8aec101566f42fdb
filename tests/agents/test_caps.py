"""Episodes in an environment that declares no limit."""

import pytest
from helpers import LongWait, endless_loop, mdp, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import summarize


@pytest.mark.parametrize("steps", [1500, pytest.param(100_000, marks=pytest.mark.slow)])
def test_an_episode_that_ends_by_itself_is_played_whole(steps):
    agent = MonteCarloAgent(LongWait(steps), gamma=1, seed=0)
    for history in (agent.train(2), agent.evaluate(2)):
        assert (history.returns.tolist(), history.truncated.any()) == ([100, 100], False)
    assert agent.action_values(0).tolist() == [100]


def test_once_an_episode_has_circled_others_are_cut_early_for_a_while():
    history = MonteCarloAgent(LongWait(10**9), seed=0).train(203)
    assert history.lengths.tolist() == [100_000, *[1000] * 200, 100_000, 1000]
    assert history.capped.all()
    assert "capped=203" in repr(history)


def test_a_model_that_can_circle_spares_the_first_long_episode_and_the_summary_says_so():
    agent = trained(MonteCarloAgent(endless_loop(), seed=0), 3)
    summary = summarize(agent, 2)
    assert agent.history.lengths.tolist() == [1000] * 3
    assert (summary["max_steps"], summary["capped_episodes"], summary["greedy_capped"]) == (
        None,
        3,
        2,
    )
    assert "cut 3 training and 2 greedy episodes" in " ".join(summary["notes"])


def test_a_greedy_policy_that_ends_is_played_whole_though_others_circle():
    path = [
        [[(1, s, 0, False)], [(1, min(s + 1, 1499), s == 1499, s == 1499)]] for s in range(1500)
    ]
    agent = MonteCarloAgent(mdp(path), seed=0)
    for state in range(1500):
        agent.table.add(state, 1, 1.0)
    assert agent.evaluate(2).returns.tolist() == [1, 1]


def test_a_limit_of_the_users_own_is_no_cap():
    history = MonteCarloAgent(LongWait(), max_steps=50).train(2)
    assert (history.truncated.all(), history.capped.any()) == (True, False)
