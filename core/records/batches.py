"""What passes to and from an estimator that learns in batches."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ..spaces.arrays import Bools, Floats, Ints
from ..table import Table


class StoredEpisode(NamedTuple):
    """T steps, with flat observations and numbered actions. `masks` has T + 1 rows too."""

    observations: Floats
    actions: Ints
    rewards: Floats
    masks: Bools
    terminated: bool


class Batch(NamedTuple):
    """What an estimator's `learn_batch` is given."""

    steps: int
    """How many steps the agent has taken in its life."""
    rng: np.random.Generator
    """The estimator's own generator."""
    edit: Callable[[], Table]
    """Gives the table. Call it before you change the table, the discretizer or the estimator: it
    notes how they stand, so that a failed batch can be taken back."""
    hand_over: Callable[[Any, Iterable[StoredEpisode]], None] | None = None
    """`hand_over(estimator, episodes)` replaces this estimator. The new one gets its own default
    discretizer and improver and an empty table, and first learns from those episodes. It is None
    unless the estimator declares `hands_over`, and also if the user has named a discretizer or an
    improver, which must then stay."""
    final: bool = False
    """Whether this batch is out of turn, since a new agent with no environment has just been given
    many trajectories at once, such as a log. No more steps may come, so learn from all of them."""


class Examples(NamedTuple):
    """Past steps with their returns, to which a discretizer may `adapt` its features."""

    observations: Floats
    actions: Ints
    returns: Floats
    weights: Floats
    """The table's values, which go with the features as they are."""
    misfit: float
    """From 0, if the fit's errors look like noise, to 1, if better features would remove them."""
