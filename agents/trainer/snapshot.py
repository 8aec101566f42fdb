"""Remembers what objects hold, so that they can be put back in place."""

import collections
import copy
import types
from typing import Any

import numpy as np
from gymnasium import Space

from ...core import Actions, Axes, Model, Task
from ...core.components import attributes

UNCHANGING = (int, float, str, type, types.ModuleType, Space, Actions, Axes, Model, Task)


class Snapshot:
    """The attributes, items, arrays and generators that some objects hold, however deep.

    Unlike a deep copy, it gives back the very same objects. So the compiled loop, which knows their
    addresses, and a user who holds `agent.table` both stay right.
    """

    def __init__(self, *owners: object) -> None:
        self._saved: dict[int, tuple[Any, Any]] = {}
        for owner in owners:
            self._save(owner)

    def _save(self, value: Any) -> None:
        if id(value) in self._saved or isinstance(value, UNCHANGING):
            return
        if isinstance(value, np.random.Generator):
            self._saved[id(value)] = value, value.bit_generator.state
        elif isinstance(value, np.ndarray):
            if value.flags.writeable:
                self._saved[id(value)] = value, value.copy()
        else:
            is_container = isinstance(value, dict | list | set | tuple | collections.deque)
            held: Any = copy.copy(value) if is_container else attributes(value)
            self._saved[id(value)] = value, held
            for item in held.values() if isinstance(held, dict) else held:
                self._save(item)

    def restore(self) -> None:
        """Make everything as it was."""
        for value, held in self._saved.values():
            if isinstance(value, np.ndarray):
                value[...] = held
            elif isinstance(value, np.random.Generator):
                value.bit_generator.state = held
            elif isinstance(value, dict | set):
                value.clear()
                value.update(held)
            elif isinstance(value, list | collections.deque):
                value.clear()
                value.extend(held)
            elif not isinstance(value, tuple):
                for name in attributes(value).keys() - held.keys():
                    object.__delattr__(value, name)
                for name, item in held.items():
                    object.__setattr__(value, name, item)
