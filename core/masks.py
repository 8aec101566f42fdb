"""Action masks: from the forms in which users write them to one flag for each action."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
from gymnasium.spaces import Space

from .arrays import Bools, Floats
from .errors import InputError

Mask = Sequence[Any] | Mapping[str, Any] | np.ndarray | None
"""Legal actions in any form that `read_mask` takes. None allows all."""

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


def read_mask(
    given: Mask, shape: tuple[int, ...], space: Space[Any], joined: bool = False
) -> Bools:
    """Read a user's mask as one flag for each action.

    Args:
        given: One of three forms. A flag for each action, flat or in an array of `shape`. A tuple
            or dictionary with a mask for each axis, as Gymnasium has it. Or the axes' masks joined
            end to end, as sb3-contrib has it.
        shape: How many values each axis of an action has.
        space: The action space, for messages.
        joined: Whether an array that fits both the first form and the last is the last.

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
    try:
        if _is_nested(given):
            flags = _combine(_axis_masks(given))
        else:
            flags = np.asarray(given, float)
            if len(shape) > 1 and flags.size == sum(shape) and (joined or flags.size != count):
                flags = _combine(np.split(flags.ravel(), np.cumsum(shape[:-1])))
    except (TypeError, ValueError):
        flags = np.zeros(0)
    if flags.shape not in ((count,), shape) or not np.isfinite(flags).all():
        raise InputError(
            f"action_mask needs {count} entries, or a mask for each axis of {space}, not {given!r}."
        )
    if flags.shape != shape and is_ambiguous(shape):
        raise InputError(AMBIGUOUS.format(count=count, space=space, shape=shape))
    return flags.ravel() != 0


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


def _is_nested(given: Mask) -> bool:
    if isinstance(given, Mapping):
        return True
    return isinstance(given, tuple | list) and not all(map(np.isscalar, given))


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
