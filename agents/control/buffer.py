"""A trajectory as flat arrays: what the actor writes and the learner reads."""

import attrs
import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...core import Task, compilable
from ...core.arrays import Bools, CompileTimeConstant, Floats, Ints

TERMINATED, TRUNCATED, CAPPED = range(3)
"""How an episode ends: by itself, at its time limit, or at the agent's cap where it has none."""


@compilable
@attrs.frozen(eq=False)
class EpisodeBuffer:
    """Room for the longest episode, reused by all. Only the part that they reach takes memory.

    Compiled code cannot assign to an attribute, so a single number is an array of one.
    """

    observations: CompileTimeConstant[Floats]
    masks: CompileTimeConstant[Bools]
    places: CompileTimeConstant[Ints]
    """The cells of each observation, which a policy finds as it acts."""
    cells: Ints
    """The first of each: a view of the same memory."""
    actions: Ints
    rewards: Floats
    behaviour: Floats

    number: Ints
    """How many episodes the agent had finished before this one."""
    limit: Ints
    """The most steps that it may take."""
    step: Ints
    """The one being worked on, for the message if a guard stops the work."""
    length: Ints
    """0 until the episode is over."""
    ending: Ints
    total: Floats
    exploration: Floats
    located: Bools
    """Whether `places` is filled in."""
    own: Bools
    """Whether the agent's own policy played it."""

    @classmethod
    def of(cls, task: Task, masked: bool) -> "EpisodeBuffer":
        room = task.max_steps + 1
        shape = (room, task.actions)
        all_legal = as_strided(np.ones(task.actions, bool), shape, (0, 1))
        places = np.zeros((room, task.overlap), np.int64)
        return cls(
            np.zeros((room, len(task.axes))),
            np.zeros(shape, bool) if masked else all_legal,
            places,
            places[:, 0],
            np.zeros(room, np.int64),
            np.zeros(room),
            np.zeros(room),
            *(np.zeros(1, kind) for kind in [np.int64] * 5 + [float] * 2 + [bool] * 2),  # pyright: ignore[reportArgumentType]
        )
