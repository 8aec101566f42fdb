"""The value of a Markov chain with rewards."""

import attrs
import numpy as np
from scipy import sparse

from ...core import Bools, Floats, Ints, MonteControlError
from ...core.capabilities.reachability import reached
from .budget import CALL_COST, Budget
from .linear_systems import DENSE_SPEEDUP, MAX_DENSE_STATES, Sparse, solve_linear

MAX_MEAN_LENGTH = 1e10
"""Where episodes last longer than this on average, rounding spoils their values."""


class UnboundedError(MonteControlError, ArithmeticError):
    """With no discount and no time limit, the return from the start is not finite."""


def require_bounded(unbounded: Bools, why: str = "from there rewards can go on for ever") -> None:
    """Raise an `UnboundedError` for the first state that is flagged, if any is."""
    if unbounded.any():
        problem = f"The value of state {unbounded.argmax()} is unbounded: {why}."
        raise UnboundedError(f"{problem} Give gamma below 1, or a horizon.")


@attrs.frozen(eq=False)
class Chain:
    """A Markov reward process: a model under one policy. Arrays have an entry for each state."""

    moves: Sparse
    """The probability of each next state, leaving out the outcomes that end the episode."""
    rewards: Floats
    ending: Floats
    """The probability that the episode ends."""
    budget: Budget

    def restricted_to(self, states: Bools) -> "Chain":
        """The part of the chain on `states`, which no move may leave."""
        moves = self.moves[states][:, states]
        return Chain(moves, self.rewards[states], self.ending[states], self.budget)

    def leading_to(self, states: Bools) -> Bools:
        """The states from which the chain can reach any of `states`."""
        source, destination = self.moves.nonzero()
        return reached(states, destination, source)

    def values_within(self, horizon: int, gamma: float) -> Floats:
        """The expected return of the first `horizon` steps."""
        values, gain, size = np.zeros(len(self.rewards)), self.rewards, len(self.rewards)
        step = self.moves.nnz + 5 * size
        single = np.diff(self.moves.indptr).max() <= 1
        dense = size**3 / DENSE_SPEEDUP if size <= MAX_DENSE_STATES else np.inf
        square = 20 * step if single else dense
        doubling = (square + 5 * CALL_COST) * horizon.bit_length()
        for left in range(horizon, 0, -1):
            # Most chains converge soon. Switch to repeated squaring once stepping has cost as much.
            if min(left, horizon - left) * (step + CALL_COST) > doubling:
                self.budget.spend(doubling)
                moves = gamma * (self.moves if single else self.moves.toarray())
                return values + _summed_by_doubling(moves, gain, left)
            self.budget.spend(step)
            following, total = gamma * (self.moves @ gain), values + left * gain
            if abs(following - gain).max() * left <= 1e-15 * abs(total).max():
                return total  # Each step that is left adds the same.
            values, gain = values + gain, following
        return values

    def values(self, gamma: float, longest: float = MAX_MEAN_LENGTH) -> Floats:
        """Each state's expected return.

        With no discount, it is NaN where it is not finite, or episodes average over `longest`
        steps.
        """
        if gamma < 1:
            return self._solve(_identity_minus(gamma * self.moves), self.rewards)
        _, transient = self._classes()
        unbounded = self.leading_to(~transient & (self.rewards != 0))
        solvable = (transient & ~unbounded) * 1.0
        system = _identity_minus(sparse.diags_array(solvable) @ self.moves)
        sides = np.array([self.rewards * solvable, solvable], float)
        values, lengths = solve_linear(system, sides, self.budget)
        values[unbounded | self.leading_to(~(abs(lengths) <= longest))] = np.nan
        return values

    def gains_and_biases(self) -> tuple[Floats, Floats]:
        """For a chain that never ends, each state's long-run reward per step g, and its bias h.

        They solve g = P g and g + h = r + P h, with h = 0 in the first state of each closed class
        (Puterman, Markov Decision Processes, chapter 9). The chain may be periodic.
        """
        classes, transient = self._classes()
        transient &= self.ending == 0  # The start never leads to a state that can end.
        closed = ~transient
        _, first, member_of = np.unique(classes[closed], return_index=True, return_inverse=True)
        size = len(member_of)
        # A class's gain takes the place of its first state's bias among the unknowns.
        has_bias = np.ones(size)
        has_bias[first] = 0
        system = _identity_minus(self.moves[closed][:, closed]) @ sparse.diags_array(has_bias)
        system = system + sparse.csr_array(
            (np.ones(size), (np.arange(size), first[member_of])), (size,) * 2
        )
        unknowns = self._solve(sparse.csr_array(system), self.rewards[closed])
        gains, biases = np.full(len(classes), unknowns[0]), np.zeros(len(classes))
        gains[closed], biases[closed] = unknowns[first[member_of]], unknowns * has_bias
        if transient.any():
            leaving = self.moves[transient]
            system, into = _identity_minus(leaving[:, transient]), leaving[:, closed]
            if len(first) > 1:
                gains[transient] = self._solve(system, into @ gains[closed])
            excess = (self.rewards - gains)[transient] + into @ biases[closed]
            biases[transient] = self._solve(system, excess)
        return gains, biases

    def _solve(self, system: Sparse, side: Floats) -> Floats:
        return solve_linear(system, side[None], self.budget)[0]

    def _classes(self) -> tuple[Ints, Bools]:
        """Each state's communicating class, and whether the chain can leave that class."""
        from scipy.sparse import csgraph

        count, group = csgraph.connected_components(self.moves, connection="strong")
        source, destination = self.moves.nonzero()
        left = np.zeros(count, bool)
        left[group[source[group[source] != group[destination]]]] = True
        left[group[self.ending > 0]] = True
        return group, left[group]


def _identity_minus(moves: Sparse) -> Sparse:
    return sparse.eye_array(moves.shape[0], format="csr") - moves


def _summed_by_doubling(moves: Sparse, gain: Floats, steps: int) -> Floats:
    """The sum of `moves ** k @ gain` for k below `steps`."""
    total = np.zeros(len(gain))
    while steps:
        if steps % 2:
            total = gain + moves @ total
        gain, moves, steps = gain + moves @ gain, moves @ moves, steps // 2
    return total
