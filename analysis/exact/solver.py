"""Exact values for any environment with a known model."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from ...agents import MonteCarloAgent
from ...core import InputError, Model
from ...core.arrays import Ints
from ...core.validation import flag, integer, number
from .chains import UnboundedError
from .dynamics import Dynamics
from .judge import Judge, greedy_in
from .models import Known
from .optimal import ENDLESS
from .solutions import Optimum, Solution, continuing_optimum, continuing_solution, optimum_of


def model_of(env: Any) -> Model | None:
    """The model of an environment, or of anything that names one, if it is known."""
    return known.model if (known := Known.find(env)) else None


def solve(
    env: Any,
    gamma: float = 1.0,
    horizon: int | None = None,
    masks: bool = True,
    *,
    continuing: bool = False,
) -> Optimum:
    """The optimal values. With a `horizon`, those of a policy that knows the steps it has left."""
    known, gamma = Known.of(env), number("gamma", gamma, 0, 1)
    horizon = None if horizon is None else integer("horizon", horizon, 1)
    dynamics = Dynamics.of(known.model, flag("masks", masks))
    if _is_continuing(continuing, gamma, horizon):
        optimum = continuing_optimum(dynamics)
    else:
        optimum = optimum_of(dynamics, gamma, horizon)
    return attrs.evolve(optimum, policy=known.elements(optimum.policy))


def policy_value(
    env: Any,
    policy: Any,
    gamma: float = 1.0,
    horizon: int | None = None,
    *,
    continuing: bool = False,
) -> Solution:
    """The values of a policy: for each state, an element of the action space or a row of
    probabilities."""
    known, gamma = Known.of(env), number("gamma", gamma, 0, 1)
    rows, dynamics = known.probabilities(policy).T, Dynamics.of(known.model, masks=False)
    chain = dynamics.under(rows)
    missing = (rows > 0) & ~dynamics.legal
    if missing.any() and (met := missing & dynamics.reachable(rows > 0)).any():
        state, action = np.argwhere(met.T)[0]
        raise InputError(
            f"The policy takes the action {known.actions.nth(action)} in state {state}, which has "
            "no such action."
        )
    if _is_continuing(continuing, gamma, horizon):
        return continuing_solution(dynamics, rows)
    if horizon is None:
        after = chain.values(gamma)
    else:
        after = chain.values_within(integer("horizon", horizon, 1) - 1, gamma)
    after[chain.leading_to(missing.sum(axis=0) > 0)] = np.nan
    if (lost := np.isnan(after) & (dynamics.start > 0)).any():
        raise UnboundedError(int(lost.argmax()), ENDLESS)
    q = dynamics.action_values(after, gamma)
    values = (rows * np.where(rows > 0, q, 0)).sum(axis=0)
    return Solution(values, q.T, dynamics.expected_return(values))


def _is_continuing(continuing: bool, gamma: float, horizon: int | None) -> bool:
    if flag("continuing", continuing) and (gamma < 1 or horizon is not None):
        raise InputError(
            "continuing=True gives the long-run reward per step: leave out gamma and horizon."
        )
    return continuing


def greedy_policy(agent: MonteCarloAgent) -> NDArray[Any]:
    """The agent's greedy action, an element of its space, in each state of its model."""
    known = Known.of(agent.env)
    return known.elements(greedy_in(agent, known.model, known.model.live))


def greedy_numbers(agent: MonteCarloAgent) -> Ints:
    """The same actions as the model numbers them, from 0."""
    model = Known.of(agent.env).model
    return greedy_in(agent, model, model.live)


def exact_return(agent: MonteCarloAgent) -> float:
    """The greedy policy's expected return: undiscounted, from the usual start, within the limit.

    With no limit, episodes count whole. If the return is then not finite, as when the policy
    circles, it is that of the first 1,000 steps, or more in a larger problem: see docs/analysis.md.
    """
    return Judge.of(agent, Known.of(agent.env).model).greedy_return()


def suboptimal_states(agent: MonteCarloAgent) -> Ints:
    """The states that can be reached, and whose greedy action is not optimal at the agent's
    discount."""
    return Judge.of(agent, Known.of(agent.env).model).suboptimal_states()
