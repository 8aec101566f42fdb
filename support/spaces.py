"""Gymnasium's spaces as plain data and arrays, for files that hold no code."""

from typing import Any

import numpy as np
from gymnasium import spaces

Space = spaces.Space[Any]


def to_data(space: Space) -> list[Any]:
    """The kind of space and then what its constructor takes."""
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
