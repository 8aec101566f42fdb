"""An agent's greedy policy, scored exactly by its environment's model.

Summaries, studies and pictures use the `bounded_` functions, which give up past a budget of work.
"""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

from ...agents import MonteCarloAgent
from ...agents.trainer.step_limit import limit_when_circling
from ...core import InputError, Model
from ...core.arrays import Bools, Ints
from .budget import CALL_COST, Budget, OverBudget
from .chains import UnboundedError
from .dynamics import Dynamics, choosable_actions
from .models import EnvModel, model_of
from .solver import optimum_of, return_of

T = TypeVar("T")

MAX_OUTCOMES = 2_000_000
"""A model with more outcomes is solved only on request, as by `solve` or `exact_return`."""
OPERATIONS = 2_000_000_000
"""The budget for each figure: a few seconds."""


def greedy_policy(agent: MonteCarloAgent) -> NDArray[Any]:
    """Look up the agent's greedy action in every state.

    Args:
        agent: its environment must have a known model.

    Returns:
        An element of the action space for each state of the model.

    Raises:
        InputError: if the model is not known.
    """
    return EnvModel.of(agent.env).elements(greedy_numbers(agent))


def greedy_numbers(agent: MonteCarloAgent) -> Ints:
    """`greedy_policy`, with the actions numbered from 0."""
    model = _known_model(agent)
    return _greedy_in(agent, model, model.live)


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
    return ExactScorer.of(agent, _known_model(agent)).greedy_return()


def suboptimal_states(agent: MonteCarloAgent) -> Ints:
    """Find the states whose greedy action is not optimal at the agent's discount.

    Args:
        agent: its environment must have a known model.

    Returns:
        The states' numbers in the model. States that the start cannot lead to are left out.

    Raises:
        InputError: if the model is not known.
    """
    return ExactScorer.of(agent, _known_model(agent)).suboptimal_states()


@attrs.define(eq=False, slots=False)
class ExactScorer:
    """Works out exact figures under an agent's masks, discount and time limit."""

    agent: MonteCarloAgent
    model: Model
    dynamics: Dynamics
    step_cap: int = 0
    """The cap on episode length behind the last figure, if episodes could go on for ever; or 0."""

    @classmethod
    def of(cls, agent: MonteCarloAgent, model: Model, budget: float = math.inf) -> "ExactScorer":
        return cls(agent, model, Dynamics.of(model, bool(agent.settings.masks), Budget(budget)))

    def greedy_return(self) -> float:
        return self._return(self._greedy())

    def optimal_return(self) -> float:
        self.step_cap, continuing = 0, self.agent.task.continuing
        try:
            horizon = self.agent.settings.max_steps
            return optimum_of(self.dynamics, 1, horizon, continuing).expected_return
        except UnboundedError:
            self.step_cap = self._limit_when_circling
            return optimum_of(self.dynamics, 1, self.step_cap).expected_return

    def discounted_optimum_return(self) -> float:
        """The undiscounted return of a policy that is optimal at the agent's discount."""
        return self._return(optimum_of(self.dynamics, self.agent.task.gamma).policy)

    def suboptimal_states(self) -> Ints:
        policy, task = self._greedy(), self.agent.task
        try:
            optimum = optimum_of(self.dynamics, task.gamma, None, task.continuing)
        except UnboundedError:
            optimum = optimum_of(self.dynamics, task.gamma, task.max_steps)
        return np.flatnonzero(self._reachable & ~optimum.best[np.arange(len(policy)), policy])

    def _greedy(self) -> Ints:
        self.dynamics.budget.spend(CALL_COST * int(self._reachable.sum()))
        return _greedy_in(self.agent, self.model, self._reachable)

    def _return(self, policy: Ints) -> float:
        """A policy's expected return, under the step limit that `agent.evaluate` would use."""
        self.step_cap, horizon = 0, self.agent.settings.max_steps
        if horizon is not None or not self.model.circles(self.dynamics.pairs_of(policy).T):
            with contextlib.suppress(UnboundedError):
                return return_of(self.dynamics, policy, horizon, self.agent.task.continuing)
        self.step_cap = self._limit_when_circling
        found = return_of(self.dynamics, policy, self.step_cap)
        # Where the best episodes are longer than the cap, an endless loop would seem to beat them.
        if found > self._optimal_uncapped_return + 1e-9 * abs(found):
            self.step_cap = self.agent.task.max_steps
            return return_of(self.dynamics, policy, self.step_cap)
        return found

    @property
    def _limit_when_circling(self) -> int:
        return min(limit_when_circling(self.model.states // 2), self.agent.task.max_steps)

    @functools.cached_property
    def _optimal_uncapped_return(self) -> float:
        try:
            return optimum_of(self.dynamics, 1.0).expected_return
        except UnboundedError:
            return math.inf

    @functools.cached_property
    def _reachable(self) -> Bools:
        return self.dynamics.reachable(self.dynamics.legal)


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
    """The summary's `exact_return`, `optimal_return` and `discount_gap`, within the budget.

    `exact_note` says which figures were left out, and which depend on the cap on episode length.
    """
    try:
        model = None if model_of(agent.env) is None else _known_model(agent)
    except InputError as error:
        return {"exact_note": f"No exact figures. {error}"}
    if model is None:
        return {}
    if len(model.pairs) > MAX_OUTCOMES:
        return {
            "exact_note": f"No exact figures: the model has {len(model.pairs):,} outcomes, and the "
            f"budget is {MAX_OUTCOMES:,}. `exact_return` and `solve` have no budget."
        }
    wanted = {
        "exact_return": ExactScorer.greedy_return,
        "optimal_return": ExactScorer.optimal_return,
    }
    if agent.task.gamma < 1:
        wanted["discount_gap"] = ExactScorer.discounted_optimum_return
    figures: dict[str, float] = {}
    capped_keys: dict[int, list[str]] = {}
    for key, figure in wanted.items():
        if key == "discount_gap" and "optimal_return" not in figures:
            break
        scorer = ExactScorer.of(agent, model, OPERATIONS)
        if (value := _attempt(scorer, figure)) is not None:
            figures[key] = value
            capped_keys.setdefault(scorer.step_cap, []).append(key)
    if "discount_gap" in figures:
        gap = figures["optimal_return"] - figures["discount_gap"]
        figures["discount_gap"] = max(0.0, round(gap, 12))
    notes = [
        f"A cap of {steps:,} steps decided {_in_words(keys)}: with no time limit, episodes can "
        "go on for ever."
        for steps, keys in capped_keys.items()
        if steps
    ]
    if left_out := [key for key in wanted if key not in figures]:
        notes.append(
            f"Left out, past the budget of {OPERATIONS:,} operations: {_in_words(left_out)}. "
            "`exact_return` and `solve` have no budget."
        )
    return {**figures, **({"exact_note": " ".join(notes)} if notes else {})}


def bounded_return(agent: MonteCarloAgent) -> float | None:
    """The summary's `exact_return`; None with no model, or past the budget."""
    return _attempt(_scorer(agent), ExactScorer.greedy_return)


def bounded_scorer(agent: MonteCarloAgent) -> Callable[[float], tuple[float, bool] | None]:
    """Make a function for scoring an agent repeatedly as it learns.

    The function takes the share of the budget to spend. It returns `bounded_return` and whether
    that depends on the cap on episode length; or None with no model, or past the budget.
    """
    scorer = _scorer(agent)

    def score(share: float) -> tuple[float, bool] | None:
        if scorer:
            scorer.dynamics.budget.left = share * OPERATIONS
        return _attempt(scorer, lambda scorer: (scorer.greedy_return(), scorer.step_cap > 0))

    return score


def bounded_optimum(agent: MonteCarloAgent) -> float | None:
    """The summary's `optimal_return`; None with no model, or past the budget."""
    return _attempt(_scorer(agent), ExactScorer.optimal_return)


def bounded_suboptimal_states(agent: MonteCarloAgent) -> Ints | None:
    """`suboptimal_states`; None with no model, or past the budget."""
    return _attempt(_scorer(agent), ExactScorer.suboptimal_states)


def _scorer(agent: MonteCarloAgent) -> ExactScorer | None:
    try:
        model = _known_model(agent)
    except InputError:
        return None
    if len(model.pairs) > MAX_OUTCOMES:
        return None
    return ExactScorer.of(agent, model, OPERATIONS)


def _attempt(scorer: ExactScorer | None, figure: Callable[[ExactScorer], T]) -> T | None:
    try:
        return figure(scorer) if scorer else None
    except OverBudget:
        return None


def _in_words(keys: list[str]) -> str:
    return " and ".join(f"the {key.replace('_', ' ')}" for key in keys)
