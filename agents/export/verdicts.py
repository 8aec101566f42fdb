"""How far a greedy action can be trusted.

The constants were chosen against exact answers; benchmarks/verdicts.py measures them.
"""

import math

import numpy as np

from ...core import Bools, Floats, Ints
from ...core.capabilities import declared, has, target_of
from ...core.components import display_name
from .values import FEW_RETURNS, ReadableAgent, has_own_cells

VERDICTS = ("sure", "too close to call", "hardly tried", "no basis")
SURE, CLOSE, HARDLY_TRIED, NO_BASIS = range(4)

Z_SCORE = 1.645
"""The standard errors that a one-sided test at 5% asks for."""
Z_SCORE_OF_FIT = 4.0
"""The same for a fit to features, whose standard errors leave out what the features cannot show."""
CONFIDENCE = 0.95
"""What an estimator that can tell how sure it is must say, for an action to be sure."""
PRIOR_DEVIATIONS = 10
"""So many typical squared deviations are added to each pair's, since a run of equal returns
does not show that there are no others."""
STALE_SHARE = 0.75
"""The share of the policy's progress that an action with older returns may have missed."""


def lack_of_basis(agent: ReadableAgent) -> str | None:
    """Say why the agent's values cannot show that an action is optimal.

    Args:
        agent: A `MonteCarloAgent`.

    Returns:
        The reason, or None if they can.
    """
    table, estimator = agent.table, f"the estimator {display_name(agent.estimator)}"
    if agent.task.linear:
        known = has(agent.estimator, "standard_errors")
        return None if known else f"{estimator} gives no standard errors of its fit"
    if not has_own_cells(agent):
        return f"the cells of {display_name(agent.discretizer)} overlap, and share their errors"
    if has(agent.estimator, "confidence"):
        return None
    if agent.task.kind.players > 1:
        return f"{estimator} learns the values of playing against its own exploring policy"
    if (table.variances[table.counts > 0] == 0).any():
        return f"{estimator} keeps no variances, as `table.write` and `table.add` would"
    if "converges" in getattr(agent.estimator, "waivers", ()):
        return f"{estimator} does not converge, as it is set"
    if _later_steps(agent) > 0:
        if getattr(agent.estimator, "bootstraps", False):
            return f"{estimator} learns from its own values, so its errors are not independent"
        if declared(target_of(agent.estimator) or agent.improver, "unchanging"):
            return "the values are those of a fixed policy"
    return None


def judge_fit(
    agent: ReadableAgent, rows: Floats, scores: Floats, visits: Floats, best: Ints
) -> Ints:
    """For an agent with features, the index in `VERDICTS` of the verdict on each row's `best`."""
    if not has(estimator := agent.estimator, "standard_errors"):
        return np.full(len(best), NO_BASIS)
    verdicts, met = np.full(len(best), HARDLY_TRIED), visits >= FEW_RETURNS
    if met.any():
        errors = estimator.standard_errors(agent.table, rows[met], best[met])
        rivals = scores[met] + Z_SCORE_OF_FIT * errors >= scores[met].max(axis=1, keepdims=True)
        verdicts[met] = np.where(rivals.sum(axis=1) == 1, SURE, CLOSE)
    return verdicts


def judge_cells(
    agent: ReadableAgent, cells: Ints, counts: Floats, masked: Bools, best: Ints
) -> Ints:
    """For each row of `cells`, the index in `VERDICTS` of the verdict on its action `best`.

    `masked` are the actions that need not be tried, nor beaten.
    """
    few = (counts < FEW_RETURNS) & ~masked
    if not agent.table.counts.any() or lack_of_basis(agent):
        return np.where(few.any(axis=1), HARDLY_TRIED, NO_BASIS)
    cells, rows = cells[:, 0], np.arange(len(best))
    if has(agent.estimator, "confidence"):
        claimed = agent.estimator.confidence(agent.table, cells)
        confidence = np.where(few[rows, best], np.nan, claimed)
        return np.select([confidence >= CONFIDENCE, confidence >= 0], [SURE, CLOSE], HARDLY_TRIED)
    values, weights = agent.table.values[cells], agent.table.weights[cells]
    # Where old returns weigh less, an action that was dropped long ago has few that count.
    usual = (weights / np.maximum(counts, 1)).max(axis=1, keepdims=True)
    few |= (weights < FEW_RETURNS * usual) & ~masked
    gaps, variances = values[rows, best, None] - values, _variances(agent, cells)
    noise = Z_SCORE * np.sqrt(variances + variances[rows, best, None])
    rounding = 1e-9 * abs(values).max(axis=1, keepdims=True)
    beaten = masked | (gaps > noise + _bias(agent, counts, weights) + rounding)
    beaten[rows, best] = True
    close = (~beaten & ~few).any(axis=1) & ~few[rows, best]
    return np.select([close, few.any(axis=1)], [CLOSE, HARDLY_TRIED], SURE)


def _variances(agent: ReadableAgent, cells: Ints) -> Floats:
    """The squared standard error of each value, erring on the high side."""
    table, tried = agent.table, agent.table.counts > 0
    typical = np.average(table.variances[tried] * table.counts[tried], weights=table.counts[tried])
    variances, returns = table.variances[cells], np.maximum(table.counts[cells], 1)
    # Returns from one episode are not independent, so no more count than there were episodes.
    repeats = np.maximum(returns / np.maximum(table.visits[cells, None], 1), 1)
    return (variances + PRIOR_DEVIATIONS * typical / returns**2) * repeats


def _bias(agent: ReadableAgent, counts: Floats, weights: Floats) -> Floats | float:
    """An allowance for the steps after each pair's, which were not those of an optimal policy."""
    if not (later := _later_steps(agent)):
        return 0.0
    visited = agent.table.counts.any(axis=1)
    values, taken = agent.table.values[visited], agent.table.counts[visited]
    gaps = values.max(axis=1, where=taken > 0, initial=-np.inf, keepdims=True) - values
    mistakes = np.average(gaps, weights=taken) * math.sqrt(later)
    # A plain mean of fewer returns may rest on the first episodes, when the policy was worse.
    means = np.cumsum(agent.history.returns) / np.arange(1, len(agent.history) + 1)
    early = counts / np.maximum(counts.max(axis=1, keepdims=True), 1) * (len(means) - 1)
    progress = np.maximum(means[-1] - means[np.ceil(early).astype(np.int64)], 0)
    return mistakes + (weights == counts) * STALE_SHARE * progress * later / (later + 1)


def _later_steps(agent: ReadableAgent) -> float:
    """How many steps follow an episode's first, on average and within the discount's reach."""
    lengths, gamma = agent.history.lengths, agent.task.gamma
    reach = gamma / (1 - gamma) if gamma < 1 else math.inf
    return min(float(lengths.mean()) - 1, reach) if len(lengths) else 0.0
