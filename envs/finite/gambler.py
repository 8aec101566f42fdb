"""The gambler's problem (Sutton & Barto, example 4.3)."""

from typing import ClassVar

import attrs
import numpy as np
from gymnasium import spaces

from ...core import Model, compilable, integer, number, validated_field
from .sampled import Masked


@compilable(strict=True)
@attrs.define(eq=False)
class GamblersProblem(Masked):
    """Stake on coin flips until ruin, or until the capital reaches the goal, which pays 1.

    An episode starts with any capital between the two. The action is the stake: at least 1, and
    at most what the gambler has, or needs to reach the goal.

    Args:
        goal: the capital that wins.
        heads: the probability of winning a stake.
    """

    goal: int = validated_field(100, integer, 2, 2000)
    heads: float = validated_field(0.4, number, 0, 1)

    axis_names: ClassVar[tuple[str, ...]] = ("capital",)

    @property
    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.goal // 2, start=1)

    def build(self) -> Model:
        capitals, stakes = np.arange(self.goal + 1), np.arange(1, self.goal // 2 + 1)
        legal = stakes <= np.minimum(capitals, self.goal - capitals)[:, None]
        capital, action = np.nonzero(legal)
        after = (capital[:, None] + stakes[action, None] * [1, -1]).ravel()
        return Model(
            actions=len(stakes),
            pairs=np.flatnonzero(legal).repeat(2),
            probabilities=np.tile([self.heads, 1 - self.heads], len(capital)),
            next_states=after,
            rewards=after == self.goal,
            ends=(after == 0) | (after == self.goal),
            start=legal[:, 0] / (self.goal - 1),
        )
