"""What an environment may have beyond `reset` and `step`: first for learning, then for pictures."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..actions import Actions
from ..arrays import Bools, Floats, Ints
from ..grid import Grid
from ..model import Model
from ..protocols import Environment
from .common import implements


class HasMasks(Protocol):
    def legal_actions(self, observation: Floats, mask: Bools, /) -> None:
        """Clear the actions that are not legal now, in a mask of all true."""
        ...


class HasModel(Protocol):
    def model(self) -> Model | None:
        """Its dynamics, if they are known."""
        ...


class StartsAnywhere(Protocol):
    def reset_anywhere(self, observation: Floats, rng: Generator, /) -> None:
        """Start in a random state, for exploring starts."""
        ...


class StartsAt(Protocol):
    def reset_to(self, observation: Floats, rng: Generator, /) -> None:
        """Start in the state that `observation` shows."""
        ...


class TakesLevels(Protocol):
    def use_levels(self, actions: Actions, /) -> None:
        """Learn what each action's number means, in a space with continuous axes."""
        ...


class Freezes(Protocol):
    def freeze(self) -> None:
        """Stop adapting, as running statistics do. Called on the copy that is evaluated."""
        ...


class Closes(Protocol):
    def close(self) -> None:
        """Let go of windows, files and processes."""
        ...


def time_limit(env: object) -> int | None:
    """`max_steps`: an environment's time limit, which the agent applies."""
    return getattr(env, "max_steps", None)


def keeps_time(env: object) -> bool:
    """`keeps_time`: it truncates by itself, so its limit can be shortened but not lengthened."""
    return bool(getattr(env, "keeps_time", False))


def obeys_masks(env: object) -> bool:
    """Whether its masks count by default, which `masks_on_request = True` turns off."""
    return implements(env, HasMasks) and not getattr(env, "masks_on_request", False)


class Renders(Protocol):
    def render(self, observation: Floats, /) -> NDArray[np.uint8] | None:
        """A picture of the current state, as height x width x 3."""
        ...


class RendersOnACopy(Protocol):
    def for_rendering(self) -> Environment:
        """A copy that can `render`, to be reset, stepped and closed in place of this one."""
        ...


class FormatsPolicy(Protocol):
    def format_policy(self, actions: Ints, /) -> str | None:
        """A policy, one action for each state of the model, as text."""
        ...


class HasLayout(Protocol):
    def grid_layout(self) -> Grid | None:
        """How its states lie on a grid, if they do."""
        ...


class DescribesStates(Protocol):
    def describe_state(self, state: int, /) -> Mapping[str, int | str] | None:
        """What a state of a Discrete space stands for, such as {"row": 2}, for reports."""
        ...


class HasRoutes(Protocol):
    def floor_plan(self) -> NDArray[np.str_]:
        """A picture's background, in the symbols of `Grid.cells`, with row 0 on top."""
        ...

    def route(self, observations: Floats, /) -> Floats:
        """An episode as (row, column) points on that plan, with a row of NaN at each jump."""
        ...


def layout_of(env: object) -> Grid | None:
    """How its states lie on a grid, if it can tell."""
    return env.grid_layout() if implements(env, HasLayout) else None
