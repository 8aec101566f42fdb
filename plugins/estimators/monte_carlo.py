"""Monte Carlo estimators: a value is the mean of the returns that followed its pair.

These are the evaluation step of on-policy Monte Carlo control (Sutton & Barto, section 5.4).
"""

import math
from typing import ClassVar

import attrs

from ...core import Episode, InputError, Table, compilable, number, validated_field
from ...core.returns import discounted_return
from ..schedules import StepSize


@attrs.define
class MeanOfReturns(StepSize):
    """The options that the Monte Carlo estimators share. By default they keep plain means.

    Args:
        alpha: if not 0, a step size or a schedule of them: Q <- Q + alpha (G - Q), equation 6.1.
        recency: episode k weighs k ** recency, so old policies' returns fade, yet it converges.

    Raises:
        InputError: if both are given.
    """

    recency: float = validated_field(0.0, number, 0, 16)

    tunable: ClassVar[dict[str, dict[str, float]]] = {"recency": {"low": 0.0, "high": 8.0}}

    def __attrs_post_init__(self) -> None:
        if self.alpha and self.recency:
            raise InputError("alpha and recency are two ways to forget old returns. Give one.")

    @property
    def waivers(self) -> dict[str, str]:
        reason = "With a step size alpha, values neither start at a return nor settle."
        return dict.fromkeys(("first-returns", "converges"), reason) if self.alpha else {}

    def weight_of(self, episode: Episode) -> float:
        """How much this episode's returns count in the means."""
        return math.pow(episode.number + 1.0, self.recency) if self.recency else 1.0

    def average_in(self, table: Table, episode: Episode, t: int, g: float, weight: float) -> None:
        """Move Q(S(t), A(t)) towards G: so as to keep the average of its returns, or by `alpha`."""
        if self.has_alpha():
            self.move(table, episode, t, g)
        else:
            table.write(episode.places[t], episode.actions[t], g, weight, 1.0, 0.0)


@compilable(strict=True)
@attrs.define
class FirstVisit(MeanOfReturns):
    """The mean of the returns that followed each episode's first visit to a pair."""

    several_cells: ClassVar[bool] = True
    supports: ClassVar[tuple[str, ...]] = ("games",)

    def update(self, table: Table, episode: Episode) -> None:
        g, weight = 0.0, self.weight_of(episode)
        for t in range(len(episode.actions) - 1, -1, -1):
            g = discounted_return(episode.rewards[t], episode.discounts[t], g)
            if episode.first_pair[t]:  # As `core.returns.is_first_visit` decided.
                self.average_in(table, episode, t, g, weight)


@compilable(strict=True)
@attrs.define
class EveryVisit(MeanOfReturns):
    """The mean of the returns that followed every visit to a pair."""

    several_cells: ClassVar[bool] = True
    supports: ClassVar[tuple[str, ...]] = ("games",)

    def update(self, table: Table, episode: Episode) -> None:
        g, weight = 0.0, self.weight_of(episode)
        for t in range(len(episode.actions) - 1, -1, -1):
            g = discounted_return(episode.rewards[t], episode.discounts[t], g)
            self.average_in(table, episode, t, g, weight)


@compilable(strict=True)
@attrs.define
class EveryEntry(MeanOfReturns):
    """Like `every-visit`, but consecutive steps on one pair count once, from the first of them.

    So an action is not judged by how long it lingers in a wide cell.
    """

    several_cells: ClassVar[bool] = True
    supports: ClassVar[tuple[str, ...]] = ("games",)

    def update(self, table: Table, episode: Episode) -> None:
        g, weight = 0.0, self.weight_of(episode)
        for t in range(len(episode.actions) - 1, -1, -1):
            g = discounted_return(episode.rewards[t], episode.discounts[t], g)
            if enters_pair(episode, t):
                self.average_in(table, episode, t, g, weight)


def enters_pair(episode: Episode, t: int) -> bool:
    """Whether step t has another cell or another action than the step before it."""
    if t == 0 or episode.actions[t] != episode.actions[t - 1]:
        return True
    places, moved = episode.places, False
    for k in range(places.shape[1]):
        moved |= places[t, k] != places[t - 1, k]
    return moved
