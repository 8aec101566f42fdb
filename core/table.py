"""The action-value table: the one owner of everything that is kept for each cell."""

import math

import attrs
import numpy as np

from .arrays import Bools, CompileTimeConstant, Floats, Ints
from .columns import Columns, DeclaredColumns
from .components import compilable
from .errors import ComponentError, InputError

MAX_PAIRS = 20_000_000
MIN_VARIANCE, MAX_VARIANCE = 1e-200, 1e300
BAD_WEIGHT = (
    "The estimator {estimator} gave a return a weight that is negative or not a number. Compiled "
    "integers overflow at 2**63, so write a power of the episode's number as k**5.0."
)


def check_table_size(cells: int, actions: int) -> None:
    if cells * actions > MAX_PAIRS:
        size = f"{cells:,}" if cells < 10**18 else f"about 10^{math.log10(cells):.0f}"
        raise InputError(
            f"The table is too large: {size} cells by {actions:,} actions, and the limit is "
            f"{MAX_PAIRS:,} pairs. Use fewer cells, or the 'adaptive' or 'seen' discretizer."
        )


@compilable
@attrs.frozen(eq=False)
class Table:
    """One row for each cell and one column for each action.

    An observation may lie in several cells at once. `read` and `write` take them all, and so work
    with every discretizer.
    """

    values: CompileTimeConstant[Floats]
    """The estimated return; 0 where untried."""
    counts: CompileTimeConstant[Floats]
    """How many returns the value rests on; 0 where untried."""
    weights: CompileTimeConstant[Floats]
    """Their total weight."""
    visits: Ints
    """For each cell, how many episodes have visited it. The learner counts these."""
    variances: CompileTimeConstant[Floats]
    """The square of each value's standard error, were its returns independent. It means nothing
    below two returns, and is exactly 0 only where neither `write` nor `add` has been."""
    columns: Columns = attrs.Factory(lambda: Columns.of(DeclaredColumns()))
    """What components have declared with `task.column`, as `columns[name]`."""

    @classmethod
    def zeros(cls, cells: int, actions: int, declared: DeclaredColumns | None = None) -> "Table":
        check_table_size(cells, actions)
        values, counts, weights, variances = (np.zeros((cells, actions)) for _ in range(4))
        columns = Columns.of(DeclaredColumns() if declared is None else declared)
        return cls(values, counts, weights, np.zeros(cells, np.int64), variances, columns)

    def read(self, cells: Ints, action: int) -> float:
        """The action's value: its mean over those of `cells` in which it has been tried."""
        if len(cells) > 1:
            total, tried = 0.0, 0
            for cell in cells:
                if self.counts[cell, action] > 0:
                    total += self.values[cell, action]
                    tried += 1
            if tried:
                return total / tried
        return self.values[cells[0], action]

    def count(self, cells: Ints, action: int) -> float:
        """How many returns that value rests on, as a mean over `cells`; 0 means untried."""
        total = 0.0
        for k in range(len(cells)):
            total += self.counts[cells[k], action]
        return total / len(cells)

    def write(
        self,
        cells: Ints,
        action: int,
        value: float,
        weight: float = 1.0,
        power: float = 1.0,
        least: float = 0.0,
    ) -> None:
        """Move the action's value towards a return. Each cell moves by the error of `read`.

        A cell's step is max((`weight` / its total weight) ** `power`, `least`), so the defaults
        keep a weighted mean. A first return is taken whole.
        """
        estimate = self.read(cells, action)
        for k in range(len(cells)):
            self._move(cells[k], action, value, estimate, weight, power, least, True)

    def add(self, cell: int, action: int, value: float, weight: float = 1.0) -> None:
        """Fold a return into one cell's weighted mean."""
        self._move(cell, action, value, self.values[cell, action], weight, 1.0, 0.0, False)

    def _move(
        self,
        cell: int,
        action: int,
        value: float,
        estimate: float,
        weight: float,
        power: float,
        least: float,
        inherits: bool,
    ) -> None:
        if not weight > 0:
            if weight == 0:
                return
            raise ComponentError(BAD_WEIGHT)
        count, total = float(self.counts[cell, action]), float(self.weights[cell, action])
        if inherits and total == 0:  # Returns that `start_from` brought weigh like this one.
            total = count * weight
        total += weight
        self.counts[cell, action], self.weights[cell, action] = count + 1, total
        step = weight / total
        if power != 1:
            step = math.sqrt(step) if power == 0.5 else math.pow(step, power)
        step = step if step > least else least
        if count > 0:
            move = float(value - estimate) * step
            self.values[cell, action] += move
            variance = (1 - step) * (1 - step) * float(self.variances[cell, action])
            variance += move * move + MIN_VARIANCE
            self.variances[cell, action] = variance if variance < MAX_VARIANCE else MAX_VARIANCE
        else:
            self.values[cell, action] += (value - self.values[cell, action]) * step
            self.variances[cell, action] = MIN_VARIANCE

    def split(self, parent: int, child: int, keep: float) -> None:
        """Start `child` from `parent`'s values; in both, each rests on at most `keep` returns."""
        if parent < 0 or child < 0 or not keep > 0:
            raise ValueError("Table.split needs two cells of the table and a positive `keep`")
        self.visits[child] = self.visits[parent]
        if self.columns.some:
            self.columns.split(parent, child, self.counts[parent], keep)
        for action in range(self.values.shape[1]):
            count = self.counts[parent, action]
            if count > keep:
                self.weights[parent, action] *= keep / count
                self.counts[parent, action] = keep
                variance = self.variances[parent, action] * (count / keep)
                self.variances[parent, action] = min(variance, MAX_VARIANCE)
            self.values[child, action] = self.values[parent, action]
            self.counts[child, action] = self.counts[parent, action]
            self.weights[child, action] = self.weights[parent, action]
            self.variances[child, action] = self.variances[parent, action]

    def best(self, cells: Ints, mask: Bools, untried_is_zero: bool) -> int:
        """The legal action of highest value; of equals, the lowest."""
        best, best_value = -1, -math.inf
        for action in range(len(mask)):
            if mask[action]:
                known = untried_is_zero or self.count(cells, action) > 0
                value = self.read(cells, action) if known else -math.inf
                if best < 0 or value > best_value:
                    best, best_value = action, value
        return best

    @property
    def arrays(self) -> dict[str, Floats]:
        """Every array that components may write to, by name."""
        own = ("values", "counts", "weights", "variances")
        declared = {f"column {name!r}": array for name, array in self.columns.declared.items()}
        return {name: getattr(self, name) for name in own} | declared
