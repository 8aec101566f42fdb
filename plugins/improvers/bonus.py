"""Exploration by bonuses that the estimator keeps."""

import math
from typing import ClassVar

import attrs

from ...core import Choice, Floats, Task, array_field, compilable
from .epsilon import epsilon_greedy


@compilable(strict=True)
@attrs.define(eq=False)
class GreedyWithBonus:
    """An untried action, or else the one of highest value plus exploration bonus.

    The estimator keeps the bonuses in the column "bonus", as `planning` does. Else they are 0.
    """

    bonuses: Floats = array_field()

    on_policy_only: ClassVar[bool] = True

    def setup(self, task: Task) -> None:
        self.bonuses = task.column("bonus")

    def probabilities(self, choice: Choice, out: Floats) -> None:
        for a in range(len(out)):
            tried = choice.counts[a] > 0
            out[a] = choice.values[a] + self.bonuses[choice.cell, a] if tried else math.inf
        epsilon_greedy(out, choice.mask, 0.0, out)
