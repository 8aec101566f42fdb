"""Matrix MDPs and grids."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import policy_value, solve
from montecontrol.core import InputError
from montecontrol.envs import GridWorld, MatrixMDP

AXES = ("state", "action", "next")
RNG = np.random.default_rng(0)
T, R = RNG.dirichlet(np.ones(3), (3, 2)), RNG.normal(size=(3, 2, 3))
MAP = "S.#\n.X.\n..G\n"


def first_action_values(rewards):
    return np.linalg.solve(np.eye(3) - 0.9 * T[:, 0], (T * rewards).sum(axis=2)[:, 0])


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_any_stated_order_is_the_same_mdp(order):
    axes = ",".join(AXES[axis] for axis in order)
    pair = R[..., 0] if order.index(0) < order.index(1) else R[..., 0].T
    for given, full in ((R.transpose(order), R), (pair, R[..., :1]), (R[0, 0], R[0, 0])):
        env = MatrixMDP(T.transpose(order), axes, given)
        assert policy_value(env, [0, 0, 0], 0.9).values == pytest.approx(first_action_values(full))


def test_files_of_both_kinds():
    np.savez("mdp.npz", transitions=T.astype(np.float32), rewards=R)
    np.save("rewards.npy", R)
    for rewards in ("mdp.npz", "rewards.npy"):
        env = MatrixMDP("mdp.npz", "state,action,next", rewards)
        assert policy_value(env, [0, 0, 0], 0.9).values == pytest.approx(first_action_values(R))


def test_a_row_is_judged_with_rounding_in_mind():
    rows = T.copy()
    rows[1, 0] = 0.7, 0.2, 0.1
    assert MatrixMDP(rows, AXES, R).model().states == 3
    rows[1, 0] = 0.925, 0.075, 0.075
    with pytest.raises(InputError, match=r"sums to 1\.075, not 1, for state 1, action 0"):
        MatrixMDP(rows, AXES, R)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"axes": "next,action,state"}, 'would fit axes = "state,action,next"'),
        ({"axes": "state,acton,next"}, "Did you mean 'action'"),
        ({"transitions": T * np.nan}, "sums to nan"),
        ({"transitions": T + np.array([1, -1, 0])}, "negative"),
        ({"transitions": "absent.npy"}, "Cannot read absent.npy"),
        ({"rewards": R[0]}, r"must have the shape \(3, 2\)"),
        ({"rewards": R * np.inf}, "non-finite reward"),
        ({"terminal": [3]}, "from 0 to 2"),
        ({"terminal": [0], "start": 0}, "not terminal"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(InputError, match=message):
        MatrixMDP(**{"transitions": T, "axes": AXES, "rewards": R} | changes)


def test_a_pickle_is_not_opened():
    np.save("objects.npy", np.array([{}], object))
    with pytest.raises(InputError, match="not a whole file of numbers"):
        MatrixMDP("objects.npy", AXES, R)


def test_sampling_follows_the_tensor():
    env, rng, row = MatrixMDP(T, AXES, R), np.random.default_rng(0), np.zeros(1)
    seen = np.zeros(3)
    for _ in range(5000):
        row[0] = 2
        env.reset_to(row, rng)
        assert env.step(1, row, rng)[0] == R[2, 1, int(row[0])]
        seen[int(row[0])] += 1
    assert seen / 5000 == pytest.approx(T[2, 1], abs=0.03)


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
