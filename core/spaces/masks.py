"""Action masks: from the forms in which users write them to one flag for each action."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
from gymnasium.spaces import MultiBinary

from ..errors import InputError
from .arrays import Bools, Floats
from .axes import Axes

Mask = Sequence[Any] | Mapping[str, Any] | np.ndarray | None
"""Legal actions in any form that `read_mask` takes. None allows all."""

BIT_MASKS = {0: np.array([1.0, 0.0]), 1: np.array([0.0, 1.0]), 2: np.ones(2)}
"""For each entry of a MultiBinary's mask, whether the bit may be off, and whether it may be on."""
AMBIGUOUS = (
    "a flat action_mask of {count} entries can mean two things for {space}. Give a tuple with a "
    "mask for each axis, or an array of shape {shape} with a flag for each action. A mask that "
    "joins the axes' masks end to end is read so if the environment has an `action_masks` method."
)


def find_mask(observation: object, info: object = None) -> Mask:
    """The "action_mask" of `info` or else of the observation; None if neither has one."""
    if isinstance(info, dict) and (mask := info.get("action_mask")) is not None:
        return mask
    return observation.get("action_mask") if isinstance(observation, dict) else None


def is_flags(given: Mask, shape: tuple[int, ...]) -> TypeGuard[np.ndarray]:
    """Whether it is an array of integers or flags of this shape: the usual, quick case."""
    return type(given) is np.ndarray and given.shape == shape and given.dtype.kind in "biu"


def read_mask(given: Mask, shape: tuple[int, ...], axes: Axes, joined: bool = False) -> Bools:
    """Read a user's mask as one flag for each action.

    Args:
        given: A flag for each action, flat or in an array of `shape`. Or a mask for each axis, in
            tuples and dictionaries, or joined end to end as sb3-contrib has it. Or whatever else
            the space's own `sample` takes: None for a part, and 0, 1 or 2 for each bit of a
            MultiBinary, which must be off, must be on, or is free.
        shape: How many values each axis of an action has.
        axes: Of the action space.
        joined: Whether a flat array that could also be a flag for each action is a joined one.

    Returns:
        A new array, in the order of the actions' numbers.

    Raises:
        InputError: If it fits no form, or is flat, fits two, and `joined` does not settle it.
    """
    if len(shape) == 1 and is_flags(given, shape):
        return given.astype(bool)
    count = math.prod(shape)
    if given is None:
        return np.ones(count, bool)
    for read in (lambda: _by_axis(given, shape, joined), lambda: _by_part(given, shape, axes)):
        try:
            flags = read()
        except (TypeError, ValueError, LookupError):
            continue
        if flags.shape in ((count,), shape) and np.isfinite(flags).all():
            if flags.shape != shape and is_ambiguous(shape):
                raise InputError(AMBIGUOUS.format(count=count, space=axes.space, shape=shape))
            return flags.ravel() != 0
    raise InputError(
        f"action_mask needs {count} entries, or a mask for each axis of {axes.space}, "
        f"not {given!r}."
    )


def write_mask(legal: Bools, shape: tuple[int, ...]) -> Mask:
    """A mask that `read_mask` reads as `legal`: a copy of it, unless that would be ambiguous."""
    if not is_ambiguous(shape):
        return legal.copy()
    grid, axes = legal.reshape(shape), range(len(shape))
    per_axis: list[Any] = [
        grid.any(axis=tuple(other for other in axes if other != axis)) for axis in axes
    ]
    return tuple(per_axis) if np.array_equal(_combine(per_axis), grid) else grid.copy()


def is_ambiguous(shape: tuple[int, ...]) -> bool:
    """Whether a joined mask is as long as a flag for each action, as for two axes of two values."""
    return len(shape) > 1 and sum(shape) == math.prod(shape)


def _by_axis(given: Any, shape: tuple[int, ...], joined: bool) -> Floats:
    """Read a mask that spells out every action, or every value of every axis."""
    is_list = isinstance(given, tuple | list)
    if isinstance(given, Mapping) or (is_list and not all(map(np.isscalar, given))):
        return _combine(_axis_masks(given))
    flags = np.asarray(given, float)
    if len(shape) > 1 and flags.size == sum(shape) and (joined or flags.size != math.prod(shape)):
        return _combine(np.split(flags.ravel(), np.cumsum(shape[:-1])))
    return flags


def _by_part(given: Any, shape: tuple[int, ...], axes: Axes) -> Floats:
    """Read a mask that has the structure of the space, as Gymnasium's `sample` takes it."""
    masks: list[Floats] = []
    for path, space in axes.parts:
        part, sizes = given, shape[len(masks) :][: math.prod(space.shape or ())]
        for key in path:
            part = None if part is None else part[key]
        if part is None:
            masks += map(np.ones, sizes)
        elif isinstance(space, MultiBinary) and np.size(part) == len(sizes):
            masks += (BIT_MASKS[bit] for bit in np.ravel(part).tolist())
        else:
            masks += _axis_masks(part)
    return _combine(masks)


def _axis_masks(nested: Any) -> list[Floats]:
    """The innermost sequences, with a dictionary's in the order of its sorted keys."""
    if isinstance(nested, Mapping):
        nested = [nested[key] for key in sorted(nested, key=str)]
    if all(map(np.isscalar, nested)):
        return [np.asarray(nested, float)]
    return [flags for part in nested for flags in _axis_masks(part)]


def _combine(axis_masks: Sequence[np.ndarray]) -> Floats:
    """An action is legal if its value on every axis is."""
    flags = np.ones(())
    for axis_mask in axis_masks:
        flags = np.multiply.outer(flags, axis_mask)
    return flags
