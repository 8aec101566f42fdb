import numpy as np
import pytest
from gymnasium import spaces
from helpers import trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import ComponentError, Trajectory
from montecontrol.plugins import Adaptive, Forest, Identity, Seen

HUGE = spaces.MultiDiscrete([10**12] * 2)
STOCK, MASK = spaces.Box(0, 200, (3,), np.int32), spaces.Box(0, 255, (80,), np.uint8)


def learner(space=HUGE, **settings):
    return MonteCarloAgent.for_spaces(space, spaces.Discrete(2), engine="python", **settings)


def visit(agent, observation, reward=1.0):
    agent.learn(Trajectory([observation] * 2, [0], [reward], terminated=True))


def test_each_observation_keeps_its_own_value_up_to_the_last_cell():
    agent = learner(discretizer="seen:cells=61")
    observations = [(10**11 + i, j) for i in range(6) for j in range(10)]
    for reward, observation in enumerate(observations):
        visit(agent, observation, reward)
    assert [agent.action_values(each)[0] for each in observations] == list(range(60))
    exported = {}
    exec(agent.discretizer.source(), exported)
    assert [exported["cell"]([float(i), float(j)]) for i, j in observations] == [*range(1, 61)]


def test_asking_about_an_observation_gives_it_no_cell():
    agent = learner()
    visit(agent, (1, 2))
    assert (agent.cell((2, 1)), agent.action_values((2, 1)).tolist()) == (0, [0, 0])
    assert "Met 1 different" in agent.discretizer.report(agent.table)[0]


def test_when_it_is_full_it_says_so_and_loses_nothing():
    agent = learner(discretizer="seen:cells=2")
    visit(agent, (1, 2), 5)
    with pytest.raises(ComponentError, match=r"is full.*seen:cells="):
        visit(agent, (3, 4))
    visit(agent, (1, 2), 5)
    assert (agent.episodes, agent.table.values.tolist()) == (2, [[0, 0], [5, 0]])


@pytest.mark.parametrize("background", [0.0, -1.0])
def test_wide_one_hot_observations_are_told_apart_in_little_room(background):
    agent = learner(spaces.Box(-1, 1, (10_000,)), max_steps=2)
    places = [0, 1, 4321, 9999]
    rows = np.where(np.arange(10_000) == np.array(places)[:, None], 1.0, background)
    for place, row in zip(places, rows, strict=True):
        visit(agent, row, place)
    assert [agent.action_values(row)[0] for row in rows] == places
    np.testing.assert_array_equal(agent.discretizer.ranges(np.arange(1, 5))[..., 0], rows)
    assert agent.discretizer.cells > 10_000
    assert agent.discretizer.entry_values.nbytes < 100e6


def test_wide_observations_that_differ_everywhere_fill_it_and_lose_nothing():
    agent = learner(spaces.Box(0, 9, (2000,)), discretizer="seen:cells=10", max_steps=2)
    visit(agent, np.zeros(2000), 5)
    with pytest.raises(ComponentError, match="differ on too many axes"):
        visit(agent, np.ones(2000))
    assert (agent.action_values(np.zeros(2000))[0], agent.cell(np.ones(2000))) == (5, 0)


def test_it_learns_what_identity_learns():
    settings = {"improver": "fixed", "seed": 0, "engine": "python"}
    one, other = (
        trained(MonteCarloAgent("frozen-lake", each, **settings), 300)
        for each in ("seen", "identity")
    )
    assert other.table.values.any()
    for state in range(16):
        np.testing.assert_array_equal(one.action_values(state), other.action_values(state))


@pytest.mark.parametrize(
    ("space", "monte_carlo", "bootstrapped"),
    [
        (spaces.Discrete(500), Identity, Identity),
        (spaces.Box(-1, 1, (3, 3), np.int8), Identity, Identity),
        (HUGE, Seen, Seen),
        (spaces.Box(0, 255, (7, 7, 3), np.uint8), Seen, Seen),
        (spaces.Box(0, 2, (42,), np.int8), Seen, Seen),
        (spaces.Box(0, 1000, (3,), np.int64), Adaptive, Forest),
        (spaces.Box(0, 1, (2,)), Adaptive, Forest),
        (spaces.Box(0, 1000, (33,), np.int64), Adaptive, Forest),
        (spaces.Dict(state=STOCK), Adaptive, Forest),
        (spaces.Tuple([STOCK, spaces.Discrete(7)]), Adaptive, Forest),
        (spaces.Dict(state=STOCK, action_mask=MASK), Adaptive, Forest),
        (spaces.Dict(state=spaces.Discrete(9), action_mask=MASK), Seen, Seen),
        (spaces.Dict(state=spaces.Discrete(9), action_mask=spaces.Box(0, 1, (2,))), Seen, Seen),
        (spaces.Dict(view=spaces.Box(0, 255, (5, 5), np.uint8), stock=STOCK), Seen, Seen),
        (spaces.Box(-np.inf, np.inf, (50, 50)), Seen, Seen),
    ],
)
def test_the_default_discretizer(space, monte_carlo, bootstrapped):
    assert type(learner(space).discretizer) is monte_carlo
    assert type(learner(space, estimator="lambda-return").discretizer) is bootstrapped
