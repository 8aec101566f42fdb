"""What the solver hands back."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Floats, Ints
from .chains import UnboundedError
from .dynamics import Dynamics
from .optimal import ENDLESS, backward_induction, best_gains, optimal_policy

TIE = 1e-9
"""Values this close, relative to their size, count as equal."""


@attrs.frozen(eq=False)
class Solution:
    """Exact values. One that is not finite, but that the start's does not rest on, is -inf or
    NaN."""

    values: Floats
    """For each state of the model."""
    action_values: Floats
    """For each state and action, numbered from 0; -inf where the action is not legal."""
    expected_return: float
    """From the usual start. In a task that never ends, the same as `per_step`."""
    per_step: float | None = attrs.field(default=None, kw_only=True)
    """In a task that never ends, the long-run reward per step from the usual start. `values` and
    `action_values` are then differential: only their differences have a meaning."""

    @property
    def best(self) -> Bools:
        """For each state, which actions have the highest value."""
        top = self.action_values.max(axis=1, keepdims=True)
        size = np.where(np.isfinite(top), abs(top), 0)
        return self.action_values >= top - TIE * np.maximum(size, TIE * size.max())


@attrs.frozen(eq=False)
class Optimum(Solution):
    policy: NDArray[Any]
    """An optimal element of the action space for each state; with a horizon, for the first step."""


def optimum_of(dynamics: Dynamics, gamma: float, horizon: int | None) -> Optimum:
    """Its policy is in the model's numbers."""
    if horizon is None:
        values, policy = optimal_policy(dynamics, gamma)
        q = dynamics.action_values(values, gamma)
    else:
        q = backward_induction(dynamics, gamma, horizon)
        values, policy = q.max(axis=0), q.argmax(axis=0)
    return Optimum(values, q.T, dynamics.expected_return(values), policy)


def continuing_optimum(dynamics: Dynamics) -> Optimum:
    """The optimum of a task that never ends. Its policy is in the model's numbers."""
    gains, biases, q, policy = best_gains(dynamics.without_ends(dynamics.legal))
    per_step = dynamics.expected_return(gains)
    return Optimum(biases, q.T, per_step, policy, per_step=per_step)


def continuing_solution(dynamics: Dynamics, policy: Floats) -> Solution:
    """The values of `policy[action, state]`, a probability, in a task that never ends."""
    gains, biases = dynamics.without_ends(policy > 0).under(policy).gains_and_biases()
    q, per_step = dynamics.action_values(biases, 1.0) - gains, dynamics.expected_return(gains)
    return Solution(biases, q.T, per_step, per_step=per_step)


def return_of(dynamics: Dynamics, policy: Ints, horizon: int | None) -> float:
    """The undiscounted return of an action number for each state, from the usual start."""
    met = dynamics.reachable(np.arange(len(dynamics.legal))[:, None] == policy)
    chain, values = dynamics.choosing(policy).among(met), np.zeros(len(met))
    values[met] = chain.values(1.0) if horizon is None else chain.values_within(horizon, 1.0)
    if np.isnan(values).any():
        raise UnboundedError(int(np.isnan(values).argmax()), ENDLESS)
    return dynamics.expected_return(values)
