"""Any supported Gymnasium space, seen as a flat row of numbered axes."""

import math
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from gymnasium import spaces

from ..errors import InputError
from .arrays import Bools, Floats

# A Box bounded at the largest value of its type calls itself bounded.
UNBOUNDED = 1e30
MAX_AXES = 20_000

KeyPath = tuple[Any, ...]


def _children(space: spaces.Tuple | spaces.Dict) -> list[tuple[Any, spaces.Space[Any]]]:
    if isinstance(space, spaces.Tuple):
        return list(enumerate(space.spaces))
    # Equal Dict spaces can order their keys differently.
    return sorted(space.spaces.items(), key=lambda item: str(item[0]))


def _leaves(space: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for key, child in _children(space):
            yield from _leaves(child, (*path, key))
    else:
        yield path, space


def _bounds(space: Any) -> tuple[Floats, Floats]:
    match space:
        case spaces.Discrete():
            low, high = int(space.start), int(space.start) + int(space.n) - 1
        case spaces.MultiDiscrete():
            low, high = space.start, space.start.astype(float) + space.nvec - 1
        case spaces.MultiBinary():
            low, high = np.zeros(space.shape), np.ones(space.shape)
        case spaces.Box():
            dtype: Any = space.dtype
            limit = min(UNBOUNDED, np.finfo(dtype).max.item()) if _is_float(space) else 2.0**53
            low, high = space.low.astype(float), space.high.astype(float)
            low = np.where(space.bounded_below & (low > -limit), low, -np.inf)
            high = np.where(space.bounded_above & (high < limit), high, np.inf)
        case _:
            raise InputError(
                f"The space {space!r} is not supported. Use Box, Discrete, MultiDiscrete or "
                "MultiBinary, or Tuples and Dicts of those."
            )
    return np.ravel(low).astype(float), np.ravel(high).astype(float)


def _is_float(space: Any) -> bool:
    return np.issubdtype(space.dtype, np.floating)


@attrs.frozen(eq=False)
class Axes:
    """A space as a flat row of axes. A Dict's parts come in the order of their keys.

    Attributes:
        space: The Gymnasium space.
        low: The lower bound of each axis, or minus infinity.
        high: The upper bound of each axis, or infinity.
        discrete: Whether each axis takes whole values only.
    """

    space: spaces.Space[Any]
    low: Floats
    high: Floats
    discrete: Bools
    _parts: tuple[tuple[KeyPath, int, int], ...] = attrs.field(repr=False)

    @classmethod
    def of(cls, space: spaces.Space[Any]) -> "Axes":
        """Lay out a space's axes.

        Args:
            space: A Box, Discrete, MultiDiscrete or MultiBinary, or Tuples and Dicts of those.

        Returns:
            Its axes.

        Raises:
            InputError: If the space is of another kind, or has no axes or too many.
        """
        lows, highs, discrete, parts = [], [], [], []
        for path, leaf in _leaves(space):
            low, high = _bounds(leaf)
            if len(lows) + len(low) > MAX_AXES:
                raise InputError(
                    f"The space has more than {MAX_AXES:,} axes, too many for a table. "
                    "Wrap the environment so that it shows a few features."
                )
            parts.append((path, len(lows), len(lows) + len(low)))
            lows.extend(low)
            highs.extend(high)
            discrete.extend([not _is_float(leaf)] * len(low))
        if not lows:
            raise InputError(f"The space {space!r} has no axes.")
        return cls(space, np.array(lows), np.array(highs), np.array(discrete), tuple(parts))

    def __len__(self) -> int:
        return len(self.low)

    @property
    def paths(self) -> list[KeyPath]:
        """For each axis, the keys and positions that lead to its part of an element."""
        return [path for path, start, stop in self._parts for _ in range(start, stop)]

    @property
    def parts(self) -> list[tuple[KeyPath, spaces.Space[Any]]]:
        """The spaces inside any Tuples and Dicts, each with the keys that lead to it."""
        return list(_leaves(self.space))

    @property
    def in_box(self) -> Bools:
        """Whether each axis belongs to a Box, and so is a quantity and not a label."""
        boxes = [isinstance(part, spaces.Box) for _, part in self.parts]
        return np.repeat(boxes, [stop - start for _, start, stop in self._parts])

    @property
    def countable(self) -> bool:
        """Whether the space has finitely many elements."""
        return bool(self.discrete.all() and np.isfinite(self.high - self.low).all())

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of values on each axis of a countable space."""
        return tuple(int(size) for size in self.high - self.low + 1)

    @property
    def count(self) -> int:
        """The number of elements of a countable space."""
        return math.prod(self.shape)

    def write(self, element: Any, out: Floats) -> None:
        """Flatten an element of the space into `out`. It raises as `flatten` does."""
        try:
            if type(element) is np.ndarray and element.shape == out.shape:
                out[...] = element
                return
            for path, start, stop in self._parts:
                part = element
                for key in path:
                    part = part[key]
                if stop - start == 1 and isinstance(part, (int, float, np.number)):
                    out[start] = part
                elif type(part) is np.ndarray and part.size == stop - start:
                    out[start:stop] = part.ravel()
                else:
                    out[start:stop] = np.asarray(part).reshape(stop - start)
        except (TypeError, ValueError, LookupError):
            raise InputError(f"{element!r} does not have the form of {self.space}.") from None

    def flatten(self, element: Any) -> Floats:
        """Turn an element of the space into a row.

        Args:
            element: As Gymnasium has it.

        Returns:
            A new array of float64, with an entry for each axis.

        Raises:
            InputError: If the element does not have the form of the space.
        """
        out = np.empty(len(self))
        self.write(element, out)
        return out

    def holds(self, rows: Floats) -> Bools:
        """For each row, whether it is finite, and its discrete axes are whole and within bounds."""
        inside = (rows == np.floor(rows)) & (self.low <= rows) & (rows <= self.high)
        return (np.isfinite(rows) & (inside | ~self.discrete)).all(axis=-1)

    def unflatten(self, row: Floats, exact: bool = False) -> Any:
        """Turn a row into an element of the space.

        Args:
            row: An entry for each axis.
            exact: Whether a part stays float64 where the space's own type would round it.

        Returns:
            The element that flattens to `row`.
        """
        pieces = (row[start:stop] for _, start, stop in self._parts)

        def build(space: Any) -> Any:
            if isinstance(space, spaces.Dict):
                return {key: build(child) for key, child in _children(space)}
            if isinstance(space, spaces.Tuple):
                return tuple(build(child) for child in space.spaces)
            given = next(pieces).reshape(space.shape)
            piece = given.astype(space.dtype)
            if exact and (piece != given).any():
                piece = given.copy()
            return piece.item() if isinstance(space, spaces.Discrete) else piece

        return build(self.space)

    def nth(self, index: int) -> Any:
        """Element number `index` of a countable space; the last axis counts fastest."""
        if type(self.space) is spaces.Discrete:
            return int(self.space.start) + int(index)
        return self.unflatten(self.low + np.unravel_index(index, self.shape))
