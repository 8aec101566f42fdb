"""Exact values for any environment with a known model."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from ...agents import MonteCarloAgent
from ...core import InputError, Model
from ...core.arrays import Bools, Floats, Ints
from ...core.components import title
from ...core.model import TOLERANCE
from ...core.validation import number, numbers, whole
from ...envs import make_env
from .chains import Dynamics, UnboundedError

TIE = 1e-9
"""Values this close, relative to their size, count as equal."""


@attrs.frozen(eq=False)
class Solution:
    values: Floats
    """For each state of the model."""
    action_values: Floats
    """For each state and action; -inf where the action is not legal."""
    expected_return: float
    """From the usual start."""

    @property
    def best(self) -> Bools:
        """For each state, which actions have the highest value."""
        top = self.action_values.max(axis=1, keepdims=True)
        return self.action_values >= top - TIE * np.maximum(abs(top), TIE * abs(top).max())


@attrs.frozen(eq=False)
class Optimum(Solution):
    policy: Ints
    """An optimal action for each state; with a horizon, for the first step."""


def model_of(env: Any) -> Model | None:
    """The model of an environment, or of anything that names one, if it is known."""
    if isinstance(env, Model):
        return env
    env = env if hasattr(env, "model") and hasattr(env, "step") else make_env(env)
    return env.model() if callable(getattr(env, "model", None)) else None


def solve(env: Any, gamma: float = 1.0, horizon: int | None = None, masks: bool = True) -> Optimum:
    """The optimal values. With a `horizon`, those of a policy that knows the steps it has left."""
    model, gamma = _known(env), number("gamma", gamma, 0, 1)
    dynamics = Dynamics.of(model, masks)
    if horizon is None:
        values, policy = _policy_iteration(dynamics, gamma)
        q = dynamics.action_values(values, gamma)
    else:
        q = _backward_induction(dynamics, gamma, whole("horizon", horizon, 1))
        values, policy = q.max(axis=0), q.argmax(axis=0)
    return Optimum(values, q.T, float(model.start @ values), policy)


def policy_value(env: Any, policy: Any, gamma: float = 1.0, horizon: int | None = None) -> Solution:
    """The values of a policy: an action for each state, or a row of probabilities for each."""
    model, gamma = _known(env), number("gamma", gamma, 0, 1)
    rows = numbers("The policy", policy)
    if rows.ndim == 1:
        rows = (rows[:, None] == np.arange(model.actions)).astype(float)
    fits = rows.shape == (model.states, model.actions) and (rows >= 0).all()
    if not (fits and (abs(rows.sum(axis=1) - 1) <= TOLERANCE).all()):
        raise InputError(
            f"The policy needs, for each of {model.states} states, an action from 0 to "
            f"{model.actions - 1} or a row of probabilities."
        )
    dynamics = Dynamics.of(model, masks=False)
    chain = dynamics.under(rows.T)
    if horizon is None:
        after = chain.values(gamma)
    else:
        after = chain.values_within(whole("horizon", horizon, 1) - 1, gamma)
    q = dynamics.action_values(after, gamma).T
    values = (rows * q).sum(axis=1)
    return Solution(values, q, float(model.start @ values))


def greedy_policy(agent: MonteCarloAgent) -> Ints:
    """The agent's greedy action in each state of its environment's model."""
    model = _known(agent.env)
    legal = np.ones((model.states, model.actions), bool)
    if agent.settings.masks and model.legal is not None:
        legal = model.legal
    actions = np.zeros(model.states, np.int64)
    for state in np.flatnonzero(model.live):
        actions[state] = agent.greedy_at(model.observations[state], legal[state])
    return actions


def exact_return(agent: MonteCarloAgent) -> float:
    """The greedy policy's expected return: undiscounted, from the usual start, within the limit."""
    horizon = agent.settings.max_steps
    return policy_value(agent.env, greedy_policy(agent), horizon=horizon).expected_return


def suboptimal_states(agent: MonteCarloAgent) -> Ints:
    """The states in which the greedy action is not optimal at the agent's discount."""
    model, settings = _known(agent.env), agent.settings
    try:
        optimum = solve(model, settings.gamma, masks=settings.masks)
    except UnboundedError:
        optimum = solve(model, settings.gamma, settings.max_steps, settings.masks)
    return np.flatnonzero(model.live & ~optimum.best[np.arange(model.states), greedy_policy(agent)])


def _known(env: Any) -> Model:
    if (model := model_of(env)) is None:
        raise InputError(f"{env if isinstance(env, str) else title(env)} has no known model.")
    return model


def _backward_induction(dynamics: Dynamics, gamma: float, horizon: int) -> Floats:
    values = np.zeros(dynamics.rewards.shape[1])
    for _ in range(horizon - 1):
        before, values = values, dynamics.action_values(values, gamma).max(axis=0)
        if abs(values - before).max() <= 1e-15 * abs(values).max():
            break
    return dynamics.action_values(values, gamma)


def _policy_iteration(dynamics: Dynamics, gamma: float) -> tuple[Floats, Ints]:
    """Between exact evaluations, sweeps of value iteration carry each improvement further."""
    policy, sweeps = _way_out(dynamics, required=gamma == 1), 50
    while True:
        values = dynamics.choosing(policy).values(gamma)
        margin, before = 1e-11 * abs(values).max(), policy.copy()
        ahead = values.copy()
        for _ in range(sweeps):
            q = dynamics.action_values(ahead, gamma)
            # Changing an action only for a real gain keeps ties from forming an endless loop.
            if not len(gains := np.flatnonzero(q.max(axis=0) > ahead + margin)):
                break
            policy[gains] = q[:, gains].argmax(axis=0)
            ahead[gains] = q[policy[gains], gains]
        if np.array_equal(policy, before):
            return values, policy
        sweeps = min(2 * sweeps, 400)


def _way_out(dynamics: Dynamics, required: bool) -> Ints:
    """A first policy, which heads for the end of the episode or for a loop that pays nothing."""
    from scipy.sparse import csgraph

    shape = actions, states = dynamics.rewards.shape
    idle = dynamics.legal & (dynamics.rewards == 0) & required
    while (leaves := idle & (dynamics.moves @ ~idle.any(axis=0) > 0).reshape(shape)).any():
        idle &= ~leaves
    exits = np.where(idle.any(axis=0), idle, dynamics.legal & (dynamics.ending > 0))
    pair, after = dynamics.moves.nonzero()
    pair, after = pair[dynamics.legal.flat[pair]], after[dynamics.legal.flat[pair]]
    backwards = sparse.csr_matrix((np.ones(len(pair)), (after, pair % states)), (states, states))
    if not len(ends := np.flatnonzero(exits.any(axis=0))):
        distance = np.full(states, np.inf)
    else:
        distance = csgraph.dijkstra(backwards, indices=ends, unweighted=True, min_only=True)
    if required and np.isinf(distance).any():
        raise UnboundedError(int(distance.argmax()), "no policy ends an episode from there")
    nearer = distance[after] < distance[pair % states]
    chances = dynamics.moves[pair[nearer], after[nearer]] if nearer.any() else None
    progress = np.bincount(pair[nearer], chances, actions * states).reshape(shape)
    return np.where(dynamics.legal, progress + exits, -1).argmax(axis=0)
