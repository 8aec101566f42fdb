"""Between a `Trajectory`, in the user's own elements, and the loop's `EpisodeBuffer`."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, cast

import numpy as np
from gymnasium.spaces import Discrete

from ...core import (
    Actions,
    Axes,
    Bools,
    Floats,
    InputError,
    Ints,
    Mask,
    StoredEpisode,
    Task,
    Trajectory,
    flag,
)
from ...core.capabilities import update_interval
from ...core.components import display_name
from ...core.errors import numbers
from ...core.spaces.masks import is_ambiguous, write_mask
from ..control.buffer import CAPPED, RUNNING, TERMINATED, TRUNCATED, EpisodeBuffer
from ..observations import holds_mask, legal_in_rows
from .components import AgentComponents


def trajectory_of(buffer: EpisodeBuffer, components: AgentComponents) -> Trajectory:
    """The episode in the buffer, in the elements of the user's own spaces."""
    length, axes = int(buffer.length[0]), components.task.axes
    return Trajectory(
        [axes.unflatten(row, exact=True) for row in buffer.observations[: length + 1]],
        [components.actions.nth(action) for action in buffer.actions[:length].tolist()],
        buffer.rewards[:length].copy(),
        terminated=bool(buffer.ending[0] == TERMINATED),
        masks=_written_masks(buffer.masks[: length + 1], components),
        probabilities=buffer.behaviour[:length].copy(),
        capped=bool(buffer.ending[0] == CAPPED),
        exploration=float(buffer.exploration[0]),
    )


def _written_masks(masks: Bools, components: AgentComponents) -> Bools | list[Mask] | None:
    """A row of flags for each observation, unless such a row would be ambiguous."""
    if not components.settings.masks:
        return None
    shape = components.actions.shape
    return [write_mask(mask, shape) for mask in masks] if is_ambiguous(shape) else masks.copy()


class FlatTrajectory(NamedTuple):
    """A trajectory that has been checked, with its observations flat and its actions numbered."""

    observations: Floats
    actions: Ints
    rewards: Floats
    masks: Bools | None
    behaviour: Floats
    ending: int
    """`RUNNING` for a segment, after which the episode goes on."""
    exploration: float | None

    @classmethod
    def of(cls, episode: StoredEpisode) -> "FlatTrajectory":
        """A stored episode, ready to be learned from again."""
        ending = TERMINATED if episode.terminated else TRUNCATED
        return cls(*episode[:4], np.ones(len(episode.actions)), ending, None)

    def append_to(self, buffer: EpisodeBuffer, task: Task) -> "FlatTrajectory | None":
        """Add its steps to the episode in the buffer, or begin a new one there.

        Returns:
            In a continuing task, the steps that belong to the next period, if there are any.
        """
        if buffer.is_over():
            buffer.begin(from_actor=False, from_own_policy=self.exploration is not None)
            buffer.exploration[0] = math.nan if self.exploration is None else self.exploration
        start = int(buffer.length[0])
        count = min(len(self.actions), task.max_steps - start)
        steps, rows = slice(start, start + count), slice(start, start + count + 1)
        buffer.observations[rows] = self.observations[: count + 1]
        buffer.masks[rows] = True if self.masks is None else self.masks[: count + 1]
        buffer.actions[steps], buffer.rewards[steps] = self.actions[:count], self.rewards[:count]
        buffer.behaviour[steps] = self.behaviour[:count]
        # In order, as the actor adds them.
        buffer.total[0] = functools.reduce(
            operator.add, self.rewards[:count].tolist(), buffer.total.item()
        )
        buffer.length[0], buffer.ending[0] = steps.stop, self.ending
        if task.continuing and steps.stop == task.max_steps:
            buffer.ending[0] = TRUNCATED
        if count == len(self.actions):
            return None
        arrays = (None if array is None else array[count:] for array in self[:5])
        return FlatTrajectory(*arrays, self.ending, self.exploration)  # pyright: ignore


def check_trajectories(
    trajectories: Iterable[Trajectory], components: AgentComponents, buffer: EpisodeBuffer
) -> Iterator[FlatTrajectory]:
    """Each one flattened. After a segment, the next must go on from where that stopped.

    Raises:
        InputError: for one that this agent cannot learn from, naming the cause.
    """
    steps = 0 if buffer.is_over() else int(buffer.length[0])
    place, most = buffer.observations[steps].copy(), components.task.max_steps
    for trajectory in trajectories:
        flat = _flatten(trajectory, components)
        if steps and not np.array_equal(flat.observations[0], place):
            raise InputError(
                f"The trajectory starts at {flat.observations[0].tolist()}, and the last segment "
                f"stopped at {place.tolist()}. To leave an episode, end it with truncated=True."
            )
        steps += len(flat.actions)
        if steps > most and not components.task.continuing:
            raise InputError(f"The trajectory has {steps:,} steps, and max_steps is {most:,}.")
        steps, place = steps if flat.ending == RUNNING else 0, flat.observations[-1]
        yield flat


def _flatten(given: object, components: AgentComponents) -> FlatTrajectory:
    if not isinstance(given, Trajectory):
        raise InputError(f"learn takes a Trajectory, or several, not {type(given).__name__}.")
    length, ending = _length(given), _ending(given, components)
    bootstraps = ending != TERMINATED and components.settings.truncation == "bootstrap"
    rows = _rows(given, components.task.axes, length + (bootstraps or ending == RUNNING))
    actions = _action_numbers(given, components.actions)
    rewards = _per_step("rewards", given.rewards, length)
    _require("rewards", rewards, np.isfinite(rewards), "which is not finite")
    masks = _masks(given, rows, ending, components)
    if masks is not None:
        legal = masks[np.arange(length), actions]
        _require("actions", given.actions, legal, "which is illegal by that step's mask")
    behaviour = _behaviour(given, components)
    return FlatTrajectory(rows, actions, rewards, masks, behaviour, ending, given.exploration)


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


def _ending(given: Trajectory, components: AgentComponents) -> int:
    continuing = components.task.continuing
    if given.terminated is not None and flag("terminated", given.terminated):
        if continuing:
            raise InputError("The trajectory terminated, and this agent has continuing=True.")
        return TERMINATED
    if flag("truncated", given.truncated):
        return CAPPED if given.capped else TRUNCATED
    if not (continuing or update_interval(components.estimator)):
        raise InputError(
            "The trajectory is neither terminated nor truncated, so it is not over, and the "
            f"estimator {display_name(components.estimator)} needs whole episodes. Say how it "
            "ended, as in terminated=True."
        )
    return RUNNING


def _behaviour(given: Trajectory, components: AgentComponents) -> Floats:
    if given.probabilities is None:
        if components.target is not None:
            raise InputError(
                "An off-policy estimator needs the trajectory's `probabilities`: for each step, "
                "the chance with which its action was taken, as in agent.probabilities."
            )
        return np.ones(len(given))
    probabilities = _per_step("probabilities", given.probabilities, len(given))
    valid = (probabilities > 0) & (probabilities <= 1 + 1e-6)
    _require("probabilities", probabilities, valid, "and must be above 0 and at most 1")
    return probabilities


def _rows(given: Trajectory, axes: Axes, used: int) -> Floats:
    """Only those that are `used` need a cell: an episode may end outside the space."""
    if _are_ints_in(axes.space, given.observations):
        return np.array(given.observations, float)[:, None]
    try:
        rows = np.array(given.observations, float).reshape(len(given) + 1, len(axes))
    except (TypeError, ValueError):  # They are nested, or one of them is at fault.
        rows = np.array(_each("observations", given.observations, axes.flatten))
    if not _all(finite := np.isfinite(rows)):
        _require("observations", rows, np.asarray(finite.all(axis=1)), "which is not finite")
    # What the agent played, its discretizer has taken already.
    checked = given.exploration is None and np.count_nonzero(axes.discrete)
    if checked and not _all(inside := axes.holds(rows[:used])):
        _require("observations", rows, inside, f"which is not in {axes.space}")
    return rows


def _action_numbers(given: Trajectory, actions: Actions) -> Ints:
    if _are_ints_in(actions.axes.space, given.actions):
        return np.array(given.actions, np.int64)
    return np.array(_each("actions", given.actions, actions.number), np.int64)


def _are_ints_in(space: object, items: Any) -> bool:
    """The commonest case, for which NumPy's checks would take longer than the learning."""
    plain = type(space) is Discrete and not space.start and set(map(type, items)) == {int}
    return plain and min(items) >= 0 and max(items) < cast(Discrete, space).n


def _masks(
    given: Trajectory, rows: Floats, ending: int, components: AgentComponents
) -> Bools | None:
    """The trajectory's, or else those that its observations hold, as in training."""
    actions, axes, length = components.actions, components.task.axes, len(given)
    if given.masks is None:
        obeyed = components.settings.masks and holds_mask(axes)
        return legal_in_rows(axes, actions, rows) if obeyed else None
    if not components.settings.masks:
        raise InputError("The trajectory has masks, and this agent has masks=False.")
    listed = _each("masks", given.masks, actions.mask)
    if len(listed) not in (length, length + 1):
        raise InputError(f"The trajectory has {length:,} actions and {len(listed):,} masks.")
    if len(listed) == length and ending == RUNNING:
        raise InputError("A segment needs a mask for each observation, its last one too.")
    return np.array([*listed, actions.mask(None)][: length + 1])


def _all(flags: Bools) -> bool:
    """As `flags.all()`, which takes several times as long on a short array."""
    return np.count_nonzero(flags) == flags.size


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
    if not _all(valid):
        t = int(valid.argmin())
        raise InputError(f"The trajectory's {name}[{t}] is {items[t]}, {otherwise}.")
