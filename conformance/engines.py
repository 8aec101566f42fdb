"""Calls a component's methods in CPython and compiled, and compares all that they did."""

import copy
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from hypothesis import strategies as st

from ..agents.compiler import is_switched_off, kernel_for
from ..core import Axes, ComponentError, Table, compilable
from ..core.actions import Actions
from ..core.arrays import Floats
from ..core.capabilities import (
    Admits,
    BeginsEpisodes,
    HasMarginal,
    HasMasks,
    Overlaps,
    Refines,
    StartsAnywhere,
    TellsExploration,
    implements,
)
from ..core.components import attributes, is_compilable
from . import strategies
from .discretizers import experience
from .estimators import episodes_for
from .promises import Example, NothingToCheck, promise, require
from .subject import Subject

AGREEMENT = 1e-12


def _ignore(result: Floats, returned: Any) -> None:
    pass


def _number(result: Floats, returned: Any) -> None:
    result[0] = returned


def _outcome(result: Floats, returned: Any) -> None:
    result[0], result[1], result[2] = returned


KEEPERS = {"at": _number, "cell": _number, "exploration": _number, "step": _outcome}


@compilable
@attrs.frozen(eq=False)
class Call:
    method: Any
    arguments: tuple[Any, ...]
    keep: Any
    result: Floats = attrs.Factory(lambda: np.zeros(3))

    def run(self) -> None:
        self.keep(self.result, self.method(*self.arguments))


def _arrays(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray):
        yield name, value
    elif isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _arrays(item, f"{name}[{index}]")
    elif is_compilable(value := getattr(value, "__self__", value)):
        for key, held in attributes(value).items():
            yield from _arrays(held, key)


def _compare(component: Any, name: str, *arguments: Any) -> Floats:
    """The component and the arguments are left as CPython leaves them."""
    python = Call(getattr(component, name), arguments, KEEPERS.get(name, _ignore))
    compiled = copy.deepcopy(python)
    kernel = kernel_for(compiled)
    kernel.compile()
    try:
        python.run()
    except ComponentError:
        raise NothingToCheck("It refused every example.") from None
    kernel()
    for (what, ours), (_, theirs) in zip(_arrays(python, ""), _arrays(compiled, ""), strict=True):
        scale = np.abs(ours[np.isfinite(ours)] * 1.0).max(initial=0)
        differs = ~np.isclose(ours, theirs, 0, AGREEMENT * scale, equal_nan=True)
        shown = f"{ours[differs][:6].tolist()} in CPython, {theirs[differs][:6].tolist()} compiled"
        require(not differs.any(), f"After `{name}`, {what} has {shown}.")
    return python.result


def _environment(subject: Subject, example: Example) -> None:
    env, rng = subject.build(), np.random.default_rng(example.draw("seed", st.integers(0, 99)))
    observation = np.zeros(len(Axes.of(env.observation_space)))
    actions = Actions.of(env.action_space).count
    starts = ("reset", "reset_anywhere") if implements(env, StartsAnywhere) else ("reset",)
    _compare(env, example.pick("start", starts), observation, rng)
    wishes = st.lists(st.integers(0, actions - 1), min_size=1, max_size=8)
    for wish in example.draw("actions", wishes):
        mask = np.ones(actions, bool)
        if implements(env, HasMasks):
            _compare(env, "legal_actions", observation, mask)
        action = wish if mask[wish] else int(mask.argmax())
        _, terminated, truncated = _compare(env, "step", action, observation, rng)
        if terminated or truncated:
            break


def _discretizer(subject: Subject, example: Example) -> None:
    discretizer, task = subject.ready(example)
    size = discretizer.cells
    if implements(discretizer, Refines) and example.pick("refined", (False, False, False, True)):
        table = Table.zeros(size, task.actions)
        for episode in experience(discretizer, task, table, 30):
            _compare(discretizer, "refine", table, episode)
    observations = strategies.observations(task.axes.space, beyond=True)
    observation = example.draw("observation", observations)
    if implements(discretizer, Admits):
        _compare(discretizer, "admit", observation)
    if implements(discretizer, Overlaps):
        _compare(discretizer, "cells_of", observation, np.zeros(discretizer.overlap, np.int64))
    _compare(discretizer, "cell", observation)


def _estimator(subject: Subject, example: Example) -> None:
    estimator, task = subject.ready(example, actions=[3])
    table = Table.zeros(task.cells, task.actions, task.columns)
    for name in ("episode", "next episode"):
        _compare(estimator, "update", table, example.draw(name, episodes_for(estimator, task)))


def _improver(subject: Subject, example: Example) -> None:
    improver, task = subject.ready(example)
    choice = example.draw("choice", strategies.choices(task.actions, task.cells))
    if implements(improver, BeginsEpisodes):
        _compare(improver, "begin_episode", choice.episode, choice.rng)
    if implements(improver, TellsExploration):
        _compare(improver, "exploration", choice)
    if implements(improver, HasMarginal):
        _compare(improver, "marginal", choice, np.zeros(task.actions))
    _compare(improver, "probabilities", choice, np.zeros(task.actions))


def _schedule(subject: Subject, example: Example) -> None:
    episode = example.draw("episode", strategies.lifetimes())
    _compare(subject.build(), "at", episode, example.pick("visits", (0, episode)))


CALLERS = {
    "environment": _environment,
    "discretizer": _discretizer,
    "estimator": _estimator,
    "improver": _improver,
    "schedule": _schedule,
}


@promise(25)
def check_engines_agree(subject: Subject, example: Example) -> None:
    """Marked `@compilable`, it compiles, and each call gives what CPython gives, to 1e-12."""
    if not is_compilable(subject.build()):
        raise NothingToCheck("It is not marked @compilable.")
    if is_switched_off():
        raise NothingToCheck("Numba is switched off.")
    CALLERS[subject.kind](subject, example)
