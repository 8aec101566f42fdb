"""A Markov decision process given as arrays."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

from ...core import (
    Bools,
    Floats,
    InputError,
    Ints,
    Model,
    compilable,
    integer,
    one_of,
    validated_field,
)
from ...core.capabilities.model import flags
from ...core.errors import numbers
from ...support.array_files import array_option
from .axis_order import read_transitions
from .model_arrays import AXES, ModelArray, is_table, load_model_array
from .model_rewards import read_rewards
from .sampled import Masked


def _axes_option(name: str, value: str | Sequence[str]) -> list[str]:
    words = re.findall(r"\w+", value) if isinstance(value, str) else list(value)
    axes = [one_of("axis", "next" if word == "next_state" else word, AXES) for word in words]
    if len(set(axes)) != len(axes):
        raise InputError(f"{name} names an axis twice: {value!r}.")
    return axes


def _flags_option(name: str, value: Any) -> Bools:
    return flags(name, array_option(name, value))


def _terminal_option(name: str, value: Any) -> list[int] | list[bool]:
    # A file must hold flags: MATLAB and R would count its states from 1.
    if isinstance(value, str | Path):
        value = _flags_option(name, value)
    listed = np.ravel(sorted(value) if isinstance(value, set | frozenset) else value)
    if listed.dtype == bool:
        return listed.tolist()
    return [integer(f"Each {name} state", state) for state in listed.tolist()]


def _start_option(name: str, value: Any) -> int | Floats:
    if isinstance(value, str | Path):
        return array_option(name, value).ravel()
    return numbers(name, value).ravel() if np.ndim(value) else integer(name, value)


def _same_file(one: Any, other: Any) -> bool:
    paths = [path for path in (one, other) if isinstance(path, str | Path)]
    return len(paths) == 2 and all(map(os.path.isfile, paths)) and os.path.samefile(*paths)


@compilable(strict=True)
@attrs.define(eq=False)
class MatrixMDP(Masked):
    """An MDP from dense or sparse arrays, from a table of transitions, or from files of those.

    A file is .npy, .npz, .mat (up to version 7), .csv, .tsv or .txt. In an archive, an array has
    its option's name, or P or T for transitions and R for rewards, or is the only one.

    Args:
        transitions: an array with three axes; a list of SciPy sparse matrices, which stay sparse;
            square matrices stacked one below another; a dictionary of columns; or a file.
        axes: the axis order of `transitions`, such as "next,state,action". Needed if several fit.
        rewards: with one axis, by state entered; with two, by state and action; with three, by
            transition, in the order of `axes`. By default, read from the file of `transitions`.
        reward_axes: the axis order of `rewards`, such as "state" for rewards by state left.
        terminal: the states that end an episode, listed or as a flag for each state. Their own rows
            and rewards are not used. By default, those that no action leaves and that pay nothing.
        start: a state or a distribution. By default, uniform over the other states.
        legal: a flag for each `[state, action]`. An action whose row is all zeros is illegal too.

    Raises:
        InputError: the arrays do not fit together, or can be read in two ways.
    """

    transitions: ModelArray | Path
    axes: str | list[str] | None = validated_field(None, _axes_option)
    rewards: ModelArray | Path | None = None
    reward_axes: str | list[str] | None = validated_field(None, _axes_option)
    terminal: list[int] | Path | None = validated_field(None, _terminal_option)
    start: int | Floats | Path | None = validated_field(None, _start_option)
    legal: Bools | Path | None = validated_field(None, _flags_option)

    example: ClassVar[dict[str, Any]] = {
        "transitions": [[[0.5, 0.5], [0.9, 0.1]], [[0, 1], [0, 1]]],
        "axes": "state,action,next",
        "rewards": [1, 0],
    }

    def build(self) -> Model:
        """Returns the model that the options describe."""
        given = self._load_arrays()
        table, sizes = read_transitions(given, self.axes, self._used_pairs)
        paid = given if self.rewards is None else self.rewards
        rewards = read_rewards(paid, self.reward_axes, table, sizes)
        done = flags("The column terminated", table.get("terminated", np.zeros(len(rewards))))
        states, actions = sizes["state"], sizes["action"]
        state, action, next_state = (table[axis] for axis in AXES)
        kept = self._used_pairs(states, actions)[state, action] & (table["probability"] > 0)
        rows = np.flatnonzero(kept)[np.lexsort((next_state[kept], action[kept], state[kept]))]
        state, action, next_state = state[rows], action[rows], next_state[rows]
        rewards, done = rewards[rows], done[rows]

        acts = np.bincount(state, minlength=states) > 0
        ends = self._declared_terminal(states)
        if self.terminal is None:
            ends = _find_absorbing(states, state, next_state, rewards, done)
        # What the arrays say of terminal states is never used, so their actions simply stay put.
        live = ~ends[state]
        idle = np.flatnonzero(ends.repeat(actions))
        return Model(
            actions,
            np.append((state * actions + action)[live], idle),
            np.append(table["probability"][rows][live], np.ones(len(idle))),
            np.append(next_state[live], idle // actions),
            np.append(rewards[live], np.zeros(len(idle))),
            np.append((ends[next_state] | done)[live], np.ones(len(idle), bool)),
            self._start_distribution(acts & ~ends),
        )

    def _load_arrays(self) -> Any:
        """Reads the files, so that a checkpoint holds their numbers. Returns the transitions."""
        source = self.transitions
        self.transitions = given = load_model_array("transitions", source)
        if self.rewards is None and not (is_table(given) and "reward" in given):
            if not isinstance(source, str | Path):
                raise InputError("The option rewards is required.")
            self.rewards = source
        if self.rewards is not None:
            shared = _same_file(source, self.rewards)
            self.rewards = load_model_array("rewards", self.rewards, shared)
        return given

    def _used_pairs(self, states: int, actions: int) -> Bools:
        """Flags `[state, action]` for the legal actions of states not declared terminal."""
        legal = np.ones((states, actions), bool) if self.legal is None else np.asarray(self.legal)
        if legal.shape != (states, actions):
            raise InputError(
                f"legal must have the shape {states, actions}, [state, action], not {legal.shape}."
            )
        return legal & ~self._declared_terminal(states)[:, None]

    def _declared_terminal(self, states: int) -> Bools:
        """Flags the states that the option `terminal` names."""
        given = np.array(self.terminal or [], None if self.terminal else int)
        zero_one = bool((given <= 1).all())
        # As a list of states, so many 0s and 1s would repeat a state or leave none to start in.
        if zero_one and len(given) == states:
            return given == 1
        if given.dtype == bool or (zero_one and len(set(given.tolist())) < len(given)):
            raise InputError(f"terminal has {len(given)} flags, but there are {states} states.")
        integer("A terminal state", given.max(initial=0).item(), 0, states - 1)
        return np.isin(np.arange(states), given)

    def _start_distribution(self, live: Bools) -> Floats:
        if not live.any():
            raise InputError("Every state is terminal, so no episode can start.")
        start: Any = live / live.sum() if self.start is None else self.start
        if isinstance(start, int):
            start = np.arange(len(live)) == integer("start", start, 0, len(live) - 1)
        if start.shape != live.shape or start[~live].any():
            raise InputError(
                f"start must be a state that is not terminal, or {len(live)} probabilities with "
                "none on a terminal state."
            )
        return start


def _find_absorbing(
    count: int, state: Ints, next_state: Ints, rewards: Floats, done: Bools
) -> Bools:
    """Flags the states that no action leaves and that pay nothing. One that pays is refused."""
    leaving = state != next_state
    stays = np.bincount(state[leaving], minlength=count) == 0
    pays = np.bincount(state[rewards != 0], minlength=count) > 0
    entered = np.bincount(next_state[leaving & ~done], minlength=count) > 0
    if (unclear := stays & pays & entered)[state[~done]].any():
        first, ends = unclear.argmax(), np.flatnonzero(stays & (unclear | ~pays))
        listed = ends.tolist() if len(ends) <= 10 else f"[{first}, ...]"
        raise InputError(
            f"No action leaves state {first}, and it pays at every step. If entering it ends the "
            f"episode, give terminal = {listed}: only rewards for getting there then count. If it "
            "goes on paying, give terminal without it, such as terminal = []."
        )
    return stays & ~pays
