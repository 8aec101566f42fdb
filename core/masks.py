"""Reads a user's action mask as one flag for each action."""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Space

from .arrays import Bools, Floats
from .errors import InputError


def read_mask(given: Any, shape: tuple[int, ...], space: Space[Any]) -> Bools:
    """Which actions are legal, from a flag for each or, as Gymnasium has it, for each axis."""
    count = math.prod(shape)
    if given is None:
        return np.ones(count, bool)
    try:
        mask = _per_axis(given) if _is_per_axis(given) else np.asarray(given, float)
    except (TypeError, ValueError):
        mask = np.zeros(0)
    if mask.shape not in ((count,), shape) or not np.isfinite(mask).all():
        raise InputError(
            f"action_mask needs {count} entries, or a mask for each axis of {space}, not {given!r}."
        )
    return mask.ravel() != 0


def _is_per_axis(given: Any) -> bool:
    if isinstance(given, dict):
        return True
    return isinstance(given, tuple | list) and not all(np.isscalar(flag) for flag in given)


def _per_axis(given: Any) -> Floats:
    mask = np.ones(())
    for flags in _innermost(given):
        mask = np.multiply.outer(mask, flags)
    return mask


def _innermost(nested: Any) -> list[Floats]:
    if isinstance(nested, dict):
        nested = [nested[key] for key in sorted(nested, key=str)]
    if all(np.isscalar(flag) for flag in nested):
        return [np.asarray(nested, float)]
    return [flags for part in nested for flags in _innermost(part)]
