"""Between a `Trajectory`, in the user's own elements, and the loop's `EpisodeBuffer`."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core import Axes, InputError, Trajectory
from ...core.arrays import Bools, Floats, Ints
from ...core.validation import flag, numbers
from ..control.buffer import CAPPED, TERMINATED, TRUNCATED, EpisodeBuffer
from .components import AgentComponents


def trajectory_of(trace: EpisodeBuffer, parts: AgentComponents) -> Trajectory:
    length, axes = int(trace.length[0]), parts.task.axes
    return Trajectory(
        [axes.unflatten(row, exact=True) for row in trace.observations[: length + 1]],
        [parts.actions.nth(action) for action in trace.actions[:length].tolist()],
        trace.rewards[:length].copy(),
        terminated=bool(trace.ending[0] == TERMINATED),
        masks=trace.masks[: length + 1].copy() if parts.settings.masks else None,
        probabilities=trace.behaviour[:length].copy(),
        capped=bool(trace.ending[0] == CAPPED),
        exploration=float(trace.exploration[0]),
    )


class Checked(NamedTuple):
    """A trajectory that this agent can learn from, flattened."""

    observations: Floats
    actions: Ints
    rewards: Floats
    masks: Bools | None
    behaviour: Floats
    ending: int
    exploration: float | None

    @classmethod
    def of(cls, given: object, parts: AgentComponents) -> "Checked":
        if not isinstance(given, Trajectory):
            raise InputError(f"learn takes a Trajectory, or several, not {type(given).__name__}.")
        length = _length(given, parts.task.max_steps)
        terminated = given.terminated is not None and flag("terminated", given.terminated)
        last_counts = not terminated and parts.settings.truncation == "bootstrap"
        rows = _rows(given, parts.task.axes, length + last_counts)
        actions = np.array(_each("actions", given.actions, parts.actions.number), np.int64)
        rewards = _per_step("rewards", given.rewards, length)
        _require("rewards", rewards, np.isfinite(rewards), "which is not finite")
        if given.probabilities is not None:
            chances = _per_step("probabilities", given.probabilities, length)
            valid = (chances > 0) & (chances <= 1 + 1e-6)
            _require("probabilities", chances, valid, "and must be above 0 and at most 1")
        elif parts.target is None:
            chances = np.ones(length)
        else:
            raise InputError(
                "An off-policy estimator needs the trajectory's `probabilities`: for each step, "
                "the chance with which its action was taken, as in agent.probabilities."
            )
        if not (terminated or flag("truncated", given.truncated)):
            raise InputError(
                "The trajectory is neither terminated nor truncated, so it is not over. Say how it "
                "ended, as in terminated=True."
            )
        ending = TERMINATED if terminated else CAPPED if given.capped else TRUNCATED
        masks = _masks(given, actions, parts)
        return cls(rows, actions, rewards, masks, chances, ending, given.exploration)

    def fill(self, trace: EpisodeBuffer) -> None:
        length = len(self.actions)
        trace.observations[: length + 1], trace.actions[:length] = self.observations, self.actions
        trace.rewards[:length], trace.behaviour[:length] = self.rewards, self.behaviour
        trace.masks[: length + 1] = True if self.masks is None else self.masks
        trace.step[0], trace.length[0], trace.ending[0] = 0, length, self.ending
        trace.total[0] = self.rewards.cumsum()[-1]  # In order, as the actor adds them.
        trace.located[0], trace.own[0] = False, self.exploration is not None
        trace.exploration[0] = math.nan if self.exploration is None else self.exploration


def _length(given: Trajectory, most: int) -> int:
    try:
        length, observations = len(given.actions), len(given.observations)
    except TypeError:
        raise InputError("A trajectory's observations and actions must be sequences.") from None
    if length == 0 or observations != length + 1:
        raise InputError(
            f"The trajectory has {observations:,} observations and {length:,} actions. It needs at "
            "least one action, and one more observation: the last is the one on which it ended."
        )
    if length > most:
        raise InputError(f"The trajectory has {length:,} steps, and max_steps is {most:,}.")
    return length


def _rows(given: Trajectory, axes: Axes, used: int) -> Floats:
    """Only those that are `used` need a cell: an episode may end outside the space."""
    rows = np.array(_each("observations", given.observations, axes.flatten))
    _require("observations", rows, np.asarray(np.isfinite(rows).all(axis=1)), "which is not finite")
    if given.exploration is None:  # What the agent played, its discretizer has taken already.
        _require("observations", rows, axes.holds(rows[:used]), f"which is not in {axes.space}")
    return rows


def _masks(given: Trajectory, actions: Ints, parts: AgentComponents) -> Bools | None:
    if given.masks is None:
        return None
    if not parts.settings.masks:
        raise InputError("The trajectory has masks, and this agent has masks=False.")
    length, listed = len(actions), _each("masks", given.masks, parts.actions.mask)
    if len(listed) not in (length, length + 1):
        raise InputError(f"The trajectory has {length:,} actions and {len(listed):,} masks.")
    masks = np.array([*listed, parts.actions.mask(None)][: length + 1])
    legal = masks[np.arange(length), actions]
    _require("actions", list(given.actions), legal, "which is illegal by that step's mask")
    return masks


def _each(name: str, items: Any, convert: Any) -> list[Any]:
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
    if not valid.all():
        t = int(valid.argmin())
        raise InputError(f"The trajectory's {name}[{t}] is {items[t]}, {otherwise}.")
