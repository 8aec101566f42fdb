"""Temporary seeding of the global generators, which many environments use without seeding."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def seeded_global_rngs(seed: int) -> Iterator[None]:
    """Seed `np.random` and `random` within the block, and restore their states afterwards."""
    numpys, pythons = np.random.get_state(legacy=False), random.getstate()
    random.seed(seed)
    np.random.seed(random.getrandbits(32))
    try:
        yield
    finally:
        np.random.set_state(numpys)
        random.setstate(pythons)
