import attrs
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import trained
from hypothesis import given
from hypothesis import strategies as st

from montecontrol.agents import MonteCarloAgent
from montecontrol.core import Axes, InputError, Task
from montecontrol.core.capabilities import set_up
from montecontrol.plugins import Adaptive, Identity, Quantile, Uniform

LINE = spaces.Box(-np.inf, np.inf, (1,), np.float64)


def ready(discretizer, space=LINE, sample=None):
    return set_up(discretizer, Task(Axes.of(space), 2, 1.0, 10, sample))


def cells(discretizer, *values):
    return [discretizer.cell(np.array([value], float)) for value in values]


def test_the_upper_bound_is_in_the_last_bin():
    assert cells(ready(Uniform(4, 0, 1)), -5, 0, 0.25, 0.99, 1, 1e300) == [0, 0, 1, 3, 3, 3]


def test_a_narrow_range_is_still_evenly_divided():
    middles = 1 + (np.arange(10) + 0.5) * 1e-9
    assert cells(ready(Uniform(10, 1, 1 + 1e-8)), *middles) == list(range(10))


@given(st.floats(-1e6, 1e6), st.floats(1e-8, 1e6), st.integers(3, 40), st.booleans())
def test_uniform_bins_are_numpys_even_next_to_an_edge(low, width, bins, outer):
    edges = np.linspace(low, low + width, bins - 1 if outer else bins + 1)
    probes = np.concatenate([edges, np.nextafter(edges, -np.inf), edges + width / bins / 3])
    expected = np.digitize(probes, edges if outer else edges[1:-1])
    assert cells(ready(Uniform(bins, low, low + width, outer)), *probes) == expected.tolist()


def test_quantile_bins_hold_equal_shares():
    sample = np.random.default_rng(0).exponential(size=(4000, 1))
    quantile = ready(Quantile(4, 4000), sample=lambda count: sample[:count])
    assert np.bincount(cells(quantile, *sample[:, 0])).tolist() == [1000] * 4


def test_identity_numbers_every_element_once():
    space = spaces.Dict(b=spaces.MultiDiscrete([2, 3], start=[-1, 5]), a=spaces.MultiBinary(2))
    axes, identity = Axes.of(space), ready(Identity(), space)
    assert [identity.cell(axes.flatten(axes.nth(n))) for n in range(24)] == list(range(24))
    assert all(axes.nth(n) in space for n in range(24))


@pytest.mark.parametrize(
    ("discretizer", "message"),
    [
        ("uniform", r"axes \[1, 3\] are unbounded"),
        ("uniform:low=[0,0],high=1", "one for each of 4 axes"),
        ("uniform:low=1,high=0", "low must be below high"),
        ("uniform:bins=1000,low=0,high=1", "too large.*20,000,000"),
        ("adaptive:cells=1000000000000", "too large"),
        ("identity", "needs discrete observations"),
    ],
)
def test_refusals(discretizer, message):
    with pytest.raises(InputError, match=message):
        MonteCarloAgent("CartPole-v1", discretizer)


def test_a_box_at_float32s_limit_is_unbounded():
    limit = np.finfo(np.float32).max
    with pytest.raises(InputError, match="unbounded"):
        ready(Uniform(), spaces.Box(-limit, limit, (1,)))


def test_the_report_names_the_axis_that_was_outside():
    bins = Uniform(3, [-9, -9, -0.001, -9], [9, 9, 0.001, 9])
    agent = trained(MonteCarloAgent("cartpole", bins, seed=0, engine="python"), 50)
    visited, *outside = agent.discretizer.report(agent.table)
    assert visited == f"Visited {(agent.table.counts.sum(axis=1) > 0).sum()} of 81 cells."
    assert [line[:6] for line in outside] == ["Axis 2"]


def seen_through(transform, width):
    space = spaces.Box(-np.inf, np.inf, (width,), np.float64)
    return gym.wrappers.TransformObservation(gym.make("CartPole-v1"), transform, space)


def test_adaptive_is_indifferent_to_scale_offset_and_constant_axes():
    scale, offset = np.array([1e6, 1e-6, 3, 0.1]), np.array([-5e6, 0, 100, 1])
    views = (
        seen_through(lambda x: x.astype(float), 4),
        seen_through(lambda x: x * scale + offset, 4),
        seen_through(lambda x: np.array([7, *x[:2], -1, *x[2:]], float), 6),
    )
    first, *others = (MonteCarloAgent(v, Adaptive(patience=3), seed=0).train(120) for v in views)
    assert first.returns[-20:].mean() > 2 * first.returns[:20].mean()
    for other in others:
        assert other.returns.tolist() == first.returns.tolist()


def test_adaptive_separates_discrete_values_and_stops_there():
    agent = trained(MonteCarloAgent("gridworld", Adaptive(patience=3), seed=0), 1500)
    assert len({agent.cell(state) for state in range(1, 15)}) == agent.discretizer.used[0] == 14


def test_adaptive_keeps_to_its_cap_and_its_boxes_are_its_cells():
    agent = trained(MonteCarloAgent("cartpole", Adaptive(9, 1, 1), max_steps=30, seed=0), 100)
    boxes = agent.discretizer.boxes()
    assert len(boxes) == 9
    for row in agent.task.sample(200):
        holds = ((boxes[..., 0] <= row) & (row < boxes[..., 1])).all(axis=1)
        assert np.flatnonzero(holds).tolist() == [agent.cell(row)]


def test_one_object_serves_two_agents():
    shared = Adaptive(patience=1)
    busy, idle = (MonteCarloAgent("cartpole", shared, seed=0) for _ in range(2))
    assert trained(busy, 20).discretizer.used[0] > 1 == idle.discretizer.used[0]
    assert attrs.asdict(shared)["used"].size == 0
