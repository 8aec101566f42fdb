"""Independent random streams from one seed."""

import ctypes
from typing import Any

import attrs
import numpy as np

from ...core import compilable

TRAINING, EVALUATION, SAMPLING = range(3)
STATE_WORDS = 5  # SFC64's four, and the half word that it keeps between 32-bit draws.


def generator(seed: int, *purpose: int) -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=purpose)))


def _state(rng: np.random.Generator) -> Any:
    """The generator's own memory, so that compiled code can copy it."""
    address = rng.bit_generator.ctypes.state_address
    return np.ctypeslib.as_array((ctypes.c_uint64 * STATE_WORDS).from_address(address))


@compilable
@attrs.define(eq=False)
class RandomStreams:
    """One stream for the environment and one for the policy, which can be rewound to a mark."""

    env: np.random.Generator
    policy: np.random.Generator
    env_state: Any = attrs.field(init=False)
    policy_state: Any = attrs.field(init=False)
    marks: Any = attrs.field(init=False)

    @classmethod
    def of(cls, seed: int, purpose: int) -> "RandomStreams":
        return cls(generator(seed, purpose, 0), generator(seed, purpose, 1))

    def __attrs_post_init__(self) -> None:
        self.env_state, self.policy_state = _state(self.env), _state(self.policy)
        self.marks = np.array([self.env_state, self.policy_state])

    def __reduce__(self) -> Any:
        return RandomStreams, (self.env, self.policy)

    def mark(self) -> None:
        for word in range(STATE_WORDS):
            self.marks[0, word] = self.env_state[word]
            self.marks[1, word] = self.policy_state[word]

    def rewind(self) -> None:
        self.env_state[:], self.policy_state[:] = self.marks
