"""The racetrack (Sutton & Barto, exercise 5.12)."""

import itertools
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ...core import Floats, InputError, Ints, Model, compilable, number, validated_field
from ...core.capabilities.grid import FLOOR, GOAL, START, WALL, picture
from ...core.table import check_table_size
from .sampled import Masked
from .text_maps import legend_option, read_map

SPEEDS = 5
"""Each part of the velocity is from 0 to 4."""
CHANGES = np.array(list(itertools.product((-1, 0, 1), repeat=2)))
"""What each action adds to the speeds up and to the right."""
MAX_OUTCOMES = 20_000_000

RIGHT_TURN = (
    *["###.............G", "##..............G", "##..............G", "#...............G"],
    *["................G", "................G", "..........#######"],
    *[".........########"] * 7,
    *["#........########"] * 8,
    *["##.......########"] * 7,
    *["###......########"] * 2,
    "###SSSSSS########",
)


@compilable(strict=True)
@attrs.define(eq=False)
class Racetrack(Masked):
    """Drive up and to the right, from a start cell across the finish, in as few steps as can be.

    The car sees (row, column, speed up, speed right). Action `3 * (a + 1) + (b + 1)` adds a and b,
    each -1, 0 or 1, to the two speeds; the legal actions keep each speed from 0 to 4, and not
    both 0 except on a start cell. With `masks=False` speeds are clipped, and a stop is ignored.

    A move is a straight line between the centres of two cells, and the first wall, edge or goal
    that it enters decides. After a crash the car is on a random start cell, at rest. Each step
    pays -1.

    Args:
        map: as for `GridWorld`, with no pits. By default a right turn of 32 by 17 cells, like the
            first in the book's figure 5.5.
        noise: the probability that an action adds nothing.
        legend: what other letters of the map mean.

    Raises:
        InputError: the map cannot be read, is too large, or cannot be driven to its finish.
    """

    map: str | Path | list[str] = attrs.field(factory=lambda: list(RIGHT_TURN), repr=False)
    noise: float = validated_field(0.1, number, 0, 1)
    legend: dict[str, str] | None = validated_field(None, legend_option)

    axis_names: ClassVar[tuple[str, ...]] = ("row", "column", "speed_up", "speed_right")
    action_names: ClassVar[tuple[str, ...]] = tuple(f"up {a:+} right {b:+}" for a, b in CHANGES)

    def floor_plan(self) -> NDArray[np.str_]:
        """The symbol of each cell."""
        return self._read()[1]

    def route(self, observations: Floats) -> Floats:
        """The (row, column) points of an episode, with NaN where the car went back to the start."""
        points = np.asarray(observations, float)
        back = np.flatnonzero(~points[1:, 2:].any(axis=1)) + 1
        back = back[self.floor_plan()[tuple(points[back, :2].astype(int).T)] == START]
        return np.insert(points[:, :2], back, np.nan, axis=0)

    def render(self, observation: Floats) -> NDArray[np.uint8]:
        """Returns an RGB picture of the track, with the car on it."""
        return picture(self.floor_plan(), (int(observation[0]), int(observation[1])))

    @property
    def observation_space(self) -> spaces.Space[Any]:
        return spaces.MultiDiscrete([*self.floor_plan().shape, SPEEDS, SPEEDS])

    def _read(self) -> tuple[list[str], NDArray[np.str_]]:
        return read_map(self.map, self.legend, FLOOR + START + GOAL + WALL)

    def build(self) -> Model:
        """Returns the model of every move from every cell and velocity."""
        self.map, cells = self._read()
        check_table_size(cells.size * SPEEDS**2, len(CHANGES))
        if START not in cells:
            raise InputError(f"There is no start, {START}, in the map.")
        exists = np.zeros((*cells.shape, SPEEDS, SPEEDS), bool)
        exists[(cells == FLOOR) | (cells == START)] = True
        exists[:, :, 0, 0] = (cells == START) | (cells == GOAL)
        states, numbers = np.argwhere(exists), exists.cumsum().reshape(exists.shape) - 1
        row, column, speeds = states[:, :1], states[:, 1:2], states[:, None, 2:]
        finished, starts = cells[row, column] == GOAL, numbers[cells == START, 0, 0]

        asked = speeds + CHANGES
        given = asked.clip(0, SPEEDS - 1)
        stalls = ~given.any(axis=2) & (cells[row, column] != START)
        legal = ((asked == given).all(axis=2) & ~stalls) | finished
        # Without masks, what the rules forbid is left undone.
        given = np.where(stalls[..., None], speeds, given)
        landings = _landings(cells, numbers)
        steered = landings[row, column, given[..., 0], given[..., 1]].ravel()
        coasted = landings[tuple(states.T)].repeat(len(CHANGES))

        noise = np.where(steered == coasted, 0, self.noise)
        crashes = (1 - noise) * (steered < 0) + noise * (coasted < 0)
        crashing = np.flatnonzero(crashes)
        if len(crashing) * len(starts) > MAX_OUTCOMES:
            raise InputError(
                f"The track's model would have over {MAX_OUTCOMES:,} outcomes, as a crash has one "
                f"for each of its {len(starts)} start cells. Draw fewer, or a smaller track."
            )
        each = np.arange(len(steered))
        pairs = np.concatenate([each, each, crashing.repeat(len(starts))])
        shared = (crashes[crashing] / len(starts)).repeat(len(starts))
        probabilities = np.concatenate([1 - noise, noise, shared])
        next_states = np.concatenate([steered, coasted, np.tile(starts, len(crashing))])
        kept = (next_states >= 0) & (probabilities > 0)
        pairs, probabilities, next_states = pairs[kept], probabilities[kept], next_states[kept]
        rewards, ends = finished[pairs // len(CHANGES), 0] - 1.0, finished[next_states, 0]
        start = np.isin(np.arange(len(states)), starts) / len(starts)
        model = Model(
            len(CHANGES), pairs, probabilities, next_states, rewards, ends, start, states, legal
        )
        if not (model.expect(ends) * legal)[model.reachable()].any():
            raise InputError("No car can finish this track: it only drives up and to the right.")
        return model


def _landings(cells: NDArray[np.str_], numbers: Ints) -> Ints:
    """For each cell and velocity, the state that the move leads to, or -1 off the track.

    The car goes straight from centre to centre. The first wall or goal that it enters decides.
    """
    edged = np.pad(cells, SPEEDS, constant_values=WALL)
    row, column = np.mgrid[: cells.shape[0], : cells.shape[1]]
    landings = np.full(numbers.shape, -1)
    # At these speeds the line changes cells only at multiples of 1/24 of the way.
    shares = (np.arange(24) + 0.5) / 24
    for up, right in np.ndindex(SPEEDS, SPEEDS):
        driving, landing = np.ones(cells.shape, bool), landings[:, :, up, right]
        for rise, run in np.unique(np.outer(shares, (up, right)).round().astype(int), axis=0):
            entered = edged[row - rise + SPEEDS, column + run + SPEEDS]
            done = driving & (entered == GOAL)
            landing[done] = numbers[row[done] - rise, column[done] + run, 0, 0]
            driving &= (entered != GOAL) & (entered != WALL)
        landing[driving] = numbers[row[driving] - up, column[driving] + right, up, right]
    return landings
