"""What this package needs of an agent."""

from typing import Protocol

import numpy as np

from ...core import Actions, Discretizer, Environment, PolicyImprover, ReturnEstimator, Table, Task
from ...core.arrays import Bools, Floats, Ints
from ...core.capabilities import Overlaps, implements
from ..recipes.settings import Settings
from ..trainer.history import History


class Subject(Protocol):
    """`MonteCarloAgent` is one."""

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
    def values_at(self, row: Floats) -> tuple[Floats, Floats]: ...
    def greedy_at(self, row: Floats, mask: Bools) -> int: ...


def overlaps(agent: Subject) -> bool:
    return implements(agent.discretizer, Overlaps)


def read(agent: Subject, rows: Floats) -> tuple[Floats, Floats]:
    """The value and the count of each action, for each flattened observation."""
    values, counts = np.zeros((2, len(rows), agent.task.actions))
    for index, row in enumerate(rows):
        values[index], counts[index] = agent.values_at(row)
    return values, counts
