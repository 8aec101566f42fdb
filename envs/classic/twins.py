"""Shared code of the *twins*: native, compilable ports of Gymnasium's own environments."""

import functools
from typing import Any, ClassVar

import attrs
import gymnasium
import numpy as np

from ...core import CompileTimeConstant, Floats


@functools.cache
def gymnasium_original(gym_id: str) -> Any:
    """Gymnasium's own environment, for its spaces, tables and pictures. It is never stepped."""
    return gymnasium.make(gym_id, render_mode="rgb_array").unwrapped


def gymnasium_picture(gym_id: str, **state: Any) -> Any:
    """Render a state with Gymnasium's own environment. `state` sets that object's attributes."""
    env = gymnasium_original(gym_id)
    env.reset(seed=0)
    vars(env).update(state)
    return env.render()


def uniform(low: float, high: float, rng: np.random.Generator) -> float:
    """A uniform draw, as `rng.uniform` makes it."""
    return low + (high - low) * rng.random()


@attrs.define(eq=False)
class ClassicControl:
    """Base of the classic control twins. As in Gymnasium, state is float64, observed as float32."""

    state: CompileTimeConstant[Floats] = attrs.field(
        init=False, repr=False, factory=lambda: np.zeros(4)
    )

    gym_id: ClassVar[str]

    @property
    def observation_space(self) -> gymnasium.Space[Any]:
        return gymnasium_original(self.gym_id).observation_space

    @property
    def action_space(self) -> gymnasium.Space[Any]:
        return gymnasium_original(self.gym_id).action_space

    def show(self, observation: Floats) -> None:
        """Write the observation of the current state."""
        for axis in range(len(observation)):
            observation[axis] = np.float32(self.state[axis])

    def start_within(self, limits: Any, observation: Floats, rng: np.random.Generator) -> None:
        """Draw each part of the state uniformly, from minus its limit to plus it, and show it."""
        for axis, limit in enumerate(limits):
            self.state[axis] = uniform(-limit, limit, rng)
        self.show(observation)

    def reset_to(self, observation: Floats, rng: np.random.Generator) -> None:
        for axis in range(len(observation)):
            self.state[axis] = observation[axis]
        self.show(observation)

    def render(self, observation: Floats) -> Any:
        return gymnasium_picture(self.gym_id, state=self.state)
