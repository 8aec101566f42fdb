"""The empirical model: what has followed each pair, and how often."""

import attrs
import numpy as np
from numpy.typing import NDArray

from ...core import CompileTimeConstant, ComponentError, Floats, Ints, compilable

MAX_TRANSITIONS = 20_000_000
"""Different (cell, action, outcome) triples. Each takes 12 to 48 bytes."""
MAX_OUTCOMES = 1024
"""Of one pair. Its later steps count only for their rewards, which bounds the work of a step."""
SPARE = 4
"""A list doubles as it fills and leaves its old place empty, so it uses up to 4 times its size."""
FULL = (
    "The estimator {estimator} has counted 20 million different transitions, which is its limit. "
    "These observations hardly recur: use 'lambda-return', or fewer cells."
)
TRIES, MEAN_REWARD, REWARD_DEVIATIONS = range(3)
START, LENGTH = range(2)
DISTINCT, USED = range(2)


@compilable(strict=True)
@attrs.define(eq=False)
class TransitionCounts:
    """For each pair, the mean and spread of its rewards, and a list of its outcomes with counts.

    An outcome is a whole number whose meaning is the caller's.
    """

    rewards: CompileTimeConstant[Floats]
    """`[cell, action]`: the tries, the mean reward, and the sum of its squared deviations."""
    lists: CompileTimeConstant[NDArray[np.int32]]
    """`[cell, action]`: where the pair's stretch of `outcomes` starts, and its length."""
    outcomes: NDArray[np.int32]
    counts: Floats
    """How often each of `outcomes` has been seen."""
    sizes: Ints
    """How many different transitions there are, and how much of `outcomes` they have used."""

    @classmethod
    def empty(cls, cells: int, actions: int, room: int = 16_384) -> "TransitionCounts":
        """A model of nothing yet."""
        rewards, lists = np.zeros((cells, actions, 3)), np.zeros((cells, actions, 2), np.int32)
        return cls(rewards, lists, np.zeros(room, np.int32), np.zeros(room), np.zeros(2, np.int64))

    def count(self, cell: int, action: int, reward: float, outcome: int) -> None:
        """Count a step. The rewards' mean and variance are updated by Welford's method."""
        stats = self.rewards[cell, action]
        error = reward - stats[MEAN_REWARD]
        stats[TRIES] += 1
        stats[MEAN_REWARD] += error / stats[TRIES]
        stats[REWARD_DEVIATIONS] += error * (reward - stats[MEAN_REWARD])

        start, length = int(self.lists[cell, action, START]), int(self.lists[cell, action, LENGTH])
        if length == MAX_OUTCOMES:
            return
        for i in range(start, start + length):
            if self.outcomes[i] == outcome:
                self.counts[i] += 1
                return
        if length & (length - 1) == 0:  # At 0 or a power of two, the list is full.
            old, start = start, int(self.sizes[USED])
            self.sizes[USED] += max(1, 2 * length)
            for i in range(length):
                self.outcomes[start + i] = self.outcomes[old + i]
                self.counts[start + i] = self.counts[old + i]
        self.outcomes[start + length], self.counts[start + length] = outcome, 1
        self.lists[cell, action, START], self.lists[cell, action, LENGTH] = start, length + 1
        self.sizes[DISTINCT] += 1

    def require_room(self, steps: int) -> None:
        """Fail before anything is counted, unless so many new transitions would fit."""
        if SPARE * (self.sizes[DISTINCT] + steps) > len(self.counts):
            raise ComponentError(FULL)

    def reserve(self, steps: int) -> None:
        """Grow, if so many new transitions might not fit. This is never compiled."""
        needed, used = SPARE * (int(self.sizes[DISTINCT]) + steps), int(self.sizes[USED])
        room = min(2 * needed, SPARE * MAX_TRANSITIONS)
        if len(self.counts) < min(needed, room):
            self.outcomes, self.counts = (
                grown(x, used, room) for x in (self.outcomes, self.counts)
            )


def grown(array: np.ndarray, used: int, rows: int) -> np.ndarray:
    """The first `used` rows, followed by zeros, which take no memory until they are written."""
    kept, new = array[:used], np.zeros((rows, *array.shape[1:]), array.dtype)
    new[: len(kept)] = kept
    return new
