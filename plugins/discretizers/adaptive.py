"""A k-d tree that splits its cells where the agent goes."""

import math
from typing import ClassVar

import attrs
import numpy as np

from ...core import (
    Episode,
    Floats,
    Ints,
    Table,
    Task,
    array_field,
    compilable,
    integer,
    number,
    validated_field,
)
from ...core.table import check_table_size
from ...core.table.columns import check_room
from .source import list_literal

SAMPLE_EVERY = 5  # Steps. Odd, so that the sample is not in phase with an oscillation.
MIN, MAX, MEAN = range(3)
SOURCE = """\
# A node is a cell's number, or (axis, threshold, the node below it, the node at or above it).
{}

def cell(x):
    node = NODES[0]
    while isinstance(node, tuple):
        axis, threshold, below, above = node
        node = NODES[above if x[axis] >= threshold else below]
    return node
"""


@compilable(strict=True)
@attrs.define(eq=False)
class Adaptive:
    """A k-d tree that starts as one cell and splits where the agent goes. It needs no bounds.

    A cell splits at the mean of its observations, on the next axis in turn that varied. Both halves
    start from its values.

    Args:
        cells: The most cells that the tree may have.
        patience: How many episodes must visit the root before it splits.
        growth: The factor by which that number grows with each level of depth.
        keep: After a split, a value counts as at most this many returns.
    """

    cells: int = validated_field(4096, integer, 1)
    patience: float = validated_field(10, number, 1)
    growth: float = validated_field(1.7, number, 1, 100)
    keep: float = validated_field(300, number, 1e-6)

    # By node. A node's children are `children[node]` and the next; a leaf holds ~cell there.
    children: Ints = array_field()
    axes: Ints = array_field()
    thresholds: Floats = array_field()
    # By cell.
    leaves: Ints = array_field()
    depths: Ints = array_field()
    due: Floats = array_field()
    """The number of visits at which the cell splits."""
    samples: Ints = array_field()
    seen: Floats = array_field()
    """The minimum, maximum and mean of the cell's samples, on each axis."""
    used: Ints = array_field()

    tunable: ClassVar[dict[str, object]] = {
        "patience": {"low": 2.0, "high": 100.0},
        "growth": {"low": 1.1, "high": 3.0},
    }

    def setup(self, task: Task) -> None:
        check_table_size(self.cells, task.actions)
        check_room("The adaptive tree", self.cells, len(task.axes), 3)
        self.children = np.full(2 * self.cells, ~0, np.int64)
        self.axes = np.zeros(2 * self.cells, np.int64)
        self.thresholds = np.zeros(2 * self.cells)
        self.leaves, self.depths, self.samples = np.zeros((3, self.cells), np.int64)
        self.due = np.full(self.cells, self.patience)
        self.seen = np.zeros((self.cells, len(task.axes), 3))
        self.used = np.ones(1, np.int64)

    def cell(self, observation: Floats) -> int:
        child, x, threshold = self.read_node(0, observation)
        while child >= 0:
            # With two calls this stays a branch, which the processor can predict.
            if x >= threshold:
                child, x, threshold = self.read_node(child + 1, observation)
            else:
                child, x, threshold = self.read_node(child, observation)
        return int(~child)

    def read_node(self, node: int, observation: Floats) -> tuple[int, float, float]:
        """The node's first child, the observation's value on its axis, and its threshold."""
        return self.children[node], observation[int(self.axes[node])], self.thresholds[node]

    def refine(self, table: Table, episode: Episode) -> None:
        if self.used[0] == self.cells:
            return
        for t in range(episode.number % SAMPLE_EVERY, len(episode.cells), SAMPLE_EVERY):
            self.record(episode.cells[t], episode.observations[t])
        for t in range(len(episode.cells)):
            cell = episode.cells[t]
            if episode.first_cell[t] and table.visits[cell] >= self.due[cell]:
                self.split(table, cell)

    def record(self, cell: int, observation: Floats) -> None:
        """Add an observation to the cell's minimum, maximum and mean."""
        self.samples[cell] += 1
        share, seen = 1 / self.samples[cell], self.seen[cell]
        for axis in range(len(observation)):
            x = observation[axis]
            if share == 1:
                seen[axis, MIN] = seen[axis, MAX] = seen[axis, MEAN] = x
            seen[axis, MIN] = min(seen[axis, MIN], x)
            seen[axis, MAX] = max(seen[axis, MAX], x)
            seen[axis, MEAN] += x * share - seen[axis, MEAN] * share

    def split(self, table: Table, cell: int) -> None:
        node, new, seen = self.leaves[cell], self.used[0], self.seen[cell]
        if new == self.cells or self.samples[cell] < 2:
            return
        for turn in range(len(seen)):
            axis = (self.axes[node] + turn) % len(seen)
            if seen[axis, MIN] < seen[axis, MEAN] <= seen[axis, MAX]:
                table.split(cell, new, self.keep)
                self.used[0] += 1
                depth, first = self.depths[cell] + 1, 2 * new - 1
                self.children[node], self.axes[node] = first, axis
                self.thresholds[node] = seen[axis, MEAN]
                for leaf, half in ((first, cell), (first + 1, new)):
                    self.children[leaf], self.axes[leaf] = ~half, (axis + 1) % len(seen)
                    self.leaves[half], self.depths[half], self.samples[half] = leaf, depth, 0
                    wait = self.patience * math.pow(self.growth, float(depth))
                    self.due[half] = table.visits[half] + wait
                return

    def boxes(self) -> Floats:
        """The cells in use as `[cell, axis, (low, high)]`, infinite where open."""
        boxes = np.empty((self.used[0], self.seen.shape[1], 2))
        pending = [(0, np.tile([-np.inf, np.inf], (self.seen.shape[1], 1)))]
        while pending:
            node, box = pending.pop()
            if (child := int(self.children[node])) < 0:
                boxes[~child] = box
                continue
            for side in (0, 1):
                half = box.copy()
                half[self.axes[node], 1 - side] = self.thresholds[node]
                pending.append((child + side, half))
        return boxes

    def ranges(self, cells: Ints) -> Floats:
        return self.boxes()[cells]

    def source(self) -> str:
        nodes = (
            (int(self.axes[node]), float(self.thresholds[node]), child, child + 1)
            if child >= 0
            else ~child
            for node, child in enumerate(self.children[: 2 * self.used[0] - 1].tolist())
        )
        return SOURCE.format(list_literal("NODES", nodes))

    def report(self, table: Table) -> list[str]:
        return [f"The tree has {self.used[0]:,} cells, of at most {self.cells:,}."]
