"""Statistics that hold up over few, skewed runs (Agarwal et al., 2021)."""

import numpy as np
from numpy.typing import ArrayLike

from ..core import Floats, Ints


def interquartile_mean(scores: ArrayLike, axis: int = 0) -> Floats:
    """The mean of the scores without their lowest and their highest quarter."""
    ranked = np.moveaxis(np.sort(np.asarray(scores, float), axis), axis, 0)
    return ranked[len(ranked) // 4 : len(ranked) - len(ranked) // 4].mean(axis=0)


def bootstrap_interval(*groups: ArrayLike) -> tuple[float, float]:
    """A 95% percentile interval for the interquartile mean of all the groups' scores together.

    Each group is resampled by itself. The resampling is seeded.
    """
    from scipy import stats

    interval = stats.bootstrap(
        [np.sort(np.asarray(scores, float)) for scores in groups],
        lambda *drawn, axis: interquartile_mean(np.concatenate(drawn, axis), axis),
        method="percentile",
        batch=500,
        rng=np.random.default_rng(0),
    ).confidence_interval
    return float(interval.low), float(interval.high)


def chance_of_beating(ours: ArrayLike, theirs: ArrayLike) -> float:
    """The probability that a score drawn from `ours` exceeds one from `theirs`; ties count half."""
    ours, theirs = np.asarray(ours), np.sort(np.asarray(theirs))
    below = np.searchsorted(theirs, ours, "left") + np.searchsorted(theirs, ours, "right")
    return float(below.mean() / (2 * len(theirs)))


def block_means(values: ArrayLike, points: int) -> tuple[Ints, Floats]:
    """Average consecutive values in at most `points` blocks. Returns their ends and their means."""
    values = np.asarray(values)
    edges = np.unique(np.linspace(0, len(values), points + 1).astype(np.int64))
    return edges[1:], np.add.reduceat(values, edges[:-1], dtype=float) / np.diff(edges)
