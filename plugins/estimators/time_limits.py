"""What a time limit means to a regression, which gives a value to any observation at all."""

from collections.abc import Callable

import numpy as np

from ...core import Floats
from .experience import FINAL, GOES_ON, TRUNCATED, Experience
from .regression import SAMPLES, ridge_fit

CLOCK = 0.8
"""Observations show the time if their features explain this share of its variance."""


def discounts_under_limit(
    past: Experience, rows: slice, gamma: float, matrix: Callable[[Floats], Floats]
) -> Floats:
    """For each row, the factor on the value of the next. `matrix` gives observations' features.

    If the observations show how much time is left, the limit is the task's own end. Nothing follows
    it, whatever value the features would extrapolate.

    If they do not, and the limit is to count as an end, that end comes without warning. It takes
    a whole value away, which would swamp all other errors. So every step is discounted by the
    chance of being the last, which has the same expectation and none of the noise.
    """
    kinds, discounts = past.kinds[rows], past.discounts[rows]
    cut = kinds == TRUNCATED
    if not cut.any() or _show_time_left(past, matrix):
        return discounts * ~cut
    ends = cut & (discounts == 0) & np.roll(past.masks[rows].any(axis=1), -1)
    return np.where(ends, gamma, discounts) * (1 - ends[cut | (kinds == GOES_ON)].mean())


def _show_time_left(past: Experience, matrix: Callable[[Floats], Floats]) -> bool:
    """Whether, in the episodes that were cut short, the features tell how many steps remain."""
    kinds = past.kinds[: past.size[0]]
    lasts = np.flatnonzero(kinds == FINAL) - 1
    rows = np.flatnonzero(kinds[: lasts[-1] + 1] != FINAL)
    rows = rows[kinds[lasts[np.searchsorted(lasts, rows)]] == TRUNCATED]
    rows = np.random.default_rng(0).choice(rows, min(len(rows), SAMPLES), replace=False)
    left = (lasts[np.searchsorted(lasts, rows)] - rows).astype(float)
    features = matrix(past.observations[rows]).astype(float)
    errors = left - features @ ridge_fit(features, left, 0.03)
    return bool(errors.var() < (1 - CLOCK) * left.var())
