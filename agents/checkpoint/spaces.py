"""What a checkpoint keeps of an agent's spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core import Axes, Task
from ...support.spaces import Space
from .archive import Json


def outline(task: Task) -> Json:
    """The number of actions and the bounds of each axis, which an environment must match."""
    return [task.actions, task.axes.low.tolist(), task.axes.high.tolist()]


def mark_unbounded(space: Space, saved_outline: Json) -> None:
    """Mark the unbounded ends of each Box, since an integer Box stores infinity as a number."""
    paths, (low, high) = Axes.of(space).paths, np.array(saved_outline[1:])
    for path in dict.fromkeys(paths):
        box: Any = space
        for key in path:
            box = box[key]
        if isinstance(box, spaces.Box):
            own = slice(first := paths.index(path), first + box.low.size)
            box.bounded_below &= np.isfinite(low[own]).reshape(box.shape)
            box.bounded_above &= np.isfinite(high[own]).reshape(box.shape)
