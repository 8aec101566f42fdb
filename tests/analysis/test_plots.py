"""Figures show what the agent holds."""

from pathlib import Path
from typing import ClassVar
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import trained
from matplotlib import pyplot
from PIL import Image, ImageSequence
from reports import command

from montecontrol.agents import Experiment, MonteCarloAgent
from montecontrol.analysis import Run, Study, plots, suboptimal_states
from montecontrol.core import InputError, Trajectory

QUICK = {"seed": 0, "engine": "python"}
USUAL, MAPS = ["curve", "visits", "greedy"], ["slice", "values"]


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def test_the_curve_has_the_returns_and_epsilon():
    agent = trained(MonteCarloAgent.from_recipe("gridworld-textbook", **QUICK), 50)
    ax = plots.plot_curve(agent, given := pyplot.subplot())
    assert ax is given
    assert ax.lines[1].get_ydata().tolist() == agent.history.returns.tolist()
    assert ax.figure.axes[1].lines[0].get_ydata() == pytest.approx(0.5 - np.arange(50) / 2000)


def test_a_grids_arrows_point_the_way_and_detours_are_framed():
    agent = trained(MonteCarloAgent({"name": "gridworld", "map": ".#\n..\n#G"}, **QUICK), 300)
    arrows, _, frames = plots.plot_grid(agent).collections
    assert list(zip(arrows.U, arrows.V, strict=True)) == [(0, -1), (1, 0), (0, -1)]
    assert not frames.get_paths()
    agent.table.values[2, 0] = 5
    [frame] = plots.plot_grid(agent).collections[2].get_paths()
    assert suboptimal_states(agent).tolist() == [2]
    assert frame.contains_point((0, 1))


def test_blackjacks_charts_are_by_sum_and_dealers_card():
    agent = trained(MonteCarloAgent("Blackjack-v1", **QUICK), 3000)
    (_, _), (policy, values) = plots.plot_blackjack(agent)
    assert policy.images[0].get_array()[20 - 11, 10 - 1] == agent.act((20, 10, 0)) == 0
    assert values.images[0].get_array()[20 - 11, 10 - 1] == agent.action_values((20, 10, 0))[0]


def test_a_slice_has_the_greedy_actions_and_the_cells():
    agent = trained(MonteCarloAgent("MountainCar-v0", "adaptive:patience=2", **QUICK), 40)
    ax = plots.plot_slice(agent, (1, 0), limits=[(-0.01, 0.02), (-0.6, -0.4)])
    image = ax.images[0].get_array()
    corners = [agent.act([p, v]) for p in (-0.6, -0.4) for v in (-0.01, 0.02)]
    assert image[[0, 0, -1, -1], [0, -1, 0, -1]].tolist() == corners
    assert len(ax.collections[0].get_paths()) == len(agent.discretizer.boxes()) > 1


def test_visits_and_a_studys_band():
    agent = trained(MonteCarloAgent("gridworld", **QUICK), 30)
    assert plots.plot_visits(agent).images[0].get_array().ravel().tolist() == [*agent.table.visits]
    results = Study(Experiment(env="gridworld", episodes=20, engine="python"), seeds=4).run(
        workers=1
    )
    middle = np.sort([run.curve_returns for run in results.runs], axis=0)[1:3].mean(axis=0)
    assert plots.plot_study(results).lines[0].get_ydata() == pytest.approx(middle)


def test_a_figure_that_does_not_apply_is_refused():
    with pytest.raises(InputError, match="not a grid"):
        plots.plot_grid(MonteCarloAgent("cartpole"))


def test_values_over_discrete_axes_with_names_that_stay_text():
    names = {"axis_names": ["$x$", "a\nb"], "action_names": ["_hidden", r"$\broken{$"]}
    agent = MonteCarloAgent.for_spaces(spaces.MultiDiscrete([3, 2]), spaces.Discrete(2), **names)
    for x, y in np.ndindex(3, 2):
        agent.learn(Trajectory([[x, y]] * 2, [y], [10 * x + y], terminated=True))
    ax = plots.plot_values(agent, ["a\nb", "$x$"])
    assert ax.images[0].get_array().tolist() == [[0, 1], [10, 11], [20, 21]]
    assert list(ax.images[0].get_extent()) == [-0.5, 1.5, -0.5, 2.5]
    with pyplot.rc_context({"svg.fonttype": "none"}):
        plots.plot_slice(agent).figure.savefig("slice.svg")
    drawn = set(ElementTree.parse("slice.svg").getroot().itertext())
    assert {"$x$", "a b", *names["action_names"]} <= drawn
    assert {path.stem for path in plots.show(agent, "out")} == {*USUAL, *MAPS} - {"greedy"}


@pytest.mark.parametrize("discretizer", ["forest", "tiles"])
def test_overlapping_cells_are_drawn_as_the_agent_reads_them(discretizer):
    agent = trained(MonteCarloAgent("mountain-car", discretizer, max_steps=20, **QUICK), 40)
    limits = [(-0.55, -0.45), (-0.002, 0.002)]
    image = plots.plot_values(agent, limits=limits).images[0].get_array()
    corners = [[p, v] for v in limits[1] for p in limits[0]]
    values = [agent.action_values(corner)[agent.act(corner)] for corner in corners]
    assert image[[0, 0, -1, -1], [0, -1, 0, -1]].tolist() == values


def test_routes_start_on_the_line_and_stay_on_the_track():
    agent = trained(MonteCarloAgent("racetrack", max_steps=30, **QUICK), 5)
    lines, plan = plots.plot_routes(agent, 3).lines, agent.env.floor_plan()
    assert len(lines) == 3
    for line in lines:
        points = line.get_xydata()
        column, row = points[np.isfinite(points[:, 0])].round().astype(int).T
        assert plan[row[0], column[0]] == "S"
        assert "#" not in plan[row, column]


class Fading(gym.Env):
    """It has a `grid` of its own, and draws its clock as a shade of grey."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    observation_space, action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(2)

    def __init__(self, render_mode=None):
        self.render_mode, self.grid = render_mode, np.zeros((3, 3))

    def reset(self, seed=None, options=None):
        self.clock = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.clock += 1
        return np.full(2, self.clock / 5, np.float32), 1, self.clock == 5, False, {}

    def render(self):
        return np.full((4, 4, 3), 50 * self.clock, np.uint8)


def frames(path):
    with Image.open(path) as image:
        return [np.array(frame.convert("L")) for frame in ImageSequence.Iterator(image)]


def test_a_users_own_grid_attribute_and_a_gif_of_every_step():
    paths = plots.show(trained(MonteCarloAgent(Fading(), **QUICK), 2), "out")
    assert {path.stem for path in paths} == {*USUAL, *MAPS}
    assert [frame[0, 0] for frame in frames("out/greedy.gif")] == [0, 50, 100, 150, 200, 250]


class Long:
    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(1)
    closed: ClassVar[list] = []

    def reset(self, observation, rng):
        self.clock = 0

    def step(self, action, observation, rng):
        self.clock += 1
        return 0.0, self.clock == 701, False

    def render(self, observation):
        return (255 * (np.arange(702) < self.clock).reshape(26, 27, 1)).repeat(3, axis=2)

    def close(self):
        self.closed.append(self)


def test_a_long_gif_is_thinned_to_its_end_and_its_copy_closed():
    agent = MonteCarloAgent(Long(), **QUICK)
    clocks = [(frame > 127).sum() for frame in frames(plots.write_gif(agent, "long.gif"))]
    assert clocks == [*range(0, 701, 8), 701]
    assert Long.closed[-1].clock == 701
    assert agent.env not in Long.closed


def test_a_lander_is_seen_to_fall():
    pytest.importorskip("Box2D")
    path = plots.write_gif(MonteCarloAgent("LunarLander-v3", **QUICK), "lander.gif")
    first, *_, last = frames(path)
    sky = slice(0, len(first) // 8)
    assert first[sky, 5:-5].max() > 100 > last[sky, 5:-5][2:].max()
    assert path.stat().st_size < 200_000


@pytest.mark.parametrize(
    ("env", "special"),
    [("CartPole-v1", MAPS), ("FrozenLake-v1", ["grid"]), ("Blackjack-v1", ["blackjack"])],
)
def test_show_writes_what_applies(env, special):
    paths = plots.show(trained(MonteCarloAgent(env, **QUICK), 30), "out")
    assert {path.stem for path in paths} == {*USUAL, *special}
    assert sorted(paths) == sorted(Path("out").iterdir())


def test_the_command():
    Run.start("run", Experiment(env="gridworld", episodes=20, **QUICK)).finish()
    paths = [Path(line) for line in command("show", "run").stdout.splitlines()]
    assert {path.stem for path in paths if path.exists()} == {*USUAL, "grid"}


def test_a_task_that_never_ends_is_drawn_by_steps():
    agent = MonteCarloAgent("access-control", estimator="q-learning", continuing=True, **QUICK)
    agent.train(steps=3000)
    line = plots.plot_curve(agent).lines[1]
    assert line.get_xdata().tolist() == [1000, 2000, 3000]
    assert line.get_ydata().mean() == pytest.approx(agent.history.per_step)


def test_a_grid_of_rows_and_columns_and_a_curve_by_steps():
    agent = trained(MonteCarloAgent("windy-gridworld", max_steps=50, **QUICK), 5)
    assert plots.plot_grid(agent).images[0].get_array()[3, 0] == agent.action_values([3, 0]).max()
    assert plots.plot_curve(agent, by="steps").lines[1].get_xdata()[-1] == agent.steps


def test_a_games_outcomes_are_shares_for_each_seat():
    rows = [
        {"episodes": games, "seat": seat, "wins": games, "draws": 0, "losses": 50 - games}
        for games in (10, 40)
        for seat in ("_first", "$second$")
    ]
    ax = plots.plot_outcomes(rows)
    assert [list(line.get_ydata()) for line in ax.lines] == [[20, 80], [0, 0], [80, 20]] * 2
    assert len(ax.get_legend().get_texts()) == 6
