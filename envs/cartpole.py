"""CartPole (Barto, Sutton & Anderson, 1983)."""

import math
from typing import ClassVar

import attrs
import numpy as np

from ..core import compilable
from ..core.arrays import Floats
from ..core.validation import checked, whole
from .twins import Physical, between

GRAVITY, FORCE, TICK = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_LENGTH = 0.1, 1.1, 0.5
MOMENT = POLE_MASS * HALF_LENGTH
MAX_POSITION = 2.4
MAX_ANGLE = 12 * 2 * math.pi / 360  # Not math.radians(12), whose last digit differs.


@compilable
@attrs.define(eq=False)
class CartPole(Physical):
    """Push a cart left or right to keep its pole up. The twin of CartPole-v1."""

    max_steps: int = checked(500, whole, 1)

    gym_id: ClassVar[str] = "CartPole-v1"

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        for axis in range(4):
            self.state[axis] = between(-0.05, 0.05, rng)
        self.show(observation)

    def reset_anywhere(self, observation: Floats, rng: np.random.Generator) -> None:
        for axis, limit in enumerate((MAX_POSITION, 2.0, MAX_ANGLE, 2.0)):
            self.state[axis] = between(-limit, limit, rng)
        self.show(observation)

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        state = self.state
        position, velocity, angle, spin = state[0], state[1], state[2], state[3]
        cos, sin = math.cos(angle), math.sin(angle)
        # The order of operations is Gymnasium's, so that the last bit is too.
        push = ((FORCE if action == 1 else -FORCE) + MOMENT * (spin * spin) * sin) / TOTAL_MASS
        inertia = HALF_LENGTH * (4 / 3 - POLE_MASS * (cos * cos) / TOTAL_MASS)
        turn = (GRAVITY * sin - cos * push) / inertia
        state[0] = position = position + TICK * velocity
        state[1] = velocity + TICK * (push - MOMENT * turn * cos / TOTAL_MASS)
        state[2] = angle = angle + TICK * spin
        state[3] = spin + TICK * turn
        self.show(observation)
        return 1.0, abs(position) > MAX_POSITION or abs(angle) > MAX_ANGLE, False
