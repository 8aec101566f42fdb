"""The elements of an action space, numbered from 0."""

import math
from typing import Any

import attrs
import numpy as np
from gymnasium import spaces

from .arrays import Bools, Floats
from .errors import InputError
from .masks import read_mask
from .spaces import Axes

LEVELS = 3
"""On a continuous axis: both ends and the middle."""
MAX_COMBINATIONS = 10_000
"""Of levels. Each must be tried in each cell, so no run would get through more."""


@attrs.frozen(eq=False)
class Actions:
    """A discrete axis offers its values; a continuous one, even levels with its ends included."""

    axes: Axes
    shape: tuple[int, ...]
    """How many values each axis offers. The last axis counts fastest."""

    @classmethod
    def of(cls, space: spaces.Space[Any], levels: int | None = None) -> "Actions":
        axes = Axes.of(space)
        if not np.isfinite(widths := axes.high - axes.low).all():
            raise InputError(f"The actions need bounds, and {space} has none. Give the Box some.")
        if levels is not None and axes.countable:
            raise InputError(f"action_levels is for continuous actions, and {space} is discrete.")
        sizes = np.where(axes.discrete | (widths == 0), widths + 1, levels or LEVELS)
        actions = cls(axes, tuple(map(int, sizes)))
        if actions.continuous and actions.count > MAX_COMBINATIONS:
            raise InputError(
                f"{levels or LEVELS:,} levels on each continuous axis of {space} make more than "
                f"{MAX_COMBINATIONS:,} actions. Give fewer action_levels, or wrap the environment "
                "so that it offers the combinations that matter."
            )
        return actions

    @property
    def continuous(self) -> bool:
        return not self.axes.countable

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def row(self, number: int) -> Floats:
        """Action `number`, flattened."""
        axes, places = self.axes, np.array(np.unravel_index(number, self.shape))
        share = places / np.maximum(np.array(self.shape) - 1, 1)
        return np.where(
            axes.discrete, axes.low + places, axes.low * (1 - share) + axes.high * share
        )

    def nth(self, number: int) -> Any:
        """Action `number`, as an element of the space."""
        if type(space := self.axes.space) is spaces.Discrete:
            return int(space.start) + int(number)
        return self.axes.unflatten(self.row(number))

    def number(self, action: Any) -> int:
        """The number of an element of the space."""
        axes = self.axes
        plain = type(axes.space) is spaces.Discrete and isinstance(action, int | np.integer)
        if plain and 0 <= (number := int(action) - int(axes.low[0])) < self.shape[0]:
            return number
        row, last = axes.flatten(action), np.array(self.shape) - 1
        if np.isfinite(row).all():
            gaps = np.where(last > 0, (axes.high - axes.low) / np.maximum(last, 1), 1)
            places = np.clip(((row - axes.low) / gaps).round(), 0, last).astype(np.int64)
            number = int(np.ravel_multi_index(tuple(places), self.shape))
            slack = np.where(axes.discrete, 0, 1e-3 * gaps)  # A level may have been rounded.
            if (abs(row - axes.flatten(self.nth(number))) <= slack).all():
                return number
        levels = f"one of the {self.count:,} levels of" if self.continuous else "in"
        raise InputError(f"The action {action!r} is not {levels} {axes.space}.")

    def distribution(self, answer: Any) -> Floats:
        """What a policy's answer, an action or a probability for each, gives to each action."""
        try:
            row = np.asarray(answer)
        except ValueError:  # The parts of a nested action differ in shape.
            row = np.zeros(0)
        if row.shape == (self.count,) and (len(self.axes) != self.count or row.dtype.kind == "f"):
            return row.astype(float)
        return (np.arange(self.count) == self.number(answer)).astype(float)

    def mask(self, given: Any) -> Bools:
        """Which actions are legal, from a mask in any form that `read_mask` takes."""
        return read_mask(given, self.shape, self.axes.space)
