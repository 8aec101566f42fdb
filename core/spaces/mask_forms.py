"""The forms in which users write an action mask.

Exported policies contain a copy of this file, so it uses only the standard library.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

Flags = list[float]
ActionPart = tuple[tuple[Any, ...], int, bool]
"""The keys that lead to a part of an action, its number of axes, and whether they are bits."""

BIT_FLAGS: dict[float, Flags] = {0: [1, 0], 1: [0, 1], 2: [1, 1]}
"""For each entry of a MultiBinary's mask, whether the bit may be off, and whether it may be on."""


def split_mask(
    mask: Any, shape: tuple[int, ...], parts: Iterable[ActionPart], joined: bool, space: object
) -> list[Flags]:
    """Read a mask as a list of flags for each axis, or else as one list for all the actions.

    Args:
        mask: A flag for each action, flat or in an array of `shape`. Or a mask for each axis, in
            tuples and dictionaries, or joined end to end as sb3-contrib has it. Or whatever else
            the space's own `sample` takes: None for a part, and 0, 1 or 2 for each bit of a
            MultiBinary, which must be off, must be on, or is free.
        shape: How many values each axis of an action has.
        parts: The parts of an action, in order.
        joined: Whether a flat array that could also be a flag for each action is a joined one.
        space: The action space, for messages.

    Raises:
        ValueError: If it fits no form, or is flat, fits two, and `joined` does not settle it.
    """
    count = math.prod(shape)
    for form in (_by_axis(mask, shape, joined), _by_part(mask, shape, parts)):
        try:
            axes = list(form)
        except (TypeError, ValueError, LookupError):
            continue
        sizes = tuple(map(len, axes))
        if sizes in (shape, (count,)) and all(math.isfinite(sum(flags)) for flags in axes):
            if is_ambiguous(shape) and shape not in (sizes, getattr(mask, "shape", None)):
                raise ValueError(
                    f"a flat action_mask of {count} entries can mean two things for {space}. Give "
                    f"a tuple with a mask for each axis, or an array of shape {shape} with a flag "
                    "for each action. A mask that joins the axes' masks end to end is read so if "
                    "the environment has an `action_masks` method."
                )
            return axes
    raise ValueError(
        f"action_mask needs {count} entries, or a mask for each axis of {space}, not {mask!r}."
    )


def is_ambiguous(shape: tuple[int, ...]) -> bool:
    """Whether a joined mask is as long as a flag for each action, as for two axes of two values."""
    return len(shape) > 1 and sum(shape) == math.prod(shape)


def _by_axis(mask: Any, shape: tuple[int, ...], joined: bool) -> Iterator[Flags]:
    """Read a mask that spells out every action, or every value of every axis."""
    is_grid = len(shape) > 1 and getattr(mask, "shape", None) == shape
    axes = [numbers(mask)] if is_grid else _innermost(mask)
    fits_joined = len(axes) == 1 < len(shape) and len(axes[0]) == sum(shape)
    if fits_joined and (joined or not is_ambiguous(shape)):
        axes = [axes[0][sum(shape[:axis]) :][:size] for axis, size in enumerate(shape)]
    yield from axes


def _by_part(mask: Any, shape: tuple[int, ...], parts: Iterable[ActionPart]) -> Iterator[Flags]:
    """Read a mask that has the structure of the space, as Gymnasium's `sample` takes it."""
    for keys, size, binary in parts:
        part, sizes, shape = mask, shape[:size], shape[size:]
        for key in keys:
            part = None if part is None else part[key]
        if part is None:
            yield from ([1.0] * values for values in sizes)
        elif binary and len(numbers(part)) == size:
            yield from (BIT_FLAGS[bit] for bit in numbers(part))
        else:
            yield from _innermost(part)


def _innermost(nested: Any) -> list[Flags]:
    """The innermost sequences, with a dictionary's in the order of its sorted keys."""
    if hasattr(nested, "tolist"):
        nested = nested.tolist()
    elif isinstance(nested, Mapping):
        nested = [nested[key] for key in sorted(nested, key=str)]
    if not hasattr(nested[0], "__len__") or isinstance(nested[0], str):
        return [list(map(float, nested))]
    return [flags for part in nested for flags in _innermost(part)]


def numbers(nested: Any) -> list[float]:
    """Every number in an array or in nested sequences, in order."""
    if hasattr(nested, "tolist"):
        nested = nested.tolist()
    if isinstance(nested, (str, bytes)) or not hasattr(nested, "__len__"):
        return [float(nested)]
    return [number for item in nested for number in numbers(item)]
