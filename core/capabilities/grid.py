"""How a grid of states looks, as text and as a picture."""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from ..spaces.arrays import Floats, Ints
from ..spaces.axes import Axes

FLOOR, START, GOAL, PIT, WALL = ".SGX#"
LEGEND = {FLOOR: "floor", START: "start", GOAL: "goal", PIT: "pit", WALL: "wall"}
MARKS = {GOAL: "*", PIT: PIT, WALL: WALL}
MOVES = {"^": (-1, 0), "<": (0, -1), "v": (1, 0), ">": (0, 1)}
COLOURS = {GOAL: (90, 180, 100), PIT: (200, 70, 60), WALL: (60, 60, 60)}


@attrs.frozen(eq=False)
class Grid:
    """How an environment's states lie on a grid. They are numbered along its rows.

    Args:
        cells: `[row, column]`, each one of "." floor, "S" start, "G" goal, "X" pit and "#" wall.
        arrows: the direction of each action, from "^<v>".
    """

    cells: NDArray[np.str_]
    arrows: str

    @classmethod
    def of(cls, rows: Sequence[str], arrows: str) -> "Grid":
        """Make a grid from text.

        Args:
            rows: a string of cell symbols for each row.
            arrows: the direction of each action, from "^<v>".

        Returns:
            The grid.
        """
        return cls(np.array([list(row) for row in rows]), arrows)

    @property
    def kinds(self) -> NDArray[np.str_]:
        """`[row, column]`: each cell as "floor", "start", "goal", "pit" or "wall"."""
        return np.select(
            [self.cells == symbol for symbol in LEGEND], list(LEGEND.values()), "floor"
        )

    @property
    def moves(self) -> Ints:
        """For each action, how far it goes (down, right)."""
        return np.array([MOVES[arrow] for arrow in self.arrows])

    def observations(self, axes: Axes) -> Floats:
        """Each cell's flattened observation, as `[row, column, axis]`.

        With one axis an observation is the cell's number; with two, its (row, column).
        """
        places = np.moveaxis(np.indices(self.cells.shape), 0, -1)
        return axes.low + (places if len(axes) == 2 else places @ [[self.cells.shape[1]], [1]])

    def format(self, actions: Ints) -> str:
        """A policy, given as an action number for each state, as lines of arrows."""
        return "\n".join(
            " ".join(MARKS.get(cell, self.arrows[a]) for cell, a in zip(row, chosen, strict=True))
            for row, chosen in zip(self.cells, actions.reshape(self.cells.shape), strict=True)
        )


def picture(cells: NDArray[np.str_], place: tuple[int, int]) -> NDArray[np.uint8]:
    """An RGB image of the cells, with the agent at `place`, a (row, column)."""
    pixels = np.full((*cells.shape, 3), 240, np.uint8)
    for symbol, colour in COLOURS.items():
        pixels[cells == symbol] = colour
    pixels[place] = (40, 100, 200)
    side = max(1, 240 // max(cells.shape))
    pixels = pixels.repeat(side, axis=0).repeat(side, axis=1)
    if side > 4:
        pixels[::side] = pixels[:, ::side] = 200
    return pixels
