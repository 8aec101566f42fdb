"""The observations and actions of a rule: their names, their bounds, and which are legal."""

import functools
from collections.abc import Callable, Sequence

import attrs
import numpy as np
from gymnasium import spaces

from ..agents import readable
from ..core import Actions, Axes, Bools, ComponentError, Element, Floats, InputError, Mask
from ..support.text import distinct


def nearest_legal(number: int, legal: Bools, shape: Sequence[int] | np.ndarray) -> int:
    """The legal action that is the fewest steps along the axes from action `number`.

    Of equals it gives the lowest, and `number` itself if none is legal.
    """
    nearest, least = number, -1
    for other in range(len(legal)):
        if legal[other]:
            distance, ours, theirs = 0, number, other
            for axis in range(len(shape) - 1, -1, -1):
                distance += abs(ours % shape[axis] - theirs % shape[axis])
                ours, theirs = ours // shape[axis], theirs // shape[axis]
            if least < 0 or distance < least:
                nearest, least = other, distance
    return nearest


def repeated_axes(states: Floats) -> Bools:
    """For each axis, whether it only repeats an earlier one, with another scale or offset.

    Such an axis tells a rule nothing. It would only share out a weight, and slow the tuning.
    """
    with np.errstate(all="ignore"):  # A constant axis has no correlation.
        scores = (states - states.mean(axis=0)) / states.std(axis=0)
        return np.tril(abs(scores.T @ scores) / len(states) > 1 - 1e-9, -1).any(axis=1)


@attrs.frozen(eq=False)
class Spaces:
    """An environment's two spaces, with the names that a rule prints.

    Attributes:
        observation: the axes of an observation.
        action: the axes of an action.
        axis_names: a name for each axis of an observation.
        action_names: a label for each action, or none at all.
        masked: whether the environment gives masks that count.
        joined_masks: as in `Actions`.
    """

    observation: Axes
    action: Axes
    axis_names: tuple[str, ...]
    action_names: tuple[str, ...]
    masked: bool = False
    joined_masks: bool = False

    @functools.cached_property
    def numbered(self) -> Actions:
        """The actions as a mask numbers them."""
        return attrs.evolve(Actions.of(self.action.space), joined_masks=self.joined_masks)

    @functools.cached_property
    def bounds(self) -> list[tuple[float, float]]:
        """Of each axis of an action, with a float32's 0.10000000149 written as 0.1."""
        axes = self.action
        ends = []
        for exact in (axes.low, axes.high):
            with np.errstate(all="ignore"):
                short = np.array([float(str(np.float32(bound))) for bound in exact])
                same = axes.flatten(axes.unflatten(short)) == exact
            ends.append(np.where(same & ~axes.discrete, short, exact).tolist())
        return list(zip(*ends, strict=True))

    @property
    def action_axis_names(self) -> list[str]:
        """What a rule calls each axis of its action: its key in a Dict space, or `action`."""
        if isinstance(self.action.space, spaces.Dict):
            return distinct(readable.axis_names(self.action, None), self.axis_names)
        count = len(self.action)
        wanted = ["action"] if count == 1 else [f"action[{axis}]" for axis in range(count)]
        return distinct(wanted, self.axis_names)

    def renamed(self, axes: Sequence[str] | None, actions: Sequence[str] | None) -> "Spaces":
        """With the user's names for the axes of an observation, and for the actions, if given."""
        count = self.action.count if self.action.countable else 0
        names = _names("axis_names", axes, len(self.observation)) or self.axis_names
        labels = _names("action_names", actions, count) or self.action_names
        return attrs.evolve(self, axis_names=tuple(distinct(names)), action_names=labels)

    def without_mask(self, states: Floats) -> Floats:
        """The states with 0 on the axes of an action mask, so that no rule comes to use those."""
        is_mask = [path[:1] == ("action_mask",) for path in self.observation.paths]
        return np.where(is_mask, 0, states) if self.masked else states

    def is_whole(self, weights: Sequence[float] | Floats) -> bool:
        """Whether the axes of an observation, with these weights, always sum to a whole number."""
        weights = np.array(weights)
        return bool((weights % 1 == 0).all() and self.observation.discrete[weights != 0].all())

    def clipped(self, values: Floats) -> Floats:
        """The actions that rows of formulas' values stand for."""
        axes = self.action
        return np.clip(np.where(axes.discrete, values.round(), values), axes.low, axes.high)

    @functools.cached_property
    def observation_keys(self) -> list[tuple[object, ...]]:
        """For each axis, the keys and indices that lead to its number in an observation."""
        return [
            (*path, *index)
            for path, part in self.observation.parts
            for index in np.ndindex(part.shape or ())
        ]

    @functools.cached_property
    def build_action(self) -> Callable[[Sequence[float]], Element]:
        """The quickest function from an action's axes to an element of the action space."""
        space = self.action.space
        if type(space) is spaces.Discrete:
            return lambda values: int(values[0])
        if space.shape == (len(self.action),):
            return functools.partial(np.array, dtype=space.dtype)
        return lambda values: self.action.unflatten(np.array(values, float))

    def as_mask(self, legal: Bools | None) -> Mask:
        """What a user's function gets as `action_mask`: None only if actions cannot be counted."""
        if not self.action.countable:
            return None
        return self.numbered.as_mask(self.numbered.mask(None) if legal is None else legal)

    def made_legal(self, action: Element, legal: Bools) -> Element:
        """`action` if the mask allows it, and otherwise the nearest action that it allows."""
        number = self.numbered.number(action)
        if legal[number]:
            return action
        if not legal.any():
            raise ComponentError("The environment allows no action, yet the episode has not ended.")
        return self.numbered.nth(nearest_legal(number, legal, self.numbered.shape))

    def checked(self, action: object) -> Element:
        """What a user's function returned, as an element of the action space.

        Raises:
            InputError: if it has another form, is out of bounds, or is not whole where it must be.
        """
        axes = self.action
        values = axes.flatten(action).tolist()
        for axis, value in enumerate(values):
            low, high = self.bounds[axis]
            inside = low <= value <= high or axes.low[axis] <= value <= axes.high[axis]
            if not inside or value - value != 0 or (axes.discrete[axis] and value % 1):
                raise InputError(f"The action {action!r} is not in {axes.space}.")
        return self.build_action(values)


def _names(argument: str, given: Sequence[str] | None, count: int) -> tuple[str, ...]:
    if given is not None and (isinstance(given, str) or len(given) != count):
        raise InputError(f"{argument} needs a list of {count:,} names, not {given!r}.")
    return tuple(map(str, given or ()))
