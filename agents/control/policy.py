"""An improver at work on a table."""

import math
import sys
from typing import Any

import attrs
import numpy as np

from ...core import Choice, PolicyImprover, Table, compilable
from ...core.arrays import Baked, Bools, Floats
from ...core.model import TOLERANCE
from .abilities import ability, unreported

LARGEST = sys.float_info.max
SIDES = {"first": 1.0, "zero": 0.0, "last": -1.0}


@compilable
@attrs.frozen(eq=False)
class Policy:
    """Asks the improver about a cell, checks its answer, and keeps it for the episode."""

    improver: PolicyImprover
    begin_episode: Any
    exploration: Any
    table: Table
    untried_side: float
    """Whether untried actions stand just above the tried ones (1), below them (-1), or at 0."""
    rng: np.random.Generator

    chances: Baked[Floats]
    """For each cell, the last answer."""
    thresholds: Baked[Floats]
    """Its running sum, scaled to end on exactly 1."""
    values: Baked[Floats]
    counts: Baked[Floats]
    mask: Baked[Bools]

    @classmethod
    def of(
        cls, improver: PolicyImprover, table: Table, untried: str, rng: np.random.Generator
    ) -> "Policy":
        shape = table.values.shape
        return cls(
            improver,
            ability(improver, "begin_episode"),
            ability(improver, "exploration", unreported),
            table,
            SIDES[untried],
            rng,
            chances=np.zeros(shape),
            thresholds=np.zeros(shape),
            values=np.zeros(shape[1]),
            counts=np.zeros(shape[1]),
            mask=np.zeros(shape[1], bool),
        )

    def choice(self, cell: int, mask: Bools, number: int) -> Choice:
        table, untried = self.table, False
        for a in range(len(mask)):
            self.values[a] = table.values[cell, a]
            self.counts[a] = count = table.counts[cell, a]
            self.mask[a] = mask[a]
            untried |= count == 0
        if untried and self.untried_side:
            self.place_untried(self.untried_side)
        visits = int(table.visits[cell])
        return Choice(cell, self.values, self.counts, self.mask, number, visits, self.rng)

    def place_untried(self, side: float) -> None:
        edge = -math.inf
        for a in range(len(self.mask)):
            if self.mask[a] and self.counts[a] > 0:
                edge = max(edge, side * self.values[a])
        for a in range(len(self.mask)):
            if self.counts[a] == 0 and edge > -math.inf:
                self.values[a] = side * min(edge + abs(edge) * 1e-12 + 1e-300, LARGEST)

    def ask(self, cell: int, mask: Bools, number: int) -> bool:
        """Whether the answer is a distribution over the legal actions."""
        out, total, valid = self.chances[cell], 0.0, True
        for a in range(len(out)):
            out[a] = 0.0
        self.improver.probabilities(self.choice(cell, mask, number), out)
        for a in range(len(out)):
            chance = out[a]
            valid &= (chance >= 0) & (mask[a] | (chance == 0))
            total += chance
            self.thresholds[cell, a] = total
        if total != 1:
            for a in range(len(out)):
                self.thresholds[cell, a] /= total
        return valid and abs(total - 1) <= TOLERANCE

    def draw(self, cell: int) -> int:
        u, action = self.rng.random(), 0
        for a in range(len(self.mask) - 1):
            if u >= self.thresholds[cell, a]:
                action += 1
        return action

    def covers(self, other: "Policy", cell: int) -> bool:
        for a in range(len(self.mask)):
            if other.chances[cell, a] > 0 and self.chances[cell, a] == 0:
                return False
        return True

    def value(self, cell: int) -> float:
        """The mean value of the tried actions under the last answer, or 0."""
        total, share = 0.0, 0.0
        for a in range(len(self.mask)):
            if self.table.counts[cell, a] > 0:
                total += self.chances[cell, a] * self.table.values[cell, a]
                share += self.chances[cell, a]
        return total / share if share > 0 else 0.0
