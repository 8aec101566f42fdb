"""Action masks: from the forms in which users write them to one flag for each action."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
from gymnasium.spaces import MultiBinary

from ..errors import InputError
from .arrays import Bools
from .axes import Axes
from .mask_forms import ActionPart, is_ambiguous, split_mask

Mask = Sequence[Any] | Mapping[str, Any] | np.ndarray | None
"""Legal actions in any form that `read_mask` takes. None allows all."""


def find_mask(observation: object, info: object = None) -> Mask:
    """The "action_mask" of `info` or else of the observation; None if neither has one."""
    if isinstance(info, dict) and (mask := info.get("action_mask")) is not None:
        return mask
    return observation.get("action_mask") if isinstance(observation, dict) else None


def is_flags(given: Mask, shape: tuple[int, ...]) -> TypeGuard[np.ndarray]:
    """Whether it is an array of flags or finite numbers of this shape: the usual, quick case."""
    if type(given) is not np.ndarray or given.shape != shape:
        return False
    return given.dtype.kind in "biu" or (given.dtype.kind == "f" and bool(np.isfinite(given).all()))


def read_mask(given: Mask, shape: tuple[int, ...], axes: Axes, joined: bool = False) -> Bools:
    """Read a user's mask as one flag for each action.

    Args:
        given: In any form that `split_mask` takes, or None to allow all.
        shape: How many values each axis of an action has.
        axes: Of the action space.
        joined: Whether a flat array that could also be a flag for each action is a joined one.

    Returns:
        A new array, in the order of the actions' numbers.

    Raises:
        InputError: If it fits no form, or is flat, fits two, and `joined` does not settle it.
    """
    count = math.prod(shape)
    if given is None:
        return np.ones(count, bool)
    if (is_flags(given, shape) or is_flags(given, (count,))) and not is_ambiguous(shape):
        return given.astype(bool).ravel()
    try:
        return _combine(split_mask(given, shape, action_parts(axes), joined, axes.space)).ravel()
    except ValueError as error:
        raise InputError(str(error)) from None


def action_parts(axes: Axes) -> Iterator[ActionPart]:
    """The parts of an action space, as `split_mask` takes them."""
    for path, space in axes.parts:
        yield path, math.prod(space.shape or ()), isinstance(space, MultiBinary)


def write_mask(legal: Bools, shape: tuple[int, ...]) -> Mask:
    """A mask that `read_mask` reads as `legal`: a copy of it, unless that would be ambiguous."""
    if not is_ambiguous(shape):
        return legal.copy()
    grid, axes = legal.reshape(shape), range(len(shape))
    per_axis: list[Any] = [
        grid.any(axis=tuple(other for other in axes if other != axis)) for axis in axes
    ]
    return tuple(per_axis) if np.array_equal(_combine(per_axis), grid) else grid.copy()


def _combine(axis_masks: Sequence[Any]) -> Bools:
    """An action is legal if its value on every axis is."""
    return functools.reduce(np.logical_and.outer, [np.array(flags, bool) for flags in axis_masks])
