"""A discretizer that grows with experience."""

import math

import attrs
import numpy as np

from ...core import Episode, Table, Task, array_field, compilable
from ...core.arrays import Floats, Ints
from ...core.columns import check_room
from ...core.table import check_table_size
from ...core.validation import integer, number, validated_field
from .source import listing

STRIDE = 5  # One step in so many is sampled. It is odd, so as not to fall in with an oscillation.
LEAST, MOST, MEAN = range(3)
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


@compilable
@attrs.define(eq=False)
class Adaptive:
    """A k-d tree that starts as one cell and splits where the agent goes. It needs no bounds.

    A cell at depth d splits once `patience` x `growth` ** d episodes have visited it, at the mean
    of what it saw, on the next axis in turn that varied. Both halves start from its values,
    which then weigh at most `keep` returns.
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
    samples: Ints = array_field()
    seen: Floats = array_field()
    used: Ints = array_field()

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
        child, x, threshold = self.look(0, observation)
        while child >= 0:
            # With two calls this stays a branch, which the processor can guess and run ahead of.
            if x >= threshold:
                child, x, threshold = self.look(child + 1, observation)
            else:
                child, x, threshold = self.look(child, observation)
        return int(~child)

    def look(self, node: int, observation: Floats) -> tuple[int, float, float]:
        return self.children[node], observation[int(self.axes[node])], self.thresholds[node]

    def refine(self, table: Table, episode: Episode) -> None:
        if self.used[0] == self.cells:
            return
        for t in range(episode.number % STRIDE, len(episode.cells), STRIDE):
            self.sample(episode.cells[t], episode.observations[t])
        for t in range(len(episode.cells)):
            cell = episode.cells[t]
            if episode.first_cell[t] and table.visits[cell] >= self.due[cell]:
                self.split(table, cell)

    def sample(self, cell: int, observation: Floats) -> None:
        self.samples[cell] += 1
        share, seen = 1 / self.samples[cell], self.seen[cell]
        for axis in range(len(observation)):
            x = observation[axis]
            if share == 1:
                seen[axis, LEAST] = seen[axis, MOST] = seen[axis, MEAN] = x
            seen[axis, LEAST] = min(seen[axis, LEAST], x)
            seen[axis, MOST] = max(seen[axis, MOST], x)
            seen[axis, MEAN] += x * share - seen[axis, MEAN] * share

    def split(self, table: Table, cell: int) -> None:
        node, new, seen = self.leaves[cell], self.used[0], self.seen[cell]
        if new == self.cells or self.samples[cell] < 2:
            return
        for turn in range(len(seen)):
            axis = (self.axes[node] + turn) % len(seen)
            if seen[axis, LEAST] < seen[axis, MEAN] <= seen[axis, MOST]:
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
        return SOURCE.format(listing("NODES", nodes))

    def report(self, table: Table) -> list[str]:
        return [f"The tree has {self.used[0]:,} cells, of at most {self.cells:,}."]
