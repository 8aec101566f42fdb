"""How far each greedy action can be trusted."""

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.components import title
from .subject import Subject, overlaps

VERDICTS = ("sure", "too close to call", "hardly tried", "no basis")
SURE, CLOSE, HARDLY_TRIED, NO_BASIS = range(4)

FEW = 10
ERRORS = 3.0


def lack_of_basis(agent: Subject) -> str | None:
    """Why the errors of the agent's values are unknown, if they are."""
    if overlaps(agent):
        return f"the cells of {title(agent.discretizer)} overlap, and share their errors"
    if not hasattr(agent.table, "variances"):
        return "there are no variances"
    return None


def judge(agent: Subject, cells: Ints | None, values: Floats, counts: Floats, best: Ints) -> Ints:
    """The number of each row's verdict."""
    hardly = counts.min(axis=1) < FEW
    if cells is None or lack_of_basis(agent):
        return np.where(hardly, HARDLY_TRIED, NO_BASIS)
    rows, variances = np.arange(len(best)), agent.table.variances[cells]
    errors = np.sqrt(variances + variances[rows, best, None])
    beaten = values[rows, best, None] - values > ERRORS * errors
    beaten[rows, best] = True
    return np.select([hardly, beaten.all(axis=1)], [HARDLY_TRIED, SURE], CLOSE)
