"""The discretizer for observations that are discrete already."""

import attrs
import numpy as np

from ...core import Floats, InputError, Ints, Task, array_field, compilable
from ...core.table import check_table_size

SOURCE = """\
# The first value of each axis, and how many it has.
AXES = {}


def cell(x):
    number = 0
    for value, (first, size) in zip(x, AXES):
        offset = value - first
        if not 0 <= offset < size or offset != int(offset):
            return -1
        number = number * size + int(offset)
    return number
"""


@compilable(strict=True)
@attrs.define(eq=False)
class Identity:
    """One cell for each observation of a discrete space; the last axis counts fastest."""

    cells: int = attrs.field(init=False, repr=False, default=0)
    low: Floats = array_field()
    sizes: Ints = array_field()

    def setup(self, task: Task) -> None:
        if not task.axes.countable:
            raise InputError(
                f"'identity' needs discrete observations, not {task.axes.space}. "
                "Use 'adaptive', 'uniform' or 'quantile'."
            )
        check_table_size(task.axes.count, task.actions)
        self.cells, self.low = task.axes.count, task.axes.low.copy()
        self.sizes = np.array(task.axes.shape, np.int64)

    def cell(self, observation: Floats) -> int:
        cell = 0
        for axis in range(len(observation)):
            offset, size = observation[axis] - self.low[axis], self.sizes[axis]
            if not 0 <= offset < size or offset != int(offset):
                return -1  # Outside its space: any other cell would belong to another observation.
            cell = cell * size + int(offset)
        return cell

    def ranges(self, cells: Ints) -> Floats:
        observations = self.low + np.transpose(np.unravel_index(cells, tuple(self.sizes)))
        return np.stack([observations, observations], axis=-1)

    def source(self) -> str:
        return SOURCE.format(list(zip(map(int, self.low), self.sizes.tolist(), strict=True)))
