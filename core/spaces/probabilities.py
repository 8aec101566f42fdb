"""Checks that probabilities sum to 1, allowing for how people round them."""

import numpy as np

from .arrays import Bools, Floats, Ints

TOLERANCE = 1e-6
"""Wide enough for probabilities that were saved as float32."""
MAX_ROUNDING = 0.005
"""No rounding explains a sum that misses 1 by more."""


def sum_to_one(rows: Ints, probabilities: Floats, count: int) -> Bools:
    """Says for each distribution whether it sums to 1, or did before it was rounded.

    Each probability may be off by half of its last decimal, and counts as having three decimals at
    least. So 0.3333 three times passes, but a lone 0.999 does not.

    Args:
        rows: the number of the distribution to which each probability belongs.
        probabilities: all of them, in one vector.
        count: how many distributions there are.
    """
    miss = abs(np.bincount(rows, probabilities, count) - 1)
    doubtful = ((miss > TOLERANCE) & (miss <= MAX_ROUNDING))[rows] & (probabilities > 0)
    written = probabilities[doubtful]
    slack = np.zeros(len(written))
    for decimals in (6, 5, 4, 3):
        slack[abs(written - written.round(decimals)) < 5e-8] = 0.5 * 10.0**-decimals
    return miss <= TOLERANCE + np.bincount(rows[doubtful], slack, count)


def are_distributions(matrix: Floats) -> Bools:
    """Says for each row of a matrix whether it has no negative entry and passes `sum_to_one`."""
    rows = np.arange(len(matrix)).repeat(matrix.shape[1])
    return (matrix >= 0).all(axis=1) & sum_to_one(rows, matrix.ravel(), len(matrix))
