"""Several adaptive trees over the same observations."""

import math
from typing import ClassVar

import attrs
import numpy as np

from ...core import (
    CompileTimeConstant,
    Episode,
    Floats,
    InputError,
    Ints,
    Table,
    Task,
    array_field,
    compilable,
    integer,
    number,
    validated_field,
)
from ...core.returns import discounted_return
from ...core.table import MAX_PAIRS, check_table_size
from .source import list_literal
from .splitting import Splitter

DEFAULT_CELLS = 32_768
SAMPLE_EVERY = 3  # Steps. Odd, so that the sample is not in phase with an oscillation.
LAMBDA, EXPLAINED = 0.6, 0.6
"""Cuts are guided by a lambda-return over the sampled steps, less this share of the value. Taking
off all of it would leave mostly noise, and taking none would repeat the other trees' cuts."""
SOURCE = """\
# A cut is (axis, other axis, slope, threshold, below, above). A child, like a root, is the number
# of another cut or, if negative, the complement of a cell.
{}
{}

def cells_of(x):
    cells = []
    for node in ROOTS:
        while node >= 0:
            axis, other, slope, threshold, below, above = CUTS[node]
            node = above if x[axis] + slope * x[other] > threshold else below
        cells.append(~node)
    return cells
"""


@compilable(strict=True)
@attrs.define(eq=False)
class Forest:
    """Trees that each start as one cell, and split where the agent goes. It needs no bounds.

    An observation lies in a leaf of every tree. Its value is the mean over those leaves, and each
    leaf moves by the error of that mean, so the trees make up for one another's coarseness: tile
    coding (Sutton & Barto, section 9.5.4) with tiles that adapt.

    A leaf tends to split only where its errors vary with the observation, and along the one or two
    axes with which they vary, so axes that say nothing about the return are left alone. Both halves
    start from its values.

    Args:
        trees: How many trees.
        cells: The most cells that the trees may have together. The default is lowered if the
            table has no room for so many.
        patience: How many episodes must visit a root between its attempts to split.
        growth: The factor by which that number grows with each level of depth.
        keep: After a split, a value counts as at most this many returns.
    """

    trees: int = validated_field(16, integer, 1, 1024)
    cells: int = validated_field(DEFAULT_CELLS, integer, 1)
    patience: float = validated_field(0.65, number, 0.01)
    growth: float = validated_field(1.5, number, 1, 100)
    keep: float = validated_field(5, number, 1e-6)

    # A cut has the number of the cell that it added, which is at least `trees`.
    children: Ints = array_field()
    """Tree k's root at k, and cut n's sides at 2n and 2n + 1: a cut, or ~cell for a leaf."""
    axes: CompileTimeConstant[Ints] = array_field()
    lines: CompileTimeConstant[Floats] = array_field()
    """By cut, the slope and the threshold."""
    # By cell.
    homes: Ints = array_field()
    """The leaf's index in `children`."""
    waits: Floats = array_field()
    """The visits between a leaf's attempts to split."""
    due: Floats = array_field()
    """The number of visits at which the leaf next tries to split."""
    cutter: Splitter = array_field()
    used: Ints = array_field()
    continuing: bool = attrs.field(init=False, repr=False, default=False)

    tunable: ClassVar[dict[str, object]] = {
        "growth": {"low": 1.2, "high": 2.0},
        "keep": {"low": 2.0, "high": 100.0},
    }

    def setup(self, task: Task) -> None:
        if self.cells == DEFAULT_CELLS:
            self.cells = min(self.cells, MAX_PAIRS // task.actions)
        if self.cells < self.trees:
            raise InputError(f"{self.trees} trees need as many cells at least, not {self.cells}.")
        check_table_size(self.cells, task.actions)
        self.cutter = Splitter.of(self.cells, len(task.axes), task.seed)
        self.children, self.homes = np.zeros(2 * self.cells, np.int64), np.arange(self.cells)
        self.children[: self.trees] = ~self.homes[: self.trees]
        self.axes, self.lines = np.zeros((self.cells, 2), np.int64), np.zeros((self.cells, 2))
        self.waits, self.due = (np.full(self.cells, self.patience) for _ in range(2))
        self.used = np.full(1, self.trees, np.int64)
        self.continuing = task.continuing

    @property
    def overlap(self) -> int:
        return self.trees

    def cell(self, observation: Floats) -> int:
        node = self.children[0]
        while node >= 0:
            node = _child(self.children, self.axes, self.lines, node, observation)
        return int(~node)

    def cells_of(self, observation: Floats, out: Ints) -> None:
        # A level of every tree at a time, so that the processor can work on several at once.
        children, axes, lines, trees = self.children, self.axes, self.lines, len(out)
        for k in range(trees):
            out[k] = children[k]
        signs = 0  # Negative once every tree has reached a leaf.
        while signs >= 0:
            signs = -1
            for k in range(trees):
                node = out[k]
                if node >= 0:
                    out[k] = node = _child(children, axes, lines, node, observation)
                    signs &= node
        for k in range(trees):
            out[k] = ~out[k]

    def refine(self, table: Table, episode: Episode) -> None:
        if self.used[0] == self.cells:
            return
        length = len(episode.cells)
        stride = SAMPLE_EVERY if length >= SAMPLE_EVERY else 1
        self.record_errors(table, episode, stride)
        for t in range(episode.number % stride, length, stride):
            for cell in episode.places[t]:
                if table.visits[cell] >= self.due[cell] and self.used[0] < self.cells:
                    self.due[cell] = table.visits[cell] + self.waits[cell]
                    if self.cutter.should_split(cell):
                        self.split(table, cell)

    def record_errors(self, table: Table, episode: Episode, stride: int) -> None:
        """Show the splitter one observation in every `stride`, with its error."""
        length, g, reward_per_step = len(episode.cells), episode.final_value, 0.0
        for t in range(length if self.continuing else 0):
            reward_per_step += episode.raw_rewards[t] / length
        for t in range(length - 1, -1, -1):
            g = discounted_return(episode.raw_rewards[t] - reward_per_step, episode.discounts[t], g)
            if t % stride == episode.number % stride:
                cells = episode.places[t]
                value = table.read(cells, table.best(cells, episode.masks[t], True))
                for cell in cells:
                    self.cutter.record(cell, episode.observations[t], g - EXPLAINED * value)
                g = value + LAMBDA * (g - value)

    def split(self, table: Table, cell: int) -> None:
        axis, other, slope, threshold = self.cutter.draw_cut(cell)
        if not math.isfinite(threshold):
            return
        new, wait = self.used[0], self.waits[cell] * self.growth
        table.split(cell, new, self.keep)
        self.used[0] += 1
        self.axes[new, 0], self.axes[new, 1] = axis, other
        self.lines[new, 0], self.lines[new, 1] = slope, threshold
        self.children[self.homes[cell]] = new
        for home, half in ((2 * new, cell), (2 * new + 1, new)):
            self.children[home], self.homes[half] = ~half, home
            self.waits[half], self.due[half] = wait, table.visits[half] + wait
        self.cutter.forget(cell)

    def landmarks(self, table: Table) -> Floats:
        """The mean of what each leaf of the first tree has seen."""
        leaves, pending = [], [int(self.children[0])]
        while pending:
            if (node := pending.pop()) < 0:
                leaves.append(~node)
            else:
                pending += self.children[2 * node : 2 * node + 2].tolist()[::-1]
        return self.cutter.centres(np.array(leaves))

    def source(self) -> str:
        children = np.where(self.children < 0, self.children, self.children - self.trees).tolist()
        cuts = (
            (*self.axes[n].tolist(), *self.lines[n].tolist(), *children[2 * n : 2 * n + 2])
            for n in range(self.trees, self.used[0])
        )
        return SOURCE.format(f"ROOTS = {children[: self.trees]}", list_literal("CUTS", cuts))

    def report(self, table: Table) -> list[str]:
        return [f"The {self.trees} trees have {self.used[0]:,} cells, of at most {self.cells:,}."]


def _child(children: Ints, axes: Ints, lines: Floats, cut: int, observation: Floats) -> int:
    """The side of the cut on which the observation lies. Fetching both hides the wait for one."""
    below, above = int(children[2 * cut]), int(children[2 * cut + 1])
    x, y = float(observation[axes[cut, 0]]), float(observation[axes[cut, 1]])
    return below + (above - below) * int(x + float(lines[cut, 0]) * y > lines[cut, 1])
