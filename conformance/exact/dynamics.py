"""A model as sparse matrices."""

import attrs
import numpy as np
from scipy import sparse

from ...core import Bools, Floats, InputError, Ints, Model
from ...core.capabilities.reachability import reached, sustainable
from .budget import Budget
from .chains import Chain
from .linear_systems import Sparse


def choosable_actions(model: Model, masks: bool) -> Bools:
    """`[state, action]`: which actions an agent may take. All, in a state that offers none."""
    allowed = model.legal if masks and model.legal is not None else model.offered
    return allowed | ~allowed.any(axis=1, keepdims=True)


@attrs.frozen(eq=False)
class Dynamics:
    """A model in the form that the solver uses.

    A pair is a state and an action. Arrays of pairs are `[action, state]`, and `moves` has a row
    for each pair.
    """

    moves: Sparse
    """The probability of each next state, leaving out the outcomes that end the episode."""
    rewards: Floats
    ending: Floats
    """The probability that the episode ends."""
    legal: Bools
    start: Floats
    budget: Budget

    @classmethod
    def of(cls, model: Model, masks: bool) -> "Dynamics":
        goes_on = ~model.ends & (model.probabilities > 0)
        state, action = np.divmod(model.pairs[goes_on], model.actions)
        where = action * model.states + state, model.next_states[goes_on]
        shape = (model.actions * model.states, model.states)
        return cls(
            sparse.csr_array((model.probabilities[goes_on], where), shape),
            model.expect(model.rewards).T.copy(),
            (model.expect(model.ends) + ~model.offered).T.copy(),
            choosable_actions(model, masks).T.copy(),
            model.start,
            Budget(),
        )

    def with_only_pairs(self, pairs: Bools) -> "Dynamics":
        """A copy with only `pairs` legal. A state with none ends the episode, and pays nothing."""
        moves: Sparse = sparse.diags_array(pairs.ravel() * 1.0) @ self.moves
        moves.eliminate_zeros()
        rewards, ending = self.rewards * pairs, np.where(pairs, self.ending, 1.0)
        return Dynamics(moves, rewards, ending, pairs | ~pairs.any(axis=0), self.start, self.budget)

    def transitions(self, pairs: Bools) -> tuple[Ints, Ints, Floats]:
        """For each transition of `pairs`: its row of `moves`, next state and probability."""
        self.budget.spend(10 * self.moves.nnz)
        moves = self.moves.tocoo()
        kept = pairs.ravel()[moves.row]
        return moves.row[kept].astype(np.int64), moves.col[kept].astype(np.int64), moves.data[kept]

    def reachable(self, pairs: Bools) -> Bools:
        """The states to which these pairs lead from the start."""
        row, after, _ = self.transitions(pairs)
        return reached(self.start > 0, row % len(self.start), after)

    def at_start(self, values: Floats) -> float:
        """The expected value of the first state."""
        return float(self.start @ np.where(self.start > 0, values, 0))

    def expected_next(self, values: Floats) -> Floats:
        """For each pair, the expected value of the next state; 0 counts for an episode's end."""
        self.budget.spend(self.moves.nnz + 3 * self.rewards.size)
        return (self.moves @ values).reshape(self.rewards.shape)

    def without_ends(self, pairs: Bools) -> "Dynamics":
        """For a continuing task: a copy with only those of `pairs` that never lead to an end.

        Raises:
            InputError: if `pairs` can lead from the start to the end of an episode.
        """
        used = pairs & self.reachable(pairs)
        if (ending := used & (self.ending > 0)).any():
            raise InputError(
                f"An episode can end in state {ending.any(axis=0).argmax()} of the model, so it "
                "has no reward per step. Leave continuing off."
            )
        usable = pairs & (self.ending == 0)
        if (usable == self.legal).all():
            return self
        return self.with_only_pairs(self.sustainable(usable))

    def sustainable(self, pairs: Bools) -> Bools:
        """The largest subset of `pairs` that never leads to a state with no pair in the subset."""
        row, after, _ = self.transitions(pairs)
        action, state = np.divmod(row, pairs.shape[1])
        return sustainable(pairs.T, state * len(pairs) + action, after).T

    def action_values(self, values: Floats, gamma: float) -> Floats:
        """The Bellman backup of `values` for each pair; -inf where it is not legal."""
        q = self.rewards + self.expected_next(gamma * values)
        q[~self.legal] = -np.inf
        return q

    def markov_chain(self, policy: Floats | Bools) -> Chain:
        """The Markov chain of a policy. `policy[action, state]` is a probability."""
        rows = np.flatnonzero(policy)
        states = policy.shape[1]
        mix = sparse.csr_array(
            (policy.flat[rows] * 1.0, (rows % states, rows)), (states, policy.size)
        )
        rewards, ending = mix @ self.rewards.ravel(), mix @ self.ending.ravel()
        return Chain(mix @ self.moves, rewards, ending, self.budget)

    def pairs_of(self, policy: Ints) -> Bools:
        """A policy of one action number for each state, as a one-hot `[action, state]` array."""
        return np.arange(len(self.rewards))[:, None] == policy
