"""Remembers what objects hold, so that they can be put back in place."""

import collections
import math
from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any

import numpy as np
from gymnasium import Space

from ...core import Actions, Axes, Model, Task
from ...core.components import attributes

UNCHANGING = (int, float, str, np.generic, type, type(None), Space, Actions, Axes, Model)


class Snapshot:
    """The attributes, items, arrays and generators that some objects hold, however deep.

    Unlike a deep copy, it gives back the very same objects. So the compiled loop, which knows their
    addresses, and a user who holds `agent.table` both stay right.

    Attributes:
        is_whole: False if they hold more than `most_bytes` in arrays, or something whose state
            cannot be seen, such as a function or an object written in C.
        arrays: All the arrays that they hold.
    """

    def __init__(self, *owners: object, most_bytes: float = math.inf) -> None:
        self.is_whole, self._room = True, most_bytes
        self.arrays: list[np.ndarray] = []
        self._seen: dict[int, object] = {}
        self._steps: list[Callable[[], object]] = []
        self._save(owners)

    def restore(self) -> None:
        """Make everything as it was."""
        for step in self._steps:
            step()

    def _save(self, value: Any) -> None:
        if id(value) in self._seen or isinstance(value, UNCHANGING):
            return
        self._seen[id(value)], steps, held = value, self._steps, ()
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
            self._room -= value.nbytes
            self.is_whole &= self._room >= 0 and not value.dtype.hasobject
            if value.flags.writeable and self._room >= 0:
                steps.append(partial(value.__setitem__, ..., value.copy()))
        elif isinstance(value, np.random.Generator):
            steps.append(partial(setattr, value.bit_generator, "state", value.bit_generator.state))
        elif isinstance(value, dict | set | list | collections.deque):
            refill = value.update if isinstance(value, dict | set) else value.extend
            steps += (
                value.clear,
                partial(refill, dict(value) if isinstance(value, dict) else [*value]),
            )
            held = value.values() if isinstance(value, dict) else value
        elif isinstance(value, Task):  # A component may yet ask it for the seed.
            self.is_whole = False
        elif isinstance(value, MethodType):
            held = (value.__self__,)
        elif isinstance(value, tuple):
            held = value
        elif all(map(_is_written_in_python, type(value).__mro__[:-1])):
            fields, own = attributes(value), getattr(value, "__dict__", {})
            steps += [partial(object.__setattr__, value, n, fields[n]) for n in fields.keys() - own]
            held = (own, *fields.values()) if hasattr(value, "__dict__") else fields.values()
        else:
            self.is_whole = False
        for item in held:
            self._save(item)


def _is_written_in_python(cls: type) -> bool:
    """Only such a class keeps all the state of its objects in their attributes."""
    return isinstance(vars(cls).get("__module__"), str) and "__new__" not in vars(cls)
