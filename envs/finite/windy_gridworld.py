"""The windy gridworld (Sutton & Barto, example 6.5)."""

from typing import ClassVar

import attrs
import numpy as np

from ...core import Grid, Model, compilable
from .gridworld import grid_model
from .sampled import OnGrid

MAP = ["." * 10] * 3 + ["S......G.."] + ["." * 10] * 3
WIND = (0, 0, 0, 1, 1, 1, 2, 2, 1, 0)
"""How many rows upwards a move from each column is blown."""


@compilable(strict=True)
@attrs.define(eq=False)
class WindyGridWorld(OnGrid):
    """Cross a grid whose middle columns blow upwards. Each move costs 1, and 15 are enough."""

    axis_names: ClassVar[tuple[str, ...]] = ("row", "column")
    action_names: ClassVar[tuple[str, ...]] = ("up", "left", "down", "right")

    def grid_layout(self) -> Grid:
        return Grid.of(MAP, "^<v>")

    def build(self) -> Model:
        grid = self.grid_layout()
        model = grid_model(grid, np.full(grid.cells.shape, -1.0), wind=WIND)
        return attrs.evolve(model, observations=list(np.ndindex(grid.cells.shape)))
