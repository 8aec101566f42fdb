"""The swing-up of a pendulum of unit mass and length."""

import math
from typing import ClassVar

import attrs
import numpy as np

from ...core import Actions, Floats, array_field, compilable, integer, validated_field
from .twins import ClassicControl

GRAVITY, TICK, MAX_SPIN = 10.0, 0.05, 8.0


@compilable(strict=True)
@attrs.define(eq=False)
class Pendulum(ClassicControl):
    """Swing a pendulum up with a weak motor, and hold it there. The twin of Pendulum-v1."""

    max_steps: int = validated_field(200, integer, 1)

    turns: Floats = array_field()
    """The angular acceleration that each level of torque gives."""
    efforts: Floats = array_field()
    """The cost of each level of torque."""

    gym_id: ClassVar[str] = "Pendulum-v1"
    axis_names: ClassVar[tuple[str, ...]] = ("cos", "sin", "spin")

    def __attrs_post_init__(self) -> None:
        self.use_levels(Actions.of(self.action_space))

    def use_levels(self, actions: Actions) -> None:
        # Gymnasium works out these two terms in float32.
        torques = np.array([actions.row(level)[0] for level in range(actions.count)], np.float32)
        self.turns, self.efforts = (3 * torques).astype(float), (0.001 * torques**2).astype(float)

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        self.start_within((math.pi, 1.0), observation, rng)

    def reset_anywhere(self, observation: Floats, rng: np.random.Generator) -> None:
        self.start_within((math.pi, MAX_SPIN), observation, rng)

    def reset_to(self, observation: Floats, rng: np.random.Generator) -> None:
        self.state[0], self.state[1] = math.atan2(observation[1], observation[0]), observation[2]
        self.show(observation)

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        angle, spin = self.state[0], self.state[1]
        tilt = (angle + math.pi) % (2 * math.pi) - math.pi
        cost = tilt * tilt + 0.1 * (spin * spin) + self.efforts[action]
        spin += (1.5 * GRAVITY * math.sin(angle) + self.turns[action]) * TICK
        spin = min(max(spin, -MAX_SPIN), MAX_SPIN)
        self.state[0], self.state[1] = angle + spin * TICK, spin
        self.show(observation)
        return -cost, False, False

    def show(self, observation: Floats) -> None:
        observation[0] = np.float32(math.cos(self.state[0]))
        observation[1] = np.float32(math.sin(self.state[0]))
        observation[2] = np.float32(self.state[1])
