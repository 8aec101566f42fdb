"""How sure a planner can be of its greedy actions, found by planning on perturbed models."""

from typing import Protocol

import numpy as np
from scipy import sparse

from ...core import Table
from ...core.arrays import Bools, Floats, Ints
from .exploration_bonus import ExplorationBonus
from .transitions import LENGTH, START, TRIES, TransitionCounts

MODELS = 100
PRIOR_DEVIATIONS = 3
"""So many typical squared deviations are added to each pair's, since a few equal outcomes do not
show that there are no others. benchmarks/verdicts.py checks this against exact answers."""
MIN_SWEEPS, MAX_SWEEPS, MAX_WORK = 20, 200, 1e9


class Planner(Protocol):
    """What this needs of `Planning`."""

    model: TransitionCounts
    exploration: ExplorationBonus
    legal: Bools
    known: Ints
    known_count: Ints
    gamma: float


def confidence_in_greedy_actions(planner: Planner, table: Table, cells: Ints) -> Floats:
    """For each of `cells`, the share of plausible models in which its greedy action is the best.

    Each model adds normal noise to each pair's one-step return, as large as its standard error.
    Value iteration then carries the noise to the states that lead there. An untried action may be
    worth anything within the span of values, and a cell that has one gets NaN.
    """
    known, exploration = planner.known[: planner.known_count[0]], planner.exploration
    tries, legal = planner.model.rewards[known, :, TRIES], planner.legal[known]
    planned = np.where(tries > 0, table.values[known], -np.inf)
    values = planned.max(axis=1, keepdims=True)
    variances = table.variances[known] + (2 * exploration.rarity() / np.maximum(tries, 1)) ** 2
    typical = np.average(table.variances[known] * tries, weights=tries) if tries.any() else 0.0
    variances += PRIOR_DEVIATIONS * typical / np.maximum(tries, 1) ** 2
    errors = np.where(tries > 0, np.sqrt(variances), exploration.span[0])
    gaps = np.where(tries > 0, planned - values, np.where(legal, 0.0, -np.inf))

    transitions = planner.gamma * _transition_matrix(planner.model, known, len(table.values))
    sweeps = np.clip(MAX_WORK / MODELS / (transitions.nnz + gaps.size + 1), MIN_SWEEPS, MAX_SWEEPS)
    rng, wins = np.random.default_rng(0), np.zeros(len(known))
    batch = int(np.clip(2e6 // max(gaps.size, 1), 1, MODELS))
    for first in range(0, MODELS, batch):
        shape = *gaps.shape, min(batch, MODELS - first)
        q = noisy = gaps[..., None] + errors[..., None] * rng.standard_normal(shape)
        for _ in range(int(sweeps)):  # Each entry of q is a change from its state's planned value.
            q = noisy + (transitions @ q.max(axis=1)).reshape(shape)
        wins += (q.argmax(axis=1) == planned.argmax(axis=1)[:, None]).sum(axis=1)

    confidence = np.full(len(table.values), np.nan)
    confidence[known] = np.where((legal & (tries == 0)).any(axis=1), np.nan, wins / MODELS)
    return confidence[cells]


def _transition_matrix(model: TransitionCounts, known: Ints, cells: int) -> sparse.csr_array:
    """From the pairs of the known cells to those cells; negative where the turn passes."""
    starts, lengths = (model.lists[known, :, k].ravel().astype(np.int64) for k in (START, LENGTH))
    pairs = np.repeat(np.arange(len(starts)), lengths)
    entries = np.arange(len(pairs)) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    counts, outcomes = model.counts[entries], model.outcomes[entries]
    shares = counts / np.bincount(pairs, counts)[pairs] * np.where(outcomes & 1, -1, 1)
    column_of = np.full(cells + 1, -1)
    column_of[known] = np.arange(len(known))
    columns = column_of[outcomes >> 1]
    kept = columns >= 0
    return sparse.csr_array((shares[kept], (pairs[kept], columns[kept])), (len(starts), len(known)))
