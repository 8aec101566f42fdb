"""A model as sparse matrices, and the value of a Markov chain with rewards."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from ...core import Model, MonteControlError
from ...core.arrays import Bools, Floats, Ints


class UnboundedError(MonteControlError, ArithmeticError):
    """With no discount and no time limit, some return is not finite."""

    def __init__(self, state: int, why: str) -> None:
        super().__init__(
            f"The value of state {state} is unbounded: {why}. Give gamma below 1, or a horizon."
        )


@attrs.frozen(eq=False)
class Dynamics:
    """Arrays are `[action, state]`, and the matrix has a row for each of their entries."""

    moves: Any
    """The probability of each next state, leaving out the outcomes that end the episode."""
    rewards: Floats
    ending: Floats
    legal: Bools

    @classmethod
    def of(cls, model: Model, masks: bool) -> "Dynamics":
        goes_on = ~model.ends & (model.probabilities > 0)
        state, action = np.divmod(model.pairs[goes_on], model.actions)
        where = action * model.states + state, model.next_states[goes_on]
        shape = (model.actions * model.states, model.states)
        legal = np.ones((model.states, model.actions), bool)
        if masks and model.legal is not None:
            legal = model.legal | ~model.legal.any(axis=1, keepdims=True)
        return cls(
            sparse.csr_array((model.probabilities[goes_on], where), shape),
            model.expect(model.rewards).T.copy(),
            model.expect(model.ends).T.copy(),
            legal.T.copy(),
        )

    def action_values(self, values: Floats, gamma: float) -> Floats:
        q = self.rewards + (self.moves @ (gamma * values)).reshape(self.rewards.shape)
        q[~self.legal] = -np.inf
        return q

    def under(self, policy: Floats) -> "Chain":
        """`policy[action, state]` is a probability."""
        rows = np.flatnonzero(policy)
        states = policy.shape[1]
        mix = sparse.csr_array((policy.flat[rows], (rows % states, rows)), (states, policy.size))
        return Chain(mix @ self.moves, mix @ self.rewards.ravel(), mix @ self.ending.ravel())

    def choosing(self, actions: Ints) -> "Chain":
        return self.under((np.arange(len(self.rewards))[:, None] == actions).astype(float))


@attrs.frozen(eq=False)
class Chain:
    moves: Any
    rewards: Floats
    ending: Floats

    def values_within(self, horizon: int, gamma: float) -> Floats:
        values, gain = np.zeros(len(self.rewards)), self.rewards
        for left in range(horizon, 0, -1):
            following = gamma * (self.moves @ gain)
            if abs(following - gain).max() * left <= 1e-15 * abs(values).max():
                return values + left * gain  # Each step that is left adds the same.
            values, gain = values + gain, following
        return values

    def values(self, gamma: float) -> Floats:
        from scipy.sparse import linalg

        moves = (
            self.moves if gamma < 1 else sparse.diags_array(self._transient() * 1.0) @ self.moves
        )
        system = sparse.eye_array(len(self.rewards), format="csr") - gamma * moves
        # Factorising a large, well-connected chain fills memory, but there iteration is quick.
        if len(self.rewards) > 2000:
            values, _ = linalg.gmres(system, self.rewards, rtol=1e-13, restart=30, maxiter=4)
            if abs(system @ values - self.rewards).max() <= 1e-12 * abs(values).max():
                return values
        return np.array(linalg.spsolve(system.tocsc(), self.rewards), ndmin=1)

    def _transient(self) -> Bools:
        """The states outside every endless loop. Those loops must pay nothing."""
        from scipy.sparse import csgraph

        count, group = csgraph.connected_components(self.moves, connection="strong")
        source, destination = self.moves.nonzero()
        left = np.zeros(count, bool)
        left[group[source[group[source] != group[destination]]]] = True
        left[group[self.ending > 0]] = True
        if (paid := ~left[group] & (self.rewards != 0)).any():
            raise UnboundedError(int(paid.argmax()), "from there rewards can go on for ever")
        return left[group]
