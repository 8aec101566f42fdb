"""An agent's greedy policy, judged by its environment's model."""

import functools
import math
from collections.abc import Callable
from typing import TypeVar

import attrs
import numpy as np

from ...agents import MonteCarloAgent
from ...agents.trainer.step_limit import MIN_STEP_LIMIT
from ...core import Model
from ...core.arrays import Bools, Ints
from .budget import CALL, Budget
from .chains import UnboundedError
from .dynamics import Dynamics, playable
from .solutions import continuing_optimum, continuing_solution, optimum_of, return_of

T = TypeVar("T")


@attrs.define(eq=False, slots=False)
class Judge:
    """Exact figures under an agent's masks and time limit."""

    agent: MonteCarloAgent
    model: Model
    dynamics: Dynamics
    cut: int = 0
    """The steps that were counted, if the last figure had no finite value."""

    @classmethod
    def of(cls, agent: MonteCarloAgent, model: Model, budget: Budget | None = None) -> "Judge":
        return cls(agent, model, Dynamics.of(model, bool(agent.settings.masks), budget))

    @property
    def continuing(self) -> bool:
        return getattr(self.agent.settings, "continuing", False)

    def greedy_return(self) -> float:
        if self.continuing:
            policy = np.eye(self.model.actions)[:, self._greedy()]
            return continuing_solution(self.dynamics, policy).expected_return
        return self._return(self._greedy())

    def optimal_return(self) -> float:
        if self.continuing:
            return continuing_optimum(self.dynamics).expected_return
        return self._limited(lambda steps: optimum_of(self.dynamics, 1.0, steps).expected_return)

    def perfect_return(self) -> float:
        """That of a policy which is optimal at the agent's discount."""
        return self._return(optimum_of(self.dynamics, self.agent.settings.gamma, None).policy)

    def suboptimal_states(self) -> Ints:
        policy, gamma = self._greedy(), self.agent.settings.gamma
        try:
            optimum = (
                continuing_optimum(self.dynamics)
                if self.continuing
                else optimum_of(self.dynamics, gamma, None)
            )
        except UnboundedError:
            optimum = optimum_of(self.dynamics, gamma, self.agent.task.max_steps)
        return np.flatnonzero(self._reachable & ~optimum.best[np.arange(len(policy)), policy])

    def _greedy(self) -> Ints:
        self.dynamics.budget.spend(CALL * int(self._reachable.sum()))
        return greedy_in(self.agent, self.model, self._reachable)

    def _return(self, policy: Ints) -> float:
        found = self._limited(lambda steps: return_of(self.dynamics, policy, steps))
        # Where the best episodes are longer than the cut, circling would seem to beat them.
        if self.cut and found > self._best_whole_return:
            self.cut = self.agent.task.max_steps
            return return_of(self.dynamics, policy, self.cut)
        return found

    @functools.cached_property
    def _best_whole_return(self) -> float:
        try:
            return optimum_of(self.dynamics, 1.0, None).expected_return
        except UnboundedError:
            return math.inf

    @functools.cached_property
    def _reachable(self) -> Bools:
        return self.dynamics.reachable(self.dynamics.legal)

    def _limited(self, figure: Callable[[int | None], T]) -> T:
        try:
            self.cut = 0
            return figure(self.agent.settings.max_steps)
        except UnboundedError:
            # As an evaluation cuts a policy that circles, but with time to pass every state.
            self.cut = min(max(MIN_STEP_LIMIT, self.model.states), self.agent.task.max_steps)
            return figure(self.cut)


def greedy_in(agent: MonteCarloAgent, model: Model, states: Bools) -> Ints:
    """The number of the greedy action in these states, and of the first legal one in the rest."""
    legal = playable(model, bool(agent.settings.masks))
    numbers = legal.argmax(axis=1)
    numbers[states] = list(map(agent.greedy_at, model.observations[states], legal[states]))
    return numbers
