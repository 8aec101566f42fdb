"""Optimal values: backward induction within a horizon, and policy iteration without one."""

import numpy as np
from scipy import sparse

from ...core import Bools, Floats, Ints
from .chains import UnboundedError, require_bounded
from .dynamics import Dynamics

SWEEPS = 500
"""The most sweeps of value iteration between two exact evaluations, which each cost hundreds."""


def backward_induction(dynamics: Dynamics, gamma: float, horizon: int) -> Floats:
    """The optimal values of the actions, with `horizon` steps left."""

    def backed_up(values: Floats) -> Floats:
        return dynamics.action_values(values, gamma).max(axis=0)

    def close(one: Floats, other: Floats) -> bool:
        return abs(one - other).max() <= 1e-15 * abs(one).max()

    values, left, period = np.zeros(len(dynamics.start)), horizon - 1, 1
    while left:
        before, values, left = values, backed_up(values), left - 1
        if close(values, before):
            break
        # A backup is convex in the values. So if it adds the same at three points of a line, it
        # does so all the way between them, and those steps can be skipped.
        if left > 2 and horizon - left > period:
            period, gain = 2 * period, values - before
            last = values + left * gain
            if close(values + gain, backed_up(values)) and close(last, backed_up(last - gain)):
                return dynamics.action_values(last, gamma)
    return dynamics.action_values(values, gamma)


def optimal_policy(dynamics: Dynamics, gamma: float) -> tuple[Floats, Ints]:
    """The optimal values and an optimal policy. Only the start states' values must be finite."""
    try:
        values, policy = _avoiding_traps(dynamics, gamma)
    except UnboundedError:
        if (reachable := dynamics.reachable(dynamics.legal)).all():
            raise
        from_start = dynamics.with_only_pairs(dynamics.legal & reachable)
        values, policy = _avoiding_traps(from_start, gamma)
        values[~reachable] = np.nan
    lost = np.isinf(values) & (dynamics.start > 0)
    require_bounded(lost, "no policy is sure to end an episode from there")
    return values, np.where(np.isfinite(values), policy, dynamics.legal.argmax(axis=0))


def gain_optimal_policy(dynamics: Dynamics) -> tuple[Floats, Floats, Floats, Ints]:
    """The best reward per step from each state, by multichain policy iteration (Puterman, 9.2).

    Returns:
        The gains, the biases, the differential action values and the policy. An action that lowers
        the gain has the value -inf.
    """
    states, values = np.arange(len(dynamics.start)), np.zeros(len(dynamics.start))
    for _ in range(100):  # Damped value iteration, to start from a policy that is nearly right.
        values = (values + dynamics.action_values(values, 1.0).max(axis=0)) / 2
    policy, tried = dynamics.action_values(values, 1.0).argmax(axis=0), set()
    while True:
        gains, biases = dynamics.markov_chain(dynamics.pairs_of(policy)).gains_and_biases()
        onward = np.where(dynamics.legal, dynamics.expected_next(gains), -np.inf)
        q = dynamics.action_values(biases, 1.0) - gains
        q[onward < onward.max(axis=0) - 1e-11 * abs(dynamics.rewards).max()] = -np.inf
        # Only a real improvement changes an action, and a higher gain comes before a higher bias.
        if not (improves := np.isinf(q[policy, states])).any():
            improves = q.max(axis=0) > q[policy, states] + 1e-11 * abs(biases).max()
        tried.add(hash(policy.tobytes()))
        improved = np.where(improves, q.argmax(axis=0), policy)
        if hash(improved.tobytes()) in tried:
            return gains, biases, q, policy
        policy = improved


def _avoiding_traps(dynamics: Dynamics, gamma: float) -> tuple[Floats, Ints]:
    """Policy iteration on the states that are not traps. Traps get the value -inf.

    With no discount, a trap is a state from which every policy risks costs without end.
    """
    traps = np.zeros(len(dynamics.start), bool)
    while True:
        policy, closed = _initial_policy(dynamics, may_idle=gamma == 1)
        if gamma < 1 or not closed.any():
            break
        require_bounded(closed & (dynamics.legal & (dynamics.rewards > 0)).any(axis=0))
        safe = dynamics.sustainable(dynamics.legal & ~closed)
        traps |= ~safe.any(axis=0)
        dynamics = dynamics.with_only_pairs(safe)
    values, policy = _policy_iteration(dynamics, gamma, policy)
    return np.where(traps, -np.inf, values), policy


def _policy_iteration(dynamics: Dynamics, gamma: float, policy: Ints) -> tuple[Floats, Ints]:
    """Between exact evaluations, sweeps of value iteration carry each improvement further."""
    while True:
        chain = dynamics.markov_chain(dynamics.pairs_of(policy))
        # A policy whose episodes are too long for accurate values can still be improved on.
        if (rough := np.isnan(values := chain.values(gamma))).any():
            values = chain.values(gamma, longest=np.inf)
        require_bounded(np.isnan(values))
        margin, ahead, states = 1e-11 * abs(values).max(), values, np.arange(len(values))
        # Twice the margin, so that rounding errors do not cost another evaluation.
        q = dynamics.action_values(values, gamma)
        if (q.max(axis=0) <= q[policy, states] + 2 * margin).all():
            require_bounded(rough)
            return values, policy
        for _ in range(SWEEPS):
            q = dynamics.action_values(ahead, gamma)
            # Changing an action only for a real gain keeps ties from forming an endless loop.
            kept, best = q[policy, states], q.max(axis=0)
            improved = np.flatnonzero(best > kept + margin)
            policy[improved], kept[improved] = q[:, improved].argmax(axis=0), best[improved]
            if not len(improved) and abs(kept - ahead).max() <= margin / 100:
                break
            ahead = kept


def _initial_policy(dynamics: Dynamics, may_idle: bool) -> tuple[Ints, Bools]:
    """A policy that heads for the episode's end, or for a loop that pays nothing.

    Also returns the states from which neither can be reached.
    """
    from scipy.sparse import csgraph

    shape = actions, states = dynamics.rewards.shape
    idle = dynamics.sustainable(dynamics.legal & (dynamics.rewards == 0) & may_idle)
    exits = np.where(idle.any(axis=0), idle, dynamics.legal & (dynamics.ending > 0))
    row, after, chances = dynamics.transitions(dynamics.legal)
    backwards = sparse.csr_matrix((np.ones(len(row)), (after, row % states)), (states, states))
    if not len(ends := np.flatnonzero(exits.any(axis=0))):
        distance = np.full(states, np.inf)
    else:
        distance = csgraph.dijkstra(backwards, indices=ends, unweighted=True, min_only=True)
    nearer = distance[after] < distance[row % states]
    progress = np.bincount(row[nearer], chances[nearer], actions * states).reshape(shape)
    return np.where(dynamics.legal, progress + exits, -1).argmax(axis=0), np.isinf(distance)
