"""A Markov decision process given as arrays."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

from ...core import InputError, Model, compilable
from ...core.arrays import Bools, Floats
from ...core.files import array_option
from ...core.model import TOLERANCE
from ...core.validation import checked, numbers, one_of, whole
from .sampled import Masked

AXES = ("state", "action", "next")


def _order(name: str, value: str | Sequence[str]) -> list[str]:
    words = re.findall(r"\w+", value) if isinstance(value, str) else list(value)
    axes = [one_of("axis", "next" if word == "next_state" else word, AXES) for word in words]
    if len(set(axes)) != len(axes):
        raise InputError(f"{name} names an axis twice: {value!r}.")
    return axes


def _states(name: str, value: Any) -> list[int]:
    return [whole(f"Each {name} state", state) for state in np.ravel(value).tolist()]


def _start(name: str, value: Any) -> int | Floats:
    return numbers(name, value) if np.ndim(value) else whole(name, value)


def _arranged(array: Floats, axes: Sequence[str]) -> Floats:
    """As `[state, action, next]`, with length 1 on the axes that it lacks."""
    full = [*axes, *(axis for axis in AXES if axis not in axes)]
    return array.reshape(array.shape + (1,) * (3 - array.ndim)).transpose([*map(full.index, AXES)])


@compilable
@attrs.define(eq=False)
class MatrixMDP(Masked):
    """An MDP from arrays, or from .npy or .npz files.

    `axes` states the order of `transitions`, such as "next,state,action". `rewards` are by state
    entered (1 axis), by pair (2) or by transition (3), in that same order unless `reward_axes`
    says otherwise. `terminal` lists the states that end an episode: by default, those that no
    action leaves and that pay nothing. `start` is a state or a distribution: by default, uniform
    over the other states.
    """

    transitions: Floats | Path = checked(attrs.NOTHING, array_option)
    axes: str | list[str] = checked(attrs.NOTHING, _order)
    rewards: Floats | Path = checked(attrs.NOTHING, array_option)
    reward_axes: str | list[str] | None = checked(None, _order)
    terminal: list[int] | None = checked(None, _states)
    start: int | Floats | None = checked(None, _start)

    example: ClassVar[dict[str, Any]] = {
        "transitions": [[[0.5, 0.5], [0.9, 0.1]], [[0, 1], [0, 1]]],
        "axes": "state,action,next",
        "rewards": [1, 0],
    }

    def build(self) -> Model:
        chances = self.checked_transitions()
        states, actions, _ = chances.shape
        rewards = self.checked_rewards(chances.shape)
        if self.terminal is None:
            own = np.arange(states)
            ends = ((chances[own, :, own] == 1) & (rewards[own, :, own] == 0)).all(axis=1)
        else:
            ends = self.marks("terminal", self.terminal, states)
        if ends.all():
            raise InputError("Every state is terminal, so no episode can start.")
        start = ~ends / (~ends).sum() if self.start is None else self.start
        if isinstance(start, int):
            start = self.marks("start", [start], states).astype(float)
        if start.shape != (states,) or start[ends].any():
            raise InputError(
                f"start must be a state that is not terminal, or {states} probabilities with "
                "none on a terminal state."
            )
        # What the arrays say of terminal states is never used, so those rows simply stay put.
        stay = np.eye(states, dtype=bool)[:, None]
        chances = np.where(ends[:, None, None], stay, chances)
        state, action, after = found = chances.nonzero()
        paid = np.where(ends[state], 0, rewards[found])
        pairs = state * actions + action
        return Model(actions, pairs, chances[found], after, paid, ends[after], start)

    def checked_transitions(self) -> Floats:
        array = np.asarray(self.transitions)
        if array.ndim != 3 or len(self.axes) != 3 or not array.size:
            raise InputError(
                "transitions needs three axes, and axes must name them, as in "
                f'"next,state,action". The shape is {array.shape} and axes is {self.axes}.'
            )
        if problem := self.misfit(self.axes):
            orders = itertools.permutations(AXES)
            fitting = [f'axes = "{",".join(order)}"' for order in orders if not self.misfit(order)]
            advice = f" It would fit {' or '.join(fitting)}." if fitting else ""
            raise InputError(f"Read as [{', '.join(self.axes)}], transitions {problem}.{advice}")
        return _arranged(array, self.axes)

    def misfit(self, axes: Sequence[str]) -> str | None:
        """Why the transitions are not stochastic when read in this order."""
        chances = _arranged(np.asarray(self.transitions), axes)
        if len(chances) != chances.shape[2]:
            return f"has {len(chances)} states but {chances.shape[2]} next states"
        sums, least = chances.sum(axis=2), chances.min(axis=2)
        wrong = ~((abs(sums - 1) <= TOLERANCE) & (least >= 0))
        wrong[np.isin(np.arange(len(wrong)), self.terminal or [])] = False
        if not wrong.any():
            return None
        state, action = np.argwhere(wrong)[0]
        where = f"for state {state}, action {action}"
        if least[state, action] < 0:
            return f"has a negative probability {where}"
        hint = " (if that state ends an episode, list it in terminal)" * (not sums[state].any())
        return f"sums to {sums[state, action]:.8g}, not 1, {where}{hint}"

    def checked_rewards(self, shape: tuple[int, ...]) -> Floats:
        array = np.asarray(self.rewards)
        pair = [axis for axis in self.axes if axis != "next"]
        axes = self.reward_axes or {1: ["next"], 2: pair}.get(array.ndim, self.axes)
        if array.shape != (wanted := tuple(shape[AXES.index(axis)] for axis in axes)):
            raise InputError(
                f"Read as [{', '.join(axes)}], rewards must have the shape {wanted}, not "
                f"{array.shape}. State their order in reward_axes."
            )
        return np.broadcast_to(_arranged(array, axes), shape)

    @staticmethod
    def marks(name: str, states: list[int], count: int) -> Bools:
        for state in states:
            whole(f"A {name} state", state, 0, count - 1)
        return np.isin(np.arange(count), states)
