"""A Markov decision process given as arrays."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs
import numpy as np

from ...core import InputError, Model, compilable
from ...core.arrays import Bools, Floats, Ints
from ...core.files import array_option
from ...core.model import flags
from ...core.validation import integer, numbers, one_of, validated_field
from .readings import read_rewards, read_transitions
from .sampled import Masked
from .tensors import AXES, Plain, is_table, plain


def _order(name: str, value: str | Sequence[str]) -> list[str]:
    words = re.findall(r"\w+", value) if isinstance(value, str) else list(value)
    axes = [one_of("axis", "next" if word == "next_state" else word, AXES) for word in words]
    if len(set(axes)) != len(axes):
        raise InputError(f"{name} names an axis twice: {value!r}.")
    return axes


def _flags(name: str, value: Any) -> Bools:
    return flags(name, array_option(name, value))


def _terminal(name: str, value: Any) -> list[int] | list[bool]:
    # A file must hold flags: MATLAB and R would count its states from 1.
    if isinstance(value, str | Path):
        value = _flags(name, value)
    listed = np.ravel(sorted(value) if isinstance(value, set | frozenset) else value)
    if listed.dtype == bool:
        return listed.tolist()
    return [integer(f"Each {name} state", state) for state in listed.tolist()]


def _start(name: str, value: Any) -> int | Floats:
    if isinstance(value, str | Path):
        return array_option(name, value).ravel()
    return numbers(name, value).ravel() if np.ndim(value) else integer(name, value)


def _same_file(one: Any, other: Any) -> bool:
    paths = [path for path in (one, other) if isinstance(path, str | Path)]
    return len(paths) == 2 and all(map(os.path.isfile, paths)) and os.path.samefile(*paths)


@compilable
@attrs.define(eq=False)
class MatrixMDP(Masked):
    """An MDP from dense or sparse arrays, from a table of transitions, or from files of those.

    `axes` states the order of `transitions`, such as "next,state,action", where more than one
    fits. `rewards` are by state entered (1 axis), by pair (2) or by transition (3); `reward_axes`
    states their order. `terminal` lists or flags the states that end an episode: by default, those
    that no action leaves and that pay nothing. `start` is a state or a distribution: by default,
    uniform over the other states. An action is illegal where its row is all zeros, or where
    `legal[state, action]` is false.
    """

    transitions: Plain | Path
    axes: str | list[str] | None = validated_field(None, _order)
    rewards: Plain | Path | None = None
    reward_axes: str | list[str] | None = validated_field(None, _order)
    terminal: list[int] | Path | None = validated_field(None, _terminal)
    start: int | Floats | Path | None = validated_field(None, _start)
    legal: Bools | Path | None = validated_field(None, _flags)

    example: ClassVar[dict[str, Any]] = {
        "transitions": [[[0.5, 0.5], [0.9, 0.1]], [[0, 1], [0, 1]]],
        "axes": "state,action,next",
        "rewards": [1, 0],
    }

    def build(self) -> Model:
        given = self._load()
        moves, axes = read_transitions(given, self.axes, self._used)
        paid = read_rewards(
            given if self.rewards is None else self.rewards, self.reward_axes, axes, moves
        )
        done = np.zeros(len(paid), bool)
        if is_table(given) and "terminated" in given:
            done = flags("The column terminated", given["terminated"])
        states, actions = moves.sizes["state"], moves.sizes["action"]
        state, action, after = (moves.indices[axis] for axis in AXES)
        kept = self._used(states, actions)[state, action] & (moves.values > 0)
        rows = np.flatnonzero(kept)[np.lexsort((after[kept], action[kept], state[kept]))]
        state, action, after = state[rows], action[rows], after[rows]
        paid, done = paid[rows], done[rows]

        acts = np.bincount(state, minlength=states) > 0
        ends = self._listed(states)
        if self.terminal is None:
            ends = _absorbing(states, state, after, paid, done)
        # What the arrays say of terminal states is never used, so their actions simply stay put.
        live = ~ends[state]
        idle = np.flatnonzero(ends.repeat(actions))
        return Model(
            actions,
            np.append((state * actions + action)[live], idle),
            np.append(moves.values[rows][live], np.ones(len(idle))),
            np.append(after[live], idle // actions),
            np.append(paid[live], np.zeros(len(idle))),
            np.append((ends[after] | done)[live], np.ones(len(idle), bool)),
            self._start(acts & ~ends),
        )

    def _load(self) -> Any:
        """Read the files, so that a checkpoint holds their numbers. Returns the transitions."""
        source = self.transitions
        self.transitions = given = plain("transitions", source)
        if self.rewards is None and not (is_table(given) and "reward" in given):
            if not isinstance(source, str | Path):
                raise InputError("The option rewards is required.")
            self.rewards = source
        if self.rewards is not None:
            self.rewards = plain("rewards", self.rewards, _same_file(source, self.rewards))
        return given

    def _used(self, states: int, actions: int) -> Bools:
        legal = np.ones((states, actions), bool) if self.legal is None else np.asarray(self.legal)
        if legal.shape != (states, actions):
            raise InputError(
                f"legal must have the shape {states, actions}, [state, action], not {legal.shape}."
            )
        return legal & ~self._listed(states)[:, None]

    def _listed(self, states: int) -> Bools:
        """The states that `terminal` names."""
        given = np.array(self.terminal or [], None if self.terminal else int)
        zero_one = bool((given <= 1).all())
        # As a list of states, so many 0s and 1s would repeat a state or leave none to start in.
        if zero_one and len(given) == states:
            return given == 1
        if given.dtype == bool or (zero_one and len(set(given.tolist())) < len(given)):
            raise InputError(f"terminal has {len(given)} flags, but there are {states} states.")
        integer("A terminal state", given.max(initial=0).item(), 0, states - 1)
        return np.isin(np.arange(states), given)

    def _start(self, live: Bools) -> Floats:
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


def _absorbing(count: int, state: Ints, after: Ints, paid: Floats, done: Bools) -> Bools:
    """The states that no action leaves and that pay nothing. One that pays is asked about."""
    leaving = state != after
    stays = np.bincount(state[leaving], minlength=count) == 0
    pays = np.bincount(state[paid != 0], minlength=count) > 0
    entered = np.bincount(after[leaving & ~done], minlength=count) > 0
    if (unclear := stays & pays & entered)[state[~done]].any():
        first, ends = unclear.argmax(), np.flatnonzero(stays & (unclear | ~pays))
        listed = ends.tolist() if len(ends) <= 10 else f"[{first}, ...]"
        raise InputError(
            f"No action leaves state {first}, and it pays at every step. If entering it ends the "
            f"episode, give terminal = {listed}: only rewards for getting there then count. If it "
            "goes on paying, give terminal without it, such as terminal = []."
        )
    return stays & ~pays
