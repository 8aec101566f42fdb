"""Statistics that hold up over few, skewed runs (Agarwal et al., 2021)."""

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Ints


def interquartile_mean(scores: ArrayLike, axis: int = 0) -> Floats:
    """The mean of what is left without the lowest and the highest quarter."""
    from scipy import stats

    return stats.trim_mean(np.asarray(scores, float), 0.25, axis=axis)


def bootstrap_interval(scores: ArrayLike, confidence: float = 0.95) -> tuple[float, float]:
    """A percentile interval for the interquartile mean. The resampling is seeded."""
    from scipy import stats

    interval = stats.bootstrap(
        (np.sort(np.asarray(scores, float)),),
        interquartile_mean,
        confidence_level=confidence,
        method="percentile",
        batch=500,
        rng=np.random.default_rng(0),
    ).confidence_interval
    return float(interval.low), float(interval.high)


def chance_of_beating(ours: ArrayLike, theirs: ArrayLike) -> float:
    """That one of our runs scores above one of theirs; a tie counts half."""
    ours, theirs = np.asarray(ours), np.sort(np.asarray(theirs))
    below = np.searchsorted(theirs, ours, "left") + np.searchsorted(theirs, ours, "right")
    return float(below.mean() / (2 * len(theirs)))


def block_means(values: ArrayLike, points: int) -> tuple[Ints, Floats]:
    """At most `points` means of consecutive values, each with the count at which its block ends."""
    values = np.asarray(values)
    edges = np.unique(np.linspace(0, len(values), points + 1).astype(np.int64))
    return edges[1:], np.add.reduceat(values, edges[:-1], dtype=float) / np.diff(edges)
