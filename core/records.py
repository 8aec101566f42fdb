"""The records that the agent hands to components."""

from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from .arrays import Bools, Floats, Ints
from .spaces import Axes


@attrs.frozen(eq=False)
class Task:
    """What a component's `setup` is told."""

    axes: Axes
    """The axes of an observation."""
    actions: int
    gamma: float
    max_steps: int
    sample: Callable[[int], Floats] = attrs.field(repr=False)
    """`sample(n)` gives n observations, one a row, met while acting at random. It is seeded."""
    cells: int = 0
    """The rows of the table. The discretizer decides this, so its own `setup` sees 0."""


class Choice(NamedTuple):
    """What an improver knows when it decides how to act in a cell. The arrays are copies."""

    cell: int
    values: Floats
    """Finite, one per action. With `untried="first"` an untried action stands just above the
    best tried one, so an improver that favours high values tries it first. For a target policy
    it stands just below the worst."""
    counts: Floats
    """How many returns each value rests on; 0 means untried."""
    mask: Bools
    """Which actions are legal. At least one is."""
    episode: int
    """How many episodes the agent has finished in its life."""
    visits: int
    """How many of them visited this cell."""
    rng: np.random.Generator


class Episode(NamedTuple):
    """One finished episode. Index t is the step that took `actions[t]` in `cells[t]`."""

    number: int
    """How many episodes came before it."""
    gamma: float
    observations: Floats
    cells: Ints
    actions: Ints
    rewards: Floats
    """The reward that followed `actions[t]`. The last includes the bootstrap, if there is one."""
    first_pair: Bools
    """Whether step t is the episode's first visit to its (cell, action) pair."""
    first_cell: Bools
    """Whether step t is the episode's first visit to its cell."""
    behaviour: Floats
    """The probability with which `actions[t]` was taken."""
    target: Floats
    """Its probability under the estimator's target policy; `behaviour`, if there is none."""
