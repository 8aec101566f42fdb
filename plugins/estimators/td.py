"""Temporal-difference estimators."""

import math
from typing import Any, ClassVar

import attrs

from ...core import Episode, Table, compilable
from ...core.validation import integer, validated_field
from .lambda_return import _Bootstrapped


@compilable
@attrs.define(eq=False)
class NStep(_Bootstrapped):
    """`n` rewards, then the value of the action that was taken next: n-step Sarsa.

        G(t) = rewards[t] + ... + gamma ** (n - 1) rewards[t + n - 1] + gamma ** n Q(t + n)

    It is the whole return where the episode ends sooner (Sutton & Barto, equation 7.4).
    """

    n: int = validated_field(8, integer, 1, 10**9)

    several_cells: ClassVar[bool] = True
    bootstraps: ClassVar[bool] = True
    tunable: ClassVar[dict[str, Any]] = {"n": {"low": 1, "high": 64}}

    def update(self, table: Table, episode: Episode) -> None:
        length, reach = len(episode.cells), math.pow(episode.gamma, float(self.n))
        entire, tail = 0.0, 0.0  # The whole returns from t, and from t + n.
        for t in range(length - 1, -1, -1):
            g = entire = episode.rewards[t] + episode.gamma * entire
            if t + self.n < length:
                then = t + self.n
                tail = episode.rewards[then] + episode.gamma * tail
                g += reach * (table.read(episode.places[then], episode.actions[then]) - tail)
            self.write(table, episode.places[t], episode.actions[t], g)
