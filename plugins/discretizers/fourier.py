"""The Fourier basis."""

import itertools
import math
from typing import ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ...core import Floats, InputError, Task, array_field, compilable, integer, validated_field
from .bins import as_bounds
from .source import list_literal
from .tiles import find_bounds

MAX_FEATURES = 4096
SOURCE = """\
import math

# For each axis: its bounds, and the angle that one unit makes.
{}
# For each feature, its frequency along each axis.
{}

def features(x):
    angles = [(min(max(v, low), high) - low) * unit for v, (low, high, unit) in zip(x, AXES)]
    return [math.cos(sum(c * angle for c, angle in zip(row, angles))) for row in FREQUENCIES]
"""


@compilable(strict=True)
@attrs.define(eq=False)
class Fourier:
    """The features cos(pi c . s), where s is scaled to 0..1 (Sutton & Barto, section 9.5.2).

    There is one for each vector c of whole numbers from 0 to `order`. An observation outside the
    bounds counts as on them.

    Args:
        order: The highest frequency along an axis.
        coupling: The most axes along which one feature varies. By default all of them.
        low: The lower bound: one number, or one for each axis. By default the space's own or,
            where it has none, the lowest value that a random policy meets.
        high: The upper bound, likewise.
    """

    order: int = validated_field(3, integer, 0, MAX_FEATURES)
    coupling: int | None = validated_field(None, integer, 1)
    low: ArrayLike | None = validated_field(None, as_bounds)
    high: ArrayLike | None = validated_field(None, as_bounds)

    cells: int = attrs.field(init=False, repr=False, default=0)
    bounds: Floats = array_field()
    units: Floats = array_field()
    frequencies: Floats = array_field()

    tunable: ClassVar[dict[str, object]] = {"order": {"low": 1, "high": 7}}

    def setup(self, task: Task) -> None:
        axes = len(task.axes)
        sizes = range(min(self.coupling or axes, axes) + 1)
        counts = itertools.accumulate(math.comb(axes, size) * self.order**size for size in sizes)
        if any(count > MAX_FEATURES for count in counts):
            raise InputError(
                f"Order {self.order} on {axes} axes makes more than {MAX_FEATURES:,} Fourier "
                "features. Give a lower `order`, or coupling=2; or use 'ramps'."
            )
        rows = [
            np.bincount(np.array(chosen, int), each, axes)
            for size in sizes[: None if self.order else 1]
            for chosen in itertools.combinations(range(axes), size)
            for each in itertools.product(range(1, self.order + 1), repeat=size)
        ]
        self.frequencies, self.cells = np.array(rows, float), len(rows)
        low, high = self.bounds = find_bounds(task, self.low, self.high)
        self.units = math.pi / np.where(low < high, high - low, np.inf)

    def features(self, observation: Floats, out: Floats) -> None:
        for axis in range(len(observation)):
            low, high = self.bounds[0, axis], self.bounds[1, axis]
            angle = (min(max(observation[axis], low), high) - low) * self.units[axis]
            for i in range(len(out)):
                out[i] += self.frequencies[i, axis] * angle
        for i in range(len(out)):
            out[i] = math.cos(out[i])

    def feature_matrix(self, observations: Floats) -> np.ndarray:
        angles = (observations.clip(*self.bounds) - self.bounds[0]) * self.units
        return np.cos(angles @ self.frequencies.T, dtype=np.float32)

    def source(self) -> str:
        axes = zip(*self.bounds.tolist(), self.units.tolist(), strict=True)
        rows = self.frequencies.astype(int).tolist()
        return SOURCE.format(list_literal("AXES", axes), list_literal("FREQUENCIES", rows))
