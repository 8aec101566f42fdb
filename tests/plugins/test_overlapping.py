import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import Axes, InputError, Task, Trajectory
from montecontrol.core.capabilities import set_up
from montecontrol.plugins import Forest, Tiles

POINTS = np.random.default_rng(0).uniform(-1, 1, (1500, 3))


def ready(discretizer, low, high, sample=None):
    space = spaces.Box(np.array(low, float), np.array(high, float), dtype=float)
    return set_up(discretizer, Task(Axes.of(space), 2, 1.0, 10, sample))


def cells_of(discretizer, *observation):
    out = np.zeros(discretizer.overlap, np.int64)
    discretizer.cells_of(np.array(observation, float), out)
    return out.tolist()


def fitted(discretizer, points, rewards):
    """With one action and no future, learning is regression."""
    space = spaces.Box(-np.inf, np.inf, points.shape[1:], float)
    parts = {"discretizer": discretizer, "estimator": "lambda-return", "sample": points}
    agent = MonteCarloAgent.for_spaces(
        space, spaces.Discrete(1), **parts, gamma=0, seed=0, engine="python"
    )
    for t in range(0, len(points) - 15, 15):
        agent.learn(Trajectory(points[t : t + 16], [0] * 15, rewards[t : t + 15], terminated=True))
    return agent


def error(agent, points, truth):
    return np.sqrt(np.mean((np.array([agent.action_values(x)[0] for x in points]) - truth) ** 2))


def test_tilings_are_shifted_by_equal_parts_of_a_tile():
    tiles = ready(Tiles(tilings=2, bins=2), [0], [4])
    found = [cells_of(tiles, x) for x in (-9, 0.9, 1, 2, 3, 4, 1e308)]
    assert found == [[0, 3], [0, 3], [0, 4], [1, 4], [1, 5], [2, 5], [2, 5]]


def test_tilings_are_not_shifted_along_the_diagonal():
    tiles = ready(Tiles(tilings=4, bins=1), [0, 0], [1, 1])
    assert [cell % 4 for cell in cells_of(tiles, 0.3, 0.3)] == [0, 1, 0, 2]


def test_tiles_take_missing_bounds_from_what_is_met():
    tiles = ready(Tiles(1, 2), [0], [np.inf], lambda count: np.array([[3.0], [8.0]]))
    assert [cells_of(tiles, x) for x in (3.9, 4)] == [[0], [1]]


@pytest.mark.parametrize(
    ("discretizer", "axes", "words"),
    [
        (Tiles(bins=8), 100, "too large"),
        (Tiles(), 100, "too large"),
        (Tiles(low=2), 1, "below high"),
        (Forest(cells=5), 1, "16 trees need"),
    ],
)
def test_refusals(discretizer, axes, words):
    with pytest.raises(InputError, match=words):
        ready(discretizer, [0] * axes, [1] * axes)


@pytest.mark.parametrize("discretizer", ["forest:trees=8", "tiles:bins=3"])
def test_overlapping_cells_fit_a_smooth_function(discretizer):
    truth = POINTS[:, 0] + POINTS[:, 1] ** 2
    agent = fitted(discretizer, POINTS[:-200], truth)
    assert error(agent, POINTS[-200:], truth[-200:]) < truth.std() / 4


def test_a_forest_cuts_the_axis_that_matters():
    forest = fitted("forest:trees=4,patience=3", POINTS, POINTS[:, 1]).discretizer
    assert np.mean(forest.axes[4 : forest.used[0], 0] == 1) > 0.55  # A third by chance.


def test_a_forest_minds_neither_the_units_of_an_axis_nor_those_of_the_reward():
    points, rewards, units = POINTS[:300], POINTS[:300].prod(axis=1), 2.0 ** np.array([-40, 0, 40])
    one = fitted("forest:trees=4", points, rewards)
    other = fitted("forest:trees=4", points * units, rewards * 2.0**-30)
    np.testing.assert_array_equal(one.table.values * 2.0**-30, other.table.values)


def test_a_full_forest_goes_on_learning():
    agent = fitted("forest:trees=4,cells=41", POINTS, POINTS[:, 0])
    assert np.count_nonzero(agent.table.visits) == 41
    assert error(agent, POINTS[:100], POINTS[:100, 0]) < 0.2


def test_a_forest_never_cuts_what_never_varies():
    agent = fitted("forest:trees=2", np.full((200, 2), 0.1), POINTS[:, 0])
    assert np.count_nonzero(agent.table.visits) == 2


@pytest.mark.parametrize("discretizer", ["forest:trees=3", "tiles:tilings=3"])
def test_the_source_finds_the_same_cells(discretizer):
    agent = MonteCarloAgent(gym.make("CartPole-v1"), discretizer, seed=0, engine="python")
    exported = {}
    exec(trained(agent, 20).discretizer.source(), exported)
    rows = np.random.default_rng(0).normal(size=(100, 4)) * np.repeat([[0.1], [1e307]], 50, axis=0)
    for row in [*rows, *agent.discretizer.landmarks(agent.table)]:
        assert exported["cells_of"](row.tolist()) == list(agent.cells_of_row(row))
