"""What an improver may have beyond `probabilities`."""

from typing import Protocol

from numpy.random import Generator

from ..records import Choice
from ..spaces import Floats


class ImproverCapabilities(Protocol):
    """The optional members of a `PolicyImprover`."""

    every_step: bool = False
    """Whether it is asked at every step, and not once for each cell between two updates."""
    on_policy_only: bool = False
    """Whether it rules some actions out, and so cannot serve an off-policy estimator."""
    unchanging: bool = False
    """Whether its policy depends neither on the values nor on the episode."""

    def begin_episode(self, number: int, rng: Generator, /) -> None:
        """Decide something for the whole episode."""
        ...

    def marginal(self, choice: Choice, out: Floats, /) -> None:
        """If it draws at random for the episode, give its probabilities before that draw."""
        ...

    def exploration(self, choice: Choice, /) -> float:
        """Its epsilon or the like, for the learning curve."""
        ...
