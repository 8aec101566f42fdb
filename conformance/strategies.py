"""Hypothesis strategies for what components are given."""

import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from hypothesis import strategies as st

from ..core import Axes, Bools, Choice, Episode, Floats, Ints, Model
from ..envs import FiniteMDP

LARGEST = sys.float_info.max
SMALL_NUMBERS = st.sampled_from([0, 1, -1, 2, -3, 0.5, 10, 0.001])
_COUNTS = st.sampled_from([1, 2, 0, 3, 5, 10, 1000, 10**9])
_VARIANCES = st.sampled_from([1, 0.25, 0, 1e-200, 1e300])
_REWARDS, _TARGETS = st.integers(-3, 3) | st.floats(-1e6, 1e6), st.sampled_from([0.5, 1, 0])


@functools.cache
def _rows(entries: st.SearchStrategy[Any], size: int, dtype: type) -> st.SearchStrategy[Any]:
    """Arrays of `size` entries, each drawn from `entries`."""
    return st.tuples(*[entries] * size).map(lambda row: np.array(row, dtype))


@functools.cache
def value_rows(actions: int) -> st.SearchStrategy[Floats]:
    """Rows of `actions` finite values: tied, ordinary, and as large as a float can be."""
    extreme = st.sampled_from([0.0, 1e3, -1e3, 1e308, -1e308, LARGEST, -LARGEST, 5e-324])
    anything = st.floats(allow_nan=False, allow_infinity=False)
    kinds = (st.integers(-1, 1), st.floats(-10, 10), extreme, anything)
    return st.one_of([_rows(entries, actions, float) for entries in kinds])


@functools.cache
def masks(actions: int) -> st.SearchStrategy[Bools]:
    """Masks over `actions` actions, of which at least one is legal."""
    flags = _rows(st.sampled_from([True, True, False]), actions, bool)
    return flags.map(lambda mask: mask if mask.any() else np.arange(actions) == actions - 1)


@functools.cache
def lifetimes() -> st.SearchStrategy[int]:
    """Counts of episodes, from a first one to far beyond any schedule's end."""
    return (
        st.integers(0, 1) | st.integers(0, 10) | st.integers(0, 10**4) | st.integers(10**7, 10**9)
    )


@st.composite
def choices(draw: st.DrawFn, actions: int, cells: int = 1, small: bool = False) -> Choice:
    """Any `Choice` that an improver may be given, in a table of `cells` by `actions`.

    With `small`, its values are a few that are easy to work with by hand.
    """
    counts = draw(_rows(_COUNTS, actions, float))
    episode = draw(lifetimes())
    cell = draw(st.integers(0, cells - 1))
    return Choice(
        cell=cell,
        values=draw(_rows(SMALL_NUMBERS, actions, float) if small else value_rows(actions)),
        counts=counts,
        mask=draw(masks(actions)),
        episode=episode,
        visits=draw(st.integers(0, episode)),
        rng=np.random.default_rng(draw(st.integers(0, 100))),
        variances=draw(_rows(_VARIANCES, actions, float)),
        cells=np.array([cell], np.int64),
        observation=np.array([cell], float),
        step=draw(st.integers(0, 3)),
    )


def episode_of(
    cells: Sequence[int] | Ints,
    actions: Sequence[int] | Ints,
    rewards: Sequence[float] | Floats,
    **more: Any,
) -> Episode:
    """Write an `Episode` by hand, for a test of an estimator.

    Args:
        cells: the cell of each step.
        actions: the action of each step.
        rewards: the reward that followed each action.
        more: other fields of `Episode`, and `width`, the number of actions in its masks.

    Returns:
        An episode that, unless `more` says otherwise, is on-policy, has gamma 1 and terminates.
    """

    def firsts(keys: list[Any]) -> Bools:
        first = {key: t for t, key in reversed(list(enumerate(keys)))}
        return np.array([first[key] == t for t, key in enumerate(keys)], bool)

    steps, width = len(cells), more.pop("width", max(actions) + 1)
    shown = more.get("observations", np.array(cells, float).reshape(-1, 1))
    return Episode(
        number=0,
        gamma=1.0,
        observations=shown,
        cells=np.array(cells, np.int64),
        actions=np.array(actions, np.int64),
        rewards=np.array(rewards, float),
        first_pair=firsts(list(zip(cells, actions, strict=True))),
        first_cell=firsts(list(cells)),
        behaviour=np.full(steps, 0.5),
        target=np.full(steps, 0.5),
        places=np.array([*cells, -1], np.int64).reshape(-1, 1),
        masks=np.ones((steps + 1, width), bool),
        raw_rewards=np.array(rewards, float),
        final_observation=shown[-1].copy(),
        discounts=np.full(steps, float(more.get("gamma", 1.0))),
        rng=np.random.default_rng(0),
        final_probabilities=np.zeros(width),
    )._replace(**more)


def cut_short(episode: Episode, cell: int, value: float) -> Episode:
    """Make an episode end by a time limit.

    Args:
        episode: an episode that terminates.
        cell: the final observation's cell, and that observation itself.
        value: that cell's estimated value, which is discounted and added to the last reward.

    Returns:
        A copy that bootstraps.
    """
    places, rewards = episode.places.copy(), episode.raw_rewards.copy()
    places[-1], rewards[-1] = cell, rewards[-1] + episode.discounts[-1] * value
    return episode._replace(
        places=places,
        rewards=rewards,
        final_observation=np.full_like(episode.final_observation, cell),
        terminated=False,
        bootstraps=True,
        final_value=value,
        final_probabilities=episode.masks[-1] / episode.masks[-1].sum(),
    )


@st.composite
def episodes(
    draw: st.DrawFn,
    cells: int,
    actions: int,
    gamma: float = 1.0,
    repeats: bool = True,
    off_policy: bool = False,
) -> Episode:
    """Episodes of up to 12 steps, which terminate or are cut short.

    Args:
        cells: the number of cells in the table.
        actions: the number of actions.
        gamma: the discount.
        repeats: if false, no cell is visited twice, and the episode terminates.
        off_policy: whether `target` differs from `behaviour`.
    """
    step = st.tuples(st.integers(0, cells - 1), st.integers(0, actions - 1), _REWARDS)
    unique = None if repeats else lambda step: step[0]
    steps = draw(st.lists(step, min_size=1, max_size=12, unique_by=unique))
    more = {"number": draw(lifetimes()), "gamma": gamma, "width": actions}
    episode = episode_of(*zip(*steps, strict=True), **more)
    if repeats and draw(st.booleans()):
        episode = cut_short(episode, draw(st.integers(0, cells - 1)), 0.0)
    if off_policy:
        return episode._replace(target=draw(_rows(_TARGETS, len(steps), float)))
    return episode


def observations(space: Space[Any], beyond: bool = False) -> st.SearchStrategy[Floats]:
    """Observations as components get them: one row of floats.

    Args:
        space: the observation space.
        beyond: whether real axes may exceed their bounds.
    """

    def axis(low: float, high: float, discrete: bool) -> st.SearchStrategy[float]:
        if discrete:
            low, high = int(max(low, -(2**53))), int(min(high, 2**53))
            return (st.integers(low, high) | st.sampled_from([low, high])).map(float)
        low, high = max(low, -LARGEST), min(high, LARGEST)
        inside = st.floats(low, high) | st.sampled_from([low, high, min(max(0.0, low), high)])
        return inside | st.floats(-LARGEST, LARGEST) if beyond else inside

    axes = Axes.of(space)
    return st.tuples(*map(axis, axes.low.tolist(), axes.high.tolist(), axes.discrete)).map(np.array)


@st.composite
def mdps(draw: st.DrawFn, max_states: int = 5, max_actions: int = 3) -> FiniteMDP:
    """Small stochastic MDPs with loops. Every step has a chance of ending the episode.

    Args:
        max_states: the most states, inclusive.
        max_actions: the most actions, inclusive.
    """
    states, actions = draw(st.integers(1, max_states)), draw(st.integers(1, max_actions))
    outcome = st.tuples(st.integers(1, 4), st.integers(0, states - 1), st.integers(-3, 3))

    def outcomes() -> list[tuple[float, int, float, bool]]:
        drawn = draw(st.lists(outcome, min_size=2, max_size=4))
        total = sum(weight for weight, _, _ in drawn)
        return [(w / total, after, reward, i == 0) for i, (w, after, reward) in enumerate(drawn)]

    table = [[outcomes() for _ in range(actions)] for _ in range(states)]
    return FiniteMDP(Model.from_table(table, np.full(states, 1 / states)))
