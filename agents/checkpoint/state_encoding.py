"""Encodes a component's state so that it comes back as it was, or is refused by name.

`encoding` keeps values alone. This adds the class of each, and which of them are one object.

Tags, beside `encoding`'s:
    again: The `id` of an object that occurred before.
    view: [the array that owns the memory, shape, offset, strides].

Keys that may stand beside a tag:
    class: The name of the value's class; of a function, its own name. Where it is missing, as
        before format 4, a value takes the class of the one that it replaces.
    id: A number for an object that occurs again.
    maxlen: That of a deque.
    attributes: Those of a container's subclass, such as a `defaultdict`'s factory.
"""

import collections
import copy
import enum
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ...core import CheckpointError
from ...core.components import attributes
from ...envs.contents import CONTAINERS, SCALARS
from .archive import Json
from .classes import BUILT_IN, assign_attribute, own_classes
from .encoding import ADVICE, REBUILT, Decoder, Encoder

NOTES = {"class", "id", "maxlen", "attributes"}
UNCHANGING = ("as_built", "enum", "tuple", "frozenset")
"""The tags of values for which it does not matter whether two are one object."""
FILLED = ("list", "set", "dict", "object")
"""The tags of values that exist before their parts are decoded, since those may lead back."""
OLD_CLASSES = {"list": list | collections.deque, "tuple": tuple, "dict": dict, "set": set}
"""By tag, what a value with no `class` may have been."""


@attrs.define
class StateEncoder(Encoder):
    """Encodes one component."""

    earlier: dict[int, tuple[object, dict[str, Json]]] = attrs.Factory(dict)
    """By `id`, each mutable object so far, with its JSON."""
    repeats: int = 0

    def encode(self, value: Any, where: str, inside: tuple[object, ...] = ()) -> Json:
        if type(value) in SCALARS:
            return value
        if id(value) in self.earlier:
            self.repeats += 1
            return {"again": self.earlier[id(value)][1].setdefault("id", self.repeats)}
        if isinstance(value, int | float | str) and not isinstance(value, enum.Enum | np.generic):
            raise CheckpointError(f"Cannot save {where}, a {type(value).__name__}. {ADVICE}")
        data: dict[str, Json] = {}
        self.earlier[id(value)] = value, data  # Before its parts, which may lead back to it.
        data |= self._view(value) or super().encode(value, where, inside)
        if data.keys() & UNCHANGING:
            del self.earlier[id(value)]
        data["class"] = _name_of(value)
        if isinstance(value, collections.deque):
            data["maxlen"] = value.maxlen
        if isinstance(value, CONTAINERS | np.ndarray) and (held := attributes(value)):
            data["attributes"] = {
                k: self.encode(x, f"{where}.{k}", inside) for k, x in held.items()
            }
        return data

    def _view(self, value: Any) -> Json:
        base = value.base if type(value) is np.ndarray and value.size else None
        is_held = type(base) is np.ndarray and id(base) in self.earlier
        if base is not None and is_held and base.flags.forc and base.dtype == value.dtype:
            offset = value.ctypes.data - base.ctypes.data
            return {"view": [self.encode(base, ""), value.shape, offset, value.strides]}
        return None


@attrs.define(slots=False)
class StateDecoder:
    """Gives `StateEncoder`'s output to one component, which was constructed and set up afresh."""

    decoder: Decoder
    shared: dict[int | None, object] = attrs.Factory(dict)
    """By their `id` in the file, the objects that occur again."""
    filled: dict[int, object] = attrs.Factory(dict)
    """By `id`, the objects that have their state, and so cannot take another's."""
    classes: dict[str, type] = attrs.Factory(lambda: {cls.__name__: cls for cls in BUILT_IN})

    def decode(self, data: Json, present: Any, where: str = "It") -> Any:
        """Decode a value, into `present` if that is of its class.

        Raises:
            CheckpointError: If the value can neither be made nor be found in `present`.
        """
        if not isinstance(data, dict):
            return data
        [tag] = data.keys() - NOTES
        if tag == "again":
            return self.shared[data[tag]]
        if name := data.get("class"):
            fits = _name_of(present) == name and id(present) not in self.filled
        else:
            fits = isinstance(present, OLD_CLASSES.get(tag, object))
            present = copy.copy(present) if tag in ("list", "set") else present  # It may be shared.
        value = self._value(tag, data, present if fits else None, where)
        if name and _name_of(value) != name:
            raise _refusal(name, where)
        if tag not in UNCHANGING:
            self.filled[id(value)] = value
        self.shared[data.get("id")] = value
        if tag in FILLED:
            self._fill(value, tag, data, where)
        held = attributes(value) if tag == "object" or "attributes" in data else {}
        for key, item in data.get("object", data.get("attributes", {})).items():
            assign_attribute(value, key, self.decode(item, held.get(key), f"{where}.{key}"))
        return value

    def _value(self, tag: str, data: Json, present: Any, where: str) -> Any:
        """The whole value, or for the `FILLED` tags the object that is to be filled."""
        content, name = data[tag], data.get("class", tag)
        if tag == "view":
            base = self.decode(content[0], None, where)
            return np.ndarray(content[1], base.dtype, base, content[2], content[3])
        if tag not in (*FILLED, *UNCHANGING):
            value = self.decoder.decode({tag: content}, present)
            return value[()] if name == "element" else value
        cls: Any = self._class(name, where) if present is None else type(present)
        base: Any = next((each for each in cls.__mro__ if each in BUILT_IN), object)
        if tag == "enum":
            return cls[content]
        if tag in ("tuple", "frozenset"):
            return base.__new__(cls, self._items(content, present, where))
        if present is None:
            return cls if tag == "as_built" else base.__new__(cls)
        return present

    def _fill(self, value: Any, tag: str, data: Json, where: str) -> None:
        if tag == "dict":
            old = dict(value)
            value.clear()
            for saved_key, item in data[tag]:
                key = self.decode(saved_key, None, where)
                value[key] = self.decode(item, old.get(key), where)
        elif isinstance(value, collections.deque):
            items = self._items(data[tag], value, where)
            collections.deque.__init__(value, items, data.get("maxlen", value.maxlen))
        elif tag != "object":
            base: Any = {"list": list, "set": set}[tag]
            base.__init__(value, self._items(data[tag], value, where))

    def _items(self, content: list[Json], present: Any, where: str) -> list[Any]:
        old = dict(enumerate(present if isinstance(present, Sequence) else ()))
        return [self.decode(item, old.get(place), where) for place, item in enumerate(content)]

    def _class(self, name: str, where: str) -> type:
        """A container, or a class from the code of the objects so far. Nothing is imported."""
        if (bare := name.removesuffix("()")) not in self.classes:
            objects = [*{type(each): each for each in self.filled.values()}.values()]
            self.classes |= {cls.__name__: cls for cls in own_classes(objects)[::-1]}
        if bare not in self.classes:
            raise _refusal(name, where)
        return self.classes[bare]


def _name_of(value: object) -> str:
    """What a value must be again after a load."""
    if isinstance(value, np.generic):
        return "scalar" if value.dtype.kind in "biuf" and value.itemsize <= 8 else "element"
    if isinstance(value, range):
        return repr(value)
    if isinstance(value, REBUILT):
        return f"{name}()" if (name := getattr(value, "__name__", None)) else "as_built"
    return "array" if type(value) is np.ndarray else type(value).__name__


def _refusal(name: str, where: str) -> CheckpointError:
    what = "an object" if name in ("as_built", "object", "enum") else name
    return CheckpointError(
        f"{where} held {what}, which a file cannot hold, and which the constructor and `setup` do "
        f"not put there. {ADVICE}"
    )
