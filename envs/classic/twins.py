"""What native twins of Gymnasium's environments have in common."""

import functools
from typing import Any, ClassVar

import attrs
import gymnasium
import numpy as np

from ...core.arrays import CompileTimeConstant, Floats


@functools.cache
def original(gym_id: str) -> Any:
    """Gymnasium's own environment, for its spaces, tables and pictures. It is never stepped."""
    return gymnasium.make(gym_id, render_mode="rgb_array").unwrapped


def draw(gym_id: str, **state: Any) -> Any:
    """Gymnasium's picture of a state."""
    env = original(gym_id)
    env.reset(seed=0)
    vars(env).update(state)
    return env.render()


def between(low: float, high: float, rng: np.random.Generator) -> float:
    return low + (high - low) * rng.random()


@attrs.define(eq=False)
class Physical:
    """A classic-control twin. Like the original it keeps float64 and shows float32."""

    state: CompileTimeConstant[Floats] = attrs.field(
        init=False, repr=False, factory=lambda: np.zeros(4)
    )

    gym_id: ClassVar[str]

    @property
    def observation_space(self) -> gymnasium.Space[Any]:
        return original(self.gym_id).observation_space

    @property
    def action_space(self) -> gymnasium.Space[Any]:
        return original(self.gym_id).action_space

    def show(self, observation: Floats) -> None:
        for axis in range(len(observation)):
            observation[axis] = np.float32(self.state[axis])

    def reset_to(self, observation: Floats, rng: np.random.Generator) -> None:
        for axis in range(len(observation)):
            self.state[axis] = observation[axis]
        self.show(observation)

    def render(self, observation: Floats) -> Any:
        return draw(self.gym_id, state=self.state)
