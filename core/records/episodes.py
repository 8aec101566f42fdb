"""What has happened in an episode, as a user, an improver and an estimator each see it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ..spaces.arrays import Bools, Floats, Ints

Element = Any
"""An element of the user's own space: an observation or an action, as Gymnasium has it."""


def _is_false(flag: object) -> bool:
    return flag is False or flag is np.False_


@attrs.frozen(eq=False)
class Trajectory:
    """What happened in T steps, in the elements of the user's own spaces, for `agent.learn`.

    It is a whole episode or, if neither `terminated` nor `truncated`, a segment of one. A segment
    suits an estimator that learns as it goes, such as `q-learning`, and a task that never ends.
    """

    observations: Sequence[Element] | np.ndarray
    """T + 1 of them: the last is the one on which the episode ended."""
    actions: Sequence[Element] | np.ndarray
    rewards: ArrayLike
    terminated: bool | None = None
    """Whether it came to its end. False alone means that it was cut short, as by a time limit."""
    truncated: bool = attrs.field(
        default=attrs.Factory(lambda self: _is_false(self.terminated), takes_self=True),
        kw_only=True,
    )
    """Whether it was cut short. For a segment, pass both flags just as `env.step` gave them."""
    masks: Sequence[Any] | np.ndarray | None = attrs.field(default=None, kw_only=True)
    """The legal actions at each observation; the last may be left out."""
    probabilities: ArrayLike | None = attrs.field(default=None, kw_only=True)
    """With which each action was taken. Off-policy estimators need them."""
    capped: bool = attrs.field(default=False, kw_only=True)
    """Whether the agent cut it short, in an environment with no limit of its own."""
    exploration: float | None = attrs.field(default=None, kw_only=True)
    """Set by `agent.play`: the improver's epsilon or the like, or NaN, for the history."""

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        otherwise = "truncated" if self.truncated else "not over"
        return f"Trajectory({len(self)} steps, {'terminated' if self.terminated else otherwise})"


@attrs.frozen(eq=False)
class Estimates:
    """Predicted values, by cell or by cell and action."""

    values: Floats
    """NaN where there has been no return."""
    counts: Floats
    standard_errors: Floats
    """NaN where there is no valid one."""
    effective_sample_sizes: Floats


class Choice(NamedTuple):
    """What an improver knows when it decides how to act. It leaves the arrays as they are."""

    cell: int
    """The first of `cells`."""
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
    variances: Floats = np.zeros(0)
    """Of each value, as `Table.variances` has it."""
    cells: Ints = np.zeros(0, np.int64)
    """All the cells in which the observation lies."""
    observation: Floats = np.zeros(0)
    step: int = 0
    """How many steps of this episode came before."""


class Episode(NamedTuple):
    """What an estimator learns from: a whole episode or, with `update_every`, a segment of one.

    Index t is the step that took `actions[t]`. The arrays belong to the loop, which reuses them.
    """

    number: int
    """How many episodes came before it, with some for what `start_from` brought."""
    gamma: float
    observations: Floats
    cells: Ints
    """The cell of each step; the first of `places[t]`."""
    actions: Ints
    rewards: Floats
    """The reward that followed `actions[t]`. If it `bootstraps`, the last one includes the
    discounted `final_value`, so that a sum of these needs no special case."""
    first_pair: Bools
    """Whether step t is the episode's first visit to its (cell, action) pair."""
    first_cell: Bools
    """Whether step t is the episode's first visit to its cell."""
    behaviour: Floats
    """The probability with which `actions[t]` was taken."""
    target: Floats
    """Its probability under the estimator's target policy; `behaviour`, if there is none."""
    places: Ints = np.zeros((0, 1), np.int64)
    """`places[t]` holds all the cells of step t, for `table.read` and `table.write`. There is one
    more row, for the final observation, which is -1 if that is terminal or has no cell."""
    masks: Bools = np.zeros((0, 0), bool)
    """The legal actions at each step and, in one more row, at the final observation."""
    raw_rewards: Floats = np.zeros(0)
    """The rewards as the environment paid them."""
    final_observation: Floats = np.zeros(0)
    terminated: bool = True
    """Whether the final observation is terminal."""
    bootstraps: bool = False
    """Whether the value of the final observation counts: the episode goes on, or was cut short by
    a time limit. An estimator that reads `raw_rewards` must then add that value itself."""
    discounts: Floats = np.zeros(0)
    """What follows `rewards[t]` is multiplied by `discounts[t]`. That is `gamma`, but in a game
    it is -gamma where the turn passes, since one player's gain is the other's loss."""
    rng: np.random.Generator = np.random.default_rng(0)
    """The estimator's own generator. Checkpoints keep it."""
    final_value: float = 0.0
    """If it `bootstraps`, the value of the final observation under the evaluated policy; or 0."""
    final_probabilities: Floats = np.zeros(0)
    """If it `bootstraps`, that policy's probability of each action there."""
    last: bool = True
    """Whether the episode ends here. Only a segment can have false."""
    start: int = 0
    """The first step that is new. It is 0 unless the estimator asks to `lookback`."""
