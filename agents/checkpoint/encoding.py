"""Encodes values as JSON and arrays, and objects by their attributes.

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
from typing import Any

import attrs
import gymnasium
import numpy as np

from ...core import Axes, CheckpointError, Task
from ...core.components import attributes
from .archive import Json, nonzero_bits

# What a constructor or `setup` makes again, and what learning never changes.
REBUILT = (
    *(Task, Axes, gymnasium.Space, logging.Logger, PurePath, range, type, np.ufunc, np.dtype),
    *(types.FunctionType, types.BuiltinFunctionType, types.MethodType, types.ModuleType),
    functools.partial,
)
SEQUENCES = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
}
AS_BUILT = {"as_built": None}
ADVICE = "Keep what a component learns in arrays, numbers, strings, lists or dictionaries."


@attrs.define
class Encoder:
    """Turns values into JSON, and collects the arrays that the JSON refers to by number."""

    arrays: list[np.ndarray] = attrs.Factory(list)

    def encode(self, value: object, where: str, inside: tuple[object, ...] = ()) -> Json:
        """Encode a value and all that it holds.

        Args:
            value: Data, or an object whose attributes are such values.
            where: The value's name in error messages.
            inside: Objects not to encode again: the value's parents, and any saved elsewhere.

        Raises:
            CheckpointError: If the value holds an opaque object, such as a lock.
        """
        if any(value is outer for outer in inside):
            return AS_BUILT
        if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            if isinstance(value, np.generic) and value.dtype.kind in "biuf" and value.itemsize <= 8:
                return {"scalar": [value.dtype.name, value.item()]}
            self.arrays.append(np.asarray(value))
            return {"array": len(self.arrays) - 1}
        if isinstance(value, enum.Enum):
            return {"enum": value.name}
        if isinstance(value, int | float | str | None):
            return value
        if isinstance(value, REBUILT):
            return AS_BUILT
        if isinstance(value, np.random.Generator):
            return {"generator": self.encode(value.bit_generator.state, where)}
        if isinstance(value, np.random.RandomState):
            return {"random_state": self.encode(value.get_state(legacy=False), where)}
        if type(value) is random.Random:
            return {"random": self.encode(value.getstate(), where)}

        def inner(item: object, name: str = "") -> Json:
            return self.encode(item, where + name, (*inside, value))

        if isinstance(value, dict):
            return {"dict": [[inner(key), inner(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple | set | frozenset | collections.deque):
            tag = next((tag for tag, kind in SEQUENCES.items() if isinstance(value, kind)), "list")
            return {tag: [inner(item) for item in value]}
        # Only an object written in Python keeps all its state in its attributes.
        if all(cls is object or "__new__" not in vars(cls) for cls in type(value).__mro__):
            return {"object": {k: inner(v, f".{k}") for k, v in attributes(value).items()}}
        raise CheckpointError(f"Cannot save {where}, a {type(value).__name__}. {ADVICE}")


@attrs.frozen
class Decoder:
    """Turns an `Encoder`'s JSON and arrays into values again."""

    arrays: list[np.ndarray]

    def decode(self, data: Json, present: Any = None) -> Any:
        """Decode plain data. `state_encoding` decodes objects.

        Args:
            data: What `Encoder.encode` gave.
            present: An array or a generator to put the value into, where it fits.

        Raises:
            CheckpointError: If the data describes an object.
        """
        if not isinstance(data, dict):
            return data
        [(tag, content)] = data.items()
        match tag:
            case "scalar":
                return np.dtype(content[0]).type(content[1])
            case "array":
                return _refilled(present, self.arrays[content])
            case "dict":
                return {self.decode(key): self.decode(item) for key, item in content}
            case "list" | "tuple" | "set" | "frozenset":
                return SEQUENCES[tag](map(self.decode, content))
            case "generator":
                state = self.decode(content)
                present = present or np.random.Generator(BIT_GENERATORS[state["bit_generator"]]())
                present.bit_generator.state = state
            case "random_state":
                present = present or np.random.RandomState()
                present.set_state(self.decode(content))
            case "random":
                present = present or random.Random()
                present.setstate(self.decode(content))
            case _:
                raise CheckpointError("It holds an object where plain data should be.")
        return present


def _refilled(present: Any, saved: np.ndarray) -> np.ndarray:
    """Copy `saved` into `present` and return that, if it fits. Otherwise return `saved`."""
    fits = isinstance(present, np.ndarray) and present.flags.writeable
    if not (fits and (present.shape, present.dtype) == (saved.shape, saved.dtype)):
        return saved
    # Zeros that are never written take no memory.
    np.copyto(present, saved, where=nonzero_bits(present) | nonzero_bits(saved))
    return present
