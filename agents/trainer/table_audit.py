"""Checks the part of the table that the undo log cannot see.

A plugin may write straight into the table's arrays, at a pair that the episode did not visit. So
with a plugin, the whole table is swept after each chunk for numbers that are not valid.
"""

import attrs
import numpy as np

from ...core import Floats, Table
from ...core.capabilities import has
from ...core.components import display_name
from .components import AgentComponents, may_write_anywhere


@attrs.frozen(eq=False)
class TableAudit:
    """Keeps a copy of the table from the start of the chunk, to repair it from."""

    table: Table
    suspects: str
    before: dict[str, Floats]

    @classmethod
    def of(cls, components: AgentComponents) -> "TableAudit | None":
        writers: dict[str, object] = {"estimator": components.estimator}
        if has(components.discretizer, "refine"):
            writers["discretizer"] = components.discretizer
        if len(components.task.columns):
            writers["improver"] = components.improver
        names = [
            f"{kind} {display_name(writer)}"
            for kind, writer in writers.items()
            if may_write_anywhere(writer)
        ]
        if not names:
            return None
        before = {name: np.empty_like(array) for name, array in components.table.arrays.items()}
        return cls(components.table, " or the ".join(names), before)

    def steps(self, compiled: bool) -> int:
        """So many steps take about ten times as long as a sweep."""
        return 1 + sum(array.size for array in self.before.values()) // (4 if compiled else 2000)

    def begin(self) -> None:
        for name, array in self.table.arrays.items():
            np.copyto(self.before[name], array)

    def repair(self) -> str | None:
        """Put back each number that is no longer valid, and return a message on the first."""
        message = None
        for name, array in self.table.arrays.items():
            least = 0 if name in ("counts", "weights") else -np.inf
            if np.isfinite(array.sum()) and array.min() >= least:
                continue
            before = self.before[name]
            bad = ~(np.isfinite(array) & (array >= least)) & (array != before)
            if bad.any():
                message = message or (
                    f"The {self.suspects} wrote {array[bad][0]} into the table's {name}, in cell "
                    f"{np.argwhere(bad)[0, 0]}. That has been taken back."
                )
                array[bad] = before[bad]
        return message
