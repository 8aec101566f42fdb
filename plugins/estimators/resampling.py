"""How sure a planner can be of its greedy actions, found by planning on perturbed models."""

import numpy as np
from scipy import sparse

from ...core import Floats, Ints, Table
from .exploration_bonus import ExplorationBonus
from .model_states import ModelStates
from .transitions import LENGTH, START, TRIES

MODELS = 100
PRIOR_DEVIATIONS = 3
"""So many typical squared deviations are added to each pair's, since a few equal outcomes do not
show that there are no others. benchmarks/verdicts.py checks this against exact answers."""
MIN_SWEEPS, MAX_SWEEPS, MAX_WORK = 20, 200, 1e9


def confidence_in_greedy_actions(
    planner: ModelStates, exploration: ExplorationBonus, gamma: float, table: Table
) -> Floats:
    """For each cell, the share of plausible models in which its greedy action is the best.

    Each model adds normal noise to each pair's one-step return, as large as its standard error.
    Value iteration then carries the noise to the states that lead there. An untried action may be
    worth anything within the span of values, and a cell that has one gets NaN.

    Planning anew seeks out lucky noise, and so favours a long way with many choices. The action
    must therefore also win if the present plan is kept from the next step on.
    """
    states, owners = planner.known_states()
    known = states[: planner.known_count[0]]
    row_of = np.zeros(len(table.values), np.int64)
    row_of[known] = np.arange(len(known))
    rows, masks = row_of[owners], planner.legal[states]
    tries, legal = planner.model.rewards[known, :, TRIES], np.zeros_like(masks[: len(known)])
    np.logical_or.at(legal, rows, masks)

    planned = np.where(tries > 0, table.values[known], -np.inf)
    values = planned.max(axis=1, keepdims=True)
    variances = table.variances[known] + (2 * exploration.rarity() / np.maximum(tries, 1)) ** 2
    typical = np.average(table.variances[known] * tries, weights=tries) if tries.any() else 0.0
    variances += PRIOR_DEVIATIONS * typical / np.maximum(tries, 1) ** 2
    errors = np.where(tries > 0, np.sqrt(variances), exploration.span[0])
    gaps = np.where(tries > 0, planned - values, np.where(legal, 0.0, -np.inf))
    # Added to a cell's gaps, these hide all but a state's legal actions, or all but its best.
    any_legal = np.where(masks, 0.0, -np.inf)
    any_legal -= (gaps[rows] + any_legal).max(axis=1, keepdims=True)
    best = (gaps[rows] + any_legal).argmax(axis=1, keepdims=True)
    only_best = np.where(np.arange(masks.shape[1]) == best, any_legal, -np.inf)

    transitions = gamma * _transition_matrix(planner, known, states)
    affordable = MAX_WORK / (2 * MODELS) / (transitions.nnz + masks.size + 1)
    sweeps = np.clip(affordable, MIN_SWEEPS, max(MAX_SWEEPS, len(known)))
    rng, wins = np.random.default_rng(0), np.zeros(len(known))
    batch = int(np.clip(2e6 // max(masks.size, 1), 1, MODELS))
    for first in range(0, MODELS, batch):
        shape = *gaps.shape, min(batch, MODELS - first)
        noisy, won = gaps[..., None] + errors[..., None] * rng.standard_normal(shape), True
        for allowed in (any_legal, only_best):
            q, changes = noisy, np.zeros(0)  # A change is that of a state's value, from the plan.
            for _ in range(int(sweeps)):
                before, changes = changes, (q[rows] + allowed[..., None]).max(axis=1)
                if np.array_equal(before, changes):
                    break
                q = noisy + (transitions @ changes).reshape(shape)
            won &= q.argmax(axis=1) == planned.argmax(axis=1)[:, None]
        wins += np.sum(won, axis=1)

    confidence = np.full(len(table.values), np.nan)
    confidence[known] = np.where((legal & (tries == 0)).any(axis=1), np.nan, wins / MODELS)
    return confidence


def _transition_matrix(planner: ModelStates, known: Ints, states: Ints) -> sparse.csr_array:
    """From the pairs of the known cells to their states; negative where the turn passes."""
    model = planner.model
    starts, lengths = (model.lists[known, :, k].ravel().astype(np.int64) for k in (START, LENGTH))
    pairs = np.repeat(np.arange(len(starts)), lengths)
    entries = np.arange(len(pairs)) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    counts, outcomes = model.counts[entries], model.outcomes[entries]
    shares = counts / np.bincount(pairs, counts)[pairs] * np.where(outcomes & 1, -1, 1)
    column_of = np.full(planner.state_count[0], -1)
    column_of[states] = np.arange(len(states))
    columns = column_of[outcomes >> 1]
    kept = columns >= 0
    return sparse.csr_array(
        (shares[kept], (pairs[kept], columns[kept])), (len(starts), len(states))
    )
