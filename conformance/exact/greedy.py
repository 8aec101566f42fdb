"""An agent's greedy policy, scored exactly by its environment's model."""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from ...agents import MonteCarloAgent
from ...agents.control.time_limits import limit_when_circling
from ...core import Bools, InputError, Ints, Model
from .budget import CALL_COST, OverBudget
from .chains import UnboundedError
from .dynamics import Dynamics, choosable_actions
from .models import EnvModel, model_of
from .solver import optimum_of, return_of

T = TypeVar("T")

MAX_OUTCOMES = 2_000_000
"""A model with more outcomes is solved only on request, as by `solve` or `exact_return`."""
OPERATIONS = 2_000_000_000
"""The budget for each figure: a few seconds."""
NO_BUDGET = "`exact_return` and `solve` have no budget."


def greedy_policy(agent: MonteCarloAgent, *, numbered: bool = False) -> NDArray[Any]:
    """Look up the agent's greedy action in every state.

    Args:
        agent: its environment must have a known model.
        numbered: whether to give the actions' numbers, from 0, as components see them.

    Returns:
        An element of the action space, or its number, for each state of the model.

    Raises:
        InputError: if the model is not known.
    """
    model = _known_model(agent)
    numbers = _greedy_in(agent, model, model.live)
    return numbers if numbered else EnvModel.of(agent.env).elements(numbers)


def exact_return(agent: MonteCarloAgent) -> float:
    """Work out what `agent.evaluate` estimates, with no sampling error.

    Args:
        agent: its environment must have a known model.

    Returns:
        The greedy policy's expected return: undiscounted, from the usual start, within the time
        limit. In a task that never ends, its long-run reward per step.

    Raises:
        InputError: if the model is not known.
    """
    return ExactScorer(agent)._greedy_return()


def suboptimal_states(agent: MonteCarloAgent) -> Ints:
    """Find the states whose greedy action is not optimal at the agent's discount.

    Args:
        agent: its environment must have a known model.

    Returns:
        The states' numbers in the model. States that the start cannot lead to are left out.

    Raises:
        InputError: if the model is not known.
    """
    return ExactScorer(agent)._suboptimal_states()


@attrs.define(eq=False, slots=False)
class ExactScorer:
    """Exact figures of an agent, for a tool that must answer quickly whatever the environment.

    Each figure is None if the model is not known, has over 2,000,000 outcomes, or would take more
    than a few seconds' worth of operations. One scorer can be asked again as its agent learns.

    Args:
        agent: the figures are for its masks, discount and time limit.
    """

    agent: MonteCarloAgent
    step_cap: int = attrs.field(default=0, init=False)
    """The cap on episode length behind the last figure, if episodes could go on for ever; or 0."""

    def greedy_return(self, share: float = 1.0) -> float | None:
        """What `exact_return` gives, if it takes no more than this `share` of the usual budget."""
        return self._attempt(self._greedy_return, share)

    def optimal_return(self) -> float | None:
        """The highest such return that any policy has."""
        return self._attempt(self._optimal_return)

    def suboptimal_states(self) -> Ints | None:
        """The states whose greedy action is not optimal at the agent's discount."""
        return self._attempt(self._suboptimal_states)

    def _attempt(self, figure: Callable[[], T], share: float = 1.0) -> T | None:
        with contextlib.suppress(InputError, OverBudget):
            if len(self._model.pairs) <= MAX_OUTCOMES:
                self._dynamics.budget.left = share * OPERATIONS
                return figure()
        return None

    def _greedy_return(self) -> float:
        return self._return(self._greedy())

    def _optimal_return(self) -> float:
        self.step_cap, continuing = 0, self.agent.task.continuing
        try:
            horizon = self.agent.settings.max_steps
            return optimum_of(self._dynamics, 1, horizon, continuing).expected_return
        except UnboundedError:
            self.step_cap = self._limit_when_circling
            return optimum_of(self._dynamics, 1, self.step_cap).expected_return

    def _suboptimal_states(self) -> Ints:
        policy, task = self._greedy(), self.agent.task
        try:
            optimum = optimum_of(self._dynamics, task.gamma, None, task.continuing)
        except UnboundedError:
            optimum = optimum_of(self._dynamics, task.gamma, task.max_steps)
        return np.flatnonzero(self._reachable & ~optimum.best[np.arange(len(policy)), policy])

    def _greedy(self) -> Ints:
        self._dynamics.budget.spend(CALL_COST * int(self._reachable.sum()))
        return _greedy_in(self.agent, self._model, self._reachable)

    def _return(self, policy: Ints) -> float:
        """A policy's expected return, under the step limit that `agent.evaluate` would use."""
        self.step_cap, horizon = 0, self.agent.settings.max_steps
        if horizon is not None or not self._model.circles(self._dynamics.pairs_of(policy).T):
            with contextlib.suppress(UnboundedError):
                return return_of(self._dynamics, policy, horizon, self.agent.task.continuing)
        self.step_cap = self._limit_when_circling
        found = return_of(self._dynamics, policy, self.step_cap)
        # Where the best episodes are longer than the cap, an endless loop would seem to beat them.
        if found > self._optimal_uncapped_return + 1e-9 * abs(found):
            self.step_cap = self.agent.task.max_steps
            return return_of(self._dynamics, policy, self.step_cap)
        return found

    @functools.cached_property
    def _model(self) -> Model:
        return _known_model(self.agent)

    @functools.cached_property
    def _dynamics(self) -> Dynamics:
        return Dynamics.of(self._model, bool(self.agent.settings.masks))

    @property
    def _limit_when_circling(self) -> int:
        return min(limit_when_circling(self._model.states // 2), self.agent.task.max_steps)

    @functools.cached_property
    def _optimal_uncapped_return(self) -> float:
        try:
            return optimum_of(self._dynamics, 1.0).expected_return
        except UnboundedError:
            return math.inf

    @functools.cached_property
    def _reachable(self) -> Bools:
        return self._dynamics.reachable(self._dynamics.legal)


def _known_model(agent: MonteCarloAgent) -> Model:
    model = EnvModel.of(agent.env).model
    if model.actions != agent.actions.count:
        raise InputError(
            f"The model has {model.actions:,} actions, but action_levels gives the agent "
            f"{agent.actions.count:,}."
        )
    if agent.task.continuing and model.ends.any():
        dynamics = Dynamics.of(model, bool(agent.settings.masks))
        dynamics.without_ends(dynamics.legal)  # Refuses an end that can be reached.
    return model


def _greedy_in(agent: MonteCarloAgent, model: Model, states: Bools) -> Ints:
    """For each state, the greedy action's number; outside `states`, the first legal action's."""
    legal = choosable_actions(model, bool(agent.settings.masks))
    numbers = legal.argmax(axis=1)
    numbers[states] = list(map(agent.greedy_at, model.observations[states], legal[states]))
    return numbers


def exact_figures(agent: MonteCarloAgent) -> dict[str, float | str]:
    """Work out the exact figures of a run's summary, each within `ExactScorer`'s budget.

    Args:
        agent: any agent.

    Returns:
        `exact_return`, `optimal_return` and `discount_gap`; nothing if the model is not known.
        `exact_note` names those that were left out, or that depend on the cap on episode length.
    """
    scorer, figures = ExactScorer(agent), {}
    try:
        if model_of(agent.env) is None:
            return {}
        outcomes = len(scorer._model.pairs)
    except InputError as error:
        return {"exact_note": f"No exact figures. {error}"}
    if outcomes > MAX_OUTCOMES:
        why = f"the model has {outcomes:,} outcomes, and the budget is {MAX_OUTCOMES:,}"
        return {"exact_note": f"No exact figures: {why}. {NO_BUDGET}"}

    def discount_gap() -> float:
        """What a policy that is optimal at the agent's discount loses in undiscounted return."""
        if "optimal_return" not in figures:
            raise OverBudget
        policy = optimum_of(scorer._dynamics, agent.task.gamma).policy
        return max(0.0, round(figures["optimal_return"] - scorer._return(policy), 12))

    wanted = {"exact_return": scorer._greedy_return, "optimal_return": scorer._optimal_return}
    if agent.task.gamma < 1:
        wanted["discount_gap"] = discount_gap
    by_cap = defaultdict(list)  # The figures under each cap on episode length; None if left out.
    for key, figure in wanted.items():
        if (value := scorer._attempt(figure)) is not None:
            figures[key] = value
        by_cap[None if value is None else scorer.step_cap].append(f"the {key.replace('_', ' ')}")
    notes = [_note(cap, " and ".join(names)) for cap, names in by_cap.items() if cap != 0]
    return {**figures, "exact_note": " ".join(notes)} if notes else figures


def _note(cap: int | None, names: str) -> str:
    if cap is None:
        return f"Left out, past the budget of {OPERATIONS:,} operations: {names}. {NO_BUDGET}"
    why = "with no time limit, episodes can go on for ever"
    return f"A cap of {cap:,} steps decided {names}: {why}."
