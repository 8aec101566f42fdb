"""Calls a component's methods in CPython and compiled, and compares all that they did."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np
from hypothesis import strategies as st

from ..agents.compiler import is_switched_off, kernel_for
from ..core import Actions, Axes, ComponentError, Floats, Table, compilable
from ..core.capabilities import has, overlap_of
from ..core.components import attributes, is_compilable
from . import strategies
from .checks import Check, CheckSkipped, Example, define_check, require, skip_if
from .component import ComponentUnderTest
from .discretizers import random_episodes
from .estimators import episodes_for
from .improvers import with_any_choice
from .learner import Learner

TOLERANCE = 1e-12


def _store_nothing(result: Floats, returned: Any) -> None:
    pass


def _store_number(result: Floats, returned: Any) -> None:
    result[0] = returned


def _store_step(result: Floats, returned: Any) -> None:
    result[0], result[1], result[2] = returned


STORES = dict.fromkeys(("at", "cell", "exploration"), _store_number) | {"step": _store_step}


@compilable
@attrs.frozen(eq=False)
class MethodCall:
    """One call with fixed arguments, as an object that `kernel_for` can compile."""

    method: Any
    arguments: tuple[Any, ...]
    store: Any
    result: Floats = attrs.Factory(lambda: np.zeros(3))

    def run(self) -> None:
        self.store(self.result, self.method(*self.arguments))


def _arrays(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray):
        yield name, value
    elif isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _arrays(item, f"{name}[{index}]")
    elif is_compilable(value := getattr(value, "__self__", value)):
        for key, held in attributes(value).items():
            yield from _arrays(held, key)


def _compare(component: Any, name: str, *arguments: Any) -> Floats:
    """Call a method in CPython, and compiled on a copy, and compare. Returns CPython's result.

    An optional method that the component lacks is passed over.
    """
    python = MethodCall(getattr(component, name, None), arguments, STORES.get(name, _store_nothing))
    if python.method is None:
        return python.result
    compiled = copy.deepcopy(python)
    kernel = kernel_for(compiled)
    kernel.compile(draft=True)
    try:
        python.run()
    except ComponentError:
        raise CheckSkipped("It refused every example.") from None
    kernel()
    for (what, expected), (_, found) in zip(_arrays(python), _arrays(compiled), strict=True):
        if np.array_equal(expected, found):
            continue
        scale = np.abs(expected[np.isfinite(expected)] * 1.0).max(initial=0)
        differs = ~np.isclose(expected, found, 0, TOLERANCE * scale, equal_nan=True)
        one, other = expected[differs][:6].tolist(), found[differs][:6].tolist()
        require(not one, f"After `{name}`, {what} has {one} in CPython, {other} compiled.")
    return python.result


def compare_environment(tested: ComponentUnderTest, example: Example) -> None:
    env, rng = tested.build(), np.random.default_rng(example.draw("seed", st.integers(0, 99)))
    observation = np.zeros(len(Axes.of(env.observation_space)))
    actions = Actions.of(env.action_space).count
    starts = ("reset", "reset_anywhere") if has(env, "reset_anywhere") else ("reset",)
    _compare(env, example.choose("start", starts), observation, rng)
    sequences = st.lists(st.integers(0, actions - 1), min_size=1, max_size=8)
    for drawn in example.draw("actions", sequences):
        mask = np.ones(actions, bool)
        _compare(env, "legal_actions", observation, mask)
        action = drawn if mask[drawn] else int(mask.argmax())
        _, terminated, truncated = _compare(env, "step", action, observation, rng)
        if terminated or truncated:
            break


def compare_discretizer(tested: ComponentUnderTest, example: Example) -> None:
    discretizer, task = tested.set_up_for_example(example)
    size = discretizer.cells
    if has(discretizer, "refine") and example.choose("refined", (False, False, False, True)):
        table = Table.zeros(size, task.actions)
        for episode in random_episodes(discretizer, task, table, 30):
            _compare(discretizer, "refine", table, episode)
    observations = strategies.observations(task.axes.space, beyond=True)
    observation = example.draw("observation", observations)
    _compare(discretizer, "admit", observation)
    _compare(discretizer, "cells_of", observation, np.zeros(overlap_of(discretizer), np.int64))
    _compare(discretizer, "features", observation, np.zeros(size))
    _compare(discretizer, "cell", observation)


def compare_estimator(tested: ComponentUnderTest, example: Example) -> None:
    estimator, task = tested.set_up_for_example(example, actions=[3])
    learner = Learner.of(estimator, task)
    for name in ("episode", "next episode"):
        episode = example.draw(name, episodes_for(estimator, task))
        for segment in learner.segments(episode):
            _compare(estimator, "update", learner.table, segment)


def compare_improver(tested: ComponentUnderTest, example: Example) -> None:
    improver, choice = with_any_choice(tested, example)
    _compare(improver, "begin_episode", choice.episode, choice.rng)
    _compare(improver, "exploration", choice)
    _compare(improver, "marginal", choice, np.zeros(len(choice.values)))
    _compare(improver, "probabilities", choice, np.zeros(len(choice.values)))


def compare_schedule(tested: ComponentUnderTest, example: Example) -> None:
    episode = example.draw("episode", strategies.lifetimes())
    _compare(tested.build(), "at", episode, example.choose("visits", (0, episode)))


def engines_agree(compare: Callable[[ComponentUnderTest, Example], None]) -> Check:
    """The check for the kind whose methods `compare` calls. An object of two kinds gets two."""

    def check_engines_agree(tested: ComponentUnderTest, example: Example) -> None:
        """Marked `@compilable`, it compiles, and each call gives what CPython gives, to 1e-12."""
        skip_if(not is_compilable(tested.build()), "It is not marked @compilable.")
        skip_if(is_switched_off(), "Numba is switched off.")
        compare(tested, example)

    return define_check(15)(check_engines_agree)
