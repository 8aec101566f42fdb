"""What is kept for each cell has one owner, and all that is written is guarded."""

import copy
import math

import attrs
import numpy as np
import pytest
from gymnasium import spaces
from helpers import Bandit, assert_same, trained

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import ComponentError, InputError, Registry, Table, array_field, compilable
from montecontrol.plugins import FirstVisit, epsilon_greedy

ENGINES = ["python", "compiled"]
NAN_IN_A_COLUMN, RAISES, NAN_ELSEWHERE, NEGATIVE_WEIGHT = range(1, 5)


@compilable
@attrs.define
class Tally:
    """Keeps the best reward of each pair, and prefers by it."""

    best: np.ndarray = array_field()
    steps: np.ndarray = array_field()
    fresh: np.ndarray = array_field()
    fault: np.ndarray = attrs.field(init=False, factory=lambda: np.zeros(1, int))

    def setup(self, task):
        self.best = task.column("best", initial=-math.inf)
        self.steps = task.column("steps", 2, on_split="scale")
        self.fresh = task.column("fresh", per="cell", on_split="reset")

    def update(self, table, episode):
        fault = self.fault[0]
        for t in range(len(episode.cells)):
            cell, action = episode.cells[t], episode.actions[t]
            table.add(cell, action, episode.rewards[t], -1.0 if fault == NEGATIVE_WEIGHT else 1.0)
            self.best[cell, action] = max(self.best[cell, action], episode.rewards[t])
            self.steps[cell, action, 1] += math.nan if fault == NAN_IN_A_COLUMN else 1
            self.fresh[cell] += 1
        if fault == RAISES:
            raise ValueError("midway")
        if fault == NAN_ELSEWHERE:
            table.values[0, 0] = math.nan  # A terminal cell.

    def probabilities(self, choice, out):
        epsilon_greedy(self.best[choice.cell], choice.mask, 0.5, out)


def test_a_split_carries_every_column_by_its_rule():
    agent = trained(MonteCarloAgent("gridworld", estimator=Tally(), seed=0), 50)
    table, before = agent.table, copy.deepcopy(agent.table)
    table.split(5, 0, keep=2)
    for cell in (5, 0):
        assert table.columns["best"][cell].tolist() == before.columns["best"][5].tolist()
        assert table.columns["steps"][cell, :, 1] == pytest.approx(table.counts[cell])
        assert table.columns["fresh"][cell] == 0 < before.columns["fresh"][5]
    assert table.counts[5].max() == 2 < before.counts[5].max()


def test_state_values_follow_a_split():
    agent = MonteCarloAgent("cartpole", "adaptive:patience=2", "weighted", gamma=1, seed=0)
    used = trained(agent, 60).table.counts.any(axis=1)
    assert used.sum() > 4
    assert agent.estimator.states.values[used].min() >= 1  # Every return is.


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        (NAN_IN_A_COLUMN, ComponentError, "estimator Tally made a value, count, weight or column"),
        (
            NEGATIVE_WEIGHT,
            ComponentError,
            "estimator Tally gave a return a weight that is negative",
        ),
        (RAISES, ValueError, "midway"),
    ],
)
def test_a_failed_update_is_taken_back_columns_and_all(engine, fault, error, message):
    agent, twin = (
        trained(MonteCarloAgent("gridworld", estimator=Tally(), seed=0, engine=engine), 7)
        for _ in range(2)
    )
    agent.estimator.fault[0] = fault
    with pytest.raises(error, match=message):
        agent.train(3)
    assert_same(agent, twin)
    agent.estimator.fault[0] = 0
    assert_same(trained(agent, 5), trained(twin, 5))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_nan_where_the_episode_did_not_go_does_not_stay(engine):
    agent = MonteCarloAgent("gridworld", estimator=Tally(), seed=0, engine=engine)
    agent.table.values[0, 0] = 7
    agent.estimator.fault[0] = NAN_ELSEWHERE
    with pytest.raises(ComponentError, match="Tally wrote nan into the table's values, in cell 0"):
        agent.train(3)
    assert agent.table.values[0, 0] == 7


class Spoils:
    cells = 16

    def cell(self, observation):
        return int(observation[0])

    def refine(self, table, episode):
        table.weights[episode.cells[0]] = math.inf


def test_nor_does_what_refine_spoils():
    agent = MonteCarloAgent("gridworld", Spoils(), seed=0)
    with pytest.raises(ComponentError, match=r"discretizer Spoils wrote inf .* after episode 0"):
        agent.train(3)
    assert np.isfinite(agent.table.weights).all()


def test_one_object_as_estimator_and_improver_stays_one():
    both, registry = Tally(), Registry()
    registry.register("tally", Tally)
    agent = MonteCarloAgent(Bandit(spaces.Discrete(3)), None, both, both, seed=0, registry=registry)
    trained(agent, 40).save("agent.npz")
    loaded = MonteCarloAgent.load("agent.npz", Bandit(spaces.Discrete(3)), registry=registry)
    for each in (agent, loaded, copy.deepcopy(agent)):
        assert each.estimator is each.improver is not both
        assert each.improver.best is each.table.columns["best"]
        assert each.probabilities(0) == pytest.approx([1 / 6, 1 / 6, 2 / 3])


class Reads:
    def __init__(self, name):
        self.name = name

    def setup(self, task):
        self.column = task.columns[self.name]

    def probabilities(self, choice, out):
        epsilon_greedy(self.column[choice.cell], choice.mask, 0.0, out)


def test_an_improver_reads_only_a_column_that_is_there():
    agent = MonteCarloAgent("gridworld", estimator=Tally(), improver=Reads("best"))
    assert agent.improver.column is agent.estimator.best
    with pytest.raises(InputError, match="Did you mean 'best'"):
        MonteCarloAgent("gridworld", estimator=Tally(), improver=Reads("bset"))


def test_a_plugins_target_and_schedule_are_set_up():
    class Aims(Tally):
        target = Reads("best")

    class Sized:
        def setup(self, task):
            self.value = 1 / task.actions

        def at(self, episode, visits):
            return getattr(self, "value", 0)

    improver = {"name": "epsilon-greedy", "epsilon": Sized()}
    agent = MonteCarloAgent("gridworld", estimator=Aims(), improver=improver, seed=0)
    assert agent.train(3).epsilon.tolist() == [0.25] * 3
    assert agent.target.column is agent.estimator.best


def test_cells_that_overlap_share_one_error():
    table, cells = Table.zeros(3, 1), np.array([0, 1, 2])
    table.add(0, 0, 2.0)
    table.add(1, 0, 6.0)
    assert (table.read(cells, 0), table.count(cells, 0)) == (4, 2 / 3)
    table.write(cells, 0, 10.0)
    assert table.values[:, 0].tolist() == [2 + 3, 6 + 3, 10]


def test_the_variance_is_that_of_the_mean():
    table, returns = Table.zeros(1, 1), np.random.default_rng(0).normal(3, 2, 5000)
    for g in returns:
        table.add(0, 0, g)
    assert table.variances[0, 0] == pytest.approx(returns.var() / 5000, rel=0.02)


class Twice:
    cells, overlap = 32, 2

    def cell(self, observation):
        return int(observation[0])

    def cells_of(self, observation, out):
        out[:] = observation[0], observation[0] + 16


def test_an_estimator_that_reaches_into_the_arrays_is_refused_where_cells_overlap():
    class Reaches(FirstVisit):
        def update(self, table, episode):
            table.values[episode.cells, episode.actions] = 1

    for estimator in (Reaches(), "weighted"):
        with pytest.raises(
            InputError, match=r"Twice puts an observation in 2 cells.*(Reaches|Weighted)"
        ):
            MonteCarloAgent("gridworld", Twice(), estimator)
    one, two = (
        MonteCarloAgent("gridworld", d, "every-visit", "softmax", seed=0) for d in (None, Twice())
    )
    assert trained(two, 30).table.values == pytest.approx(
        np.tile(trained(one, 30).table.values, (2, 1))
    )
