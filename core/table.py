"""The action-value table."""

import math

import attrs
import numpy as np

from .arrays import Baked, Bools, Floats, Ints
from .components import compilable
from .errors import InputError

MAX_PAIRS = 20_000_000


def check_table_size(cells: int, actions: int) -> None:
    if cells * actions > MAX_PAIRS:
        size = f"{cells:,}" if cells < 10**18 else f"about 10^{math.log10(cells):.0f}"
        raise InputError(
            f"The table is too large: {size} cells by {actions:,} actions, and the limit is "
            f"{MAX_PAIRS:,} pairs. Use fewer cells, or the 'adaptive' discretizer."
        )


@compilable
@attrs.frozen(eq=False)
class Table:
    """One row for each cell and one column for each action."""

    values: Baked[Floats]
    """The estimated return; 0 where untried."""
    counts: Baked[Floats]
    """How many returns the value rests on; 0 where untried."""
    weights: Baked[Floats]
    """Their total weight."""
    visits: Ints
    """For each cell, how many episodes have visited it. The loop counts these."""

    @classmethod
    def zeros(cls, cells: int, actions: int) -> "Table":
        check_table_size(cells, actions)
        shape = (cells, actions)
        return cls(np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(cells, np.int64))

    def add(self, cell: int, action: int, value: float, weight: float = 1.0) -> None:
        """Fold one return into the pair's weighted mean. `weight` must be positive."""
        total = self.weights[cell, action] + weight
        self.weights[cell, action] = total
        self.counts[cell, action] += 1
        self.values[cell, action] += (value - self.values[cell, action]) * (weight / total)

    def split(self, parent: int, child: int, keep: float) -> None:
        """Start `child` from `parent`'s values; in both, each rests on at most `keep` returns."""
        if parent < 0 or child < 0 or not keep > 0:
            raise ValueError("Table.split needs two cells of the table and a positive `keep`")
        self.visits[child] = self.visits[parent]
        for action in range(self.values.shape[1]):
            count = self.counts[parent, action]
            if count > keep:
                self.weights[parent, action] *= keep / count
                self.counts[parent, action] = keep
            self.values[child, action] = self.values[parent, action]
            self.counts[child, action] = self.counts[parent, action]
            self.weights[child, action] = self.weights[parent, action]

    def best_action(self, cell: int, mask: Bools, untried_is_zero: bool) -> int:
        """The legal action of highest value; of equals, the lowest."""
        best, best_value = -1, -math.inf
        for action in range(len(mask)):
            known = untried_is_zero or self.counts[cell, action] > 0
            value = self.values[cell, action] if known else -math.inf
            if mask[action] and (best < 0 or value > best_value):
                best, best_value = action, value
        return best
