"""Grids with goals, walls, pits and slip."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

from ...core import Floats, Grid, InputError, Model, compilable, integer, number, validated_field
from ...core.capabilities.grid import FLOOR, GOAL, LEGEND, PIT, START, WALL
from ...core.table import check_table_size
from .sampled import OnGrid
from .text_maps import legend_option, read_map


@compilable(strict=True)
@attrs.define(eq=False)
class GridWorld(OnGrid):
    """Walk to a goal: `rows` by `columns` with goals in two corners, or as a `map` draws it.

    States are numbered along the rows. The actions are up, left, down and right; a move into a
    wall stays put. Episodes start on an S or, if there is none, on any floor cell, and end on a
    goal or in a pit.

    Args:
        rows, columns: the size of an open grid; 4 by 4 by default.
        map: text, a list of rows, an array or a file, with . floor, S start, G goal, X pit, # wall.
        slip: the probability that a move goes to one side instead.
        step_reward, goal_reward, pit_reward: paid for entering a cell of that kind.
        legend: what other letters mean, such as `{"F": "floor", "H": "pit"}`.

    Raises:
        InputError: the map cannot be read, or has no goal or no cell to start from.
    """

    rows: int | None = validated_field(None, integer, 1)
    columns: int | None = validated_field(None, integer, 1)
    map: str | Path | list[str] | None = None
    slip: float = validated_field(0.0, number, 0, 1)
    step_reward: float = validated_field(-1.0, number)
    goal_reward: float = validated_field(0.0, number)
    pit_reward: float = validated_field(-100.0, number)
    legend: dict[str, str] | None = validated_field(None, legend_option)

    arrows: ClassVar[str] = "^<v>"
    action_names: ClassVar[tuple[str, ...]] = ("up", "left", "down", "right")

    def grid_layout(self) -> Grid:
        """Returns the symbol of each cell, and the direction of each action."""
        if self.map is not None:
            if self.rows or self.columns:
                raise InputError("Give a map, or rows and columns, but not both.")
            cells = read_map(self.map, self.legend, LEGEND)[1]
            check_table_size(cells.size, len(self.arrows))
            return Grid(cells, self.arrows)
        rows = self.rows or self.columns or 4
        check_table_size(rows * (self.columns or rows), len(self.arrows))
        cells = np.full((rows, self.columns or rows), FLOOR)
        cells[0, 0] = cells[-1, -1] = GOAL
        return Grid(cells, self.arrows)

    def build(self) -> Model:
        """Returns the model of every move."""
        if self.map is not None:  # A checkpoint holds the rows, not the name of their file.
            self.map = read_map(self.map, self.legend, LEGEND)[0]
        grid = self.grid_layout()
        kinds = [grid.cells == GOAL, grid.cells == PIT]
        rewards = np.select(kinds, [self.goal_reward, self.pit_reward], self.step_reward)
        return grid_model(grid, rewards, self.slip)


def grid_model(grid: Grid, rewards: Floats, slip: float = 0, wind: Sequence[int] = (0,)) -> Model:
    """The model of walking on a grid, in four directions that are listed in turn.

    Args:
        grid: the cells, and the direction of each action.
        rewards: `[row, column]`, what entering each cell pays.
        slip: the probability that a move goes to one side instead.
        wind: how many rows upwards a move from each column is blown; or one number for all.
    """
    cells, here = grid.cells.ravel(), np.arange(grid.cells.size)[:, None]
    if not (start := cells == (START if START in cells else FLOOR)).any():
        raise InputError("The grid has no cell to start from.")
    (row, column), (down, right) = np.indices(grid.cells.shape), grid.moves.T
    aimed = np.subtract(row, wind).reshape(-1, 1) + down, column.reshape(-1, 1) + right
    there = np.ravel_multi_index(aimed, grid.cells.shape, mode="clip")
    still = np.isin(cells, [GOAL, PIT, WALL])
    there = np.where(still[here] | (cells[there] == WALL), here, there)
    turns = {0: 1 - slip, 1: slip / 2, -1: slip / 2} if slip else {0: 1.0}
    after = there[:, (np.arange(4)[:, None] + list(turns)) % 4].ravel()
    pairs = np.arange(there.size).repeat(len(turns))
    probabilities = np.tile(list(turns.values()), there.size)
    paid = np.where(still[pairs // 4], 0, rewards.ravel()[after])
    return Model(4, pairs, probabilities, after, paid, still[after], start / start.sum())
