"""Whether observations are labels or measurements, as far as their space can tell."""

import math

from gymnasium import spaces

from ..core import Axes

FEW_OBSERVATIONS, FEW_VALUES, MAX_MEASUREMENTS = 100_000, 4, 64
WIDE = 1000
"""More axes than this are too many to generalise over. They are taken for a one-hot code."""


def is_categorical(axes: Axes) -> bool:
    """Whether each observation is a case of its own, and not a measurement with neighbours.

    Whole numbers are measurements if they make many observations, and their Boxes are short rows
    with many values, such as stock levels. A board or a view holds labels. It does not matter
    whether the Boxes are inside a Dict or a Tuple, and an action mask is left out of account.
    """
    if len(axes) > WIDE:
        return True
    parts = [part for path, part in axes.parts if path != ("action_mask",)]
    part_axes = [Axes.of(part) for part in parts if math.prod(part.shape or ())]
    if not all(each.countable for each in part_axes):
        return False
    if math.prod(each.count for each in part_axes) <= FEW_OBSERVATIONS:
        return True
    graded = [
        each
        for each in part_axes
        if isinstance(each.space, spaces.Box) and max(each.shape) > FEW_VALUES
    ]
    rows = all(max(each.space.shape or (1,)) == len(each) for each in graded)
    return not (rows and 0 < sum(map(len, graded)) <= MAX_MEASUREMENTS)
