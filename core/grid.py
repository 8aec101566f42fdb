"""How a grid of states looks, as text and as a picture."""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from .arrays import Ints

FLOOR, START, GOAL, PIT, WALL = ".SGX#"
LEGEND = {FLOOR: "floor", START: "start", GOAL: "goal", PIT: "pit", WALL: "wall"}
MARKS = {GOAL: "*", PIT: PIT, WALL: WALL}
MOVES = {"^": (-1, 0), "<": (0, -1), "v": (1, 0), ">": (0, 1)}
COLOURS = {GOAL: (90, 180, 100), PIT: (200, 70, 60), WALL: (60, 60, 60)}


@attrs.frozen(eq=False)
class Grid:
    """States are numbered along the rows."""

    cells: NDArray[np.str_]
    """A symbol of the legend for each state."""
    arrows: str
    """The direction of each action."""

    @classmethod
    def of(cls, rows: Sequence[str], arrows: str) -> "Grid":
        return cls(np.array([list(row) for row in rows]), arrows)

    def format(self, actions: Ints) -> str:
        return "\n".join(
            " ".join(MARKS.get(cell, self.arrows[a]) for cell, a in zip(row, chosen, strict=True))
            for row, chosen in zip(self.cells, actions.reshape(self.cells.shape), strict=True)
        )


def picture(cells: NDArray[np.str_], place: tuple[int, int]) -> NDArray[np.uint8]:
    """The cells, with the agent at (row, column)."""
    pixels = np.full((*cells.shape, 3), 240, np.uint8)
    for symbol, colour in COLOURS.items():
        pixels[cells == symbol] = colour
    pixels[place] = (40, 100, 200)
    side = max(1, 240 // max(cells.shape))
    pixels = pixels.repeat(side, axis=0).repeat(side, axis=1)
    if side > 4:
        pixels[::side] = pixels[:, ::side] = 200
    return pixels
