"""MountainCar (Moore, 1990)."""

import math
from typing import ClassVar

import attrs
import numpy as np

from ...core import Floats, compilable, integer, validated_field
from .twins import ClassicControl, uniform

FORCE, GRAVITY, MAX_SPEED = 0.001, 0.0025, 0.07
LEFT, GOAL, RIGHT = -1.2, 0.5, 0.6


@compilable(strict=True)
@attrs.define(eq=False)
class MountainCar(ClassicControl):
    """Rock a weak car out of a valley. The twin of MountainCar-v0."""

    max_steps: int = validated_field(200, integer, 1)

    gym_id: ClassVar[str] = "MountainCar-v0"
    axis_names: ClassVar[tuple[str, ...]] = ("position", "velocity")
    action_names: ClassVar[tuple[str, ...]] = ("left", "coast", "right")

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        self.state[0], self.state[1] = uniform(-0.6, -0.4, rng), 0.0
        self.show(observation)

    def reset_anywhere(self, observation: Floats, rng: np.random.Generator) -> None:
        self.state[0] = uniform(LEFT, GOAL, rng)
        self.state[1] = uniform(-MAX_SPEED, MAX_SPEED, rng)
        self.show(observation)

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        position, velocity = self.state[0], self.state[1]
        velocity += (action - 1) * FORCE - math.cos(3 * position) * GRAVITY
        velocity = min(max(velocity, -MAX_SPEED), MAX_SPEED)
        position = min(max(position + velocity, LEFT), RIGHT)
        if position == LEFT and velocity < 0:
            velocity = 0.0
        self.state[0], self.state[1] = position, velocity
        self.show(observation)
        return -1.0, position >= GOAL and velocity >= 0, False
