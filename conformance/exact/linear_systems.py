"""Sparse linear systems, solved within a budget."""

import math
from typing import Any

import numpy as np

from ...core import Floats
from .budget import Budget

Sparse = Any
"""A `scipy.sparse.csr_array`. SciPy does not type its operators."""

MAX_DENSE_STATES = 2000
"""Up to this many states, even a full matrix is quick to factorise or to square."""
DENSE_SPEEDUP = 20
"""How many multiplications in dense blocks take the time of one in a sparse product."""


def solve_linear(system: Sparse, sides: Floats, budget: Budget) -> Floats:
    """For each row b of `sides`, the x with `system @ x == b`. NaN if the system is singular."""
    from scipy.sparse import linalg

    size = system.shape[0]
    # Factorising a large, well-connected chain fills memory, but there iteration is quick.
    if size > MAX_DENSE_STATES and np.diff(system.indptr).max() > 2:
        found = []
        for side in sides:
            if (values := _gmres(system, side, budget)) is None:
                break
            found.append(values)
        else:
            return np.array(found)
        if budget.left < math.inf:
            budget.spend(_factorising_cost(system) / DENSE_SPEEDUP)
    budget.spend(200 * system.nnz)
    try:
        return linalg.splu(system.tocsc(), panel_size=2, relax=2).solve(sides.T).T
    except RuntimeError:
        return np.full(sides.shape, np.nan)


def _gmres(system: Sparse, side: Floats, budget: Budget) -> Floats | None:
    """The solution by restarted GMRES, or None as soon as that converges slowly."""
    from scipy.sparse import linalg

    values, miss = np.zeros(len(side)), abs(side).max()
    for _ in range(8):
        budget.spend(30 * (system.nnz + 15 * len(side)))
        values, _ = linalg.gmres(system, side, values, rtol=1e-13, restart=30, maxiter=1)
        before, miss = miss, abs(system @ values - side).max()
        if miss <= min(1e-12 * abs(values).max(), 1e-9 * abs(side).max()):
            return values
        if not miss < before / 10:
            break
    return None


def _factorising_cost(system: Sparse) -> float:
    """Estimate the multiplications that factorising takes, once the matrix is ordered as a band."""
    from scipy.sparse import csgraph

    links = (abs(system) + abs(system.T)).tocsr()
    place = np.argsort(csgraph.reverse_cuthill_mckee(links, symmetric_mode=True))
    row, column = links.nonzero()
    first = np.arange(len(place))
    np.minimum.at(first, place[row], place[column])
    # When a column is eliminated, the rows that have begun and not yet ended take part.
    front = np.bincount(first, minlength=len(first)).cumsum() - np.arange(len(first))
    return float((front.astype(float) ** 2).sum())
