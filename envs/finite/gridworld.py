"""Grids with goals, walls, pits and slip."""

from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np

from ...core import Grid, InputError, Model, compilable, integer, number, validated_field
from ...core.capabilities.grid import FLOOR, GOAL, LEGEND, MOVES, PIT, START, WALL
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
        cells = self.grid_layout().cells
        flat, here = cells.ravel(), np.arange(cells.size)
        still = np.isin(flat, [GOAL, PIT, WALL])
        row, column = np.divmod(here, cells.shape[1])
        moves = np.array([MOVES[arrow] for arrow in self.arrows])
        there = np.ravel_multi_index(
            (row[:, None] + moves[:, 0], column[:, None] + moves[:, 1]), cells.shape, mode="clip"
        )
        there = np.where(still[:, None] | (flat[there] == WALL), here[:, None], there)
        turns = [0, 1, -1] if self.slip else [0]
        next_states = there[:, (np.arange(4)[:, None] + turns) % 4].ravel()
        probabilities = np.tile(
            [1 - self.slip, self.slip / 2, self.slip / 2][: len(turns)], there.size
        )
        pairs = np.repeat(np.arange(there.size), len(turns))
        cell_rewards = np.select(
            [flat == GOAL, flat == PIT], [self.goal_reward, self.pit_reward], self.step_reward
        )
        start = flat == (START if START in flat else FLOOR)
        if not start.any():
            raise InputError("The grid has no cell to start from.")
        rewards = np.where(still[pairs // 4], 0, cell_rewards[next_states])
        return Model(
            4, pairs, probabilities, next_states, rewards, still[next_states], start / start.sum()
        )
