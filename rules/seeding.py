"""Common random numbers: finds the generators that an environment draws from, and seeds them.

Nothing here has to be complete. `Simulator.check` tests whether the seeding has worked.
"""

import contextlib
import copy
import gc
import random
import sys
import types
from collections.abc import Callable
from typing import Any, TypeAlias

import attrs
import gymnasium
import numpy as np

from ..support.bytecode import names_in
from ..support.randomness import GLOBAL_GENERATORS, restored

Generator: TypeAlias = np.random.Generator | np.random.RandomState | random.Random
STRIDE = 2_654_435_761
"""Between the seeds that the generators get for one episode, so that no two draw alike."""
LIBRARIES = {*sys.stdlib_module_names, "gymnasium", "matplotlib", "numpy", "pandas", "scipy"}
"""Their modules keep no generator but the global ones, and following their code would be slow."""


@attrs.frozen
class Generators:
    """`np.random`, `random`, and the other generators that `reset(seed=...)` may leave alone."""

    others: tuple[Generator, ...] = ()

    @classmethod
    def of(cls, env: object, reset: Callable[[], object]) -> "Generators":
        """Those that `env` can reach, that it keeps through a `reset`, and that take a seed."""
        with cls().restored():
            before = _reachable(env)
            with restored(*filter(_takes_a_seed, before)):
                reset()
        kept = {id(each) for each in before} - {id(each) for each in GLOBAL_GENERATORS}
        return cls(tuple(x for x in _reachable(env) if id(x) in kept and _takes_a_seed(x)))

    def seed(self, seed: int) -> None:
        """Give each a stream of its own, fixed by `seed`."""
        np.random.seed((seed + STRIDE) % 2**32)
        random.seed(seed + 2**32)
        for number, generator in enumerate(self.others, 2):
            _seed(generator, (seed + number * STRIDE) % 2**32)

    def restored(self) -> contextlib.AbstractContextManager[None]:
        """After the block all are as they were, for some belong to the user's program."""
        return restored(*GLOBAL_GENERATORS, *self.others)


def _seed(generator: Generator, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
        return
    try:
        generator.seed(seed)
    except TypeError:  # A RandomState can seed only its usual bit generator.
        bits = vars(np.random)[generator.get_state(legacy=False)["bit_generator"]]  # pyright: ignore
        generator.set_state(bits(seed).state)  # pyright: ignore[reportAttributeAccessIssue]


def _takes_a_seed(generator: Generator) -> bool:
    """Whether the seed alone decides what a copy of it draws. A subclass may ignore it."""
    draws = []
    try:
        tried = copy.deepcopy(generator)
        for seed in (1, 2, 1):
            _seed(tried, seed)
            draws.append(tried.random())
    except Exception:  # The operating system's generator has no state, for one.
        return False
    return draws[0] == draws[2] != draws[1]


def _reachable(env: object) -> list[Generator]:
    """The generators among the objects that `env` holds, and those that its code names."""
    seen: dict[int, Any] = {}
    names, classes, waiting = {"reset", "step", "__call__", "__next__"}, {}, [env]
    while waiting:
        while waiting:
            thing: Any = waiting.pop()
            if id(thing) in seen:
                continue
            seen[id(thing)] = thing
            if type(thing) is types.FunctionType:
                names.update(own := names_in(thing.__code__))
                waiting += [*(thing.__closure__ or ()), *_named(thing, own)]
            elif issubclass(type(thing), type):
                classes |= {id(cls): cls for cls in thing.__mro__}
            elif not issubclass(type(thing), types.ModuleType | types.FrameType):
                waiting += filter(gc.is_tracked, gc.get_referents(thing))
        members = (x for cls in classes.values() for name, x in vars(cls).items() if name in names)
        waiting = [member for member in members if id(member) not in seen]
        if not waiting and "sample" in names:  # A space makes its generator at the first draw.
            spaces = [x for x in seen.values() if issubclass(type(x), gymnasium.Space)]
            waiting = [x.np_random for x in spaces if id(x.np_random) not in seen]
    return [thing for thing in seen.values() if issubclass(type(thing), Generator)]


def _named(function: types.FunctionType, names: list[str]) -> list[object]:
    """A function's defaults, and what the names in it may mean: as globals, or within a module."""
    found: list[object] = [function.__defaults__, function.__kwdefaults__]
    if not _is_library(function.__globals__):
        found += (function.__globals__.get(name, sys.modules.get(name)) for name in names)
    for thing in found:  # It grows by each module's members, and so reaches `package.module.name`.
        if type(thing) is types.ModuleType and not _is_library(vars(thing)):
            members = map(vars(thing).get, names)
            found += [x for x in members if not any(x is known for known in found)]
    return found


def _is_library(namespace: dict[str, Any]) -> bool:
    return str(namespace.get("__name__")).partition(".")[0] in LIBRARIES
