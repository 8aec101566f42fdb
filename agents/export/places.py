"""Where an agent has been, as its discretizer describes it."""

from collections.abc import Sequence

import numpy as np

from ...core import Axes, ComponentError, InputError
from ...core.arrays import Floats, Ints
from ...core.capabilities import HasLandmarks, HasRanges, implements
from ...core.components import display_name
from .naming import names, short_range
from .subject import Subject, overlaps

SPOT_CHECKS = 50


def visited(agent: Subject) -> Ints:
    return np.flatnonzero((agent.table.visits > 0) | agent.table.counts.any(axis=1))


def ranges_of(agent: Subject, cells: Ints) -> Floats | None:
    """As `HasRanges` gives them, but on a discrete axis from one whole number to another."""
    discretizer, axes = agent.discretizer, agent.task.axes
    if not implements(discretizer, HasRanges) or overlaps(agent):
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
    for cell, point in zip(cells[some], inside(ranges[some], axes), strict=True):
        if np.isfinite(point).all() and (found := agent.discretizer.cell(point)) != cell:
            raise ComponentError(
                f"The discretizer {display_name(discretizer)} puts {point.tolist()} in cell {found}, "
                f"but its `ranges` put it in cell {cell}."
            )
    return ranges


def inside(ranges: Floats, axes: Axes) -> Floats:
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


def landmarks_of(agent: Subject) -> Floats | None:
    """Each once, and with whole numbers on discrete axes."""
    discretizer, axes = agent.discretizer, agent.task.axes
    if not implements(discretizer, HasLandmarks):
        return None
    rows = np.array(discretizer.landmarks(agent.table), float).reshape(-1, len(axes))
    rows = rows[np.isfinite(rows).all(axis=1)].clip(axes.low, axes.high)
    return np.unique(np.where(axes.discrete, rows.round(), rows), axis=0)


def whereabouts(agent: Subject) -> tuple[Floats, Floats]:
    """Observations that stand for the places visited, and how often each place was."""
    cells = visited(agent)
    if (ranges := ranges_of(agent, cells)) is not None:
        rows = inside(ranges, agent.task.axes)
        known = np.isfinite(rows).all(axis=1)
        return rows[known], agent.table.visits[cells[known]].astype(float)
    if (rows := landmarks_of(agent)) is None:
        return np.zeros((0, len(agent.task.axes))), np.zeros(0)
    return rows, np.array([agent.table.visits[agent.cells_of_row(row)].mean() for row in rows])


def has_cell(agent: Subject, row: Floats) -> bool:
    try:
        agent.cells_of_row(row)
    except InputError:
        return False
    return True


def describe(agent: Subject, cells: Sequence[int] | Ints) -> list[str]:
    """What each of these visited cells holds, such as "stock 3, price [0.5, 1)"."""
    ranges, axes = ranges_of(agent, np.asarray(cells, np.int64)), names(agent).axes
    return [
        f"cell {cell}"
        if ranges is None or np.isnan(ranges[index]).any()
        else ", ".join(
            f"{name} {short_range(*ends)}"
            for name, ends in zip(axes, ranges[index].tolist(), strict=True)
        )
        for index, cell in enumerate(cells)
    ]
