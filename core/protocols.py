"""The four protocols, and schedules. Any class with these methods is a component.

An observation travels as one row of float64, an entry for each axis, whatever its space. Actions
are numbered from 0. Methods write into the arrays that they are given, so that the loop never
allocates, and must not keep those arrays. `capabilities` has the optional methods.
"""

from typing import Any, Protocol

from gymnasium.spaces import Space
from numpy.random import Generator

from .records import Choice, Episode
from .spaces.arrays import Floats
from .table import Table


class Environment(Protocol):
    """Starts episodes and applies actions. A `gymnasium.Env` is adapted to this for you."""

    @property
    def observation_space(self) -> Space[Any]:
        """The Gymnasium space of its observations."""
        ...

    @property
    def action_space(self) -> Space[Any]:
        """The Gymnasium space of its actions."""
        ...

    def reset(self, observation: Floats, rng: Generator, /) -> None:
        """Start an episode.

        Args:
            observation: Write the first observation here.
            rng: The only source of randomness that it may use.
        """
        ...

    def step(self, action: int, observation: Floats, rng: Generator, /) -> tuple[float, bool, bool]:
        """Take an action.

        Args:
            action: The action's number.
            observation: It holds what was last written, so it can serve as the state. Overwrite
                it with the next observation.
            rng: The only source of randomness that it may use.

        Returns:
            The reward, whether the episode terminated, and whether it was truncated.
        """
        ...


class Discretizer(Protocol):
    """Maps observations to cells, which are the rows of the table."""

    @property
    def cells(self) -> int:
        """The most cells that it will ever use. Read once, after `setup`."""
        ...

    def cell(self, observation: Floats, /) -> int:
        """Find an observation's cell, and change nothing.

        Args:
            observation: A flat row, with an entry for each axis.

        Returns:
            A number from 0 to `cells - 1`. Any other stops the run with an error.
        """
        ...


class ReturnEstimator(Protocol):
    """Policy evaluation: learns action values from experience."""

    def update(self, table: Table, episode: Episode, /) -> None:
        """Learn from an episode or, if it has `update_every = k`, from its next k steps.

        Args:
            table: The values. Change them with `table.write`, `table.move` or `table.assign`.
            episode: The steps, with their cells, actions, rewards and discounts.

        Raises:
            ComponentError: It may, to stop the run. Its changes to the table are then taken back.
        """
        ...


class PolicyImprover(Protocol):
    """Policy improvement: turns action values into a policy.

    The loop asks about a cell on the first visit after each update, and again only if the cell's
    mask changes. So under Monte Carlo the policy is fixed for a whole episode.
    """

    def probabilities(self, choice: Choice, out: Floats, /) -> None:
        """Say how likely each action is to be taken.

        Args:
            choice: The cell's values, counts and legal actions.
            out: It arrives as zeros. Fill it with a distribution over the legal actions.
        """
        ...


class Schedule(Protocol):
    """A number, such as epsilon, that changes over an agent's life."""

    def at(self, episode: int, visits: int, /) -> float:
        """Give its present value.

        Args:
            episode: How many episodes the agent has finished.
            visits: How many of them visited the cell in question.

        Returns:
            The value.
        """
        ...
