"""Encodes values as JSON and arrays, without their classes and without what they share.

That is enough for options, settings and the history. `state_encoding` keeps the rest too, and
`decoding` reads both. Up to format 3, this was also how a component's state was saved.

A number, string, flag or None stands for itself. Anything else is `{tag: content}`.

Tags:
    array: The number of its .npy member.
    scalar: A NumPy type's name, and the value.
    list, tuple, set, frozenset: The items.
    dict: [key, value] pairs.
    object: Its attributes, by name.
    generator, random_state, random: The state of a `Generator`, `RandomState` or `random.Random`.
    enum: The member's name.
    as_built: Nothing. A function, a space or the like stays as the constructor made it.
"""

import collections
import enum
import functools
import logging
import random
import types
from pathlib import PurePath
from typing import TypeGuard

import attrs
import gymnasium
import numpy as np

from ...core import Axes, CheckpointError, Task
from ...core.components import attributes
from .archive import Json

# What a constructor or `setup` makes again, and what learning never changes.
REBUILT = (
    *(Task, Axes, gymnasium.Space, logging.Logger, PurePath, range, type, np.ufunc, np.dtype),
    *(types.FunctionType, types.BuiltinFunctionType, types.MethodType, types.ModuleType),
    functools.partial,
)
SEQUENCES = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
ADVICE = "Keep what a component learns in arrays, numbers, strings, lists or dictionaries."


@attrs.define
class Encoder:
    """Turns values into JSON, and collects the arrays that the JSON refers to by number."""

    arrays: list[np.ndarray] = attrs.Factory(list)

    def encode(self, value: object, where: str, parents: tuple[object, ...] = ()) -> Json:
        """Encode a value and all that it holds.

        Args:
            value: Data, or an object whose attributes are such values.
            where: The value's name in error messages.
            parents: The objects that hold the value, which are not encoded again.

        Raises:
            CheckpointError: If the value holds an opaque object, such as a lock.
        """
        if is_numpy_number(value):
            return {"scalar": [value.dtype.name, value.item()]}
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            self.arrays.append(np.asarray(value))
            return {"array": len(self.arrays) - 1}
        if isinstance(value, enum.Enum):
            return {"enum": value.name}
        if isinstance(value, int | float | str | None):
            return value
        if isinstance(value, REBUILT) or any(value is parent for parent in parents):
            return {"as_built": None}
        if isinstance(value, np.random.Generator):
            return {"generator": self.encode(value.bit_generator.state, where)}
        if isinstance(value, np.random.RandomState):
            return {"random_state": self.encode(value.get_state(legacy=False), where)}
        if type(value) is random.Random:
            return {"random": self.encode(value.getstate(), where)}

        def inner(item: object, name: str = "") -> Json:
            return self.encode(item, where + name, (*parents, value))

        if isinstance(value, dict):
            return {"dict": [[inner(key), inner(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple | set | frozenset | collections.deque):
            tag = next((tag for tag, kind in SEQUENCES.items() if isinstance(value, kind)), "list")
            return {tag: [inner(item) for item in value]}
        return {"object": {k: inner(v, f".{k}") for k, v in whole_state(value, where).items()}}


def is_numpy_number(value: object) -> TypeGuard[np.generic]:
    """Whether it is a NumPy scalar that JSON can hold exactly."""
    return isinstance(value, np.generic) and value.dtype.kind in "biuf" and value.itemsize <= 8


def whole_state(value: object, where: str) -> dict[str, object]:
    """The attributes of an object that was written in Python, and so has no other state.

    Raises:
        CheckpointError: For any other object.
    """
    if any("__new__" in vars(cls) for cls in type(value).__mro__[:-1]):
        raise CheckpointError(f"Cannot save {where}, a {type(value).__name__}. {ADVICE}")
    return attributes(value)
