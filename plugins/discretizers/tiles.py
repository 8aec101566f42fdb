"""Tile coding."""

from typing import ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ...core import (
    Floats,
    Ints,
    Table,
    Task,
    array_field,
    compilable,
    integer,
    validated_field,
)
from ...core.table import MAX_PAIRS, check_table_size
from .bins import as_bounds, as_counts, given_bounds, per_axis
from .source import list_literal

DEFAULT_BINS, DEFAULT_CELLS, SAMPLES = 8, 500_000, 2000
SOURCE = """\
# For each axis: its bounds, how many tiles fit a unit, and how many a tiling has.
{}
# By how much of a tile each tiling is shifted along each axis.
{}

def cells_of(x):
    cells = []
    for cell, shifts in enumerate(SHIFTS):
        for value, (low, high, density, size), shift in zip(x, AXES, shifts):
            place = (min(max(value, low), high) - low) * density + shift
            cell = cell * size + min(int(place), size - 1)
        cells.append(cell)
    return cells
"""


def find_bounds(task: Task, low: ArrayLike | None, high: ArrayLike | None) -> Floats:
    """The lows and highs: as given, or else the space's, or else those of a random policy."""
    lows, highs = given_bounds(task.axes, low, high)
    if not np.isfinite([lows, highs]).all():
        sample = task.sample(SAMPLES)
        lows = np.where(np.isfinite(lows), lows, np.minimum(sample.min(axis=0), highs))
        highs = np.where(np.isfinite(highs), highs, np.maximum(sample.max(axis=0), lows))
    return np.array([lows, highs])


@compilable(strict=True)
@attrs.define(eq=False)
class Tiles:
    """Grids of equal tiles, each shifted by part of a tile (Sutton & Barto, section 9.5.4).

    Tiling k of n is shifted along axis i by (2i + 1) k / n of a tile, modulo 1, as Miller and
    Glanz advise. An observation outside the bounds counts as on them.

    Args:
        tilings: How many grids.
        bins: How many tiles span the bounds: one number, or one for each axis. By default 8, or
            fewer if the axes are many.
        low: The lower bound, likewise. By default the space's own or, where it has none, the
            lowest value that a random policy meets.
        high: The upper bound, likewise.
    """

    tilings: int = validated_field(8, integer, 1, 1024)
    bins: ArrayLike | None = validated_field(None, as_counts)
    low: ArrayLike | None = validated_field(None, as_bounds)
    high: ArrayLike | None = validated_field(None, as_bounds)

    cells: int = attrs.field(init=False, repr=False, default=0)
    bounds: Floats = array_field()
    densities: Floats = array_field()
    sizes: Ints = array_field()
    """A shifted tiling needs one tile more than `bins` to cover an axis."""
    shifts: Floats = array_field()

    tunable: ClassVar[dict[str, object]] = {"tilings": [4, 8, 16], "bins": {"low": 2, "high": 12}}

    def setup(self, task: Task) -> None:
        axes = task.axes
        room = min(DEFAULT_CELLS, MAX_PAIRS // task.actions) / self.tilings
        default = min(DEFAULT_BINS, max(1, int(room ** (1 / len(axes))) - 1))
        sizes = [
            bins + 1 for bins in per_axis("bins", default if self.bins is None else self.bins, axes)
        ]
        self.cells = self.tilings * np.prod(sizes, dtype=object)
        check_table_size(self.cells, task.actions)
        low, high = self.bounds = find_bounds(task, self.low, self.high)
        self.sizes = np.array(sizes, np.int64)
        self.densities = (self.sizes - 1) / np.where(low < high, high - low, np.inf)
        odd = 2 * np.arange(len(axes)) + 1
        self.shifts = np.outer(np.arange(self.tilings), odd) % self.tilings / self.tilings

    @property
    def overlap(self) -> int:
        return self.tilings

    def cell(self, observation: Floats) -> int:
        return self.tile(0, observation)

    def cells_of(self, observation: Floats, out: Ints) -> None:
        for tiling in range(len(out)):
            out[tiling] = self.tile(tiling, observation)

    def tile(self, tiling: int, observation: Floats) -> int:
        cell = tiling
        for axis in range(len(observation)):
            low, high, size = self.bounds[0, axis], self.bounds[1, axis], self.sizes[axis]
            place = (min(max(observation[axis], low), high) - low) * self.densities[axis]
            cell = cell * size + min(int(place + self.shifts[tiling, axis]), size - 1)
        return int(cell)

    def landmarks(self, table: Table) -> Floats:
        """The centre of each visited tile of the first tiling."""
        visited = np.flatnonzero(table.visits[: self.cells // self.tilings])
        tiles, (low, high) = np.transpose(np.unravel_index(visited, tuple(self.sizes))), self.bounds
        return np.minimum(low + (tiles + 0.5) * (high - low) / (self.sizes - 1), high)

    def source(self) -> str:
        axes = zip(*self.bounds.tolist(), self.densities.tolist(), self.sizes.tolist(), strict=True)
        return SOURCE.format(
            list_literal("AXES", axes), list_literal("SHIFTS", self.shifts.tolist())
        )

    def report(self, table: Table) -> list[str]:
        visited = np.count_nonzero(table.visits)
        return [f"Visited {visited:,} of {self.cells:,} tiles, in {self.tilings} tilings."]
