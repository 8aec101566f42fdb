"""What is asked of a simulator, and what it gives back."""

from typing import TypeAlias

import attrs

Outcome: TypeAlias = tuple[float, int, bool]
"""An episode's total reward, its steps, and whether the environment ended it."""


@attrs.frozen
class Batch:
    """Episodes that several policies are to play on the same random numbers.

    Attributes:
        seeds: one for each episode.
        limit: the most steps in an episode.
        continuing: whether every episode is a run of exactly `limit` steps, scored by its
            reward per step. Such a run goes on past any time limit.
        warm_up: how many steps at the start of such a run do not count.
    """

    seeds: tuple[int, ...]
    limit: int
    continuing: bool = False
    warm_up: int = 0
