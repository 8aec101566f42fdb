"""The elements of an action space, numbered from 0."""

import copy
import math
from collections.abc import Sequence
from typing import Any, Literal

import attrs
import numpy as np
from gymnasium import spaces

from ..errors import InputError
from .arrays import Bools, Floats
from .axes import Axes
from .mask_forms import is_ambiguous, split_mask
from .masks import Mask, action_parts, combine, is_flags

ActionLevels = int | Literal["all", "fine"] | Sequence[float] | Sequence[Sequence[float]]
"""The values that each axis of a Box offers: how many even levels, ends included; the levels
themselves; a list of levels for each axis; or "all" whole numbers, with 3 levels for floats."""

DEFAULT_LEVELS = 3
"""Both ends and the middle."""
MAX_COMBINATIONS = 10_000
"""Of levels. Each must be tried in each cell, so no run would get through more."""


@attrs.frozen(eq=False)
class Actions:
    """The actions that an agent chooses from. The last axis counts fastest.

    Attributes:
        axes: The axes of the action space.
        levels: By axis, its values in rising order. An axis that is left out offers every value.
        shape: How many values each axis offers.
        joined_masks: Whether a flat mask that could be read either way holds the axes' masks end
            to end, and not a flag for each action.
    """

    axes: Axes
    levels: dict[int, Floats]
    shape: tuple[int, ...]
    joined_masks: bool = False
    _elements: dict[int, Any] = attrs.field(init=False, factory=dict, repr=False)
    _numbers: dict[bytes, int] = attrs.field(init=False, factory=dict, repr=False)
    """These two cache `nth` and `number`, which are called at every step."""

    @classmethod
    def of(cls, space: spaces.Space[Any], levels: ActionLevels | None = None) -> "Actions":
        """Number the actions of a space.

        Args:
            space: The action space.
            levels: The values that the axes of its Boxes offer. None means "all".

        Returns:
            The numbering.

        Raises:
            InputError: If the levels do not fit the space, or make too many actions.
        """
        axes = Axes.of(space)
        if levels is None or isinstance(levels, str):
            chosen = _even_levels(axes, ~axes.discrete, DEFAULT_LEVELS)
        elif not axes.in_box.any():
            raise InputError(f"action_levels is for continuous actions, and {space} is discrete.")
        elif isinstance(levels, Sequence):
            chosen = _listed_levels(axes, levels)
        else:
            # Beside continuous axes, whole numbers keep all their values while there is room.
            chosen = _even_levels(axes, ~axes.discrete, levels)
            if not chosen or math.prod(_shape(axes, chosen)) > MAX_COMBINATIONS:
                chosen = _even_levels(axes, axes.in_box, levels)
        actions = cls(axes, chosen, _shape(axes, chosen))
        if chosen and actions.count > MAX_COMBINATIONS:
            raise _too_many(axes, max(map(len, chosen.values())))
        return actions

    @property
    def continuous(self) -> bool:
        """Whether some axis offers levels, and not simply every value."""
        return bool(self.levels)

    @property
    def count(self) -> int:
        """The number of actions."""
        return math.prod(self.shape)

    def row(self, number: int) -> Floats:
        """Action `number`, flattened."""
        places = np.unravel_index(number, self.shape)
        row = self.axes.low + places
        for axis, levels in self.levels.items():
            row[axis] = levels[places[axis]]
        return row

    def nth(self, number: int) -> Any:
        """Action `number`, as an element of the space."""
        if type(space := self.axes.space) is spaces.Discrete:
            return int(space.start) + int(number)
        if (element := self._elements.get(number)) is None:
            element = self.axes.unflatten(self.row(number))
            if len(self._elements) < MAX_COMBINATIONS:
                self._elements[number] = element
                self._numbers.setdefault(self.axes.flatten(element).tobytes(), int(number))
        # A copy, since an environment may clip its action in place.
        return element.copy() if type(element) is np.ndarray else copy.deepcopy(element)

    def nearest(self, action: Any) -> int:
        """The number of the action that is nearest, on each axis, to an element of the space."""
        row = np.nan_to_num(self.axes.flatten(action))
        places = np.clip((row - self.axes.low).round(), 0, np.array(self.shape) - 1)
        for axis, levels in self.levels.items():
            places[axis] = abs(levels - np.clip(row[axis], levels[0], levels[-1])).argmin()
        return int(np.ravel_multi_index(tuple(places.astype(np.int64)), self.shape))

    def number(self, action: Any) -> int:
        """Find an action's number.

        Args:
            action: An element of the space.

        Returns:
            The number that `nth` turns into it.

        Raises:
            InputError: If it is not one of the actions.
        """
        axes = self.axes
        plain = type(axes.space) is spaces.Discrete and isinstance(action, int | np.integer)
        if plain and 0 <= (number := int(action) - int(axes.low[0])) < self.shape[0]:
            return number
        row = axes.flatten(action)
        if (known := self._numbers.get(row.tobytes())) is not None:
            return known
        number, tolerance = self.nearest(action), np.zeros(len(axes))
        for axis, levels in self.levels.items():
            if not axes.discrete[axis]:  # A level may have been rounded.
                tolerance[axis] = 1e-3 * min(np.diff(levels), default=1)
        if (abs(row - axes.flatten(self.nth(number))) <= tolerance).all():
            return number
        where = f"one of the {self.count:,} levels of" if self.continuous else "in"
        raise InputError(f"The action {action!r} is not {where} {axes.space}.")

    def distribution(self, answer: Any) -> Floats:
        """Each action's probability, from a policy's answer: an action, or those probabilities."""
        try:
            row = np.asarray(answer)
        except ValueError:  # The parts of a nested action differ in shape.
            row = np.zeros(0)
        if row.shape == (self.count,) and (len(self.axes) != self.count or row.dtype.kind == "f"):
            return row.astype(float)
        return (np.arange(self.count) == self.number(answer)).astype(float)

    def mask(self, given: Any) -> Bools:
        """Read a user's mask as one flag for each action.

        Args:
            given: A flag for each action, flat or in an array of `shape`; a mask for each axis;
                or whatever the space's own `sample` takes. None allows all.

        Returns:
            A new array, in the order of the actions' numbers.

        Raises:
            InputError: If it fits no form, or is flat, fits two, and `joined_masks` does not
                settle it.
        """
        shape, axes = self.shape, self.axes
        if given is None:
            return np.ones(self.count, bool)
        if (is_flags(given, shape) or is_flags(given, (self.count,))) and not is_ambiguous(shape):
            return given.astype(bool).ravel()
        try:
            by_axis = split_mask(given, shape, action_parts(axes), self.joined_masks, axes.space)
        except ValueError as error:
            raise InputError(str(error)) from None
        return combine(by_axis).ravel()

    def as_mask(self, legal: Bools) -> Mask:
        """The reverse of `mask`: a new mask, in a form that is not ambiguous, for a user's code."""
        if not is_ambiguous(self.shape):
            return legal.copy()
        grid, axes = legal.reshape(self.shape), set(range(len(self.shape)))
        by_axis: list[Any] = [grid.any(axis=tuple(axes - {axis})) for axis in sorted(axes)]
        return tuple(by_axis) if np.array_equal(combine(by_axis), grid) else grid.copy()

    def describe(self) -> list[str]:
        """Lines for a summary, which say what the levels are. None if there are no levels."""
        if not self.levels:
            return []
        texts = {axis: _as_text(levels) for axis, levels in self.levels.items()}
        if len(set(texts.values())) == 1:
            listed = f"Each continuous axis of the actions has {next(iter(texts.values()))}"
        else:
            listed = "Of the actions, " + "; ".join(f"axis {a} has {t}" for a, t in texts.items())
        return [f"{listed}, which makes {self.count:,} actions. action_levels sets that."]


def _as_text(levels: Floats) -> str:
    shown = [f"{level:g}" for level in levels]
    shown = shown if len(shown) <= 12 else [*shown[:2], "...", shown[-1]]
    return f"{len(levels):,} levels ({', '.join(shown)})"


def _shape(axes: Axes, levels: dict[int, Floats]) -> tuple[int, ...]:
    sizes = axes.high - axes.low + 1
    return tuple(len(levels[a]) if a in levels else int(sizes[a]) for a in range(len(axes)))


def _too_many(axes: Axes, levels: int) -> InputError:
    return InputError(
        f"{levels:,} levels on each continuous axis of {axes.space} make more than "
        f"{MAX_COMBINATIONS:,} actions. Give fewer action_levels, or wrap the environment "
        "so that it offers the combinations that matter."
    )


def _even_levels(axes: Axes, which: Bools, count: int) -> dict[int, Floats]:
    if not np.isfinite(axes.high - axes.low).all():
        raise InputError(f"The actions need bounds, and {axes.space} has none. Give the Box some.")
    if count > MAX_COMBINATIONS:
        raise _too_many(axes, count)
    shares, levels = np.arange(count) / (count - 1), {}
    for axis in np.flatnonzero(which).tolist():
        low, high = axes.low[axis], axes.high[axis]
        even = low * (1 - shares) + high * shares if low < high else np.array([low])
        levels[axis] = np.unique(even.round()) if axes.discrete[axis] else even
    return levels


def _listed_levels(axes: Axes, given: Sequence[Any]) -> dict[int, Floats]:
    which = np.flatnonzero(axes.in_box).tolist()
    lists = given if np.ndim(given[0]) else [given] * len(which)
    if len(lists) != len(which):
        raise InputError(
            f"action_levels needs one list of levels, or one for each of the {len(which):,} axes "
            f"of the Box in {axes.space}. It has {len(lists):,}."
        )
    levels = {
        axis: np.unique(np.array(each, float)) for axis, each in zip(which, lists, strict=True)
    }
    for axis, values in levels.items():
        low, high, whole = axes.low[axis], axes.high[axis], axes.discrete[axis]
        # A float32 Box rounds its bounds, so a level on a bound may lie just outside.
        inside = np.clip(values, low, high)
        wrong = values != inside.round() if whole else ~np.isclose(values, inside, 1e-6, 0)
        if wrong.any():
            raise InputError(
                f"action_levels has {values[wrong][0]:g}, and axis {axis} of the actions takes "
                f"{'whole numbers' if whole else 'numbers'} from {low:g} to {high:g}."
            )
        levels[axis] = inside
    return levels
