"""The access-control queue (Sutton & Barto, example 10.2)."""

import itertools
import math
from typing import ClassVar

import attrs
import numpy as np

from ...core import Model, compilable, integer, number, validated_field
from .sampled import Sampled

PRIORITIES = (1, 2, 4, 8)


@compilable(strict=True)
@attrs.define(eq=False)
class AccessControl(Sampled):
    """Accept or reject each customer of an endless queue. Use it with `continuing=True`.

    A customer's priority is 1, 2, 4 or 8, with equal probability. One who is accepted pays that
    much and takes a server; if none is free, accepting is the same as rejecting.

    Args:
        servers: the number of servers. All are free at the start.
        release: the probability that a busy server becomes free at the end of a step.
    """

    servers: int = validated_field(10, integer, 1, 200)
    release: float = validated_field(0.06, number, 0, 1)

    axis_names: ClassVar[tuple[str, ...]] = ("free_servers", "priority")
    action_names: ClassVar[tuple[str, ...]] = ("reject", "accept")

    def build(self) -> Model:
        states = list(itertools.product(range(self.servers + 1), PRIORITIES))
        table = [
            [self._outcomes(free, 0), self._outcomes(max(free - 1, 0), priority if free else 0)]
            for free, priority in states
        ]
        start = [(free == self.servers) / len(PRIORITIES) for free, _ in states]
        return Model.from_table(table, start, observations=np.array(states))

    def _outcomes(self, free: int, reward: float) -> list[tuple[float, int, float, bool]]:
        """The (probability, next, reward, terminated) of a decision that leaves `free` servers."""
        busy, kinds, p = self.servers - free, len(PRIORITIES), self.release
        chances = [math.comb(busy, n) * p**n * (1 - p) ** (busy - n) for n in range(busy + 1)]
        return [
            (chance / kinds, (free + released) * kinds + kind, reward, False)
            for released, chance in enumerate(chances)
            for kind in range(kinds)
        ]
