"""Grids and their maps."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import policy_value, solve
from montecontrol.core import InputError
from montecontrol.envs import GridWorld, make_env

MAP = "S.#\n.X.\n..G\n"


def test_the_plain_grid():
    distances = [[0, 1, 2, 3], [1, 2, 3, 2], [2, 3, 2, 1], [3, 2, 1, 0]]
    assert solve("gridworld:goal_reward=-1").values.tolist() == (-np.ravel(distances)).tolist()
    assert solve("gridworld").expected_return == pytest.approx(-1)
    assert solve("gridworld:rows=1,columns=7").values.tolist() == [0, 0, -1, -2, -1, 0, 0]


def test_walls_pits_and_slip():
    assert solve(GridWorld(map=MAP)).action_values[1].tolist() == [-5, -4, -100, -5]
    down = policy_value(GridWorld(map=MAP, slip=0.2), [2] * 9, horizon=1).values
    assert down[3] == pytest.approx(0.9 * -1 + 0.1 * -100)
    assert GridWorld(map=MAP).format_policy(np.arange(9) % 4) == "^ < #\n> X <\nv > *"


def test_a_map_as_windows_saves_it():
    Path("map.txt").write_bytes(b"\xef\xbb\xbf" + MAP.replace("\n", " \r\n").encode() + b"\r\n")
    assert GridWorld(map="map.txt").map == GridWorld(map=MAP).map == ["S.#", ".X.", "..G"]
    Path("map.txt").write_text(MAP, "utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        GridWorld(map="map.txt")


@pytest.mark.parametrize(
    ("text", "message"),
    [("S.\n.G.\n", "Line 2 .* has 3 cells"), ("S G\n", "Line 1 .* has ' '"), ("S.\n", "no goal")],
)
def test_a_bad_map(text, message):
    with pytest.raises(InputError, match=message):
        GridWorld(map=text)


@pytest.mark.parametrize(("starts", "pairs"), [(None, 1), ("state", 6), ("state-action", 24)])
def test_exploring_starts(starts, pairs):
    env, up = GridWorld(map=MAP), "fixed:policy=[[1,0,0,0]]"
    agent = MonteCarloAgent(env, improver=up, max_steps=1, exploring_starts=starts, seed=0)
    agent.train(500)
    assert np.count_nonzero(agent.table.counts) == pairs


@pytest.mark.parametrize(
    ("given", "legend"),
    [
        ("SF#\nFHF\nFFG", {"F": "floor", "H": "hole"}),
        (np.asarray(["SF#", "FHF", "FFG"], "c"), {"F": ".", "H": "X"}),
        ("A *\n o\n  B\n", {"start": "A", "goal": "B", "wall": "*", "pit": "o", "floor": " "}),
        ([[2, 0, 1], [0, 4, 0], [0, 0, 3]], dict(enumerate(".#SGX"))),
        ("X.#\n.S.\n..G", {"X": "start", "S": "pit"}),
        ("S,.,#\r\n.,X,.\r\n.,.,G\r\n,,\r\n", None),
        ("sep=;\nS;.;#\n.;X;.\n.;.;G\n", None),
        ("  S . #\n  . X .\n  . . G\n", None),
    ],
)
def test_a_map_in_other_letters(given, legend):
    MonteCarloAgent(GridWorld(map=given, legend=legend), engine="python").save("agent.npz")
    env = MonteCarloAgent.load("agent.npz").env
    assert ["".join(row) for row in env.grid_layout().cells] == MAP.split()
    assert solve(env).expected_return == -3


def test_a_lake_is_gymnasiums():
    lake = gym.make("FrozenLake-v1")
    pay = {"step_reward": 0, "goal_reward": 1, "pit_reward": 0}
    env = GridWorld(map=lake.unwrapped.desc, legend={"F": "floor", "H": "pit"}, slip=2 / 3, **pay)
    assert solve(env, 0.9).values == pytest.approx(solve(lake, 0.9).values)


@pytest.mark.parametrize("text", ["SFFG", "SF\nHG"])
def test_a_strange_letter_is_named_with_the_option(text):
    with pytest.raises(InputError, match=r"Line 1 of the map has 'F'.* option legend"):
        GridWorld(map=text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": "SFG", "legend": {"F": "flor"}}, "Did you mean 'floor'"),
        ({"map": "SFG", "legend": {"FF": "floor"}}, "one letter"),
        ({"map": "SFG", "legend": "F"}, "must be a table"),
        ({"map": "absent.txt"}, "Cannot read absent.txt"),
        ({"map": 5}, "must be text"),
        ({"map": []}, "no rows"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        GridWorld(**options)


@pytest.mark.parametrize("name", ["gridworld", "frozen-lake", "cliff-walking"])
def test_a_layout_has_a_cell_for_each_state(name):
    env = make_env(name)
    assert env.grid_layout().cells.size == env.model().states
    assert env.grid_layout().cells[-1, -1] == "G"


def test_taxi_obeys_its_masks_unless_told_not_to():
    for masks, tries in ((None, False), (False, True)):
        agent = MonteCarloAgent("Taxi-v4", masks=masks, seed=0, engine="python")
        agent.train(2)
        assert agent.table.counts[~agent.env.model().legal].any() == tries
