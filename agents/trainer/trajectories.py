"""Between a `Trajectory`, in the user's own elements, and the loop's `EpisodeBuffer`."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Discrete

from ...core import (
    Bools,
    Floats,
    InputError,
    StoredEpisode,
    Task,
    Trajectory,
    flag,
)
from ...core.capabilities import update_interval
from ...core.components import display_name
from ...core.errors import numbers
from ...core.spaces.mask_forms import is_ambiguous
from ..control.buffer import CAPPED, RUNNING, TERMINATED, TRUNCATED, EpisodeBuffer
from ..observations import holds_mask, legal_in_rows
from .components import AgentComponents

MAX_REMEMBERED = 100_000
"""In a space with at most so many observations, each is checked only once."""


def trajectory_of(buffer: EpisodeBuffer, components: AgentComponents) -> Trajectory:
    """The episode in the buffer, in the elements of the user's own spaces."""
    length, axes, actions = int(buffer.length[0]), components.axes, components.actions
    masks = buffer.masks[: length + 1].copy() if components.settings.masks else None
    if masks is not None and is_ambiguous(actions.shape):
        masks = [actions.as_mask(legal) for legal in masks]
    return Trajectory(
        [axes.unflatten(row, exact=True) for row in buffer.observations[: length + 1]],
        [actions.nth(action) for action in buffer.actions[:length].tolist()],
        buffer.rewards[:length].copy(),
        terminated=bool(buffer.ending[0] == TERMINATED),
        masks=masks,
        probabilities=buffer.behaviour[:length].copy(),
        capped=bool(buffer.ending[0] == CAPPED),
        exploration=float(buffer.exploration[0]),
    )


class FlatTrajectory(NamedTuple):
    """A trajectory that has been checked, with its observations flat and its actions numbered."""

    observations: Floats
    actions: list[int]
    rewards: list[float]
    masks: Bools | None
    behaviour: Floats | None
    ending: int
    """`RUNNING` for a segment, after which the episode goes on."""
    exploration: float | None = None

    @classmethod
    def of(cls, episode: StoredEpisode) -> "FlatTrajectory":
        """A stored episode, ready to be learned from again."""
        observations, actions, rewards, masks, terminated = episode
        ending = TERMINATED if terminated else TRUNCATED
        return cls(observations, actions.tolist(), rewards.tolist(), masks, None, ending)

    def append_to(self, buffer: EpisodeBuffer, task: Task) -> "FlatTrajectory | None":
        """Add its steps to the episode in the buffer, or begin a new one there.

        Returns:
            In a continuing task, the steps that belong to the next period, if there are any.
        """
        observations, actions, rewards, masks, behaviour, ending, exploration = self
        if buffer.is_over():
            buffer.begin(from_actor=False, from_own_policy=exploration is not None)
            buffer.exploration[0] = math.nan if exploration is None else exploration
        start = buffer.length.item()
        count = min(len(actions), task.max_steps - start)
        steps, rows = slice(start, start + count), slice(start, start + count + 1)
        buffer.observations[rows] = observations[: count + 1]
        buffer.masks[rows] = True if masks is None else masks[: count + 1]
        buffer.actions[steps], buffer.rewards[steps] = actions[:count], rewards[:count]
        buffer.behaviour[steps] = 1.0 if behaviour is None else behaviour[:count]
        # In order, as the actor adds them.
        buffer.total[0] = reduce(operator.add, rewards[:count], buffer.total.item())
        period_ends = steps.stop == task.max_steps and task.continuing
        buffer.length[0], buffer.ending[0] = steps.stop, TRUNCATED if period_ends else ending
        if count == len(actions):
            return None
        rest = (None if array is None else array[count:] for array in self[:5])
        return FlatTrajectory(*rest, ending, exploration)  # pyright: ignore


class TrajectoryReader:
    """Checks and flattens the trajectories that one agent is given.

    Many have only a step or two, and then each call of NumPy takes longer than the learning. So
    what can be known beforehand is worked out once, here.
    """

    def __init__(self, components: AgentComponents) -> None:
        self.components, self.axes, self.actions = components, components.axes, components.actions
        self.has_own_masks = components.settings.masks and holds_mask(self.axes)
        self.off_policy = components.target is not None
        self.remembers = self.axes.countable and self.axes.count <= MAX_REMEMBERED
        self.checked_rows: set[tuple[float, ...]] = set()
        space = self.actions.axes.space
        self.action_range = range(space.n if type(space) is Discrete and not space.start else 0)
        """The actions that are their own numbers."""

    def read(self, given: Iterable[Trajectory], buffer: EpisodeBuffer) -> Iterator[FlatTrajectory]:
        """Each one flattened. After a segment, the next must go on from where that stopped.

        Raises:
            InputError: for one that this agent cannot learn from, naming the cause.
        """
        steps, task = 0 if buffer.is_over() else buffer.length.item(), self.components.task
        place = buffer.observations[steps].tolist() if steps else None
        for flat in map(self._flatten, given):
            if steps and flat.observations[0].tolist() != place:
                raise InputError(
                    f"The trajectory starts at {flat.observations[0].tolist()}, and the last "
                    f"segment stopped at {place}. To leave an episode, end it with truncated=True."
                )
            steps += len(flat.actions)
            if steps > task.max_steps and not task.continuing:
                raise InputError(
                    f"The trajectory has {steps:,} steps, and max_steps is {task.max_steps:,}."
                )
            goes_on = flat.ending == RUNNING
            steps, place = (steps, flat.observations[-1].tolist()) if goes_on else (0, None)
            yield flat

    def _flatten(self, given: object) -> FlatTrajectory:
        if not isinstance(given, Trajectory):
            raise InputError(f"learn takes a Trajectory, or several, not {type(given).__name__}.")
        length, ending = _length(given), self._ending(given)
        rows, actions = self._rows(given, ending), self._action_numbers(given.actions)
        rewards = _per_step("rewards", given.rewards, length).tolist()
        if not math.isfinite(sum(rewards)):
            _require("rewards", rewards, np.isfinite(rewards), "which is not finite")
        masks = self._masks(given, rows, ending)
        if masks is not None:
            legal = masks[np.arange(length), actions]
            _require("actions", given.actions, legal, "which is illegal by that step's mask")
        behaviour = self._behaviour(given)
        return FlatTrajectory(rows, actions, rewards, masks, behaviour, ending, given.exploration)

    def _ending(self, given: Trajectory) -> int:
        continuing, estimator = self.components.task.continuing, self.components.estimator
        if given.terminated is not None and flag("terminated", given.terminated):
            if continuing:
                raise InputError("The trajectory terminated, and this agent has continuing=True.")
            return TERMINATED
        if flag("truncated", given.truncated):
            return CAPPED if given.capped else TRUNCATED
        if not (continuing or update_interval(estimator)):
            raise InputError(
                "The trajectory is neither terminated nor truncated, so it is not over, and the "
                f"estimator {display_name(estimator)} needs whole episodes. Say how it ended, as "
                "in terminated=True."
            )
        return RUNNING

    def _rows(self, given: Trajectory, ending: int) -> Floats:
        """The final observation may lie outside the space, unless its value counts."""
        axes, observations = self.axes, given.observations
        try:
            rows = np.array(observations, float).reshape(len(observations), len(axes.low))
        except (TypeError, ValueError):  # They are nested, or one of them is at fault.
            rows = np.array(_each("observations", observations, axes.flatten))
        if self.remembers and self.checked_rows.issuperset(map(tuple, rows.tolist())):
            return rows
        _require("observations", rows, np.isfinite(rows), "which is not finite")
        if np.count_nonzero(axes.discrete):
            inside = axes.holds(rows)
            if self.remembers:
                self.checked_rows.update(map(tuple, rows[inside].tolist()))
            bootstraps = ending != TERMINATED and self.components.settings.truncation == "bootstrap"
            inside[-1] |= not (bootstraps or ending == RUNNING)
            if given.exploration is None:  # What the agent played, its discretizer has taken.
                _require("observations", rows, inside, f"which is not in {axes.space}")
        return rows

    def _action_numbers(self, actions: Any) -> list[int]:
        if set(map(type, actions)) == {int} and all(map(self.action_range.__contains__, actions)):
            return list(actions)
        return _each("actions", actions, self.actions.number)

    def _masks(self, given: Trajectory, rows: Floats, ending: int) -> Bools | None:
        """The trajectory's, or else those that its observations hold, as in training."""
        if given.masks is None:
            return legal_in_rows(self.axes, self.actions, rows) if self.has_own_masks else None
        if not self.components.settings.masks:
            raise InputError("The trajectory has masks, and this agent has masks=False.")
        listed, length = _each("masks", given.masks, self.actions.mask), len(given)
        if len(listed) not in (length, length + 1):
            raise InputError(f"The trajectory has {length:,} actions and {len(listed):,} masks.")
        if len(listed) == length and ending == RUNNING:
            raise InputError("A segment needs a mask for each observation, its last one too.")
        return np.array([*listed, self.actions.mask(None)][: length + 1])

    def _behaviour(self, given: Trajectory) -> Floats | None:
        if given.probabilities is None:
            if self.off_policy:
                raise InputError(
                    "An off-policy estimator needs the trajectory's `probabilities`: for each "
                    "step, the chance with which its action was taken, as in agent.probabilities."
                )
            return None
        probabilities = _per_step("probabilities", given.probabilities, len(given))
        valid = (probabilities > 0) & (probabilities <= 1 + 1e-6)
        _require("probabilities", probabilities, valid, "and must be above 0 and at most 1")
        return probabilities


def _length(given: Trajectory) -> int:
    try:
        length, observations = len(given.actions), len(given.observations)
    except TypeError:
        raise InputError("A trajectory's observations and actions must be sequences.") from None
    if length == 0 or observations != length + 1:
        raise InputError(
            f"The trajectory has {observations:,} observations and {length:,} actions. It needs at "
            "least one action, and one more observation: the last is the one on which it ended."
        )
    return length


def _each(name: str, items: Any, convert: Callable[[Any], object]) -> list[Any]:
    found = []
    try:
        for item in items:
            found.append(convert(item))
    except InputError as error:
        raise InputError(f"In the trajectory's {name}[{len(found)}]: {error}") from None
    return found


def _per_step(name: str, given: Any, length: int) -> Floats:
    found = numbers(f"The trajectory's {name}", given)
    if found.shape not in ((length,), (length, 1)):
        raise InputError(
            f"The trajectory has {length:,} actions, so it needs {length:,} {name}, one number for "
            f"each. They have the shape {found.shape}."
        )
    return found.ravel()


def _require(name: str, items: Any, valid: Bools, otherwise: str) -> None:
    """`valid` has a flag, or a row of flags, for each item."""
    if np.count_nonzero(valid) < valid.size:  # `all` takes several times as long.
        t = np.argwhere(~valid)[0, 0]
        raise InputError(f"The trajectory's {name}[{t}] is {items[t]}, {otherwise}.")
