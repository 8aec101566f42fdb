"""Confidence bounds on a mean. `risk` is the probability that a bound is on the wrong side."""

import math

import numpy as np
from scipy import optimize, special

from ..core import Floats

STAKES = np.array([0.95, 0.7, 0.5, *(0.3 * 0.5 ** np.arange(11))])


def standard_error(terms: Floats) -> float:
    """The standard error of the terms' mean; infinite for one term."""
    return float(terms.std(ddof=1)) / math.sqrt(len(terms)) if len(terms) > 1 else math.inf


def score_bound(terms: Floats, outlier: float, risk: float) -> float:
    """A lower bound that allows for rare terms, `outlier` below the mean, that the sample lacks.

    It is the mean less the d that solves d^2 = z^2 (error^2 + d outlier / n): if the true mean lies
    d lower through such terms, they add that much variance. Wilson's interval for a proportion
    reasons in the same way. The outlier is at least as large as any that the sample does show.
    """
    mean, z = float(terms.mean()), -float(special.ndtri(risk))
    half = z * z * max(outlier, mean - float(terms.min())) / len(terms) / 2
    return mean - half - math.hypot(half, z * standard_error(terms))


def betting_bound(terms: Floats, risk: float) -> float:
    """A lower bound for terms that are never negative. It holds for any number and any tail.

    Staking a share s of one's capital, term after term, against the mean being m multiplies it by
    1 - s + s term / m. If m is the mean the game is fair, so by Markov's inequality the capital,
    averaged over several s, reaches 1 / risk with a chance of at most `risk`.
    """
    terms = np.nan_to_num(terms, posinf=1e300)
    # Rounding down, to 12 binary digits, keeps the bound valid and leaves few distinct values.
    values, counts = np.unique(terms.view(np.int64) >> 40 << 40, return_counts=True)
    values = values.view(np.float64)

    def log_excess(log_mean: float) -> float:
        factors = np.log1p(STAKES[:, None] * (values * math.exp(-log_mean) - 1).clip(max=1e300))
        return float(special.logsumexp(factors @ counts)) + math.log(risk / len(STAKES))  # pyright: ignore

    if not values[-1] > 1e-250:
        return 0.0
    top = math.log(values[-1])
    bottom = max(top - 700, -650)
    if log_excess(bottom) <= 0:
        return 0.0
    return math.exp(optimize.brentq(log_excess, bottom, top, xtol=1e-9))  # pyright: ignore
