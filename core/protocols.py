"""The four protocols, and schedules. Any class with these methods is a component.

Observations travel as one row of float64, an entry for each axis, whatever their space.
Actions are numbered from 0. Methods write into the arrays they are given instead of returning
new ones, so that the loop never allocates.

Any component but an environment may also have `setup(task)`, called once on the agent's own
copy, and `report(table)`, which returns lines for the summary.
"""

from typing import Any, Protocol

from gymnasium.spaces import Space
from numpy.random import Generator

from .arrays import Floats
from .records import Choice, Episode
from .table import Table


class Environment(Protocol):
    """Starts episodes and applies actions, drawing only from the `rng` that it is given.

    Optional abilities:

    - `max_steps`: its time limit, which the loop applies.
    - `reset_anywhere(observation, rng)`: start in a random state, for exploring starts.
    - `reset_to(observation, rng)`: start in the state that `observation` shows.
    - `legal_actions(observation, mask)`: set `mask[a]` to whether action a is legal now. With
      `masks_on_request = True` the agent obeys it only when asked to.
    - `model()`: its `Model`, or None.
    - `render(observation)`: a picture of the current state, as a height x width x 3 array.
    - `format_policy(actions)`: a policy, one action for each state of the model, as text.
    """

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
    """Maps observations to the rows of the table.

    Optional: `refine(table, episode)` runs after each episode is learned from. It may give part
    of a cell a new number, and says how the table follows with `table.split`.
    """

    @property
    def cells(self) -> int:
        """The most cells that it will ever use. Read once, after `setup`."""
        ...

    def cell(self, observation: Floats, /) -> int:
        """A number from 0 to `cells - 1`. Changes nothing."""
        ...


class ReturnEstimator(Protocol):
    """Learns values from returns.

    Optional: `target`, an improver. The loop then records that policy's probabilities too, and
    makes sure that the behaviour policy covers it.
    """

    def update(self, table: Table, episode: Episode, /) -> None:
        """Fold the episode into the values, counts and weights of the pairs that it visited."""
        ...


class PolicyImprover(Protocol):
    """Turns values into a policy.

    The policy is fixed within an episode: the loop asks about a cell on the first visit, and
    again only if the cell's mask changes.

    Optional:

    - `begin_episode(number, rng)`: decide something for the whole episode.
    - `exploration(choice)`: its epsilon or the like, for the learning curve.
    - `marginal(choice, out)`: if it draws for the episode, its probabilities before that draw.
    - `on_policy_only = True`: it can never be the behaviour policy of an off-policy estimator.
    """

    def probabilities(self, choice: Choice, out: Floats, /) -> None:
        """Fill `out`, which arrives as zeros, with a distribution over the legal actions."""
        ...


class Schedule(Protocol):
    """A number, such as epsilon, that changes over an agent's life."""

    def at(self, episode: int, visits: int, /) -> float:
        """Its value after `episode` episodes, `visits` of which visited the cell in question."""
        ...
