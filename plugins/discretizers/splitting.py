"""Whether and where to split a forest's leaf, from the observations and errors that it has seen."""

import math

import attrs
import numpy as np

from ...core import CompileTimeConstant, Floats, Ints, compilable
from ...core.table.columns import check_room

COUNT, ERROR = range(2)
MEAN, SQUARES, PRODUCTS = range(3)
EXCESS, TESTS = range(2)
MODULUS, MULTIPLIER = 2**31 - 1, 48_271
JITTER = 0.5
"""A cut passes within so many standard deviations of the mean."""
CLEAR_SCORE = 4.0
"""A correlation of so many standard errors is taken as real."""
BLIND_SHARE = 0.05
"""The probability of a split with no evidence, which may reveal what no correlation shows."""


@compilable(strict=True)
@attrs.frozen(eq=False)
class Splitter:
    """Prefers the axes that are correlated with the errors, in this leaf and in all so far.

    Its choices depend on neither the units of an axis nor those of the reward.
    """

    totals: CompileTimeConstant[Floats]
    """By cell, the number of samples and their mean error."""
    error_squares: Floats
    """By cell, the sum of the errors' squared deviations."""
    moments: CompileTimeConstant[Floats]
    """By cell and axis: the mean; the sums of deviations squared, and times the error's."""
    evidence: CompileTimeConstant[Floats]
    """By axis, over all leaves tested: the sum of (z-score squared - 1), and their number. The sum
    stays near 0 for an axis that says nothing about the return."""
    relevance: Floats
    """Scratch: how sure it is, from 0 to 1, that each axis matters."""
    odds: Floats
    """Scratch: each axis's odds of being cut."""
    state: Ints
    """Of the random generator."""

    @classmethod
    def of(cls, cells: int, axes: int, seed: int) -> "Splitter":
        check_room("The forest", cells, axes, 3)
        state = np.random.default_rng(seed).integers(1, MODULUS, 1)
        shapes = (cells, 2), cells, (cells, axes, 3), (axes, 2), axes, axes
        totals, error_squares, moments, evidence, relevance, odds = map(np.zeros, shapes)
        return cls(totals, error_squares, moments, evidence, relevance, odds, state)

    def record(self, cell: int, observation: Floats, error: float) -> None:
        """Add a sample to the cell's running moments, by Welford's method."""
        totals, moments = self.totals[cell], self.moments[cell]
        totals[COUNT] += 1
        share, before = 1 / float(totals[COUNT]), float(error - totals[ERROR])
        totals[ERROR] += before * share
        after = float(error - totals[ERROR])
        self.error_squares[cell] += before * after
        for axis in range(len(moments)):
            x, mean = float(observation[axis]), float(moments[axis, MEAN])
            moments[axis, MEAN] = moved = mean + (x * share - mean * share)
            moments[axis, SQUARES] += (x - mean) * (x - moved)
            moments[axis, PRODUCTS] += (x - mean) * after

    def forget(self, cell: int) -> None:
        self.totals[cell, COUNT] = self.totals[cell, ERROR] = self.error_squares[cell] = 0.0
        self.moments[cell].fill(0.0)

    def should_split(self, cell: int) -> bool:
        """Draw whether to split, the likelier the clearer the evidence. It sets the axes' odds."""
        odds, highest, varied, relevant = self.odds, 0.0, 0, 0.0
        for axis in range(len(odds)):
            odds[axis] = score = self.z_score(cell, axis)
            if score >= 0:
                self.relevance[axis] = self.update_relevance(axis, score)
                highest, varied = max(highest, score), varied + 1
                relevant += self.relevance[axis]
        for axis in range(len(odds)):
            if odds[axis] < 0:
                odds[axis] = 0.0
            else:
                share = 0.001 + (odds[axis] / highest if highest > 0 else 0.0)
                odds[axis] = share * share * share * (self.relevance[axis] + BLIND_SHARE / varied)
        clarity = math.pow(highest / CLEAR_SCORE, 4.0)
        return varied > 0 and self.random() < min(relevant, clarity) + BLIND_SHARE

    def z_score(self, cell: int, axis: int) -> float:
        """The axis's correlation with the errors, in standard errors; -1 if it has not varied."""
        squares, products = self.moments[cell, axis, SQUARES], self.moments[cell, axis, PRODUCTS]
        if not (0 < squares < math.inf and math.isfinite(products)):
            return -1.0
        if not 0 < self.error_squares[cell] < math.inf:
            return 1.0  # What chance would give.
        correlation = abs(products) / math.sqrt(squares) / math.sqrt(self.error_squares[cell])
        return min(correlation, 1.0) * math.sqrt(self.totals[cell, COUNT] - 1)

    def update_relevance(self, axis: int, score: float) -> float:
        """Add a leaf's z-score to the evidence, and say how sure it is that the axis matters."""
        evidence = self.evidence[axis]
        evidence[EXCESS] += score * score - 1
        evidence[TESTS] += 1
        # Each test has a variance of 2, and the bar is twice as high since trees share samples.
        significance = evidence[EXCESS] / math.sqrt(2 * evidence[TESTS])
        return 1.0 if score > CLEAR_SCORE else min(max(significance / CLEAR_SCORE - 1, 0.0), 1.0)

    def draw_cut(self, cell: int) -> tuple[int, int, float, float]:
        """The line x[axis] + slope x[other] = threshold, once `should_split` has said yes."""
        axis = self.draw_axis()
        other, threshold = self.draw_axis(), self.draw_point(cell, axis)
        if other < 0 or self.random() > self.relevance[other] + BLIND_SHARE:
            return axis, axis, 0.0, threshold
        moments = self.moments[cell]
        slope = (
            self.random() * math.sqrt(moments[axis, SQUARES]) / math.sqrt(moments[other, SQUARES])
        )
        if (moments[axis, PRODUCTS] < 0) != (moments[other, PRODUCTS] < 0):
            slope = -slope  # So that the errors rise across the cut, and not along it.
        return axis, other, slope, threshold + slope * self.draw_point(cell, other)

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
