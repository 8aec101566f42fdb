"""An agent with features is listed, judged, drawn, exported and reported like one with a table."""

import functools
import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from matplotlib.figure import Figure
from pages import ROOT
from reports import Page

from montecontrol import MonteCarloAgent, Trajectory
from montecontrol.agents import readable
from montecontrol.analysis import plots, write_report
from montecontrol.core import ComponentError, InputError
from montecontrol.plugins import Fourier

QUICK = {"estimator": "least-squares", "seed": 0, "engine": "python"}


class Offer(gym.Env):
    """Take an offer and earn it, with noise, or pass and earn 0. The weather plays no part."""

    observation_space = spaces.Dict(offer=spaces.Box(-1, 1, (1,)), weather=spaces.Discrete(3))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        offer = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        self.seen = {"offer": offer, "weather": int(self.np_random.integers(2))}
        return self.seen, {}

    def step(self, take):
        reward = take * (self.seen["offer"][0] + self.np_random.normal(scale=0.5))
        return self.seen, float(reward), True, False, {}


@functools.cache
def trained(discretizer=None):
    agent = MonteCarloAgent(Offer(), discretizer, **QUICK)
    agent.train(2000)
    return agent


def test_the_table_lists_where_it_has_been_and_is_sure_only_of_the_truth():
    agent = trained()
    table = agent.policy_table()
    assert table.visits.sum() == 2000
    for row in table.itertuples():
        assert row.action == agent.act(seen := {"offer": [row.offer], "weather": row.weather})
        assert row.value == agent.action_values(seen)[row.action]
    sure = table[table.verdict == "sure"]
    assert len(sure) > len(table) / 3
    assert (sure.action == (sure.offer > 0)).all()
    verdicts = readable.decisions_at(agent, [[0.9, 1], [0, 1], [0.9, 2]]).verdicts
    assert verdicts.tolist() == ["sure", "too close to call", "hardly tried"]


@pytest.mark.slow
@pytest.mark.parametrize(("env", "continuing"), [("blackjack", False), ("access-control", True)])
def test_sure_rows_are_optimal_by_the_exact_solver(env, continuing):
    agent = MonteCarloAgent(env, continuing=continuing, **QUICK)
    agent.train(steps=5000)
    verdicts, optimal = runpy.run_path(str(ROOT / "benchmarks/verdicts.py"))["judged"](agent)
    assert (verdicts == "sure").sum() >= 10
    assert optimal[verdicts == "sure"].mean() >= 0.95


def test_an_action_that_was_never_legal_in_a_state_is_not_listed_there():
    agent = MonteCarloAgent.for_spaces(spaces.Discrete(2), spaces.Discrete(2), **QUICK)
    steps = [(0, 0, [1, 1]), (0, 1, [1, 1]), (1, 0, [1, 0])] * 200
    agent.learn([Trajectory([s, s], [a], [a], True, masks=[mask]) for s, a, mask in steps])
    assert agent.policy_table().action.tolist() == [1, 0]


@pytest.mark.parametrize("discretizer", [None, "fourier:order=2"])
def test_a_module_acts_as_its_agent(discretizer):
    agent = trained(discretizer)
    agent.export("policy.py")
    module = runpy.run_path("policy.py")
    assert Path("policy.py").stat().st_size < 30_000
    assert not {"numpy", "np"} & module.keys()
    for offer in np.linspace(-3, 3, 61).tolist():
        seen = {"offer": [offer], "weather": 1}
        assert module["values_at"]([offer, 1]) == pytest.approx(agent.action_values(seen), 1e-6)
        for mask in (None, [1, 0], [0, 1]):
            assert module["act"](seen, mask) == agent.act(seen, mask)


class Line:
    cells = 2

    def features(self, observation, out):
        out[:] = 1, observation[0]


class Negated(Fourier):
    def features(self, observation, out):
        super().features(-observation, out)


def test_features_are_exported_only_with_a_true_source():
    with pytest.raises(InputError, match=r"discretizer Line .* `source`"):
        MonteCarloAgent(Offer(), Line(), **QUICK).export("policy.py")
    with pytest.raises(ComponentError, match="Negated puts"):
        MonteCarloAgent(Offer(), Negated(), **QUICK).export("policy.py")


def test_a_plot_has_the_agents_actions():
    ax = plots.plot_slice(trained(), limits=[(-0.9, 0.9), (0, 1)], ax=Figure().add_subplot())
    assert ax.images[0].get_array()[:, [0, -1]].tolist() == [[0, 1], [0, 1]]
    assert plots.plot_visits(trained(), Figure().add_subplot()).lines[0].get_ydata().sum() == 2000


def test_the_report_has_verdicts_and_a_lesson():
    agent = trained()
    page = Page(write_report(agent, rule_steps=0))
    [view], verdicts = page.data["map"]["views"], page.data["map"]["verdicts"]
    assert {verdicts[n] for n in view["verdicts"]} >= {"sure", "too close to call"}
    assert "It keeps the steps, and from time to time fits all its values anew" in page.text
    walk = Trajectory([seen := {"offer": [0.5], "weather": 0}] * 2, [1], [7], True)
    [step] = Page(write_report(agent, episode=walk, rule_steps=0)).rows("steps")
    assert [float(x) for x in step[-2:]] == pytest.approx([7, agent.action_values(seen)[1]], 1e-4)
