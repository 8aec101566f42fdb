"""The exact values of the best policy, or of a given one."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...core import Bools, Floats, InputError, Ints, flag, integer, number
from .chains import require_bounded
from .dynamic_programming import backward_induction, gain_optimal_policy, optimal_policy
from .dynamics import Dynamics
from .models import EnvModel, ModelLike

TIE = 1e-9
"""Values this close, relative to their size, count as equal."""


@attrs.frozen(eq=False)
class Solution:
    """Exact values. A state that does not affect the start may be unbounded: -inf or NaN.

    Attributes:
        values: for each state of the model.
        action_values: `[state, action]`, in the order of the action space; -inf where illegal.
        expected_return: from the usual start. In a task that never ends, the same as `per_step`.
        per_step: in a task that never ends, the long-run reward per step from the usual start.
            The values are then differential: only their differences have a meaning.
    """

    values: Floats
    action_values: Floats
    expected_return: float
    per_step: float | None = attrs.field(default=None, kw_only=True)

    @property
    def best(self) -> Bools:
        """For each state, which actions have the highest value."""
        top = self.action_values.max(axis=1, keepdims=True)
        size = np.where(np.isfinite(top), abs(top), 0)
        return self.action_values >= top - TIE * np.maximum(size, TIE * size.max())


@attrs.frozen(eq=False)
class Optimum(Solution):
    """The optimal values, and in `policy` an optimal element of the action space for each state.

    With a horizon, `policy` holds the actions for the first step.
    """

    policy: NDArray[Any]


def solve(
    env: ModelLike,
    gamma: float = 1.0,
    horizon: int | None = None,
    masks: bool = True,
    *,
    continuing: bool = False,
) -> Optimum:
    """Find the optimal values and policy by dynamic programming.

    Args:
        env: an environment with a known model, its name, or a `Model`.
        gamma: the discount.
        horizon: a time limit. The policy may then depend on the steps that it has left.
        masks: whether only legal actions may be taken.
        continuing: whether the task never ends, so that the aim is the most reward per step.

    Returns:
        Arrays with a row for each state of the model.

    Raises:
        InputError: if the model is not known, or a `continuing` task can end.
        UnboundedError: if the best return from the start is not finite.
    """
    known = EnvModel.of(env)
    gamma, horizon = _objective(gamma, horizon, continuing)
    dynamics = Dynamics.of(known.model, flag("masks", masks))
    optimum = optimum_of(dynamics, gamma, horizon, continuing)
    return attrs.evolve(optimum, policy=known.elements(optimum.policy))


def policy_value(
    env: ModelLike,
    policy: ArrayLike,
    gamma: float = 1.0,
    horizon: int | None = None,
    *,
    continuing: bool = False,
) -> Solution:
    """Work out the values of a policy. It is played as it is given, whatever the masks say.

    Args:
        env, gamma, horizon, continuing: as for `solve`.
        policy: for each state of the model, an element of the action space or a row of
            probabilities; or one such row for all states.

    Returns:
        Arrays with a row for each state of the model.

    Raises:
        InputError: if the model is not known, the policy does not fit it, or a `continuing`
            task can end.
        UnboundedError: if the return from the start is not finite.
    """
    known = EnvModel.of(env)
    gamma, horizon = _objective(gamma, horizon, continuing)
    rows, dynamics = known.probabilities(policy).T, Dynamics.of(known.model, masks=False)
    missing = (rows > 0) & ~dynamics.legal
    if missing.any() and (met := missing & dynamics.reachable(rows > 0)).any():
        state, action = np.argwhere(met.T)[0]
        raise InputError(
            f"The policy takes the action {known.actions.nth(action)} in state {state}, which has "
            "no such action."
        )
    if continuing:
        gains, biases = dynamics.without_ends(rows > 0).markov_chain(rows).gains_and_biases()
        q, per_step = dynamics.action_values(biases, 1.0) - gains, dynamics.at_start(gains)
        return Solution(biases, q.T, per_step, per_step=per_step)
    chain = dynamics.markov_chain(rows)
    after = chain.values(gamma) if horizon is None else chain.values_within(horizon - 1, gamma)
    after[chain.leading_to(missing.sum(axis=0) > 0)] = np.nan
    require_bounded(np.isnan(after) & (dynamics.start > 0))
    q = dynamics.action_values(after, gamma)
    values = (rows * np.where(rows > 0, q, 0)).sum(axis=0)
    return Solution(values, q.T, dynamics.at_start(values))


def optimum_of(
    dynamics: Dynamics, gamma: float, horizon: int | None = None, continuing: bool = False
) -> Optimum:
    """`solve`, with the policy as action numbers."""
    if continuing:
        gains, biases, q, policy = gain_optimal_policy(dynamics.without_ends(dynamics.legal))
        per_step = dynamics.at_start(gains)
        return Optimum(biases, q.T, per_step, policy, per_step=per_step)
    if horizon is None:
        values, policy = optimal_policy(dynamics, gamma)
        q = dynamics.action_values(values, gamma)
    else:
        q = backward_induction(dynamics, gamma, horizon)
        values, policy = q.max(axis=0), q.argmax(axis=0)
    return Optimum(values, q.T, dynamics.at_start(values), policy)


def return_of(
    dynamics: Dynamics, policy: Ints, horizon: int | None, continuing: bool = False
) -> float:
    """The undiscounted return from the start, or the reward per step, of a deterministic policy."""
    pairs = dynamics.pairs_of(policy)
    dynamics = dynamics.without_ends(pairs) if continuing else dynamics
    met = dynamics.reachable(pairs)
    chain, values = dynamics.markov_chain(pairs).restricted_to(met), np.zeros(len(met))
    if continuing:
        values[met] = chain.gains_and_biases()[0]
    else:
        values[met] = chain.values(1.0) if horizon is None else chain.values_within(horizon, 1.0)
    require_bounded(np.isnan(values))
    return dynamics.at_start(values)


def _objective(gamma: float, horizon: int | None, continuing: bool) -> tuple[float, int | None]:
    gamma = number("gamma", gamma, 0, 1)
    if flag("continuing", continuing) and (gamma < 1 or horizon is not None):
        raise InputError(
            "continuing=True gives the long-run reward per step: leave out gamma and horizon."
        )
    return gamma, None if horizon is None else integer("horizon", horizon, 1)
