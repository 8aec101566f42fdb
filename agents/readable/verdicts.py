"""Which action is best, and how far that can be trusted.

The constants were chosen against exact answers; benchmarks/verdicts.py measures them.
"""

import math

import numpy as np

from ...core.abilities import is_unchanging, target_of
from ...core.arrays import Bools, Floats, Ints
from ...core.components import title
from .subject import Subject, overlaps

VERDICTS = ("sure", "too close to call", "hardly tried", "no basis")
SURE, CLOSE, HARDLY_TRIED, NO_BASIS = range(4)

FEW = 20
"""An action with fewer returns is hardly tried."""
ERRORS = 1.645
"""The standard errors that a one-sided test at 5% asks for."""
UNSEEN = 10
"""So many typical squared deviations are added to each pair's, since a run of equal returns
does not show that there are no others."""


def scores(agent: Subject, values: Floats, counts: Floats) -> Floats:
    """What ranks the actions, along the last axis: the first of the highest is the greedy one."""
    zero = agent.settings.untried == "zero" and ~_illegal(agent, values, counts)
    return np.where(zero | (counts > 0), values, -np.inf)


def lack_of_basis(agent: Subject) -> str | None:
    """Why the agent's values cannot show that an action is optimal, if they cannot."""
    table, estimator = agent.table, f"the estimator {title(agent.estimator)}"
    if overlaps(agent):
        return f"the cells of {title(agent.discretizer)} overlap, and share their errors"
    if (table.variances[table.counts > 0] == 0).any():
        return f"{estimator} keeps no variances, as `table.write` and `table.add` would"
    if _later_steps(agent) > 0:
        if getattr(agent.estimator, "bootstraps", False):
            return f"{estimator} learns from its own values, so its errors are not independent"
        if is_unchanging(target_of(agent.estimator) or agent.improver):
            return "the values are those of a fixed policy"
    return None


def judge(agent: Subject, cells: Ints | None, values: Floats, counts: Floats, best: Ints) -> Ints:
    """The number of each row's verdict. `cells` are the rows' own, unless cells overlap."""
    illegal = _illegal(agent, values, counts) & (agent.settings.untried == "first")
    hardly = ((counts < FEW) & ~illegal).any(axis=1)
    if cells is None or hardly.all() or lack_of_basis(agent):
        return np.where(hardly, HARDLY_TRIED, NO_BASIS)
    rows, returns = np.arange(len(best)), np.maximum(counts, 1)
    variances, share = agent.table.variances[cells], counts / counts.sum()
    typical = (variances * counts * share).sum()
    # Returns from one episode are not independent, so no more count than there were episodes.
    repeats = np.maximum(returns / np.maximum(agent.table.visits[cells, None], 1), 1)
    variances = (variances + UNSEEN * typical / returns**2) * repeats
    errors = np.sqrt(variances + variances[rows, best, None])
    # A return includes the mistakes made after its step, and more returns do not shrink those.
    gaps = values[rows, best, None] - values
    mistakes = (gaps * share).sum() * math.sqrt(_later_steps(agent))
    rounding = 1e-9 * abs(values).max(axis=1, keepdims=True)
    beaten = illegal | (gaps > ERRORS * errors + mistakes + rounding)
    beaten[rows, best] = True
    return np.select([hardly, beaten.all(axis=1)], [HARDLY_TRIED, SURE], CLOSE)


def _later_steps(agent: Subject) -> float:
    """How many steps follow an episode's first, on average and within the discount's reach."""
    lengths, gamma = agent.history.lengths, agent.task.gamma
    reach = gamma / (1 - gamma) if gamma < 1 else math.inf
    return min(float(lengths.mean()) - 1, reach) if len(lengths) else 0.0


def _illegal(agent: Subject, values: Floats, counts: Floats) -> Bools:
    """The table keeps no masks, but an action that is preferred and never taken was masked."""
    settings = agent.settings
    chooses = agent.env is not None and not is_unchanging(agent.improver)
    if not (settings.masks and chooses and target_of(agent.estimator) is None):
        return np.zeros(counts.shape, bool)
    outranked = ((values < 0) | (counts == 0)).all(axis=-1, keepdims=True)
    often = counts.max(axis=-1, keepdims=True) >= FEW
    return (counts == 0) & often & (outranked | (settings.untried == "first"))
