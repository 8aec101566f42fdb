"""Whether one policy is measurably worse than another on the same seeds."""

import math
from collections.abc import Iterable
from typing import Generic

from ..core import Floats
from .search import P, Search

TRIALS = 8
"""How many policies a `PairedTest` expects to play."""
SMALL_LOSS = 0.01
"""As a share of the best mean. A larger loss passes only if it is well within the noise."""


def is_measurably_worse(returns: Floats, best: Floats, errors: float = 1) -> bool:
    """Whether it loses more than so many standard errors on the same seeds. One is CART's rule."""
    losses = best - returns
    error = losses.std(ddof=1) / math.sqrt(len(losses)) if len(losses) > 1 else 0
    return bool(losses.mean() > errors * error)


class PairedTest(Generic[P]):
    """Tests simpler policies against the best, all on the same fresh seeds, in about `steps`."""

    def __init__(self, search: Search, best: P, steps: float) -> None:
        self.trials, self.stop = search.trials, search.trials.spent + steps
        self.trials.play([best], search.batch(1))  # Its episodes may be longer than the last.
        self.batch, before = search.batch(steps / TRIALS), self.trials.spent
        self.returns = {best: self.trials.play([best], self.batch)[0]}
        self.best, self.cost = self.returns[best], self.trials.spent - before

    def first_as_good(self, policies: Iterable[P]) -> P | None:
        """The first that is not measurably worse; None if none is, or the steps are spent."""
        for policy in policies:
            if policy not in self.returns:
                if self.trials.spent + self.cost > self.stop:
                    return None
                self.returns[policy] = self.trials.play([policy], self.batch)[0]
            returns = self.returns[policy]
            small = (self.best - returns).mean() <= SMALL_LOSS * abs(self.best.mean())
            if not is_measurably_worse(returns, self.best, 1 if small else 0.25):
                return policy
        return None
