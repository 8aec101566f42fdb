"""Batch reads of action values, and `ReadableAgent`, the protocol that exports depend on."""

from typing import Protocol

import numpy as np

from ...core import Actions, Discretizer, Environment, PolicyImprover, ReturnEstimator, Table, Task
from ...core.arrays import Bools, Floats, Ints
from ...core.capabilities import Overlaps, implements
from ..recipes.settings import Settings
from ..trainer.history import History


class ReadableAgent(Protocol):
    """The members of `MonteCarloAgent` that tables, maps and exports use. See it for each."""

    @property
    def env(self) -> Environment | None: ...
    @property
    def task(self) -> Task: ...
    @property
    def actions(self) -> Actions: ...
    @property
    def settings(self) -> Settings: ...
    @property
    def table(self) -> Table: ...
    @property
    def discretizer(self) -> Discretizer: ...
    @property
    def estimator(self) -> ReturnEstimator: ...
    @property
    def improver(self) -> PolicyImprover: ...
    @property
    def episodes(self) -> int: ...
    @property
    def history(self) -> History: ...
    def cells_of_row(self, row: Floats) -> Ints: ...
    def greedy_at(self, row: Floats, mask: Bools) -> int: ...


def overlaps(agent: ReadableAgent) -> bool:
    """Whether the agent's discretizer puts an observation in several cells at once."""
    return implements(agent.discretizer, Overlaps)


def cells_of_rows(agent: ReadableAgent, rows: Floats) -> Ints:
    """The cells of each flattened observation, as [row, overlap]."""
    cells = [agent.cells_of_row(row) for row in rows]
    return np.array(cells, np.int64).reshape(len(rows), agent.task.overlap)


def read_cells(table: Table, cells: Ints) -> tuple[Floats, Floats]:
    """`Table.read` and `Table.count` for each row of `cells` at once, as [row, action]."""
    totals, tried, counts = np.zeros((3, len(cells), table.values.shape[1]))
    for column in cells.T:
        known = table.counts[column] > 0
        totals += np.where(known, table.values[column], 0)
        tried += known
        counts += table.counts[column]
    values = np.where(tried > 0, totals / np.maximum(tried, 1), table.values[cells[:, 0]])
    return values, counts / cells.shape[1]


def read_values(agent: ReadableAgent, rows: Floats) -> tuple[Floats, Floats]:
    """The value and the count of each action at each flattened observation, as [row, action]."""
    return read_cells(agent.table, cells_of_rows(agent, rows))
