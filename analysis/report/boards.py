"""Recognises the board in a game's observations, and writes its positions as text."""

import math
from collections import defaultdict
from collections.abc import Iterator

import attrs
import numpy as np

from ...agents import MonteCarloAgent, readable
from ...core import Floats, Ints
from .episodes import Played

PIECES, EMPTY, REPLY = "XO", ".", "*"


@attrs.frozen(eq=False)
class Board:
    """A grid of squares, each empty or with one player's piece, as played games have shown it."""

    axes: Ints
    """`[row, column, plane]`: where in a flattened observation each square is."""
    player_axis: int
    empty: Floats
    """What an empty square holds."""
    owners: dict[tuple[float, ...], set[int]] = attrs.Factory(lambda: defaultdict(set))
    """By the mover and what a square holds, the seats that were seen to put that there."""
    squares: dict[int, set[int]] = attrs.Factory(lambda: defaultdict(set))
    """By action, the squares that it was seen to fill, numbered along the rows."""

    def contents(self, row: Floats) -> Floats:
        """`[square, plane]` of a flattened observation."""
        return row[self.axes].reshape(-1, self.axes.shape[2])

    def text(self, row: Floats, action: int = -1) -> str:
        """Such as "X.O/.*./...", with a star where `action` puts a piece."""
        mover, marks = int(row[self.player_axis]), []
        for square, held in enumerate(self.contents(row).tolist()):
            if held == self.empty.tolist():
                marks.append(REPLY if square in self.squares.get(action, ()) else EMPTY)
            else:  # What no opponent was seen to put there is the mover's own.
                marks.append(PIECES[min(self.owners.get((mover, *held), [mover]))])
        return "/".join(map("".join, np.reshape(marks, self.axes.shape[:2])))


def board_of(agent: MonteCarloAgent, games: list[Played]) -> Board | None:
    """The board, if the observation is a grid on which these games moved two kinds of piece."""
    for axes, player_axis in _layouts(agent) if games else ():
        start = games[0].steps[0].observation[axes]
        empty = start[0, 0] if (start == start[0, 0]).all() else np.zeros(axes.shape[2])
        board, kinds = Board(axes, player_axis, empty), set()
        for game in games:
            rows = [*(step.observation for step in game.steps), game.final]
            for step, row in zip(game.steps, rows[1:], strict=True):
                was, now = board.contents(step.observation), board.contents(row)
                kinds.update(map(tuple, now.tolist()))
                filled = np.flatnonzero((was == empty).all(axis=1) & (now != empty).any(axis=1))
                if len(filled) == 1:
                    board.owners[row[player_axis], *now[filled[0]].tolist()].add(step.seat)
                    board.squares[step.action].add(int(filled[0]))
        if len(kinds) == 3 and {len(seats) for seats in board.owners.values()} == {1}:
            return board
    return None


def _layouts(agent: MonteCarloAgent) -> Iterator[tuple[Ints, int]]:
    """How a game's observation may be a grid: flat and square, or with planes last or first."""
    space, player_axis = agent.task.axes, readable.names(agent).player_axis
    own = [
        n for n, path in enumerate(space.paths) if n != player_axis and "action_mask" not in path
    ]
    if player_axis is None or len(paths := {space.paths[axis] for axis in own}) != 1:
        return
    shape = dict(space.parts)[paths.pop()].shape or ()
    if len(shape) < 2 and (side := math.isqrt(len(own))) ** 2 == len(own) > 4:
        shape = side, side
    if len(shape) >= 2 and math.prod(shape) == len(own):
        yield (axes := np.reshape(own, (*shape[:2], -1))), player_axis
        if len(shape) == 3:
            yield np.moveaxis(axes, 0, -1), player_axis
