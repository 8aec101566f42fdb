"""A model as sparse matrices."""

from typing import Any

import attrs
import numpy as np
from scipy import sparse

from ...core import Model
from ...core.arrays import Bools, Floats, Ints
from ...core.reachability import reached
from .budget import Budget
from .chains import Chain


def playable(model: Model, masks: bool) -> Bools:
    """For each state, the actions among which an agent chooses; all, where it never does."""
    allowed = model.legal if masks and model.legal is not None else model.offered
    return allowed | ~allowed.any(axis=1, keepdims=True)


@attrs.frozen(eq=False)
class Dynamics:
    """Arrays are `[action, state]`, and the matrix has a row for each of their entries."""

    moves: Any
    """The probability of each next state, leaving out the outcomes that end the episode."""
    rewards: Floats
    ending: Floats
    legal: Bools
    start: Floats
    budget: Budget

    @classmethod
    def of(cls, model: Model, masks: bool, budget: Budget | None = None) -> "Dynamics":
        goes_on = ~model.ends & (model.probabilities > 0)
        state, action = np.divmod(model.pairs[goes_on], model.actions)
        where = action * model.states + state, model.next_states[goes_on]
        shape = (model.actions * model.states, model.states)
        return cls(
            sparse.csr_array((model.probabilities[goes_on], where), shape),
            model.expect(model.rewards).T.copy(),
            (model.expect(model.ends) + ~model.offered).T.copy(),
            playable(model, masks).T.copy(),
            model.start,
            budget or Budget(),
        )

    def keeping(self, pairs: Bools) -> "Dynamics":
        """With only these pairs legal. A state that has none ends the episode, and pays nothing."""
        moves = sparse.diags_array(pairs.ravel() * 1.0) @ self.moves
        moves.eliminate_zeros()
        rewards, ending = self.rewards * pairs, np.where(pairs, self.ending, 1.0)
        return Dynamics(moves, rewards, ending, pairs | ~pairs.any(axis=0), self.start, self.budget)

    def links(self, pairs: Bools) -> tuple[Ints, Ints, Floats]:
        """Each move of these pairs: its row of the matrix, its next state and its probability."""
        self.budget.spend(10 * self.moves.nnz)
        moves = self.moves.tocoo()
        kept = pairs.ravel()[moves.row]
        return moves.row[kept].astype(np.int64), moves.col[kept].astype(np.int64), moves.data[kept]

    def reachable(self, pairs: Bools) -> Bools:
        """The states to which these pairs lead from the start."""
        row, after, _ = self.links(pairs)
        return reached(self.start > 0, row % len(self.start), after)

    def expected_return(self, values: Floats) -> float:
        return float(self.start @ np.where(self.start > 0, values, 0))

    def action_values(self, values: Floats, gamma: float) -> Floats:
        self.budget.spend(self.moves.nnz + 3 * self.rewards.size)
        q = self.rewards + (self.moves @ (gamma * values)).reshape(self.rewards.shape)
        q[~self.legal] = -np.inf
        return q

    def under(self, policy: Floats) -> Chain:
        """`policy[action, state]` is a probability."""
        rows = np.flatnonzero(policy)
        states = policy.shape[1]
        mix = sparse.csr_array((policy.flat[rows], (rows % states, rows)), (states, policy.size))
        rewards, ending = mix @ self.rewards.ravel(), mix @ self.ending.ravel()
        return Chain(mix @ self.moves, rewards, ending, self.budget)

    def choosing(self, actions: Ints) -> Chain:
        return self.under((np.arange(len(self.rewards))[:, None] == actions).astype(float))
