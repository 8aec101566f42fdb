"""The value of a Markov chain with rewards."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from ...core import MonteControlError
from ...core.arrays import Bools, Floats
from ...core.reachability import reached
from .budget import CALL, Budget
from .linear import DENSE_SPEED, SMALL, solved

LONGEST = 1e10
"""Where episodes last longer than this on average, rounding spoils their values."""


class UnboundedError(MonteControlError, ArithmeticError):
    """With no discount and no time limit, the return from the start is not finite."""

    def __init__(self, state: int, why: str) -> None:
        super().__init__(
            f"The value of state {state} is unbounded: {why}. Give gamma below 1, or a horizon."
        )
        self.state, self.why = state, why

    def __reduce__(self) -> tuple[type, tuple[int, str]]:
        return type(self), (self.state, self.why)


@attrs.frozen(eq=False)
class Chain:
    moves: Any
    """The probability of each next state, leaving out the outcomes that end the episode."""
    rewards: Floats
    ending: Floats
    budget: Budget

    def among(self, states: Bools) -> "Chain":
        """The part of the chain on `states`, which no move may leave."""
        moves = self.moves[states][:, states]
        return Chain(moves, self.rewards[states], self.ending[states], self.budget)

    def leading_to(self, states: Bools) -> Bools:
        source, destination = self.moves.nonzero()
        return reached(states, destination, source)

    def values_within(self, horizon: int, gamma: float) -> Floats:
        values, gain, size = np.zeros(len(self.rewards)), self.rewards, len(self.rewards)
        step = self.moves.nnz + 5 * size
        single = np.diff(self.moves.indptr).max() <= 1
        square = 20 * step if single else size**3 / DENSE_SPEED if size <= SMALL else np.inf
        doubling = (square + 5 * CALL) * horizon.bit_length()
        for left in range(horizon, 0, -1):
            # Most chains settle soon. Doubling takes over once steps have cost as much as it will.
            if min(left, horizon - left) * (step + CALL) > doubling:
                self.budget.spend(doubling)
                moves = gamma * (self.moves if single else self.moves.toarray())
                return values + _summed_by_doubling(moves, gain, left)
            self.budget.spend(step)
            following, total = gamma * (self.moves @ gain), values + left * gain
            if abs(following - gain).max() * left <= 1e-15 * abs(total).max():
                return total  # Each step that is left adds the same.
            values, gain = values + gain, following
        return values

    def values(self, gamma: float, longest: float = LONGEST) -> Floats:
        """NaN for a state from which, with no discount, the return is not finite."""
        size = len(self.rewards)
        if gamma < 1:
            system = sparse.eye_array(size, format="csr") - gamma * self.moves
            return solved(system, self.rewards[None], self.budget)[0]
        transient = self._transient()
        unbounded = self.leading_to(~transient & (self.rewards != 0))
        passing = (transient & ~unbounded) * 1.0
        system = sparse.eye_array(size, format="csr") - sparse.diags_array(passing) @ self.moves
        sides = np.array([self.rewards * passing, passing], float)
        values, lengths = solved(system, sides, self.budget)
        values[unbounded | self.leading_to(~(abs(lengths) <= longest))] = np.nan
        return values

    def _transient(self) -> Bools:
        """The states outside every endless loop."""
        from scipy.sparse import csgraph

        count, group = csgraph.connected_components(self.moves, connection="strong")
        source, destination = self.moves.nonzero()
        left = np.zeros(count, bool)
        left[group[source[group[source] != group[destination]]]] = True
        left[group[self.ending > 0]] = True
        return left[group]


def _summed_by_doubling(moves: Any, gain: Floats, steps: int) -> Floats:
    """The sum of `moves ** k @ gain` for k below `steps`."""
    total = np.zeros(len(gain))
    while steps:
        if steps % 2:
            total = gain + moves @ total
        gain, moves, steps = gain + moves @ gain, moves @ moves, steps // 2
    return total
