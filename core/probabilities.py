"""Probabilities as people write them down."""

import numpy as np

from .arrays import Bools, Floats, Ints

TOLERANCE = 1e-6
"""Wide enough for probabilities that were saved as float32."""
MOST_ROUNDING = 0.005


def sum_to_one(rows: Ints, chances: Floats, count: int) -> Bools:
    """For each of `count` rows, whether its chances sum to 1, or did before they were rounded.

    Each may be off by half of its last decimal, and counts as having three at least. So 0.3333
    three times passes, but a lone 0.999 does not.
    """
    miss = abs(np.bincount(rows, chances, count) - 1)
    doubtful = ((miss > TOLERANCE) & (miss <= MOST_ROUNDING))[rows] & (chances > 0)
    written = chances[doubtful]
    slack = np.zeros(len(written))
    for decimals in (6, 5, 4, 3):
        slack[abs(written - written.round(decimals)) < 5e-8] = 0.5 * 10.0**-decimals
    return miss <= TOLERANCE + np.bincount(rows[doubtful], slack, count)


def are_distributions(table: Floats) -> Bools:
    """The same for the rows of a table, which must not be negative either."""
    rows = np.arange(len(table)).repeat(table.shape[1])
    return (table >= 0).all(axis=1) & sum_to_one(rows, table.ravel(), len(table))
