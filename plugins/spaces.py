"""What an observation's numbers stand for, as far as its space can tell."""

from gymnasium import spaces

from ..core import Axes

SMALL_BOX, FEW_AXES, FEW_VALUES = 100_000, 16, 4


def is_categorical(axes: Axes) -> bool:
    """Whether each observation is a case of its own, and not a measurement with neighbours.

    A large Box of whole numbers holds measurements if it is a short row of axes with many values,
    such as stock levels, and labels if it is a board or a view.
    """
    space = axes.space
    if not axes.countable or not isinstance(space, spaces.Box) or axes.count <= SMALL_BOX:
        return axes.countable
    is_row = max(space.shape, default=1) == len(axes)
    return not is_row or len(axes) > FEW_AXES or max(axes.shape) <= FEW_VALUES
