"""The cells that an agent has visited, as ranges of observations, as points and as text."""

import numpy as np

from ...core import Axes, ComponentError, Floats, Ints
from ...core.capabilities import has
from ...core.components import display_name
from ...envs.gymnasium.normalization import Normalization
from .decisions import decisions_at, decisions_in
from .neighbourhoods import Neighbourhoods
from .values import ReadableAgent, has_own_cells

SPOT_CHECKS = 50
"""The number of cells at which a discretizer's `ranges` are checked against its `cell`."""


def visited(agent: ReadableAgent) -> Ints:
    """The cells in which the agent has acted or learned."""
    return np.flatnonzero((agent.table.visits > 0) | agent.table.counts.any(axis=1))


def ranges_of(agent: ReadableAgent, cells: Ints) -> Floats | None:
    """The bounds of some cells.

    Args:
        agent: A `MonteCarloAgent`.
        cells: The cells' numbers.

    Returns:
        `[cell, axis, (low, high)]` as `HasRanges` gives it, but with whole numbers on discrete
        axes. None if the discretizer has no ranges, or its cells overlap.

    Raises:
        ComponentError: If the discretizer's `ranges` have the wrong shape or contradict its `cell`.
    """
    discretizer, axes = agent.discretizer, agent.task.axes
    if not (has(discretizer, "ranges") and has_own_cells(agent)):
        return None
    shape = (len(cells), len(axes), 2)
    ranges = np.array(discretizer.ranges(cells), float) if len(cells) else np.zeros(shape)
    if ranges.shape != shape:
        raise ComponentError(
            f"The discretizer {display_name(discretizer)} gave ranges of shape {ranges.shape}, and "
            f"{shape} is needed: a (low, high) for each cell and axis."
        )
    low, high = ranges[..., 0], ranges[..., 1]
    whole = axes.discrete & (low < high)
    first, stop = np.ceil(np.maximum(low, axes.low)), np.ceil(np.minimum(high, axes.high + 1))
    whole &= first < stop  # Otherwise the cell lies outside the space.
    np.copyto(low, first, where=whole)
    np.copyto(high, np.where(stop == first + 1, first, stop), where=whole)
    # A subclass may have changed `cell`, and kept the `ranges` of its parent.
    some = slice(None, None, len(cells) // SPOT_CHECKS + 1)
    for cell, point in zip(cells[some], _points_in(ranges[some], axes), strict=True):
        if np.isfinite(point).all() and (found := agent.discretizer.cell(point)) != cell:
            raise ComponentError(
                f"The discretizer {display_name(discretizer)} puts {point.tolist()} in cell "
                f"{found}, but its `ranges` put it in cell {cell}."
            )
    return ranges


def _points_in(ranges: Floats, axes: Axes) -> Floats:
    """A point in each cell: its middle or, if it is open, just beside its edge."""
    low, high = ranges[..., 0], ranges[..., 1]
    with np.errstate(invalid="ignore"):
        middle = low / 2 + high / 2
    anywhere = np.clip(0, axes.low, axes.high)
    point = np.select(
        [np.isinf(low) & np.isinf(high), np.isinf(low), ~(middle < high)],
        [anywhere, high - np.maximum(abs(np.nan_to_num(high)) * 1e-9, 1e-9), low],
        middle,
    )
    return np.where(axes.discrete & (np.floor(point) >= low), np.floor(point), point)


def landmarks_of(agent: ReadableAgent) -> Floats | None:
    """Points that stand for the policy, each once; None if there are cells but no landmarks."""
    discretizer, axes = agent.discretizer, agent.task.axes
    if has(discretizer, "landmarks"):
        rows = np.array(discretizer.landmarks(agent.table), float).reshape(-1, len(axes))
    elif agent.task.linear:
        near = Neighbourhoods.of(agent)
        rows = near.landmarks if near else points_across(axes)
    else:
        return None
    rows = rows[np.isfinite(rows).all(axis=1)].clip(axes.low, axes.high)
    return np.unique(np.where(axes.discrete, rows.round(), rows), axis=0)


def visited_points(agent: ReadableAgent) -> tuple[Floats, Floats]:
    """An observation for each visited cell or landmark, and its number of visits."""
    cells = visited(agent)
    if (ranges := ranges_of(agent, cells)) is not None:
        rows = _points_in(ranges, agent.task.axes)
        known = np.isfinite(rows).all(axis=1)
        return rows[known], decisions_in(agent, cells[known]).visits
    if (rows := landmarks_of(agent)) is None:
        return np.zeros((0, len(agent.task.axes))), np.zeros(0)
    return rows, decisions_at(agent, rows).visits


def points_across(axes: Axes) -> Floats:
    """Random points all over the space. An infinite end counts as 1 from the point nearest 0."""
    middle = np.clip(0, axes.low, axes.high)
    low = np.where(np.isfinite(axes.low), axes.low, middle - 1)
    high = np.where(np.isfinite(axes.high), axes.high, middle + 1)
    rows = np.vstack([low, high, np.random.default_rng(0).uniform(low, high, (200, len(axes)))])
    return np.where(axes.discrete, rows.round(), rows)


def in_own_units(ranges: Floats, normalization: Normalization) -> Floats:
    """Convert ranges of normalized observations to the environment's raw units."""
    if not normalization:
        return ranges
    low, high = ranges[..., 0], ranges[..., 1]
    # A single normalized value stands for all the raw values that round to it.
    after = np.nextafter(low.astype(np.float32), np.float32(np.inf))
    ends = low, np.where(low == high, after, high)
    return np.stack([normalization.undo_edges(end) for end in ends], axis=-1)
