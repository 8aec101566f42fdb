"""The windy gridworld (Sutton & Barto, example 6.5)."""

from typing import ClassVar

import attrs
import numpy as np
from gymnasium import spaces

from ...core import Grid, Model, compilable
from ...core.capabilities.grid import GOAL, MOVES, START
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

    @property
    def observation_space(self) -> spaces.MultiDiscrete:
        return spaces.MultiDiscrete([len(MAP), len(WIND)])

    def grid_layout(self) -> Grid:
        return Grid.of(MAP, "^<v>")

    def build(self) -> Model:
        grid = self.grid_layout()
        row, column = np.indices(grid.cells.shape).reshape(2, -1, 1)
        down, right = np.array([MOVES[arrow] for arrow in grid.arrows]).T
        blown = row + down - np.take(WIND, column), column + right
        after = np.array(np.ravel_multi_index(blown, grid.cells.shape, mode="clip"))
        cells = grid.cells.ravel()
        goal = cells == GOAL
        after[goal] = goal.argmax()
        return Model(
            actions=len(grid.arrows),
            pairs=np.arange(after.size),
            probabilities=np.ones(after.size),
            next_states=after.ravel(),
            rewards=np.where(goal, 0.0, -1.0).repeat(len(grid.arrows)),
            ends=goal[after].ravel(),
            start=cells == START,
            observations=np.hstack([row, column]),
        )
