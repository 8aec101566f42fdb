"""Changes a policy only on evidence: that a rival is better, or that a simpler one is as good."""

import math
from collections.abc import Iterable, Sequence
from typing import Generic

import numpy as np

from ..core import Floats
from .search import P, Search

TRIALS = 8
"""How many policies a `PairedTest` expects to play."""
SMALL_LOSS = 0.08
"""What a simpler policy may lose, as a share of what the best gains over the search's baseline."""


def standard_error(values: Floats) -> float:
    """Of their mean."""
    return values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else 0


def challenged(search: Search, best: P, rivals: Sequence[P], steps: float, ties: bool = False) -> P:
    """The best of the rivals, if it beats `best` by a standard error on fresh seeds, or `best`.

    With `ties`, the rival also wins if it does just as well on every seed.
    """
    if not (rivals := [rival for rival in dict.fromkeys(rivals) if rival != best]):
        return best
    stop, rival = search.spent + steps, search.race(rivals, steps / 2)
    gains = np.zeros(0)
    for share in 0.1, 0.25, 0.5:  # A clear difference needs few steps.
        returns = search.play([best, rival], search.batch(share * (stop - search.spent)))
        gains = np.append(gains, returns[1] - returns[0])
        clear = len(gains) > 10 and abs(gains.mean()) > 4 * standard_error(gains)
        if clear or search.spent >= stop:
            break
    return rival if gains.mean() > standard_error(gains) or (ties and not gains.any()) else best


class PairedTest(Generic[P]):
    """Tests simpler policies against the best, all on the same fresh seeds, in about `steps`."""

    def __init__(self, search: Search, best: P, steps: float) -> None:
        self.search, self.stop = search, search.spent + steps
        search.play([best], search.batch(1))  # Its episodes may be longer than the last.
        self.batch, before = search.batch(steps / TRIALS), search.spent
        self.returns = {best: search.play([best], self.batch)[0]}
        self.best, self.cost = self.returns[best], search.spent - before
        plain = search.play([search.baseline], self.batch) if search.baseline else 0
        self.allowed = SMALL_LOSS * abs((self.best - plain).mean())

    def first_as_good(self, policies: Iterable[P]) -> P | None:
        """The first that loses nothing measurable, and surely little; None if there is none.

        So noise keeps a policy as it is, and is never an excuse to simplify it.
        """
        for policy in policies:
            if policy not in self.returns:
                if self.search.spent + self.cost > self.stop:
                    return None
                self.returns[policy] = self.search.play([policy], self.batch)[0]
            losses = self.best - self.returns[policy]
            error = standard_error(losses)
            if losses.mean() <= error and max(losses.mean(), 0) + 2 * error <= self.allowed:
                return policy
        return None
