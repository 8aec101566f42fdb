"""The empirical model: what has followed each pair, and how often."""

import attrs
import numpy as np
from numpy.typing import NDArray

from ...core import ComponentError, compilable
from ...core.arrays import CompileTimeConstant, Floats

MAX_TRANSITIONS = 20_000_000
"""Different (cell, action, next cell) triples. Each takes 32 to 64 bytes."""
FULL = (
    "The estimator {estimator} has counted 20 million different transitions, which is its limit. "
    "These observations hardly recur: use 'lambda-return', or fewer cells."
)
TRIES, MEAN_REWARD, REWARD_DEVIATIONS = range(3)
PAIR, NEXT_CELL, TURN_PASSES, LINK = range(4)
END = 0
"""The number of no transition, which ends a list."""


@compilable
@attrs.define(eq=False)
class TransitionCounts:
    """For each pair, its rewards' mean and spread, and a linked list of the cells that followed.

    A try that ended the episode has no transition, so a pair's counts may sum to less than its
    tries. Transitions are numbered from 1, in the order in which they were first seen.
    """

    pairs: CompileTimeConstant[Floats]
    """`[cell, action]`: the tries, the mean reward, and the sum of its squared deviations."""
    first: NDArray[np.int32]
    """`[cell, action]`: the transition at the head of the pair's list."""
    transitions: CompileTimeConstant[NDArray[np.int32]]
    """The pair, the next cell, whether the turn passed in a game, and the next of the list."""
    counts: Floats
    """How often each transition has been seen."""
    index: NDArray[np.int32]
    """A hash table of the transitions, with linear probing. It is at most half full."""
    size: NDArray[np.int64]
    """The number of the latest transition."""

    @classmethod
    def empty(cls, cells: int, actions: int, room: int = 4096) -> "TransitionCounts":
        """A model of nothing yet, with room for so many transitions."""
        return cls(
            np.zeros((cells, actions, 3)),
            np.zeros((cells, actions), np.int32),
            np.zeros((room, 4), np.int32),
            np.zeros(room),
            np.zeros(2 * room + 1, np.int32),
            np.zeros(1, np.int64),
        )

    def count_reward(self, cell: int, action: int, reward: float) -> None:
        """Count a try of the pair, by Welford's running mean and variance."""
        pair = self.pairs[cell, action]
        error = reward - pair[MEAN_REWARD]
        pair[TRIES] += 1
        pair[MEAN_REWARD] += error / pair[TRIES]
        pair[REWARD_DEVIATIONS] += error * (reward - pair[MEAN_REWARD])

    def count_transition(self, cell: int, action: int, next_cell: int, turn_passes: int) -> bool:
        """Count where a try led, and say whether it had never led there before."""
        pair = int(cell) * self.first.shape[1] + int(action)
        slot, rows = hash_slot(pair, int(next_cell), len(self.index)), self.transitions
        while self.index[slot] != END:
            i = int(self.index[slot])
            same_cells = rows[i, PAIR] == pair and rows[i, NEXT_CELL] == next_cell
            if same_cells and rows[i, TURN_PASSES] == turn_passes:
                self.counts[i] += 1
                return False
            slot = (slot + 1) % len(self.index)
        self.size[0] = i = int(self.size[0]) + 1
        rows[i, PAIR], rows[i, NEXT_CELL], rows[i, TURN_PASSES] = pair, next_cell, turn_passes
        rows[i, LINK], self.counts[i] = self.first[cell, action], 1
        self.first[cell, action] = self.index[slot] = i
        return True

    def require_room(self, more: int) -> None:
        """Fail before anything is counted, unless so many new transitions would fit."""
        if self.size[0] + more >= len(self.counts):
            raise ComponentError(FULL)

    def reserve(self, more: int) -> None:
        """Grow, if so many new transitions might not fit. This is never compiled."""
        size, old_room = int(self.size[0]), len(self.counts)
        room = min(max(2 * old_room, size + more + 1), MAX_TRANSITIONS)
        if size + more < old_room or room == old_room:
            return
        self.transitions = np.pad(self.transitions, ((0, room - old_room), (0, 0)))
        self.counts = np.pad(self.counts, (0, room - old_room))
        self.index = np.zeros(2 * room + 1, np.int32)
        waiting = np.arange(1, size + 1)
        pairs, next_cells = self.transitions[waiting, :TURN_PASSES].astype(np.int64).T
        slots = hash_slot(pairs, next_cells, len(self.index))
        while len(waiting):  # Each round, one claimant gets each free slot, and the rest move on.
            free = self.index[slots] == END
            self.index[slots[free]] = waiting[free]
            lost = self.index[slots] != waiting
            waiting, slots = waiting[lost], (slots[lost] + 1) % len(self.index)


Whole = int | NDArray[np.int64]


def hash_slot(pair: Whole, next_cell: Whole, slots: int) -> Whole:
    """Where a transition is first looked for. It takes arrays too."""
    return (pair * 2_654_435_761 + next_cell * 1_640_531_513) % 4_294_967_291 % slots
