"""Encodes the state of a component or an environment, so that it comes back as it was.

Unlike `encoding`, this keeps the class of each value. An object is saved once and then referred to,
so what was shared is shared again.

Tags, beside `encoding`'s for arrays, scalars and generators:
    first, again: [a number, the value] where an object first occurs; later, that number.
    new: A mutable container or an object: its `class`, `attributes` and `items`. A deque also has
        a `maxlen`, and a subclass of ndarray its `array`.
    frozen, member: A class's name, with a tuple's items or an enum's value.
    view: [the array that owns the memory, shape, offset, strides].
    items, element: [dtype, shape, items] of an array of text or objects; a scalar, as an array.
    bytes, as_text: Latin-1 text; [the name of a type in `AS_TEXT`, its text].
    as_built: The name of a function or the like, which a component's constructor must make again.
"""

import collections
import datetime
import decimal
import enum
import fractions
import itertools
import types
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import attrs
import numpy as np

from ...core.components import attributes
from ...envs.contents import CONTAINERS, GENERATORS, SCALARS, class_name, describe
from ...envs.copying import count_arguments, is_view
from .archive import Json
from .encoding import REBUILT, Encoder, is_numpy_number, whole_state

Where = tuple[str, ...]
"""The way to a value, in pieces: a title, then ".name" for each attribute and "" for each item."""

AS_TEXT: dict[type, tuple[Callable[[Any], str], Callable[[str], object]]] = {
    datetime.date: (str, datetime.date.fromisoformat),
    datetime.datetime: (str, datetime.datetime.fromisoformat),
    datetime.timedelta: (
        lambda span: str(span // span.resolution),
        lambda text: datetime.timedelta(microseconds=int(text)),
    ),
    decimal.Decimal: (str, decimal.Decimal),
    fractions.Fraction: (str, fractions.Fraction),
    complex: (str, complex),
    itertools.count: (count_arguments, lambda text: itertools.count(*map(int, text.split(",")))),
}
"""For each of these types, how to write a value as text and how to read it."""
WITH_CONTENTS = list | set | dict | collections.deque | types.SimpleNamespace | np.ndarray
"""The classes written in C whose whole state can be read all the same."""


@attrs.define
class StateEncoder:
    """Encodes values that may share objects. They must be decoded in the same order."""

    plain: Encoder
    """Collects the arrays."""
    numbers: dict[int, tuple[int, object]] = attrs.field(factory=dict, init=False)
    """By `id`, the number of each object so far, and the object, so that its `id` stays in use."""

    def encode(self, value: Any, where: Where) -> Json:
        """Encode a value and all that it holds.

        Raises:
            CheckpointError: If it holds something that cannot be saved, such as a lock.
        """
        if type(value) in SCALARS:
            return value
        if id(value) in self.numbers:
            return {"again": self.numbers[id(value)][0]}
        if is_numpy_number(value):
            return self.plain.encode(value, "")
        if isinstance(value, np.generic):
            return {"element": self._array(np.asarray(value), where)}
        if type(value) is bytes:
            return {"bytes": self.encode(value.decode("latin-1"), where)}
        if isinstance(value, enum.Enum):
            return {"member": [self.name_of_class(type(value)), self.encode(value.value, where)]}
        if isinstance(value, tuple | frozenset) and not attributes(value).keys() - {"_fields"}:
            return {"frozen": [self.name_of_class(type(value)), self._items(value, where)]}
        number = len(self.numbers)
        self.numbers[id(value)] = number, value  # Before its parts, which may lead back to it.
        if type(value) is np.ndarray:
            data = self._array(value, where)
        elif isinstance(value, GENERATORS):
            data = self.plain.encode(value, "".join(where))
        elif type(value) in AS_TEXT and not getattr(value, "tzinfo", None):
            data = {"as_text": [type(value).__name__, AS_TEXT[type(value)][0](value)]}
        else:
            data = {"new": self._object(value, where)}
        return {"first": [number, data]}

    def name_of_class(self, cls: type) -> str:
        """The name by which a load is to find a class."""
        return class_name(cls)

    def attributes_of(self, value: object, where: Where) -> dict[str, Any]:
        """The attributes to save of an object or a container."""
        if isinstance(value, WITH_CONTENTS):
            return attributes(value)
        return whole_state(value, "".join(where))

    def owner_of(self, array: Any) -> np.ndarray:
        """The array of which this one is to be saved as a view, or else itself."""
        is_saved = is_view(array) and id(array.base) in self.numbers
        return array.base if is_saved and array.base.dtype == array.dtype else array

    def _items(self, items: Any, where: Where) -> list[Json]:
        inside = (*where, "")
        return [self.encode(item, inside) for item in items]

    def _array(self, array: np.ndarray, where: Where) -> Json:
        owner = self.owner_of(array)
        if owner is not array:
            return view_of(array, owner, self.encode(owner, where))
        if array.dtype.kind in "OSU":
            items = self._items(array.ravel().tolist(), where)
            return {"items": [array.dtype.str, array.shape, items]}
        return self.plain.encode(array, "".join(where))

    def _object(self, value: Any, where: Where) -> Json:
        held = self.attributes_of(value, where)
        made: Json = {"class": self.name_of_class(type(value))}
        made["attributes"] = {k: self.encode(item, (*where, f".{k}")) for k, item in held.items()}
        if isinstance(value, CONTAINERS):
            items = itertools.chain(*value.items()) if isinstance(value, dict) else value
            made["items"] = self._items(items, where)
        if isinstance(value, collections.deque):
            made["maxlen"] = value.maxlen
        if isinstance(value, np.ndarray):
            made["array"] = self.plain.encode(value, "".join(where))
        return made


@attrs.define
class ComponentEncoder(StateEncoder):
    """Encodes one component, without what its constructor and `setup` make again."""

    saved_elsewhere: set[int]
    """The `id` of each of the table's columns, and of the components before this one."""

    def encode(self, value: Any, where: Where) -> Json:
        if isinstance(value, REBUILT) or id(value) in self.saved_elsewhere:
            return {"as_built": built_name(value)}
        if isinstance(value, enum.Enum) and not describe(value.value).is_plain:
            return {"enum": value.name}
        return super().encode(value, where)


def built_name(value: object) -> str:
    """The name of what is not saved. A load checks that the constructor has made the same."""
    if isinstance(value, type):
        return value.__qualname__
    if isinstance(value, range):
        return repr(value)
    if name := getattr(value, "__name__", None):
        return f"{name}()"
    return "a path" if isinstance(value, PurePath) else f"a {type(value).__name__}"


def view_of(array: np.ndarray, owner: np.ndarray, encoded_owner: Json) -> Json:
    """An array, encoded by its place in the memory of another."""
    offset = array.ctypes.data - owner.ctypes.data
    return {"view": [encoded_owner, array.shape, offset, array.strides]}
