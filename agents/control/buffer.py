"""The episode under way, as flat arrays: what the actor writes and the learner reads."""

import math

import attrs
import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...core import Bools, CompileTimeConstant, Floats, Ints, Scalar, Task, compilable

TERMINATED, TRUNCATED, CAPPED, RUNNING = range(4)
"""An episode ends by itself, at its time limit, or at the agent's cap where it has no limit."""


def scalar(value: float) -> np.ndarray:
    """A number that compiled code can change: an array of one, of the value's own type."""
    return np.array([value])


def copy_numbers(source: np.ndarray, out: np.ndarray) -> None:
    """`out[:] = source`, which would allocate if it were compiled."""
    for i in range(len(out)):
        out[i] = source[i]


@compilable(strict=True)
@attrs.frozen(eq=False)
class EpisodeBuffer:
    """Room for the longest episode, reused by all. Only the part that they reach takes memory.

    Row t is step t. The row after the last step holds the final observation, and the very last
    row is the `TruncationRule`'s own.
    """

    observations: CompileTimeConstant[Floats]
    masks: CompileTimeConstant[Bools]
    places: CompileTimeConstant[Ints]
    """All the cells of each observation."""
    cells: Ints
    """The first of each: a view of the same memory."""
    actions: Ints
    rewards: Floats
    behaviour: Floats
    """The probability with which each action was taken."""

    number: Scalar[Ints] = attrs.Factory(lambda: scalar(0))
    """How many episodes the agent had finished before this one."""
    limit: Scalar[Ints] = attrs.Factory(lambda: scalar(0))
    """The most steps that it may take."""
    length: Scalar[Ints] = attrs.Factory(lambda: scalar(0))
    """The steps that it has taken."""
    learned: Scalar[Ints] = attrs.Factory(lambda: scalar(0))
    """The steps that the estimator has been given."""
    step: Scalar[Ints] = attrs.Factory(lambda: scalar(0))
    """The step that is being worked on, for the message if something fails."""
    ending: Scalar[Ints] = attrs.Factory(lambda: scalar(TERMINATED))
    total: Scalar[Floats] = attrs.Factory(lambda: scalar(0.0))
    """The sum of its rewards."""
    exploration: Scalar[Floats] = attrs.Factory(lambda: scalar(math.nan))
    """The improver's epsilon, or the like, at its first step."""
    from_actor: Scalar[Bools] = attrs.Factory(lambda: scalar(False))
    """Whether the actor wrote it, and so found its cells. Else a user gave it to `learn`."""
    from_own_policy: Scalar[Bools] = attrs.Factory(lambda: scalar(False))
    """Whether this agent's behaviour policy chose its actions."""

    @classmethod
    def of(cls, task: Task, masked: bool) -> "EpisodeBuffer":
        """An empty buffer. Unless it is `masked`, all its steps share one mask of all true."""
        rows = task.max_steps + 2
        shape = (rows, task.actions)
        places = np.zeros((rows, task.overlap), np.int64)
        return cls(
            np.zeros((rows, len(task.axes))),
            np.zeros(shape, bool)
            if masked
            else as_strided(np.ones(task.actions, bool), shape, (0, 1)),
            places,
            places[:, 0],
            np.zeros(rows, np.int64),
            np.zeros(rows),
            np.zeros(rows),
        )

    def begin(self, from_actor: bool, from_own_policy: bool) -> None:
        """Make it hold a new episode, of no steps yet."""
        self.ending[0], self.total[0], self.exploration[0] = RUNNING, 0.0, math.nan
        self.length[0] = self.learned[0] = self.step[0] = 0
        self.from_actor[0], self.from_own_policy[0] = from_actor, from_own_policy

    def copy_row(self, t: int, to: int) -> None:
        """Copy an observation, with its cells and its mask."""
        copy_numbers(self.observations[t], self.observations[to])
        copy_numbers(self.places[t], self.places[to])
        copy_numbers(self.masks[t], self.masks[to])

    def is_over(self) -> bool:
        return self.ending[0] != RUNNING
