"""What an environment may have beyond `reset` and `step`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..protocols import Environment
from ..spaces import Actions, Axes, Bools, Floats, Ints
from .grid import Grid
from .model import Model


class EnvironmentCapabilities(Protocol):
    """The optional members of an `Environment`: first for learning, then for names and pictures."""

    max_steps: int | None = None
    """Its time limit, which the agent applies."""
    keeps_time: bool = False
    """Whether it applies that limit itself too, so that an agent cannot lengthen it."""
    masks_on_request: bool = False
    """Whether `legal_actions` counts only if the user says `masks=True`."""
    player_axis: int | None = None
    """In a game of two players, the axis of an observation that says who is to move."""
    reward_threshold: float | None = None
    """The return at which it counts as solved."""
    axis_names: Sequence[str] = ()
    action_names: Sequence[str] = ()

    def legal_actions(self, observation: Floats, mask: Bools, /) -> None:
        """Clear the actions that are not legal now, in a mask of all true."""
        ...

    def reset_anywhere(self, observation: Floats, rng: Generator, /) -> None:
        """Start in a random state, for exploring starts."""
        ...

    def reset_to(self, observation: Floats, rng: Generator, /) -> None:
        """Start in the state that `observation` shows."""
        ...

    def use_levels(self, actions: Actions, /) -> None:
        """Learn what each action's number means, in a space with continuous axes."""
        ...

    def model(self) -> Model | None:
        """Its dynamics, if they are known."""
        ...

    def freeze(self) -> None:
        """Stop adapting, as running statistics do. Called on the copy that is evaluated."""
        ...

    def close(self) -> None:
        """Let go of windows, files and processes."""
        ...

    def describe_state(self, state: int, /) -> Mapping[str, int | str] | None:
        """What a state of a Discrete space stands for, such as {"row": 2}, for reports."""
        ...

    def format_policy(self, actions: Ints, /) -> str | None:
        """A policy, one action for each state of the model, as text."""
        ...

    def render(self, observation: Floats, /) -> NDArray[np.uint8] | None:
        """A picture of the current state, as height x width x 3."""
        ...

    def for_rendering(self) -> Environment:
        """A copy that can `render`, to be reset, stepped and closed in place of this one."""
        ...

    def grid_layout(self) -> Grid | None:
        """How its states lie on a grid, if they do."""
        ...

    def floor_plan(self) -> NDArray[np.str_]:
        """With `route`, a picture's background, in the symbols of `Grid.cells`, row 0 on top."""
        ...

    def route(self, observations: Floats, /) -> Floats:
        """An episode as (row, column) points on that plan, with a row of NaN at each jump."""
        ...


class AdapterCapabilities(Protocol):
    """What only an environment needs that adapts another library's, as `envs.Adapter` does."""

    adapted: Any = None
    """The other library's object."""
    joined_masks: bool = False
    """Whether a flat mask holds the masks of an action's axes, joined end to end."""
    players: Sequence[Hashable] = ()
    """With `own_axes`, the names of a game's players, by seat."""
    own_axes: Axes | None = None
    """The axes of what a player sees. The agent's observations add the seat to those."""

    def as_text(self) -> str | None:
        """A game's position, for `montecontrol play`."""
        ...
