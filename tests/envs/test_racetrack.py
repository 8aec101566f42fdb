"""The racetrack, against the rules of the book played one move at a time."""

import math
from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
import pytest

from montecontrol.agents import MonteCarloAgent
from montecontrol.analysis import exact_return, solve
from montecontrol.core import InputError
from montecontrol.envs import Racetrack, make_env

TRACK = ["#.....G", "..#...G", "....###", "...####", "#..####", "#SS####"]


def drive(row, column, up, right):
    """The state that a move ends in, or None off the track."""
    for share in (Fraction(k, 97) for k in range(1, 98)):
        r, c = row - round(up * share), column + round(right * share)
        cell = TRACK[r][c] if r >= 0 and c < len(TRACK[0]) else "#"
        if cell in "#G":
            return (r, c, 0, 0) if cell == "G" else None
    return row - up, column + right, up, right


def test_every_move_follows_the_rules():
    model, found = Racetrack(TRACK, noise=0.25).model(), defaultdict(Counter)
    shown = [tuple(row) for row in model.observations.astype(int).tolist()]
    for i, pair in enumerate(model.pairs):
        outcome = shown[model.next_states[i]], model.rewards[i], model.ends[i]
        found[divmod(pair, 9)][outcome] += model.probabilities[i]
    starts = [(5, 1, 0, 0), (5, 2, 0, 0)]
    assert [shown[state] for state in np.flatnonzero(model.start)] == starts
    landings = {shown[state]: drive(*shown[state]) for state in np.flatnonzero(model.live)}
    for state in np.flatnonzero(model.live):
        row, column, up, right = shown[state]
        for action in range(9):
            speeds = up + action // 3 - 1, right + action % 3 - 1
            moving = any(speeds) or TRACK[row][column] == "S"
            assert model.legal[state, action] == (moving and set(speeds) <= set(range(5)))
            if model.legal[state, action]:
                expected = Counter()
                for chance, taken in ((0.75, speeds), (0.25, (up, right))):
                    landing = landings[row, column, *taken]
                    for after in [landing] if landing else starts:
                        ends = TRACK[after[0]][after[1]] == "G"
                        expected[after, -1, ends] += chance / (1 if landing else 2)
                assert found[state, action] == expected


def test_a_straight_takes_1_2_3_4_4_cells():
    for cells in (1, 3, 4, 10, 11, 14, 15):
        steps = next(n for n, gone in enumerate((0, 1, 3, 6, 10, 14, 18)) if gone >= cells)
        assert solve(Racetrack("S" + "." * (cells - 1) + "G", noise=0)).expected_return == -steps
    assert solve(Racetrack("SG")).expected_return == pytest.approx(-1 / 0.9)


def test_it_is_learned_and_saved():
    agent = MonteCarloAgent(Racetrack(TRACK), seed=0, engine="python")
    agent.train(1500)
    assert exact_return(agent) > 1.25 * solve(agent.env).expected_return
    agent.save("agent.npz")
    assert exact_return(MonteCarloAgent.load("agent.npz")) == exact_return(agent)


def test_the_default_track():
    env = make_env("racetrack")
    assert env.floor_plan().shape == (32, 17)
    assert env.render(np.array([31.0, 3, 0, 0])).shape == (224, 119, 3)
    assert -13 < solve(env).expected_return < -10


def test_a_route_breaks_at_a_crash():
    shown = [(5, 1, 0, 0), (4, 2, 1, 1), (5, 2, 0, 0), (4, 2, 1, 0), (0, 6, 0, 0)]
    points = [(5, 1), (4, 2), (math.nan, math.nan), (5, 2), (4, 2), (0, 6)]
    np.testing.assert_array_equal(Racetrack(TRACK).route(np.array(shown, float)), points)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": TRACK[::-1]}, "only drives up and to the right"),
        ({"map": "..G"}, "no start"),
        ({"map": "S.F"}, "'F'.*legend"),
        ({"map": "SoG", "legend": {"o": "pit"}}, "cannot have"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        Racetrack(**options)
