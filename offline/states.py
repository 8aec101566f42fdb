"""Groups a log's observations into states, for the fitted model and for a proposed policy."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from ..agents.export.naming import distinct
from ..core.arrays import Ints
from .borders import Cells, Grid
from .log import Log
from .numbering import combined
from .steps import Steps


@attrs.frozen(eq=False, slots=False)
class States:
    log: Log
    of: Ints
    """The state of each of the log's situations."""
    borders: Grid | Cells

    @classmethod
    def find(cls, log: Log, steps: Steps, discretizer: Any = None) -> "States":
        """Only `steps` has a say in where the borders lie."""
        borders = Grid.of(log, steps) if discretizer is None else Cells.of(log, steps, discretizer)
        return cls(log, combined(borders.divide(log), len(log.codes))[0], borders)

    @property
    def count(self) -> int:
        return int(self.of.max()) + 1

    @cached_property
    def with_masks(self) -> Ints:
        """Like `of`, but situations with other legal actions are apart."""
        masks = self.log.codes.T[len(self.log.labels) :]
        return combined([self.of, *masks], len(self.of))[0]

    @cached_property
    def examples(self) -> Ints:
        """A situation of each state."""
        examples = np.empty(self.count, np.int64)
        examples[self.of] = np.arange(len(self.of))
        return examples

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {
            self.borders.cell(row): state for state, row in enumerate(self.log.flat[self.examples])
        }

    def number(self, observation: Any) -> int:
        """-1 for a state that the log never shows."""
        return self._numbers.get(self.borders.cell(self.log.flatten(observation)), -1)

    def describe(self, state: int) -> list[Any]:
        """A value or a range for each column; an example's value, where the state is no range."""
        log, example = self.log, self.examples[state]
        ends = self.borders.box(log.flat[example]).tolist()
        return [
            f"[{low!r}, {high!r})" if low < high else labels[code : code + 1].tolist()[0]
            for labels, code, (low, high) in zip(log.labels, log.codes[example], ends, strict=False)
        ]

    def headings(self, others: list[str]) -> list[str]:
        """Of a table in which `others` follow what `describe` gives."""
        return [*distinct(self.log.columns, others, "_observed"), *others]

    @property
    def are_ranges(self) -> bool:
        return not any(
            np.isnan(self.borders.box(row)).any() for row in self.log.flat[self.examples]
        )
