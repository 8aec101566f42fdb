"""CartPole (Barto, Sutton & Anderson, 1983)."""

import math
from typing import ClassVar

import attrs
import numpy as np

from ...core import CompileTimeConstant, Floats, compilable, integer, validated_field
from .twins import ClassicControl

GRAVITY, FORCE, TICK = 9.8, 10.0, 0.02
POLE_MASS, TOTAL_MASS, HALF_LENGTH = 0.1, 1.1, 0.5
MOMENT = POLE_MASS * HALF_LENGTH
MAX_POSITION = 2.4
MAX_ANGLE = 12 * 2 * math.pi / 360  # Not math.radians(12), whose last digit differs.


@compilable(strict=True)
@attrs.define(eq=False)
class CartPole(ClassicControl):
    """Push a cart left or right to keep its pole up. The twin of CartPole-v1."""

    max_steps: int = validated_field(500, integer, 1)

    effects: CompileTimeConstant[Floats] = attrs.field(
        init=False, repr=False, factory=lambda: np.zeros((2, 2))
    )
    """`[action, 2]`: the change in velocity and in angular velocity. Computed one step ahead, so
    that the processor can overlap the slow divisions with the agent's choice of action."""

    gym_id: ClassVar[str] = "CartPole-v1"
    axis_names: ClassVar[tuple[str, ...]] = ("position", "velocity", "angle", "spin")
    action_names: ClassVar[tuple[str, ...]] = ("left", "right")

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        self.start_within((0.05, 0.05, 0.05, 0.05), observation, rng)

    def reset_anywhere(self, observation: Floats, rng: np.random.Generator) -> None:
        self.start_within((MAX_POSITION, 2.0, MAX_ANGLE, 2.0), observation, rng)

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        state, effects = self.state, self.effects
        velocity, spin = float(state[1]), float(state[3])
        position, angle = float(state[0]) + TICK * velocity, float(state[2]) + TICK * spin
        velocity, spin = velocity + float(effects[action, 0]), spin + float(effects[action, 1])
        state[0], state[1], state[2], state[3] = position, velocity, angle, spin
        observation[0], observation[1] = np.float32(position), np.float32(velocity)
        observation[2], observation[3] = np.float32(angle), np.float32(spin)
        self.precompute_effects(angle, spin)
        return 1.0, abs(position) > MAX_POSITION or abs(angle) > MAX_ANGLE, False

    def show(self, observation: Floats) -> None:
        for axis in range(4):
            observation[axis] = np.float32(self.state[axis])
        self.precompute_effects(float(self.state[2]), float(self.state[3]))

    def precompute_effects(self, angle: float, spin: float) -> None:
        """Fill `effects` for this state."""
        # The order of operations is Gymnasium's, so that the last bit is too.
        cos, sin = math.cos(angle), math.sin(angle)
        inertia = HALF_LENGTH * (4 / 3 - POLE_MASS * (cos * cos) / TOTAL_MASS)
        for action, force in enumerate((-FORCE, FORCE)):
            push = (force + MOMENT * (spin * spin) * sin) / TOTAL_MASS
            turn = (GRAVITY * sin - cos * push) / inertia
            self.effects[action, 0] = TICK * (push - MOMENT * turn * cos / TOTAL_MASS)
            self.effects[action, 1] = TICK * turn
