"""The global generators, from which many an environment draws without ever seeding them."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def seeded_global_rngs(seed: int) -> Iterator[None]:
    """Meanwhile `np.random` and `random` follow `seed`. Afterwards they are as they were."""
    numpys, pythons = np.random.get_state(legacy=False), random.getstate()
    random.seed(seed)
    np.random.seed(random.getrandbits(32))
    try:
        yield
    finally:
        np.random.set_state(numpys)
        random.setstate(pythons)
