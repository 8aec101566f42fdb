"""Independent random generators from one seed, which can be rewound after a failed episode."""

import ctypes

import attrs
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ...core import compilable

TRAINING, EVALUATION, SAMPLING = range(3)
STATE_WORDS = 5  # SFC64's four, and the half word that it keeps between 32-bit draws.

Words = NDArray[np.uint64]


def generator(seed: int, *purpose: int) -> Generator:
    """A generator that is independent of those for any other purpose."""
    return Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=purpose)))


def _state_words(rng: Generator) -> Words:
    """A view of the generator's state. Compiled code can copy this, but cannot read `.state`."""
    address = rng.bit_generator.ctypes.state_address
    return np.ctypeslib.as_array((ctypes.c_uint64 * STATE_WORDS).from_address(address))


@compilable(strict=True)
@attrs.frozen(eq=False)
class RandomStreams:
    """The generators of the environment, the policy and the estimator, which can be rewound."""

    env: Generator
    policy: Generator
    estimator: Generator
    states: tuple[Words, ...]
    marked: Words

    @classmethod
    def of(cls, seed: int, purpose: int) -> "RandomStreams":
        return cls.around(*(generator(seed, purpose, stream) for stream in range(3)))

    @classmethod
    def around(cls, env: Generator, policy: Generator, estimator: Generator) -> "RandomStreams":
        states = tuple(map(_state_words, (env, policy, estimator)))
        return cls(env, policy, estimator, states, np.array(states))

    def __reduce__(self) -> tuple[object, ...]:
        return RandomStreams.around, self.generators

    @property
    def generators(self) -> tuple[Generator, ...]:
        return self.env, self.policy, self.estimator

    def reseed(self, seed: int, purpose: int) -> None:
        """Start again as `of` would, in the same generators."""
        for stream, rng in enumerate(self.generators):
            rng.bit_generator.state = generator(seed, purpose, stream).bit_generator.state
        self.marked[...] = self.states

    def mark(self) -> None:
        """Note where the generators stand."""
        for word in range(STATE_WORDS):
            self.marked[0, word] = self.states[0][word]
            self.marked[1, word] = self.states[1][word]
            self.marked[2, word] = self.states[2][word]

    def rewind(self) -> None:
        """Go back to the last mark."""
        for state, marked in zip(self.states, self.marked, strict=True):
            state[:] = marked
