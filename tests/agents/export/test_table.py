"""The policy table says what the agent does, and is sure only of what is true."""

import itertools
import runpy
from html.parser import HTMLParser

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import mdp, trained
from pages import ROOT

from montecontrol.agents import MonteCarloAgent, export
from montecontrol.analysis import solve
from montecontrol.core import ComponentError, InputError, Trajectory
from montecontrol.plugins import Uniform

QUICK = {"seed": 0, "engine": "python"}
BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/verdicts.py"))


def taught(observations, actions, steps, **more):
    """From one-step episodes, each an (observation, action, reward)."""
    agent = MonteCarloAgent.for_spaces(observations, actions, **QUICK | more)
    agent.learn([Trajectory([o, o], [a], [r], terminated=True) for o, a, r in steps])
    return agent


def test_a_row_in_the_users_terms():
    shop = spaces.Dict(stock=spaces.Discrete(9, start=-3), value=spaces.Discrete(2))
    low, high = {"stock": -2, "value": 1}, {"stock": 5, "value": 0}
    steps = [(high, 3, 7.0), (low, 1, 1.0), (low, 2, 5.0), (low, 2, 3.0), (low, 3, 2.5)]
    more = {"action_names": ["wait", "one", "two"], "estimator": "first-visit"}
    table = taught(shop, spaces.Discrete(3, start=1), steps, **more).policy_table()
    assert table.iloc[0].to_dict() == {
        **{"stock": -2, "value_observed": 1, "action": 2, "action_name": "one", "value": 4},
        **{"runner_up": 3, "runner_up_name": "two", "gap": 1.5, "visits": 4},
        "verdict": "hardly tried",
    }
    assert export.as_text(table).iloc[1].tolist() == [
        *("5", "0", "two", "7", "", "", "1", "hardly tried")
    ]


def test_names_come_from_keys_or_positions():
    inner = spaces.Dict(n=spaces.Discrete(2), at=spaces.Box(0, 1, (2,)))
    for space, expected in [
        (spaces.Dict(b=inner, a=spaces.Box(0, 1, (1,))), ["a", "b.at[0]", "b.at[1]", "b.n"]),
        (spaces.Tuple([spaces.Discrete(2)] * 2), ["axis_0", "axis_1"]),
        (spaces.Discrete(2), ["state"]),
    ]:
        called = export.names(MonteCarloAgent.for_spaces(space, spaces.Box(-2, 2, (1,))))
        assert (called.axes, called.actions) == (expected, ["-2", "0", "2"])
    called = export.names(MonteCarloAgent("blackjack", axis_names=["a", "b", "c"]))
    assert (called.axes, called.actions) == (["a", "b", "c"], ["stick", "hit"])


@pytest.mark.parametrize("untried", ["first", "zero"])
@pytest.mark.parametrize("discretizer", ["uniform:bins=4", "quantile:samples=99", "adaptive"])
def test_each_observation_has_one_row_with_its_action(discretizer, untried):
    agent = MonteCarloAgent(gym.make("Blackjack-v1"), discretizer, untried=untried, **QUICK)
    table = trained(agent, 150).policy_table()
    for seen in np.ndindex(32, 11, 2):
        holds = [
            [x in entry if hasattr(entry, "left") else x == entry for entry in table.iloc[:, axis]]
            for axis, x in enumerate(seen)
        ]
        visited = agent.table.visits[agent.cell(seen)] > 0
        assert table.action[np.all(holds, axis=0)].tolist() == [agent.act(seen)] * int(visited)


@pytest.mark.parametrize("discretizer", ["forest", "tiles"])
def test_overlapping_cells_are_listed_at_landmarks(discretizer):
    agent = trained(MonteCarloAgent("mountain-car", discretizer, max_steps=20, **QUICK), 40)
    table = agent.policy_table()
    assert len(table) > 1
    assert "overlap" in table.attrs["note"]
    assert "sure" not in set(table.verdict)
    for row in table.itertuples():
        assert row.action == agent.act(point := [row.position, row.velocity])
        assert row.value == agent.action_values(point)[row.action]


def test_ranges_that_are_not_the_cells_are_refused():
    class Mirrored(Uniform):
        def cell(self, observation):
            return super().cell(-observation)

    agent = taught(spaces.Box(-1, 1), spaces.Discrete(2), [([0.9], 0, 1)], discretizer=Mirrored())
    with pytest.raises(ComponentError, match="Mirrored puts"):
        agent.policy_table()


def bandit(**more):
    """State 0 has a clear winner, 1 a tie, 2 few tries, and 3 a rare prize not yet met."""
    noise = [-1, 1] * 20
    steps = [(s, a, a * (s == 0) + x + a * 1e-3) for s in (0, 1) for a in (0, 1) for x in noise]
    steps += [(2, 0, 0)] * 40 + [(2, 1, 9)] * 3 + [(3, 0, 0), (3, 1, 0.05)] * 20
    more = {"estimator": "first-visit"} | more
    return taught(spaces.Discrete(4), spaces.Discrete(2), steps, **more).policy_table()


def test_each_verdict():
    close = "too close to call"
    assert bandit().verdict.tolist() == ["sure", close, "hardly tried", close]


class ByHand:
    def update(self, table, episode):
        pair = episode.cells[0], episode.actions[0]
        table.counts[pair] += 1
        table.values[pair] += (episode.rewards[0] - table.values[pair]) / table.counts[pair]


def test_no_basis_is_said_with_its_reason():
    table = bandit(estimator=ByHand())
    assert table.verdict.tolist() == ["no basis", "no basis", "hardly tried", "no basis"]
    assert "ByHand keeps no variances" in table.attrs["note"]
    for more, reason in [
        ({"estimator": "lambda-return"}, "its own values"),
        ({"estimator": "first-visit:alpha=0.1"}, "does not converge"),
        ({"improver": "fixed"}, "fixed policy"),
    ]:
        agent = trained(MonteCarloAgent("gridworld", **QUICK | more), 3)
        assert reason in agent.policy_table().attrs["note"]


def test_a_value_that_exploration_spoils_is_not_sure():
    """The left door is worth 0.55 and the right 1, but 0.45 with a slip one time in four."""
    safe, risky = [[(1, 1, 0.55, True)]] * 2, [[(1, 2, 1, True)], [(1, 2, -1.2, True)]]
    env = mdp([[[(1, 1, 0, False)], [(1, 2, 0, False)]], safe, risky])
    agent = MonteCarloAgent.for_spaces(
        env.observation_space, env.action_space, estimator="first-visit", gamma=1, **QUICK
    )
    endings = [(0, 0, 0.55), (0, 1, 0.55)] * 2 + [(1, 0, 1)] * 3 + [(1, 1, -1.2)]
    agent.learn([Trajectory([0, 1 + d, 1 + d], [d, a], [0, r], True) for d, a, r in endings] * 200)
    table, errors = agent.policy_table(), agent.table.variances[0].sum() ** 0.5
    assert (table.action[0], solve(env).policy[0]) == (0, 1)
    assert table.gap[0] > 2.5 * errors
    assert table.verdict.tolist() == ["too close to call", "too close to call", "sure"]


def test_an_action_dropped_long_ago_is_hardly_tried_where_old_returns_fade():
    steps = [(0, 0, 0)] * 30 + [(0, 1, 1)] * 200
    for estimator, verdict in [("first-visit", "sure"), ("first-visit:recency=3", "hardly tried")]:
        agent = taught(spaces.Discrete(1), spaces.Discrete(2), steps, estimator=estimator)
        assert agent.policy_table().verdict.tolist() == [verdict]


@pytest.mark.parametrize("untried", ["first", "zero"])
def test_a_masked_action_is_not_recommended_nor_waited_for(untried):
    outcomes = [[(1, 0, reward, True)] for reward in (9, -5, -1)]
    env = mdp([outcomes], legal=np.array([[False, True, True]]))
    agent = MonteCarloAgent(env, improver="epsilon-greedy:epsilon=0.5", untried=untried, **QUICK)
    [row] = trained(agent, 200).policy_table().itertuples()
    assert (row.action, row.runner_up, row.gap) == (2, 1, 4)
    assert row.verdict == ("sure" if untried == "first" else "hardly tried")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["the default", "`first-visit`"])
def test_sure_rows_are_optimal(name):
    right = {"Blackjack": [], "random MDPs": []}
    for kind, env, seed in BENCHMARK["problems"](0):
        agent = MonteCarloAgent(env, seed=seed, **BENCHMARK["AGENTS"][name])
        for episodes in (3000, 27_000, 470_000)[: 3 if kind == "Blackjack" else 2]:
            verdicts, optimal = BENCHMARK["judged"](trained(agent, episodes))
            right[kind] += optimal[verdicts == "sure"].tolist()
        assert kind != "Blackjack" or np.mean(verdicts == "sure") > 0.5
    for outcomes in right.values():
        assert len(outcomes) >= 10
        assert np.mean(outcomes) >= 0.95


@pytest.mark.slow
def test_a_planners_sure_rows_are_optimal():
    right = []
    for _, env, seed in itertools.islice(BENCHMARK["problems"](7), 5):
        agent = trained(MonteCarloAgent(env, estimator="planning", seed=seed), 5000)
        verdicts, optimal = BENCHMARK["judged"](agent)
        right += optimal[verdicts == "sure"].tolist()
    assert len(right) >= 40
    assert np.mean(right) >= 0.95


@pytest.mark.parametrize("untried", ["first", "zero"])
def test_a_states_decision_does_not_depend_on_which_others_are_asked_for(untried):
    """State 0 is quiet, with a narrow lead, and state 1 is very noisy."""
    noise = [-1, 1] * 20
    steps = [(s, a, a + x * (1 + 99 * s)) for s in (0, 1) for a in (0, 1) for x in noise]
    more = {"estimator": "first-visit", "untried": untried}
    agent = taught(spaces.Discrete(2), spaces.Discrete(2), steps, **more)
    table = agent.policy_table()
    for state in (0, 1):
        alone = export.decisions_at(agent, np.array([[state]], float))
        assert (*alone.actions, *alone.verdicts) == (table.action[state], table.verdict[state])


def test_an_observations_own_mask_counts_wherever_it_is_read():
    space = spaces.Dict(action_mask=spaces.MultiBinary(2), n=spaces.Discrete(2))
    seen = {"action_mask": np.int8([0, 1]), "n": 0}
    agent = taught(space, spaces.Discrete(2), [(seen, 1, -1)] * 3, untried="zero")
    found = export.decisions_at(agent, agent.task.axes.flatten(seen)[None])
    assert [*found.actions] == [*agent.policy_table().action] == [agent.act(seen)] == [1]
    assert [*found.state_values] == [-1]


@pytest.mark.parametrize("estimator", ["q-learning", "planning"])
def test_visits_are_steps_in_a_task_that_never_ends(estimator):
    ring = mdp([[[(1, 1, 1, False)]], [[(1, 0, 0, False)]]])
    agent = MonteCarloAgent(ring, estimator=estimator, continuing=True, **QUICK)
    agent.train(steps=2000)
    assert agent.policy_table().visits.tolist() == pytest.approx([1000, 1000], rel=0.02)


def test_a_notebook_shows_text_as_text():
    labels = ["<script>alert(1)</script>", "a &amp; $b$"]
    more = {"axis_names": ["<i>x"], "action_names": labels}
    agent = taught(spaces.Discrete(2), spaces.Discrete(2), [(0, 0, 1), (0, 1, 0)], **more)
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(agent._repr_html_())
    assert {"<i>x", *labels} <= set(texts)
    assert tags == {"div", "p", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert "nothing yet" in MonteCarloAgent("cartpole")._repr_html_()


def test_a_map_holds_the_other_axes_and_needs_no_environment():
    space = spaces.Dict(day=spaces.Discrete(2), age=spaces.Discrete(3), n=spaces.Discrete(4))
    states = [{"age": age, "day": 1, "n": n} for age in range(3) for n in range(1, 4)]
    steps = [(s, int(s["n"] > s["age"]), 10 * s["age"] + s["n"]) for s in states[:-1]]
    agent = taught(space, spaces.Discrete(2), steps)
    shown = export.value_map(agent, ["n", "age"])
    assert (shown.axes, shown.x.tolist(), shown.held) == ([2, 0], [1, 2, 3], "day = 1")
    np.testing.assert_array_equal(shown.values, [[1, 2, 3], [11, 12, 13], [21, 22, np.nan]])
    assert shown.actions.tolist() == [[1, 1, 1], [0, 1, 1], [0, 0, -1]]
    assert export.value_map(agent).axes == [0, 2]
    for arguments, message in [
        ({"axes": ["n", "dya"]}, "Did you mean 'day'"),
        ({"axes": [2, "n"]}, "two different axes"),
        ({"limits": [(3, 1), (0, 1)]}, "limits needs"),
    ]:
        with pytest.raises(InputError, match=message):
            export.value_map(agent, **arguments)
