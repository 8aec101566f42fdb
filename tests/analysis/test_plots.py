"""Figures show what the agent holds."""

from pathlib import Path

import numpy as np
import pytest
from helpers import trained
from matplotlib import pyplot
from PIL import Image

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Run, Study, plots, suboptimal_states
from montecontrol.core import InputError


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def test_the_curve_has_the_returns_and_epsilon():
    agent = trained(MonteCarloAgent.from_recipe("gridworld-textbook", seed=0), 50)
    ax = plots.plot_curve(agent, given := pyplot.subplot())
    assert ax is given
    assert ax.lines[1].get_ydata().tolist() == agent.history.returns.tolist()
    assert ax.figure.axes[1].lines[0].get_ydata() == pytest.approx(0.5 - np.arange(50) / 2000)


def test_a_grids_arrows_point_the_way_and_detours_are_framed():
    agent = trained(MonteCarloAgent({"name": "gridworld", "map": ".#\n..\n#G"}, seed=0), 300)
    arrows, _, frames = plots.plot_grid(agent).collections
    assert list(zip(arrows.U, arrows.V, strict=True)) == [(0, -1), (1, 0), (0, -1)]
    assert not frames.get_paths()
    agent.table.values[2, 0] = 5
    [frame] = plots.plot_grid(agent).collections[2].get_paths()
    assert suboptimal_states(agent).tolist() == [2]
    assert frame.contains_point((0, 1))


def test_blackjacks_charts_are_by_sum_and_dealers_card():
    agent = trained(MonteCarloAgent("Blackjack-v1", seed=0), 5000)
    (_, _), (policy, values) = plots.plot_blackjack(agent)
    assert policy.images[0].get_array()[20 - 11, 10 - 1] == agent.act((20, 10, 0)) == 0
    assert values.images[0].get_array()[20 - 11, 10 - 1] == agent.action_values((20, 10, 0))[0]


def test_a_slice_has_the_greedy_actions_and_the_cells():
    agent = trained(MonteCarloAgent("MountainCar-v0", "adaptive:patience=2", seed=0), 40)
    ax = plots.plot_slice(agent, (1, 0), limits=[(-0.01, 0.02), (-0.6, -0.4)])
    image = ax.images[0].get_array()
    corners = [agent.act([p, v]) for p in (-0.6, -0.4) for v in (-0.01, 0.02)]
    assert image[[0, 0, -1, -1], [0, -1, 0, -1]].tolist() == corners
    assert len(ax.collections[0].get_paths()) == len(agent.discretizer.boxes()) > 1


def test_visits_and_a_studys_band():
    agent = trained(MonteCarloAgent("gridworld", seed=0), 30)
    assert plots.plot_visits(agent).images[0].get_array().ravel().tolist() == [*agent.table.visits]
    results = Study(Experiment(env="gridworld", episodes=20), seeds=4).run(workers=1)
    middle = np.sort([run.curve_returns for run in results.runs], axis=0)[1:3].mean(axis=0)
    assert plots.plot_study(results).lines[0].get_ydata() == pytest.approx(middle)


def test_a_figure_that_does_not_apply_is_refused():
    with pytest.raises(InputError, match="not a grid"):
        plots.plot_grid(MonteCarloAgent("cartpole"))


@pytest.mark.parametrize(
    ("env", "special"),
    [("CartPole-v1", "slice"), ("FrozenLake-v1", "grid"), ("Blackjack-v1", "blackjack")],
)
def test_show_writes_what_applies(cli, env, special):
    Run.start("run", Experiment(env=env, episodes=60, seed=0)).finish()
    paths = [Path(line) for line in cli("show", "run").stdout.splitlines()]
    assert {path.stem for path in paths} == {"curve", "visits", special, "greedy"}
    for path in paths:
        with Image.open(path) as image:
            assert np.ptp(image.convert("L")) > 100
