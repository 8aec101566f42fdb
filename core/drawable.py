"""What an environment may offer so that it can be drawn."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Ints
from .grid import Grid
from .protocols import Environment


class HasLayout(Protocol):
    def grid_layout(self) -> Grid | None:
        """How its states lie on a grid, if they do."""
        ...


class HasRoutes(Protocol):
    def floor_plan(self) -> NDArray[np.str_]:
        """A picture's background, in the symbols of `Grid.cells`, with row 0 on top."""
        ...

    def route(self, observations: Floats, /) -> Floats:
        """An episode as (row, column) points on that plan, with a row of NaN at each jump."""
        ...


class RendersOnACopy(Protocol):
    def for_rendering(self) -> Environment:
        """A copy that can `render`, to be reset, stepped and closed in place of this one."""
        ...


class Renders(Protocol):
    def render(self, observation: Floats, /) -> NDArray[np.uint8] | None:
        """A picture of the current state, as height x width x 3."""
        ...


class FormatsPolicy(Protocol):
    def format_policy(self, actions: Ints, /) -> str | None:
        """A policy, one action for each state of the model, as text."""
        ...
