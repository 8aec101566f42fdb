"""The action-value table: the one owner of everything that is kept for each cell."""

import math
from collections.abc import Callable

import attrs
import numpy as np

from ..components import compilable, in_cpython
from ..errors import ComponentError, InputError
from ..spaces.arrays import Bools, CompileTimeConstant, Floats, Ints, Scalar
from .columns import Columns, DeclaredColumns

MAX_PAIRS = 20_000_000
CLOSED = -1
MIN_VARIANCE, MAX_VARIANCE = 1e-200, 1e300
BAD_WEIGHT = (
    "The estimator {estimator} gave a return a weight that is negative or not a number. Compiled "
    "integers overflow at 2**63, so write a power of the episode's number as k**5.0."
)
BAD_FEATURES = "The discretizer {discretizer} gave a feature that is not finite, or too large."
NO_FEATURES = "The estimator {estimator} needs a discretizer with `features`, such as 'fourier'."


def _weighted_sum_in_numpy(weights: Floats, rows: Floats, out: Floats) -> None:
    used = weights.nonzero()[0]
    out[...] = (weights[used, None] * rows[used]).cumsum(axis=0)[-1] if len(used) else 0.0


@in_cpython(_weighted_sum_in_numpy)
def weighted_sum(weights: Floats, rows: Floats, out: Floats) -> None:
    """`out = weights @ rows`, added up row by row, so that both engines round alike."""
    out.fill(0.0)
    for i in range(len(weights)):
        weight, row = weights[i], rows[i]
        if weight != 0:
            for j in range(min(len(out), len(row))):  # So it needs no checks.
                out[j] += weight * row[j]


def check_table_size(cells: int, actions: int) -> None:
    """Refuse a table that is past the limit, before anything is allocated."""
    if cells * actions > MAX_PAIRS:
        size = f"{cells:,}" if cells < 10**18 else f"about 10^{math.log10(cells):.0f}"
        raise InputError(
            f"The table is too large: {size} cells by {actions:,} actions, and the limit is "
            f"{MAX_PAIRS:,} pairs. Use fewer cells, or the 'adaptive' or 'seen' discretizer."
        )


@compilable(strict=True)
@attrs.frozen(eq=False)
class Table:
    """The action values Q: one row for each cell, and one column for each action.

    An observation may lie in several cells at once. Methods that take `cells` take them all, and
    so work with every discretizer. The table logs what its methods overwrite, so an estimator may
    write to any pair, and a failed update is still taken back.

    If the discretizer has `features`, the table is `linear`: a row holds one feature's weights, and
    an observation's action values are `features @ values`. Use `read_at` and `move_at` then. For
    counting visits, every observation lies in cell 0.
    """

    values: CompileTimeConstant[Floats]
    """The estimated return. Where untried it is 0, or the agent's `untried` if that is a number."""
    counts: CompileTimeConstant[Floats]
    """How many returns the value rests on; 0 where untried."""
    weights: CompileTimeConstant[Floats]
    """Their total weight."""
    visits: Ints
    """For each cell, how many episodes have visited it. The learner counts these."""
    variances: CompileTimeConstant[Floats]
    """The square of each value's standard error, were its returns independent. It means nothing
    below two returns, and is exactly 0 only where no method of the table has written."""
    columns: Columns = attrs.Factory(lambda: Columns.of(DeclaredColumns()))
    """What components have declared with `task.column`, as `columns[name]`."""
    undo_log: "UndoLog" = attrs.field(factory=lambda: UndoLog.of(0, 0, 0, 0), repr=False)
    linear: CompileTimeConstant[bool] = False
    fill_features: Callable[[Floats, Floats], None] = attrs.field(default=None, repr=False)
    """If it is `linear`, the discretizer's `features`."""
    features: Floats = attrs.field(factory=lambda: np.zeros(0), repr=False)
    """The features of the observation that was last read or moved."""
    latest_values: CompileTimeConstant[Floats] = attrs.field(
        factory=lambda: np.zeros(0), repr=False
    )
    """The action values of that observation."""

    @classmethod
    def zeros(
        cls,
        cells: int,
        actions: int,
        declared: DeclaredColumns | None = None,
        undo_capacity: int = 0,
        features: Callable[[Floats, Floats], None] | None = None,
    ) -> "Table":
        """A table in which nothing has been tried.

        Args:
            cells: the number of rows.
            actions: the number of actions.
            declared: the components' own columns, as in `task.columns`.
            undo_capacity: the most pairs that one update may change and have taken back.
            features: the discretizer's method of that name, if it has one.

        Raises:
            InputError: if it would have more than 20 million pairs.
        """
        check_table_size(cells, actions)
        values, counts, weights, variances = (np.zeros((cells, actions)) for _ in range(4))
        columns = Columns.of(DeclaredColumns() if declared is None else declared)
        undo_log = UndoLog.of(cells, actions, columns.width, undo_capacity)
        plain = values, counts, weights, np.zeros(cells, np.int64), variances, columns, undo_log
        if features is None:
            return cls(*plain)
        return cls(*plain, True, features, np.zeros(cells), np.zeros(actions))

    def action_values(self, cells: Ints, observation: Floats, out: Floats) -> None:
        """Fill `out` with each action's value at an observation, which lies in these `cells`."""
        if self.linear:
            self.read_at(observation, 0)
        for action in range(len(out)):
            out[action] = self.latest_values[action] if self.linear else self.read(cells, action)

    def read_at(self, observation: Floats, action: int) -> float:
        """In a `linear` table, the action's value. It fills `features` and `latest_values` too."""
        if not self.linear:
            raise ComponentError(NO_FEATURES)
        self.features.fill(0.0)
        self.fill_features(observation, self.features)
        weighted_sum(self.features, self.values, self.latest_values)
        if not math.isfinite(self.latest_values[action]):
            raise ComponentError(BAD_FEATURES)
        return float(self.latest_values[action])

    def move_at(self, observation: Floats, action: int, target: float, step_size: float) -> None:
        """The book's update of a `linear` table: w <- w + `step_size` (`target` - Q) x.

        Args:
            observation: a flat row, whose features are x.
            action: the action whose weights change.
            target: a return, or an estimate of one.
            step_size: alpha.
        """
        change = step_size * (target - self.read_at(observation, action))
        for cell in range(len(self.features)):
            if self.features[cell] != 0:
                self.remember(cell, action)
                self.values[cell, action] += change * self.features[cell]
                self.counts[cell, action] += 1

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

    def best(self, cells: Ints, mask: Bools, untried_is_zero: bool) -> int:
        """The greedy action. In a `linear` table, that of the observation which was last read.

        Args:
            cells: the cells of an observation.
            mask: which actions are legal.
            untried_is_zero: whether an untried action competes with its initial value, which is
                usually 0. Otherwise it ranks last.

        Returns:
            The legal action of highest value; of equals, the lowest.
        """
        best, best_value = -1, -math.inf
        for action in range(len(mask)):
            if mask[action]:
                if self.linear:
                    value = self.latest_values[action]
                else:
                    known = untried_is_zero or self.count(cells, action) > 0
                    value = self.read(cells, action) if known else -math.inf
                if best < 0 or value > best_value:
                    best, best_value = action, value
        return best

    def write(
        self,
        cells: Ints,
        action: int,
        value: float,
        weight: float = 1.0,
        power: float = 1.0,
        least: float = 0.0,
    ) -> None:
        """Average a return into the action's value. A first return is taken whole.

        The step size is max((`weight` / the total weight so far) ** `power`, `least`), so the
        defaults keep the plain mean of the returns.

        Args:
            cells: the cells of the observation. Each moves by the error of their mean.
            action: the action that was taken.
            value: the return.
            weight: how much this return counts.
            power: below 1, recent returns count for more than in a mean.
            least: the smallest step size.

        Raises:
            ComponentError: if the weight is negative or not a number.
        """
        if not _is_positive(weight):
            return
        estimate = self.read(cells, action)
        for k in range(len(cells)):
            cell = cells[k]
            self.remember(cell, action)
            count, total = float(self.counts[cell, action]), float(self.weights[cell, action])
            if total == 0:  # Returns that `start_from` brought weigh like this one.
                total = count * weight
            self.weights[cell, action] = total = total + weight
            step_size = weight / total
            if power != 1:
                step_size = math.sqrt(step_size) if power == 0.5 else math.pow(step_size, power)
            old = estimate if count > 0 else float(self.values[cell, action])
            self.update_value(cell, action, value, old, max(step_size, least))

    def add(self, cell: int, action: int, value: float, weight: float = 1.0) -> None:
        """Average a return into the weighted mean of a single cell; see `write`."""
        if _is_positive(weight):
            self.remember(cell, action)
            self.weights[cell, action] += weight
            step_size = weight / float(self.weights[cell, action])
            self.update_value(cell, action, value, self.values[cell, action], step_size)

    def move(self, cells: Ints, action: int, target: float, step_size: float) -> None:
        """The book's update, from the initial value: Q <- Q + `step_size` (`target` - Q).

        Args:
            cells: the cells of the observation. Each moves by the error of their mean.
            action: the action whose value changes.
            target: a return, or an estimate of one.
            step_size: alpha.
        """
        estimate = self.read(cells, action)
        for k in range(len(cells)):
            cell = cells[k]
            self.remember(cell, action)
            if self.counts[cell, action] == 0:
                self.values[cell, action] = estimate
            self.weights[cell, action] += 1
            self.update_value(cell, action, target, estimate, step_size)

    def assign(
        self, cell: int, action: int, value: float, count: float, variance: float = 0.0
    ) -> None:
        """Set a value that was computed some other way, as by planning.

        Args:
            cell: the row.
            action: the column.
            value: the new value.
            count: how many samples it rests on; above 0, since 0 means untried.
            variance: the square of its standard error, if that is known.
        """
        self.remember(cell, action)
        self.values[cell, action], self.variances[cell, action] = value, min(variance, MAX_VARIANCE)
        self.counts[cell, action] = self.weights[cell, action] = count

    def update_value(
        self, cell: int, action: int, target: float, estimate: float, step_size: float
    ) -> None:
        """Where `write`, `add` and `move` all end: value += step size x (target - estimate)."""
        change, variance = float(target - estimate) * step_size, MIN_VARIANCE
        count = float(self.counts[cell, action])
        self.values[cell, action] += change
        if count > 0:
            kept = (1 - step_size) * (1 - step_size) * float(self.variances[cell, action])
            variance = kept + (change * change + MIN_VARIANCE)
        self.variances[cell, action] = variance if variance < MAX_VARIANCE else MAX_VARIANCE
        self.counts[cell, action] = count + 1

    def split(self, parent: int, child: int, keep: float) -> None:
        """Start the cell `child` from `parent`'s values, for a discretizer that refines.

        Args:
            parent: the cell that is divided.
            child: the new cell.
            keep: in both, each value then rests on at most so many returns.

        Raises:
            ValueError: if a cell is negative, or `keep` is not positive.
        """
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

    def remember(self, cell: int, action: int) -> None:
        """Log a pair, and its cell's columns, as they stand.

        The methods above do so themselves. Call it before writing straight into an array or a
        column, at a pair that the episode did not visit.
        """
        log = self.undo_log
        i = int(log.pair_count[0])
        if i == CLOSED or log.logged[cell, action]:
            return
        log.pairs[i, 0], log.pairs[i, 1] = cell, action
        log.old_values[i, 0] = self.values[cell, action]
        log.old_values[i, 1] = self.counts[cell, action]
        log.old_values[i, 2] = self.weights[cell, action]
        log.old_values[i, 3] = self.variances[cell, action]
        log.logged[cell, action], log.pair_count[0] = True, i + 1
        if self.columns.some and not log.logged[cell, log.logged.shape[1] - 1]:
            j = int(log.cell_count[0])
            self.columns.copy_cell(cell, log.old_columns[j])
            log.logged[cell, log.logged.shape[1] - 1] = True
            log.cells[j], log.cell_count[0] = cell, j + 1

    def is_valid(self, cell: int, action: int) -> bool:
        """Whether a pair's numbers are finite, and its count and weight not negative."""
        count, weight = self.counts[cell, action], self.weights[cell, action]
        value, variance = self.values[cell, action], self.variances[cell, action]
        # Only finite numbers, times 0, add up to 0.
        return 0 * count + 0 * weight + 0 * value + 0 * variance == 0 and min(count, weight) >= 0

    def changes_are_valid(self) -> bool:
        """Whether all that is in the undo log is valid now."""
        log, valid = self.undo_log, True
        for i in range(log.pair_count[0]):
            valid &= self.is_valid(log.pairs[i, 0], log.pairs[i, 1])
        if self.columns.some:
            for i in range(log.cell_count[0]):
                valid &= self.columns.is_valid(log.cells[i])
        return valid

    def is_all_valid(self) -> bool:
        """The same for every pair, and for the declared columns. This is never compiled."""
        finite = np.isfinite([self.values, self.counts, self.weights, self.variances]).all()
        columns = not self.columns.some or all(map(self.columns.is_valid, range(len(self.visits))))
        return bool(finite and columns and min(self.counts.min(), self.weights.min()) >= 0)

    def undo(self) -> None:
        """Take back an update that has not finished, if there is one. This is never compiled."""
        log = self.undo_log
        if (count := log.pair_count[0]) == CLOSED:
            return
        arrays = self.values, self.counts, self.weights, self.variances
        for array, old in zip(arrays, log.old_values[:count].T, strict=True):
            array[log.pairs[:count, 0], log.pairs[:count, 1]] = old
        cells = log.cells[: log.cell_count[0]]
        self.columns.restore(cells, log.old_columns[: len(cells)])
        log.close()

    @property
    def arrays(self) -> dict[str, Floats]:
        """Every array that components may write to, by name."""
        own = ("values", "counts", "weights", "variances")
        declared = {f"column {name!r}": array for name, array in self.columns.declared.items()}
        return {name: getattr(self, name) for name in own} | declared


@compilable(strict=True)
@attrs.frozen(eq=False)
class UndoLog:
    """What an update has overwritten, so that a failed one can be taken back.

    It holds each pair, and each cell's columns, as they were before their first change.
    Only the entries that an update reaches take memory.
    """

    logged: CompileTimeConstant[Bools]
    """Which pairs are in the log and, in one more column, which cells. Else all false."""
    pairs: CompileTimeConstant[Ints]
    """The cell and the action of each entry."""
    old_values: CompileTimeConstant[Floats]
    """Each entry's value, count, weight and variance."""
    cells: Ints
    old_columns: Floats
    """For each of `cells`, its entries in the declared columns."""
    pair_count: Scalar[Ints]
    """How many pairs are in the log; `CLOSED` outside an update, when nothing is logged."""
    cell_count: Scalar[Ints]

    @classmethod
    def of(cls, cells: int, actions: int, column_width: int, capacity: int) -> "UndoLog":
        """A closed log, with room for `capacity` pairs."""
        capacity = min(capacity, cells * actions)
        rows = min(capacity, cells) if column_width else 0
        return cls(
            np.zeros((cells if capacity else 0, actions + 1), bool),
            np.zeros((capacity, 2), np.int64),
            np.zeros((capacity, 4)),
            np.zeros(rows, np.int64),
            np.zeros((rows, column_width)),
            np.full(1, CLOSED),
            np.zeros(1, np.int64),
        )

    def __reduce__(self) -> tuple[object, ...]:
        cells, width = self.logged.shape  # A copy is made between updates, and so starts empty.
        return UndoLog.of, (cells, width - 1, self.old_columns.shape[1], len(self.pairs))

    def open(self) -> None:
        self.pair_count[0] = self.cell_count[0] = 0

    def close(self) -> None:
        """Forget the old contents, and log no more."""
        for i in range(self.pair_count[0]):
            self.logged[self.pairs[i, 0], self.pairs[i, 1]] = False
        for i in range(self.cell_count[0]):
            self.logged[self.cells[i], self.logged.shape[1] - 1] = False
        self.pair_count[0], self.cell_count[0] = CLOSED, 0


def _is_positive(weight: float) -> bool:
    if not weight >= 0:
        raise ComponentError(BAD_WEIGHT)
    return weight > 0
