"""Borrows random generators that belong to the user's program, and gives them back unchanged."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

GLOBAL_GENERATORS: tuple[Any, ...] = np.random.random.__self__, random.random.__self__  # pyright: ignore
"""Those behind `np.random` and `random`, which many environments use without seeding."""


@contextlib.contextmanager
def restored(
    *generators: np.random.Generator | np.random.RandomState | random.Random,
) -> Iterator[None]:
    """After the block, each generator is as it was before."""
    with contextlib.ExitStack() as undo:
        for rng in generators:
            if isinstance(rng, np.random.Generator):
                undo.callback(setattr, rng.bit_generator, "state", rng.bit_generator.state)
            elif isinstance(rng, np.random.RandomState):
                undo.callback(rng.set_state, rng.get_state(legacy=False))
            else:
                undo.callback(rng.setstate, rng.getstate())
        yield


@contextlib.contextmanager
def seeded_global_rngs(seed: int) -> Iterator[None]:
    """Seed `np.random` and `random` within the block, and restore their states afterwards."""
    with restored(*GLOBAL_GENERATORS):
        random.seed(seed)
        np.random.seed(random.getrandbits(32))
        yield
