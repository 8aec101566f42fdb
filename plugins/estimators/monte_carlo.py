"""On-policy estimators: each value is a mean of the returns that followed its pair.

G(T) = 0,    G(t) = rewards[t] + gamma G(t + 1)        (Sutton & Barto, section 5.1)
"""

import math
from typing import ClassVar

import attrs

from ...core import Episode, InputError, Table, compilable
from ...core.validation import number, validated_field


@attrs.define
class _Mean:
    alpha: float = validated_field(0.0, number, 0, 1)
    """If not 0, a constant step size. A pair's first return is still taken whole."""
    recency: float = validated_field(0.0, number, 0, 16)
    """Episode k weighs k ** recency: old policies' returns fade, yet the mean converges."""

    several_cells: ClassVar[bool] = True

    def __attrs_post_init__(self) -> None:
        if self.alpha and self.recency:
            raise InputError("alpha and recency are two ways to forget old returns. Give one.")

    @property
    def waivers(self) -> dict[str, str]:
        return {"converges": "A constant alpha never converges."} if self.alpha else {}

    def takes(self, episode: Episode, t: int) -> bool:
        """Whether the return from step t counts."""
        raise NotImplementedError

    def update(self, table: Table, episode: Episode) -> None:
        weight = math.pow(episode.number + 1.0, self.recency) if self.recency else 1.0
        power = math.inf if self.alpha > 0 else 1.0  # Then only the least step is left.
        g = 0.0
        for t in range(len(episode.cells) - 1, -1, -1):
            g = episode.rewards[t] + episode.gamma * g
            if self.takes(episode, t):
                table.write(episode.places[t], episode.actions[t], g, weight, power, self.alpha)


@compilable
@attrs.define
class FirstVisit(_Mean):
    """The mean of the returns that followed each episode's first visit to a pair."""

    def takes(self, episode: Episode, t: int) -> bool:
        return episode.first_pair[t]


@compilable
@attrs.define
class EveryVisit(_Mean):
    """The mean of the returns that followed every visit to a pair."""

    def takes(self, episode: Episode, t: int) -> bool:
        return True


@compilable
@attrs.define
class EveryEntry(_Mean):
    """Like `every-visit`, but consecutive steps on one pair count once, from the first of them.

    So an action is not judged by how long it lingers in a wide cell.
    """

    def takes(self, episode: Episode, t: int) -> bool:
        if t == 0 or episode.actions[t] != episode.actions[t - 1]:
            return True
        places, moved = episode.places, False
        for k in range(places.shape[1]):
            moved |= places[t, k] != places[t - 1, k]
        return moved
