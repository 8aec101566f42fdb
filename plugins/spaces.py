"""Whether observations are labels or measurements, as far as their space can tell."""

import math

from gymnasium import spaces

from ..core import Axes

FEW_OBSERVATIONS, FEW_VALUES, MAX_MEASUREMENTS = 100_000, 4, 64
FEW_CASES = 64
"""So few observations can each be learned alone."""
WIDE = 1000
"""More axes than this are too many to generalise over. They are taken for a one-hot code."""


def _parts(axes: Axes) -> list[Axes]:
    """The axes of each part of an observation, without an action mask or an empty part."""
    parts = [part for path, part in axes.parts if path != ("action_mask",)]
    return [Axes.of(part) for part in parts if math.prod(part.shape or ())]


def _is_board(part: Axes) -> bool:
    """Whether it extends in more than one direction."""
    return max(part.space.shape or (1,)) < len(part)


def is_categorical(axes: Axes) -> bool:
    """Whether each observation is a case of its own, and not a measurement with neighbours.

    Whole numbers are measurements if they make many observations, and their Boxes are short rows
    with many values, such as stock levels. A board or a view holds labels. It does not matter
    whether the Boxes are inside a Dict or a Tuple, and an action mask is left out of account.
    """
    if len(axes) > WIDE:
        return True
    parts = _parts(axes)
    if not all(part.countable for part in parts):
        return False
    if math.prod(part.count for part in parts) <= FEW_OBSERVATIONS:
        return True
    boxes = [part for part in parts if isinstance(part.space, spaces.Box)]
    graded = [box for box in boxes if max(box.shape) > FEW_VALUES]
    return any(map(_is_board, graded)) or not 0 < sum(map(len, graded)) <= MAX_MEASUREMENTS


def are_labels(axes: Axes) -> bool:
    """Whether observations have no order to go by: one `Discrete`, a few cases, flags or a board.

    Several whole numbers with more values each, such as stock levels, are not labels.
    """
    parts = _parts(axes)
    alone = len(parts) == 1 and isinstance(parts[0].space, spaces.Discrete)
    flags = all((each.high - each.low < FEW_VALUES - 1).all() for each in parts)
    few = not axes.in_box.any() and math.prod(each.count for each in parts) <= FEW_CASES
    board = any(map(_is_board, parts))
    return is_categorical(axes) and (alone or few or flags or board or len(axes) > MAX_MEASUREMENTS)
