"""Helpers for action masks. `Actions.mask` reads one, and `Actions.as_mask` writes one."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np
from gymnasium.spaces import MultiBinary

from .arrays import Bools
from .axes import Axes
from .mask_forms import ActionPart

Mask = Sequence[Any] | Mapping[str, Any] | np.ndarray | None
"""Legal actions in any form that `Actions.mask` takes. None allows all."""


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


def action_parts(axes: Axes) -> Iterator[ActionPart]:
    """The parts of an action space, as `split_mask` takes them."""
    for path, space in axes.parts:
        yield path, math.prod(space.shape or ()), isinstance(space, MultiBinary)


def combine(axis_masks: Sequence[Any]) -> Bools:
    """An action is legal if its value on every axis is."""
    return functools.reduce(np.logical_and.outer, [np.array(flags, bool) for flags in axis_masks])
