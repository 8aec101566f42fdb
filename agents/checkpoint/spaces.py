"""Spaces as plain data, for an agent that has no environment to get them from."""

from typing import Any

import numpy as np
from gymnasium import spaces


def plain(space: spaces.Space[Any]) -> list[Any]:
    """The kind of space, and then what its constructor takes."""
    match space:
        case spaces.Dict():
            return ["Dict", [[key, plain(part)] for key, part in space.spaces.items()]]
        case spaces.Tuple():
            return ["Tuple", [plain(part) for part in space.spaces]]
        case spaces.Box():
            return ["Box", space.low, space.high]
        case spaces.MultiDiscrete():
            return ["MultiDiscrete", space.nvec, space.start]
        case spaces.Discrete():
            return ["Discrete", int(space.n), int(space.start)]
    return ["MultiBinary", np.asarray(getattr(space, "n", space.shape)).tolist()]


def space_of(data: list[Any]) -> spaces.Space[Any]:
    match data:
        case ["Dict", parts]:
            return spaces.Dict([(key, space_of(part)) for key, part in parts])
        case ["Tuple", parts]:
            return spaces.Tuple([space_of(part) for part in parts])
        case ["Box", low, high]:
            return spaces.Box(low, high, dtype=low.dtype.type)
        case ["MultiDiscrete", sizes, start]:
            return spaces.MultiDiscrete(sizes, sizes.dtype.type, start=start)
        case ["Discrete", size, start]:
            return spaces.Discrete(size, start=start)
    return spaces.MultiBinary(data[1])
