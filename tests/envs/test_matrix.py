"""MDPs from arrays, tables and files."""

import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import io, sparse

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import policy_value, solve
from montecontrol.core import InputError
from montecontrol.envs import MatrixMDP

AXES = ("state", "action", "next")
RNG = np.random.default_rng(0)
T, R = RNG.dirichlet(np.ones(3), (3, 2)), RNG.normal(size=(3, 2, 3))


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
        ({"rewards": R[0, :, :2]}, r"must have the shape \(3, 2\)"),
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


PAIR = R[..., 0]
# A corridor: action 0 stays, action 1 moves on, and the last state absorbs.
CORRIDOR = np.stack([np.eye(4), np.eye(4)[[1, 2, 3, 3]]], axis=1)
# The forest-management example of MDP toolboxes, whose values at 0.9 are published with them.
FOREST = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
TIMBER, FOREST_VALUES = np.array([[0, 0], [0, 1], [4, 2]]), [26.244, 29.484, 33.484]


def values(env):
    return pytest.approx(solve(env, 0.9).values.tolist())


@pytest.mark.parametrize("axes", ["action,state,next", None])
@pytest.mark.parametrize("rewards", [TIMBER, TIMBER.T, sparse.csr_array(TIMBER)])
def test_arrays_as_toolboxes_keep_them(axes, rewards):
    assert values(MatrixMDP(FOREST, axes, rewards)) == FOREST_VALUES


def test_square_rewards_are_asked_about_only_where_the_readings_differ():
    moves, paid = [np.eye(2)[::-1], np.eye(2)], np.array([[0, 1], [5, 0]])
    with pytest.raises(InputError, match="reward_axes"):
        MatrixMDP(moves, "action,state,next", paid)
    for given, order in ((paid, "state,action"), (paid.T, "action,state")):
        env = MatrixMDP(moves, "action,state,next", given, order)
        assert solve(env, 0).action_values.tolist() == paid.tolist()
    assert solve(MatrixMDP(moves, "action,state,next", paid + paid.T), 0).values.tolist() == [6, 6]
    plain = MatrixMDP(np.swapaxes(moves, 0, 1), AXES, paid)
    assert solve(plain, 0).action_values.tolist() == paid.tolist()
    with pytest.raises(InputError, match="Say which is meant"):
        MatrixMDP(moves, rewards=paid)


@pytest.mark.parametrize("how", ["zeros", "legal"])
def test_actions_that_a_state_lacks_are_illegal(how):
    moves, legal = np.zeros((3, 2, 3)), np.array([[1, 0], [1, 1], [0, 0]])
    moves[..., 2] = legal if how == "zeros" else 1
    env = MatrixMDP(
        moves, AXES, [[-1, 9], [-5, -2], [0, 0]], legal=None if how == "zeros" else legal
    )
    assert solve(env).values.tolist() == [-1, -2, 0]
    agent = MonteCarloAgent(env, seed=0, engine="python")
    assert set(agent.train(100).returns) == {-1, -2, -5}


def test_sparse_stays_sparse_and_is_saved():
    size = 50_000
    onward = sparse.eye(size, k=1, format="csr")
    tracemalloc.start()
    env = MatrixMDP([onward, sparse.eye(size, k=2)], "action,state,next", [-onward, -onward * 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * size
    assert solve(env).values[[0, 1]].tolist() == [-1, 0]

    env = MatrixMDP([sparse.csr_matrix(matrix) for matrix in FOREST], rewards=TIMBER)
    MonteCarloAgent(env, engine="python").save("agent.npz")
    assert values(MonteCarloAgent.load("agent.npz").env) == FOREST_VALUES


def test_files_of_matlab_and_scipy():
    io.savemat("dense.mat", {"P": FOREST.transpose(1, 2, 0), "R": TIMBER})
    assert values(MatrixMDP("dense.mat", "state,next,action", "dense.mat")) == FOREST_VALUES
    cells = np.fromiter(map(sparse.csc_matrix, FOREST), object)
    io.savemat("cells.MAT", {"transitions": cells, "R": TIMBER}, appendmat=False)
    assert values(MatrixMDP("cells.MAT")) == FOREST_VALUES
    sparse.save_npz("stack.npz", sparse.csr_array(FOREST.reshape(6, 3)))
    assert values(MatrixMDP("stack.npz", "action,state,next", TIMBER)) == FOREST_VALUES
    io.savemat("vectors.mat", {"P": CORRIDOR, "R": [0, 0, 0, 1], "terminal": [0, 0, 0, 1]})
    assert solve(MatrixMDP("vectors.mat", AXES, terminal="vectors.mat")).expected_return == 1
    Path("cut.mat").write_bytes(Path("dense.mat").read_bytes()[:200])
    with pytest.raises(InputError, match="not a whole MATLAB file"):
        MatrixMDP("cut.mat")


TABLE = """state,action,next,probability,reward,done
0,0,1,0.25,4,False
0,0,1,0.25,8,False
0,0,0,0.5,0,True
1,0,0,1,1,True
1,1,0,1,2.5,True
"""


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", ",,\r\n") + ",,,,,,,\r\n",
        "sep=;\n" + TABLE.replace(",", ";").replace(".", ","),
        "My model\n\n" + TABLE.replace(",", "\t").replace("0.25", "25%").replace("0.5", "1/2"),
        TABLE.replace(",", ", ").replace("next", '"Next state"').replace("False", "0"),
    ],
)
def test_a_table_of_transitions(text):
    Path("mdp.csv").write_bytes(text.encode())
    for env in (MatrixMDP("mdp.csv"), MatrixMDP("mdp.csv", rewards="mdp.csv")):
        MonteCarloAgent(env, engine="python").save("agent.npz")
        assert solve(MonteCarloAgent.load("agent.npz").env).values.tolist() == [4.25, 2.5]


@pytest.mark.parametrize(
    "rewards",
    [
        "0,0\n0,1\n4,2\n",
        ",0,1\n0,0,0\n1,0,1\n2,4,2\n",
        "state,wait,cut\n1,0,0\n2,0,1\n3,4,2\n",
        "Timber\n;wait;cut\nyoung;0;0\nmiddle;0;1\nold;4,0;2\n",
        "wait,state,cut\n0,0,0\n0,1,1\n4,2,2\n",
        "# wait cut\n0 0\n0  1\n4e0 2\n",
        "action,state,reward\n1,1,1\n0,2,4\n1,2,2\n",
    ],
)
def test_matrices_in_csv(rewards):
    np.savetxt("moves.csv", FOREST.reshape(6, 3), delimiter=",")
    Path("rewards.csv").write_text(rewards)
    assert values(MatrixMDP("moves.csv", "action,state,next", "rewards.csv")) == FOREST_VALUES


@pytest.mark.parametrize(
    ("rewards", "message"),
    [
        ("0;0\n0;1.000\n4;2\n", r"rewards.csv, row 2, column 2: the mark in '1\.000'"),
        ('0,0\n0,"1,000"\n4,2\n', "rewards.csv, row 2, column 2: the mark in '1,000'"),
        ("0,0\n0\n4,2\n", "rewards.csv, row 2, column 2: .* not a blank"),
        ("state,wait,cut\n2,4,2\n0,0,0\n1,0,1\n", "count the rows in order"),
        ("state,action,reward\n1,1,1\n1,1,2\n", "two rewards for state 1, action 1"),
        ("state,action,reward\n1,2,1\n", "action 2, which does not exist"),
        ("state,wait,cut\n0,n/a,0\n1,0,1\n2,4,2\n", "rewards.csv, row 2, column 2: .* not 'n/a'"),
        ("", "no rows of numbers"),
    ],
)
def test_a_csv_that_is_unclear(rewards, message):
    Path("rewards.csv").write_text(rewards)
    with pytest.raises(InputError, match=message):
        MatrixMDP(FOREST, rewards="rewards.csv")


@pytest.mark.parametrize("cell", ["1,250.5", "1.250,5", "1 250,5", "1.2505E+03"])
def test_thousands_beside_decimals(cell):
    Path("rewards.csv").write_text(f"0;0\n0;0\n{cell};0\n")
    assert solve(MatrixMDP(FOREST, rewards="rewards.csv"), 0).values[2] == 1250.5


def test_transitions_are_never_taken_for_rewards():
    np.savez("named.npz", transitions=T)
    np.savez("unnamed.npz", T)
    np.save("plain.npy", T)
    np.savetxt("plain.csv", T.reshape(6, 3), delimiter=",")
    for file in ("named.npz", "unnamed.npz", "plain.npy", "plain.csv"):
        assert MatrixMDP(file, AXES, R).model().states == 3
        with pytest.raises(InputError, match=r"no (array called '|column of )rewards"):
            MatrixMDP(file, AXES, f"./{file}")
    with pytest.raises(InputError, match="no array called 'rewards'"):
        MatrixMDP(T, AXES, "named.npz")


@pytest.mark.parametrize("third", [0.3333, 0.333, 0.33333])
def test_rounded_rows_are_thirds(third):
    env = MatrixMDP(np.full((3, 1, 3), third), AXES, [3, 0, 0], start=[third] * 3)
    assert solve(env, 0.9).expected_return == pytest.approx(10, rel=1e-12)


@pytest.mark.parametrize("row", [(0.999, 0, 0), (0.5, 0.49, 0), (0.3333, 0.3333, 0.3323)])
def test_a_leak_is_not_rounding(row):
    with pytest.raises(InputError, match="not 1, for state 0, action 0"):
        MatrixMDP(np.tile(row, (3, 1, 1)), AXES, [3, 0, 0])


@pytest.mark.parametrize("terminal", [[0, 0, 0, 1], np.arange(4) == 3, [0.0, 0, 0, 1], [3], 3, {3}])
def test_terminal_as_flags_or_states(terminal):
    env = MatrixMDP(CORRIDOR, AXES, [-1, -1, -1, -1], terminal=terminal)
    assert solve(env).values.tolist() == [-3, -2, -1, 0]


@pytest.mark.parametrize("terminal", [[0, 0, 1], [False, True]])
def test_too_few_flags(terminal):
    with pytest.raises(InputError, match="flags, but there are 4 states"):
        MatrixMDP(CORRIDOR, AXES, [0, 0, 0, 0], terminal=terminal)


def test_an_absorbing_goal_that_pays_is_asked_about():
    with pytest.raises(InputError, match=r"state 3.* terminal = \[3\]"):
        MatrixMDP(CORRIDOR, AXES, [0, 0, 0, 1])
    once, always = (MatrixMDP(CORRIDOR, AXES, [0, 0, 0, 1], terminal=t) for t in ([3], []))
    assert [solve(env, 0.9).values[2] for env in (once, always)] == pytest.approx([1, 10])
