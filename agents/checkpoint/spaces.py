"""What a checkpoint keeps of an agent's spaces."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ...core import Axes, Task
from .archive import Json

Space = spaces.Space[Any]


def outline(task: Task) -> Json:
    """The number of actions and the bounds of each axis, which an environment must match."""
    return [task.actions, task.axes.low.tolist(), task.axes.high.tolist()]


def to_data(space: Space) -> list[Any]:
    """The kind of space and then what its constructor takes, for an agent with no environment."""
    match space:
        case spaces.Dict():
            return ["Dict", [[key, to_data(part)] for key, part in space.spaces.items()]]
        case spaces.Tuple():
            return ["Tuple", [to_data(part) for part in space.spaces]]
        case spaces.Box():
            return ["Box", space.low, space.high]
        case spaces.MultiDiscrete():
            return ["MultiDiscrete", space.nvec, space.start]
        case spaces.Discrete():
            return ["Discrete", int(space.n), int(space.start)]
    return ["MultiBinary", np.asarray(getattr(space, "n", space.shape)).tolist()]


def from_data(data: list[Any]) -> Space:
    """The space that `to_data` was given."""
    match data:
        case ["Dict", parts]:
            return spaces.Dict([(key, from_data(part)) for key, part in parts])
        case ["Tuple", parts]:
            return spaces.Tuple([from_data(part) for part in parts])
        case ["Box", low, high]:
            return spaces.Box(low, high, dtype=low.dtype.type)
        case ["MultiDiscrete", sizes, start]:
            return spaces.MultiDiscrete(sizes, sizes.dtype.type, start=start)
        case ["Discrete", size, start]:
            return spaces.Discrete(size, start=start)
    return spaces.MultiBinary(data[1])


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
