"""Discretizers with fixed bins on each axis. A value on an edge goes to the bin above it."""

import math
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ...core import (
    Axes,
    CompileTimeConstant,
    Episode,
    Floats,
    InputError,
    Ints,
    Table,
    Task,
    array_field,
    compilable,
    flag,
    integer,
    validated_field,
)
from ...core.errors import numbers
from ...core.table import check_table_size
from .source import list_literal

SAMPLE_EVERY = 16  # Steps between the observations that are compared with the bounds.
REPORTED_SHARE = 0.05  # The summary names an axis that is out of bounds at least this often.
SOURCE = """\
import bisect

# The edges between each axis's bins. A value on an edge goes to the bin above it.
{}

def cell(x):
    number = 0
    for value, edges in zip(x, EDGES):
        number = number * (len(edges) + 1) + bisect.bisect_right(edges, value)
    return number
"""


def as_counts(name: str, value: Any) -> int | list[int]:
    return [integer(name, n, 1) for n in value] if np.ndim(value) else integer(name, value, 1)


def as_bounds(name: str, value: Any) -> float | list[float]:
    return numbers(name, value).tolist()


def per_axis(name: str, value: Any, axes: Axes) -> list[Any]:
    """An option's value for each axis, from one number or from a list of them."""
    if np.shape(value) not in ((), (len(axes),)):
        raise InputError(f"{name} needs one number, or one for each of {len(axes)} axes: {value}.")
    return list(value) if np.ndim(value) else [value] * len(axes)


def given_bounds(axes: Axes, low: ArrayLike | None, high: ArrayLike | None) -> Floats:
    """Each axis's low and high, from the options of those names or else from the space."""
    low = np.array(per_axis("low", axes.low if low is None else low, axes))
    high = np.array(per_axis("high", axes.high if high is None else high, axes))
    if len(empty := np.flatnonzero(~(low < high) & ~((low == high) & (axes.low == axes.high)))):
        raise InputError(f"low must be below high, and is not on axes {empty.tolist()}.")
    return np.array([low, high])


@attrs.define(eq=False)
class _Bins:
    """A grid given by the edges on each axis, which a subclass chooses in `setup`."""

    bins: ArrayLike = validated_field(6, as_counts)

    cells: int = attrs.field(init=False, repr=False, default=0)
    sizes: CompileTimeConstant[Ints] = array_field()
    edges: Floats = array_field()
    """`edges[axis, k]` is where bin k starts. The first and last bins are open."""
    bounds: Floats = array_field()
    outside: Ints = array_field()
    """How many sampled observations fell outside each axis's bounds; last, how many in all."""

    tunable: ClassVar[dict[str, object]] = {"bins": {"low": 2, "high": 12}}

    def count_bins(self, task: Task) -> list[int]:
        """A discrete axis gets no more bins than it has values."""
        axes = task.axes
        most = np.where(axes.discrete, axes.high - axes.low + 1, np.inf).tolist()
        sizes = [int(min(n)) for n in zip(per_axis("bins", self.bins, axes), most, strict=True)]
        check_table_size(math.prod(sizes), task.actions)
        return sizes

    def set_edges(self, inner_edges: list[Floats], low: Floats, high: Floats) -> None:
        self.sizes = np.array([len(edges) + 1 for edges in inner_edges], np.int64)
        self.cells = math.prod(self.sizes.tolist())
        self.edges = np.full((len(low), self.sizes.max() + 1), np.inf)
        for axis, edges in enumerate(inner_edges):
            self.edges[axis, : len(edges) + 1] = [-np.inf, *edges]
        self.bounds = np.array([low, high])
        self.outside = np.zeros(len(low) + 1, np.int64)

    def search_bin(self, axis: int, x: float) -> int:
        """The bin that holds `x`, by binary search."""
        low, high = 0, self.sizes[axis]
        while high - low > 1:
            middle = (low + high) >> 1
            if x >= self.edges[axis, middle]:
                low = middle
            else:
                high = middle
        return low

    def cell(self, observation: Floats) -> int:
        cell = 0
        for axis in range(len(observation)):
            cell = cell * self.sizes[axis] + self.search_bin(axis, observation[axis])
        return cell

    def refine(self, table: Table, episode: Episode) -> None:
        """Refines nothing: this hook is used to count the observations out of bounds."""
        for t in range(episode.number % SAMPLE_EVERY, len(episode.cells), SAMPLE_EVERY):
            self.outside[len(self.sizes)] += 1
            for axis in range(len(self.sizes)):
                x = episode.observations[t, axis]
                if not self.bounds[0, axis] <= x <= self.bounds[1, axis]:
                    self.outside[axis] += 1

    def ranges(self, cells: Ints) -> Floats:
        bins = np.transpose(np.unravel_index(cells, tuple(self.sizes)))
        return self.edges[np.arange(len(self.sizes))[:, None], bins[..., None] + [0, 1]]

    def source(self) -> str:
        inner = (edges[1:size].tolist() for edges, size in zip(self.edges, self.sizes, strict=True))
        return SOURCE.format(list_literal("EDGES", inner))

    def report(self, table: Table) -> list[str]:
        shares = self.outside[:-1] / max(self.outside[-1], 1)
        return [f"Visited {np.count_nonzero(table.visits):,} of {self.cells:,} cells."] + [
            f"Axis {axis} was outside its bounds, {low:.4g} to {high:.4g}, on {share:.0%} of steps."
            for axis, (share, low, high) in enumerate(zip(shares, *self.bounds, strict=True))
            if share >= REPORTED_SHARE
        ]


@compilable(strict=True)
@attrs.define(eq=False)
class Uniform(_Bins):
    """Bins of equal width. An observation outside the bounds joins the nearest bin.

    Args:
        bins: How many bins: one number, or one for each axis.
        low: The lower bound, likewise. By default the space's own.
        high: The upper bound, likewise.
        outer: Whether two of the bins lie outside the bounds, so that the edges run from `low` to
            `high` inclusive.
    """

    low: ArrayLike | None = validated_field(None, as_bounds)
    high: ArrayLike | None = validated_field(None, as_bounds)
    outer: bool = validated_field(False, flag)

    origins: CompileTimeConstant[Floats] = array_field()
    densities: CompileTimeConstant[Floats] = array_field()
    tops: CompileTimeConstant[Floats] = array_field()
    clearance: float = attrs.field(init=False, repr=False, default=0.0)
    """Within this distance of a bin's middle, in bins, rounding cannot cross an edge."""

    def setup(self, task: Task) -> None:
        axes, sizes = task.axes, self.count_bins(task)
        low, high = given_bounds(axes, self.low, self.high)
        if len(unbounded := np.flatnonzero(~np.isfinite(low) | ~np.isfinite(high))):
            raise InputError(
                f"'uniform' needs bounds, and axes {unbounded.tolist()} are unbounded. Give "
                "uniform:low=[...],high=[...], or use 'adaptive', which needs none."
            )
        edges, origins, densities = [], [], []
        for axis, size in enumerate(sizes):
            start, stop, size = low[axis], high[axis], 1 if low[axis] == high[axis] else size
            if axes.discrete[axis]:
                start, stop = start - 0.5, stop + 0.5
            outer = int(self.outer and size > 1 and not axes.discrete[axis])
            if outer and size < 3:
                raise InputError("outer=true needs at least 3 bins: two lie outside the bounds.")
            inside = size - 2 * outer
            edges.append(np.linspace(start, stop, inside + 1)[1 - outer : inside + outer])
            densities.append(inside / (stop - start) if size > 1 else 0.0)
            origins.append(start - outer * (stop - start) / inside)
        if not np.isfinite([*origins, *densities, *(high - low)]).all():
            raise InputError("The range from low to high is too wide or too narrow to divide.")
        self.set_edges(edges, low, high)
        self.origins, self.densities = np.array(origins), np.array(densities)
        self.tops = self.sizes.astype(float) - 0.5
        placed = [(e - o) * d for e, o, d in zip(edges, origins, densities, strict=True)]
        slack = max(abs(p - np.arange(1, len(p) + 1)).max(initial=0) for p in placed)
        self.clearance = 0.5 - float(slack) - 1e-15

    def cell(self, observation: Floats) -> int:
        """By arithmetic, which is quicker than the search. Only that is exact near an edge."""
        cell, furthest = 0, 0.0
        for axis in range(len(observation)):
            place = float((observation[axis] - self.origins[axis]) * self.densities[axis])
            place, top = place if place > 0.5 else 0.5, float(self.tops[axis])
            place = place if place < top else top
            k = int(place)
            off = abs(place - k - 0.5)
            furthest = off if off > furthest else furthest
            cell = cell * int(self.sizes[axis]) + k
        return cell if furthest < self.clearance else _Bins.cell(self, observation)


@compilable(strict=True)
@attrs.define(eq=False)
class Quantile(_Bins):
    """Bins that each hold an equal share of the observations that a random policy meets.

    Args:
        bins: How many bins: one number, or one for each axis.
        samples: How many observations to collect before learning.
    """

    samples: int = validated_field(5000, integer, 2, 1_000_000)

    def setup(self, task: Task) -> None:
        axes, sizes, sample = task.axes, self.count_bins(task), task.sample(self.samples)
        edges = [
            axes.low[axis] + np.arange(1, size)
            if axes.discrete[axis] and size > axes.high[axis] - axes.low[axis]
            else np.quantile(sample[:, axis], np.arange(1, size) / size)
            for axis, size in enumerate(sizes)
        ]
        self.set_edges(edges, sample.min(axis=0), sample.max(axis=0))
