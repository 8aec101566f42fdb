"""Where to cut a leaf of a forest, from the observations and errors that it has seen."""

import math

import attrs
import numpy as np

from ...core import compilable
from ...core.arrays import CompileTimeConstant, Floats, Ints
from ...core.columns import check_room

COUNT, ERROR = range(2)
MEAN, SQUARES, PRODUCTS = range(3)
MODULUS, MULTIPLIER = 2**31 - 1, 48_271
JITTER = 0.5
"""A cut passes within so many standard deviations of the mean."""


@compilable
@attrs.frozen(eq=False)
class Cutter:
    """Its choices depend on neither the units of an axis nor those of the reward."""

    totals: CompileTimeConstant[Floats]
    """By cell, the number of samples and their mean error."""
    moments: CompileTimeConstant[Floats]
    """By cell and axis: the mean; the sums of deviations squared, and times the error's."""
    odds: Floats
    """Room for each axis's odds of being cut."""
    state: Ints

    @classmethod
    def of(cls, cells: int, axes: int, seed: int) -> "Cutter":
        check_room("The forest", cells, axes, 3)
        state = np.random.default_rng(seed).integers(1, MODULUS, 1)
        return cls(np.zeros((cells, 2)), np.zeros((cells, axes, 3)), np.zeros(axes), state)

    def note(self, cell: int, observation: Floats, error: float) -> None:
        """Welford's running moments."""
        totals, moments = self.totals[cell], self.moments[cell]
        totals[COUNT] += 1
        share = 1 / float(totals[COUNT])
        totals[ERROR] += (error - totals[ERROR]) * share
        surprise = float(error - totals[ERROR])
        for axis in range(len(moments)):
            x, mean = float(observation[axis]), float(moments[axis, MEAN])
            moments[axis, MEAN] = moved = mean + (x * share - mean * share)
            moments[axis, SQUARES] += (x - mean) * (x - moved)
            moments[axis, PRODUCTS] += (x - mean) * surprise

    def forget(self, cell: int) -> None:
        self.totals[cell, COUNT] = self.totals[cell, ERROR] = 0.0
        for axis in range(len(self.odds)):
            for moment in range(3):
                self.moments[cell, axis, moment] = 0.0

    def cut(self, cell: int) -> tuple[int, int, float, float]:
        """The line x[axis] + slope x[other] = threshold. The axis is -1 if none has varied."""
        self.weigh(cell)
        axis = self.draw_axis()
        if axis < 0:
            return -1, -1, 0.0, 0.0
        other, threshold = self.draw_axis(), self.draw_point(cell, axis)
        if other < 0:
            return axis, axis, 0.0, threshold
        moments = self.moments[cell]
        slope = (
            self.random() * math.sqrt(moments[axis, SQUARES]) / math.sqrt(moments[other, SQUARES])
        )
        if (moments[axis, PRODUCTS] < 0) != (moments[other, PRODUCTS] < 0):
            slope = -slope  # So that the errors rise across the cut, and not along it.
        return axis, other, slope, threshold + slope * self.draw_point(cell, other)

    def weigh(self, cell: int) -> None:
        """An axis's odds go with the cube of its correlation with the errors."""
        moments, odds, most = self.moments[cell], self.odds, 0.0
        for axis in range(len(odds)):
            squares, products = moments[axis, SQUARES], moments[axis, PRODUCTS]
            varied = 0 < squares < math.inf and math.isfinite(products)
            odds[axis] = abs(products) / math.sqrt(squares) if varied else -1.0
            most = max(most, odds[axis])
        for axis in range(len(odds)):
            share = 0.001 + (odds[axis] / most if most > 0 else 0.0)
            odds[axis] = share * share * share if odds[axis] >= 0 else 0.0

    def draw_axis(self) -> int:
        """One that has not been drawn yet, or -1."""
        drawn, total = -1, 0.0
        for axis in range(len(self.odds)):
            total += self.odds[axis]
            if self.random() * total < self.odds[axis]:
                drawn = axis
        if drawn >= 0:
            self.odds[drawn] = 0.0
        return drawn

    def draw_point(self, cell: int, axis: int) -> float:
        deviation = math.sqrt(self.moments[cell, axis, SQUARES] / self.totals[cell, COUNT])
        return float(self.moments[cell, axis, MEAN]) + JITTER * (2 * self.random() - 1) * deviation

    def random(self) -> float:
        """Park and Miller's generator, whose whole state fits an array, and so a checkpoint."""
        self.state[0] = self.state[0] * MULTIPLIER % MODULUS
        return int(self.state[0]) / MODULUS

    def centres(self, cells: Ints) -> Floats:
        """The mean observation of each of these cells that has seen any."""
        return self.moments[cells[self.totals[cells, COUNT] > 0], :, MEAN]
