"""What this package needs of an agent."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ...core import Actions, Discretizer, ReturnEstimator, Table, Task
from ...core.arrays import Bools, Floats, Ints
from ..recipes.settings import Settings


class Subject(Protocol):
    """`MonteCarloAgent` is one."""

    @property
    def env(self) -> Any: ...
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
    def episodes(self) -> int: ...
    def cells_of_row(self, row: Floats) -> Sequence[int] | Ints: ...
    def values_at(self, row: Floats) -> tuple[Floats, Floats]: ...
    def greedy_at(self, row: Floats, mask: Bools) -> int: ...


def overlaps(agent: Subject) -> bool:
    return hasattr(agent.discretizer, "cells_of")


def cells_at(agent: Any, row: Floats) -> Any:  # UNTIL THE NEW CORE
    return agent.cells_of_row(row) if hasattr(agent, "cells_of_row") else [agent.cell_of_row(row)]


def read(agent: Subject, rows: Floats) -> tuple[Floats, Floats]:
    """The value and the count of each action, for each flattened observation."""
    values, counts = np.zeros((2, len(rows), agent.actions.count))
    for index, row in enumerate(rows):
        if not hasattr(agent, "values_at"):  # UNTIL THE NEW CORE
            cell = cells_at(agent, row)[0]
            values[index], counts[index] = agent.table.values[cell], agent.table.counts[cell]
            continue
        values[index], counts[index] = agent.values_at(row)
    return values, counts


def scores(agent: Subject, values: Floats, counts: Floats) -> Floats:
    """What ranks the actions: the first of the highest is the greedy one.

    Which actions are legal is not known away from an episode. Those that were tried have been.
    """
    counted = agent.settings.untried == "zero" and not agent.settings.masks
    return np.where(counted | (counts > 0), values, -np.inf)
