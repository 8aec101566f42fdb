"""Twins of Gymnasium's tabular environments, sampled from the originals' own `P` tables."""

from typing import Any, ClassVar

import attrs
import gymnasium
import numpy as np

from ...core import Floats, Grid, Model, compilable, one_of, validated_field
from ...core.capabilities.grid import FLOOR, GOAL, PIT, START
from ..classic.twins import gymnasium_original, gymnasium_picture
from .sampled import Masked, OnGrid, Sampled


def table_model(env: Any) -> Model:
    """The model of one of Gymnasium's environments that have a `P` table."""
    masks = [env.action_mask(s) for s in range(len(env.P))] if hasattr(env, "action_mask") else None
    legal = None if masks is None else np.array(masks, bool)
    return Model.from_table(env.P, env.initial_state_distrib, legal=legal)


def lake_grid(desc: Any) -> Grid:
    """The grid of one of Gymnasium's lakes, from its `desc`."""
    symbols = {b"S": START, b"H": PIT, b"G": GOAL}
    return Grid(np.array([[symbols.get(cell, FLOOR) for cell in row] for row in desc]), "<v>^")


def cliff_grid(env: Any) -> Grid:
    """The grid of Gymnasium's CliffWalking."""
    cells = np.where(env._cliff, PIT, FLOOR)
    cells.flat[[env.start_state_index, -1]] = START, GOAL
    return Grid(cells, "^>v<")


def describe_taxi(state: int) -> dict[str, int | str]:
    """What a state of Gymnasium's Taxi stands for."""
    row, column, passenger, destination = map(int, np.unravel_index(state, (5, 5, 5, 4)))
    stops = "red", "green", "yellow", "blue", "in the taxi"
    where = {"passenger": stops[passenger], "destination": stops[destination]}
    return {"row": row, "column": column, **where}


@attrs.define(eq=False)
class _ToyText(Sampled):
    """Takes its model, time limit and pictures from the environment that `gym_id` names."""

    gym_id: ClassVar[str]

    def build(self) -> Model:
        self.max_steps = self.max_steps or gymnasium.spec(self.gym_id).max_episode_steps
        return table_model(gymnasium_original(self.gym_id))

    def render(self, observation: Floats) -> Any:
        return gymnasium_picture(self.gym_id, s=int(observation[0]))


@compilable(strict=True)
@attrs.define(eq=False)
class FrozenLake(_ToyText, OnGrid):
    """Cross slippery ice without falling in. The twin of FrozenLake-v1 and FrozenLake8x8-v1.

    Args:
        size: "4x4" or "8x8".
    """

    size: str = validated_field("4x4", one_of, ("4x4", "8x8"))

    action_names: ClassVar[tuple[str, ...]] = ("left", "down", "right", "up")

    @property
    def gym_id(self) -> str:  # pyright: ignore[reportIncompatibleVariableOverride]
        return "FrozenLake-v1" if self.size == "4x4" else "FrozenLake8x8-v1"

    def grid_layout(self) -> Grid:
        return lake_grid(gymnasium_original(self.gym_id).desc)


@compilable(strict=True)
@attrs.define(eq=False)
class CliffWalking(_ToyText, OnGrid):
    """Walk along a cliff that sends you back to the start. The twin of CliffWalking-v1."""

    action_names: ClassVar[tuple[str, ...]] = ("up", "right", "down", "left")
    gym_id: ClassVar[str] = "CliffWalking-v1"

    def grid_layout(self) -> Grid:
        return cliff_grid(gymnasium_original(self.gym_id))


@compilable(strict=True)
@attrs.define(eq=False)
class Taxi(_ToyText, Masked):
    """Fetch a passenger and deliver them. The twin of Taxi-v4, with its masks."""

    action_names: ClassVar[tuple[str, ...]] = (
        "south",
        "north",
        "east",
        "west",
        "pick up",
        "drop off",
    )
    gym_id: ClassVar[str] = "Taxi-v4"

    def describe_state(self, state: int) -> dict[str, int | str]:
        return describe_taxi(state)
