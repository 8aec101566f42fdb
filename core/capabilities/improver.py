"""What an improver may have beyond `probabilities`."""

from typing import Protocol

from numpy.random import Generator

from ..arrays import Floats
from ..records import Choice


class BeginsEpisodes(Protocol):
    def begin_episode(self, number: int, rng: Generator, /) -> None:
        """Decide something for the whole episode."""
        ...


class TellsExploration(Protocol):
    def exploration(self, choice: Choice, /) -> float:
        """Its epsilon or the like, for the learning curve."""
        ...


class HasMarginal(Protocol):
    def marginal(self, choice: Choice, out: Floats, /) -> None:
        """If it draws at random for the episode, its probabilities before that draw."""
        ...


def asks_every_step(improver: object) -> bool:
    """`every_step = True`: it is asked at every step, and not once for each cell and episode."""
    return bool(getattr(improver, "every_step", False))


def is_on_policy_only(improver: object) -> bool:
    """`on_policy_only = True`: it can never be the behaviour of an off-policy estimator."""
    return bool(getattr(improver, "on_policy_only", False))


def is_unchanging(improver: object) -> bool:
    """`unchanging = True`: its policy depends neither on the values nor on the episode."""
    return bool(getattr(improver, "unchanging", False))
