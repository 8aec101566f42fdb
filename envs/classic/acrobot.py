"""Acrobot (Sutton, 1996), with two links of unit mass, length and moment of inertia."""

import math
from typing import ClassVar

import attrs
import numpy as np

from ...core import Floats, compilable, integer, validated_field
from .twins import ClassicControl, uniform

GRAVITY, TICK = 9.8, 0.2
MAX_SPIN_1, MAX_SPIN_2 = 4 * math.pi, 9 * math.pi

State = tuple[float, float, float, float]


def _derivatives(state: State, torque: float) -> State:
    """The time derivatives of the two angles and of their angular velocities (spins)."""
    angle_1, angle_2, spin_1, spin_2 = state
    cos, sin = math.cos(angle_2), math.sin(angle_2)
    inertia = 0.25 + (1.25 + cos) + 1 + 1
    coupling = 0.25 + 0.5 * cos + 1
    pull_2 = 0.5 * GRAVITY * math.cos(angle_1 + angle_2 - math.pi / 2)
    pull_1 = -0.5 * (spin_2 * spin_2) * sin - spin_2 * spin_1 * sin
    pull_1 = pull_1 + 1.5 * GRAVITY * math.cos(angle_1 - math.pi / 2) + pull_2
    turn_2 = torque + coupling / inertia * pull_1 - 0.5 * (spin_1 * spin_1) * sin - pull_2
    turn_2 /= 1.25 - coupling * coupling / inertia
    return spin_1, spin_2, -(coupling * turn_2 + pull_1) / inertia, turn_2


def _plus(a: State, times: float, b: State) -> State:
    """a + times * b."""
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2], a[3] + times * b[3]


def _runge_kutta(state: State, torque: float) -> State:
    k1 = _derivatives(state, torque)
    k2 = _derivatives(_plus(state, TICK / 2, k1), torque)
    k3 = _derivatives(_plus(state, TICK / 2, k2), torque)
    k4 = _derivatives(_plus(state, TICK, k3), torque)
    return _plus(state, TICK / 6, _plus(_plus(_plus(k1, 2.0, k2), 2.0, k3), 1.0, k4))


def _wrap(angle: float) -> float:
    while abs(angle) > math.pi:
        angle -= math.copysign(2 * math.pi, angle)
    return angle


@compilable(strict=True)
@attrs.define(eq=False)
class Acrobot(ClassicControl):
    """Swing a two-link arm above a line by turning its elbow. The twin of Acrobot-v1."""

    max_steps: int = validated_field(500, integer, 1)

    gym_id: ClassVar[str] = "Acrobot-v1"
    axis_names: ClassVar[tuple[str, ...]] = ("cos_1", "sin_1", "cos_2", "sin_2", "spin_1", "spin_2")
    action_names: ClassVar[tuple[str, ...]] = ("clockwise", "coast", "anticlockwise")

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        for axis in range(4):
            self.state[axis] = np.float32(uniform(-0.1, 0.1, rng))
        self.show(observation)

    def reset_anywhere(self, observation: Floats, rng: np.random.Generator) -> None:
        self.start_within((math.pi, math.pi, MAX_SPIN_1, MAX_SPIN_2), observation, rng)

    def reset_to(self, observation: Floats, rng: np.random.Generator) -> None:
        for link in range(2):
            self.state[link] = math.atan2(observation[2 * link + 1], observation[2 * link])
            self.state[2 + link] = observation[4 + link]
        self.show(observation)

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        state = self.state
        after = _runge_kutta((state[0], state[1], state[2], state[3]), action - 1.0)
        state[0], state[1] = _wrap(after[0]), _wrap(after[1])
        state[2] = min(max(after[2], -MAX_SPIN_1), MAX_SPIN_1)
        state[3] = min(max(after[3], -MAX_SPIN_2), MAX_SPIN_2)
        self.show(observation)
        above = -math.cos(state[0]) - math.cos(state[1] + state[0]) > 1
        return 0.0 if above else -1.0, above, False

    def show(self, observation: Floats) -> None:
        for link in range(2):
            observation[2 * link] = np.float32(math.cos(self.state[link]))
            observation[2 * link + 1] = np.float32(math.sin(self.state[link]))
            observation[4 + link] = np.float32(self.state[2 + link])
