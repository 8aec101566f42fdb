"""The four protocols, and schedules. Any class with these methods is a component.

Observations travel as one row of float64, an entry for each axis, whatever their space.
Actions are numbered from 0. Methods write into the arrays they are given instead of returning
new ones, so that the loop never allocates.

`abilities` has what a component may offer beyond these.
"""

from typing import Any, Protocol

from gymnasium.spaces import Space
from numpy.random import Generator

from .arrays import Floats
from .records import Choice, Episode
from .table import Table


class Environment(Protocol):
    """Starts episodes and applies actions, drawing only from the `rng` that it is given."""

    @property
    def observation_space(self) -> Space[Any]: ...

    @property
    def action_space(self) -> Space[Any]: ...

    def reset(self, observation: Floats, rng: Generator, /) -> None:
        """Start an episode, and write its first observation."""
        ...

    def step(self, action: int, observation: Floats, rng: Generator, /) -> tuple[float, bool, bool]:
        """Overwrite `observation` with the next one; return (reward, terminated, truncated).

        `observation` still holds what was last written, so it can serve as the state.
        """
        ...


class Discretizer(Protocol):
    """Maps observations to the rows of the table."""

    @property
    def cells(self) -> int:
        """The most cells that it will ever use. Read once, after `setup`."""
        ...

    def cell(self, observation: Floats, /) -> int:
        """A number from 0 to `cells - 1`. Changes nothing."""
        ...


class ReturnEstimator(Protocol):
    """Learns values from returns."""

    def update(self, table: Table, episode: Episode, /) -> None:
        """Fold the episode into the pairs that it visited, as with `table.write`."""
        ...


class PolicyImprover(Protocol):
    """Turns values into a policy.

    The policy is fixed within an episode: the loop asks about a cell on the first visit, and
    again only if the cell's mask changes.
    """

    def probabilities(self, choice: Choice, out: Floats, /) -> None:
        """Fill `out`, which arrives as zeros, with a distribution over the legal actions."""
        ...


class Schedule(Protocol):
    """A number, such as epsilon, that changes over an agent's life."""

    def at(self, episode: int, visits: int, /) -> float:
        """Its value after `episode` episodes, `visits` of which visited the cell in question."""
        ...
