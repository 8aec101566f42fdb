"""Guards the part of the table that an episode did not visit.

The learner checks the pairs that each episode visits, and the built-ins are tested to write
nowhere else. A plugin can write anywhere, so after each chunk the whole table is swept.
"""

import attrs
import numpy as np

from ...core import ComponentError, Table
from ...core.arrays import Floats
from ...core.capabilities import Refines, implements
from ...core.components import display_name
from ..compiler.layout import is_built_in
from .components import AgentComponents
from .engine import nested


@attrs.frozen(eq=False)
class Audit:
    table: Table
    suspects: str
    before: dict[str, Floats]

    @classmethod
    def of(cls, parts: AgentComponents) -> "Audit | None":
        writers: dict[str, object] = {"estimator": parts.estimator}
        if implements(parts.discretizer, Refines):
            writers["discretizer"] = parts.discretizer
        if len(parts.task.columns):
            writers["improver"] = parts.improver
        names = [
            f"{kind} {display_name(writer)}"
            for kind, writer in writers.items()
            if not all(is_built_in(type(part)) for part in nested(writer))
        ]
        if not names:
            return None
        before = {name: np.empty_like(array) for name, array in parts.table.arrays.items()}
        return cls(parts.table, " or the ".join(names), before)

    def steps(self, compiled: bool) -> int:
        """So many steps take about ten times as long as a sweep."""
        return 1 + sum(array.size for array in self.before.values()) // (4 if compiled else 2000)

    def begin(self) -> None:
        for name, array in self.table.arrays.items():
            np.copyto(self.before[name], array)

    def mend(self) -> ComponentError | None:
        """Put back whatever no longer makes sense, and return the error that says so."""
        error = None
        for name, array in self.table.arrays.items():
            least = 0 if name in ("counts", "weights") else -np.inf
            if not (np.isfinite(array.sum()) and array.min() >= least):
                before = self.before[name]
                bad = ~(np.isfinite(array) & (array >= least)) & (array != before)
                if bad.any():
                    place = np.argwhere(bad)[0]
                    error = error or ComponentError(
                        f"The {self.suspects} wrote {array[tuple(place)]} into the table's {name}, "
                        f"in cell {place[0]}. That has been taken back."
                    )
                    array[bad] = before[bad]
        return error
