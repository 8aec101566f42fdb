"""Common random numbers: makes every generator that an environment draws from follow a seed."""

import contextlib
import gc
import random
import types
import zlib
from collections.abc import Callable, Iterator
from typing import TypeAlias

import attrs
import numpy as np

from ..envs.contents import GENERATORS
from ..envs.layers import layers
from ..support.randomness import seeded_global_rngs

Generator: TypeAlias = np.random.Generator | np.random.RandomState | random.Random


@attrs.frozen
class Generators:
    """The generators that `reset(seed=...)` may leave alone, by a name that copies share."""

    named: dict[str, Generator]

    @classmethod
    def of(cls, env: object, reset: Callable[[], object]) -> "Generators":
        """The generators that `env` keeps through a `reset`, and those in its own module."""
        reset()
        before = _held_by(env)
        reset()
        kept = [new for new in _held_by(env) if any(new is old for old in before)]
        named = {str(count): generator for count, generator in enumerate(kept)}
        for layer in layers(env):
            for name, value in getattr(layer.step, "__globals__", {}).items():
                if issubclass(type(value), GENERATORS):
                    named[name] = value
        # SystemRandom has no state.
        return cls({k: v for k, v in named.items() if not isinstance(v, random.SystemRandom)})

    def seed(self, seed: int) -> None:
        """Give each of them, `np.random` and `random` a stream of its own, fixed by `seed`."""
        np.random.seed(seed)
        random.seed(seed)
        for name, generator in self.named.items():
            key = [seed, zlib.crc32(name.encode())]
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = type(generator.bit_generator)(key).state
            elif isinstance(generator, np.random.RandomState):
                generator.seed(key)
            else:
                generator.seed(str(key))

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        """Afterwards all are as they were, for some belong to the user's program."""
        with contextlib.ExitStack() as undo:
            undo.enter_context(seeded_global_rngs(0))
            for rng in self.named.values():
                if isinstance(rng, np.random.Generator):
                    undo.callback(setattr, rng.bit_generator, "state", rng.bit_generator.state)
                elif isinstance(rng, np.random.RandomState):
                    undo.callback(rng.set_state, rng.get_state(legacy=False))
                else:
                    undo.callback(rng.setstate, rng.getstate())
            yield


def _held_by(env: object) -> list[Generator]:
    """The generators among all the objects that `env` refers to, at any depth."""
    found, seen, waiting = [], set(), [env]
    while waiting:
        thing = waiting.pop()
        if id(thing) not in seen:
            seen.add(id(thing))
            if issubclass(type(thing), GENERATORS):
                found.append(thing)
            elif type(thing) is types.FunctionType:
                waiting += thing.__closure__ or ()
            elif not issubclass(type(thing), type | types.ModuleType | types.FrameType):
                waiting += gc.get_referents(thing)
    return found
