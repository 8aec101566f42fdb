"""Encodes an environment's state as JSON and arrays, keeping aliasing and leaving out secrets.

Unlike a component, an environment makes objects as it runs and shares them between attributes. So
an object is saved once and then referred to, and one of the environment's own classes is made anew.
What the environment had from the start, text above all, is saved only as a reference to it.

Tags, beside `encoding`'s for arrays, scalars and generators:
    first, again: [a number, the value] where a mutable value first occurs; later, that number.
    at: The address of something that is not state.
    text: The digest of text that the new environment or the process has too.
    new: A mutable container or an object: its `class`, `attributes` and `items`.
    frozen, member, class: A class's name, with a tuple's items, an enum's value or nothing.
    method: [the object, the method's name].
    view: [the array that owns the memory, shape, offset, strides].
    items, element: [dtype, shape, items] of an array of text or objects; a scalar, as an array.
    bytes, as_text: Latin-1 text; [the name of a type in `VALUES`, its text].
"""

import collections
import datetime
import decimal
import enum
import fractions
import functools
import inspect
import itertools
import os
import types
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from ...core import CheckpointError
from ...core.components import attributes
from ...envs.contents import (
    CONTAINERS,
    GENERATORS,
    MUTABLE,
    SCALARS,
    Address,
    Nodes,
    class_name,
    digest,
    items_of,
    texts_in,
    types_in,
)
from ...support.user_modules import process_texts
from .archive import Json
from .classes import BUILT_IN, assign_attribute, can_rebuild, own_classes
from .encoding import Decoder, Encoder
from .state_encoding import StateDecoder

Owners = dict[tuple[int, np.dtype[Any]], np.ndarray]
"""By (`id` of the base array, dtype), the array that owns a block of memory."""

MAX_DEPTH = 80
"""The deepest nesting of objects. JSON that is nested much deeper overflows Python's stack."""
VALUES: dict[type, tuple[Callable[[Any], str], Callable[[str], object]]] = {
    datetime.date: (str, datetime.date.fromisoformat),
    datetime.datetime: (str, datetime.datetime.fromisoformat),
    datetime.timedelta: (
        lambda span: str(span // span.resolution),
        lambda text: datetime.timedelta(microseconds=int(text)),
    ),
    decimal.Decimal: (str, decimal.Decimal),
    fractions.Fraction: (str, fractions.Fraction),
    complex: (str, complex),
    itertools.count: (
        lambda count: repr(count)[len("count(") : -1],
        lambda text: itertools.count(*map(int, text.split(","))),
    ),
}
"""For each of these types, how to write a value as text and how to read it."""


@attrs.define
class EnvEncoder:
    """Encodes the parts of one environment's state."""

    encoder: Encoder
    addresses: dict[int, Address]
    """By `id`, where each object that is not state can be found."""
    owners: Owners
    class_names: set[str]
    """The classes available when loading: `own_classes`, and those with baseline instances."""
    known_texts: set[str]
    """Strings that a new environment also has. They are saved as digests."""
    hidden_texts: set[str] = attrs.Factory(set)
    """Strings that may be secret and cannot be recovered. A value that holds one is not saved."""
    numbers: dict[int, int] = attrs.Factory(dict)
    """By `id`, the number of each object that has been saved."""
    clear_text: int = 0
    """The number of characters saved verbatim so far."""
    relies_on_new_env: bool = False
    """Whether a string or function was left out, for the load to find in the new environment."""

    def attempt(self, value: object, declared: bool = False) -> Json | None:
        """Encode as `{"value": ...}`, or None if impossible. `declared` state keeps its strings."""
        count, numbers = len(self.encoder.arrays), len(self.numbers)
        try:
            return {"value": self._encode(value, declared, 0)}
        except CheckpointError:
            del self.encoder.arrays[count:]
            self.numbers = dict(itertools.islice(self.numbers.items(), numbers))
            return None

    def _encode(self, value: Any, declared: bool, depth: int) -> Json:
        def inner(item: object) -> Json:
            return self._encode(item, declared, depth + 1)

        if type(value) is str:
            return value if declared else self._text(value)
        if type(value) in SCALARS or (isinstance(value, np.generic) and value.dtype.kind in "biuf"):
            return self.encoder.encode(value, "")
        if id(value) in self.addresses:
            return {"at": self.addresses[id(value)]}
        if id(value) in self.numbers:
            return {"again": self.numbers[id(value)]}
        if depth > MAX_DEPTH:
            raise CheckpointError("It is nested too deeply.")
        if type(value) is bytes:
            return {"bytes": inner(value.decode("latin-1"))}
        if type(value) in VALUES and not getattr(value, "tzinfo", None):
            data = {"as_text": [type(value).__name__, VALUES[type(value)][0](value)]}
            return self._first(value, lambda: data) if isinstance(value, Iterator) else data
        if isinstance(value, enum.Enum):
            return {"member": [self._name(type(value)), inner(value.value)]}
        if isinstance(value, type):
            return {"class": self._name(value)}
        if isinstance(value, types.MethodType) and _is_named_method(value):
            self._name(type(value.__self__))
            return {"method": [inner(value.__self__), value.__name__]}
        if isinstance(value, tuple | frozenset) and not attributes(value).keys() - {"_fields"}:
            return {"frozen": [self._name(type(value)), [inner(item) for item in value]]}
        if isinstance(value, np.generic):
            return {"element": self._array(np.asarray(value), inner)}
        if type(value) is np.ndarray:
            return self._first(value, lambda: self._array(value, inner))
        if isinstance(value, GENERATORS):
            return self._first(value, lambda: self.encoder.encode(value, ""))
        return self._first(value, lambda: {"new": self._object(value, inner)})

    def _first(self, value: object, encode: Callable[[], Json]) -> Json:
        """Encode a mutable value's first occurrence, numbering it first to allow for cycles."""
        self.numbers[id(value)] = number = len(self.numbers)
        return {"first": [number, encode()]}

    def _text(self, text: str) -> Json:
        if len(text) > 1 and text in self.known_texts:
            self.relies_on_new_env = True
            return {"text": digest(text)}
        if len(text) > 1 and (text in self.hidden_texts or _is_full_path(text)):
            raise CheckpointError("It may have come from the environment's surroundings.")
        self.clear_text += len(text)
        return text

    def _array(self, array: np.ndarray, inner: Callable[[object], Json]) -> Json:
        owner = owner_of(array, self.owners)
        if owner is not array:
            offset = array.ctypes.data - owner.ctypes.data
            return {"view": [inner(owner), array.shape, offset, array.strides]}
        if array.dtype.kind in "OSU":
            items = [inner(item) for item in array.ravel().tolist()]
            return {"items": [array.dtype.str, array.shape, items]}
        return self.encoder.encode(array, "")

    def _object(self, value: Any, inner: Callable[[object], Json]) -> Json:
        if not can_rebuild(type(value)):
            raise CheckpointError("It cannot be seen into.")
        held, made = attributes(value), {"class": self._name(type(value))}
        if isinstance(value, collections.deque):
            made["maxlen"] = inner(value.maxlen)
        if not isinstance(held.get("default_factory"), type | None) and isinstance(value, dict):
            del held["default_factory"]  # A function is taken from the new environment.
            self.relies_on_new_env = True
        items = itertools.chain(*value.items()) if isinstance(value, dict) else value
        return made | {
            "attributes": {name: inner(item) for name, item in held.items()},
            "items": [inner(item) for item in items] if isinstance(value, CONTAINERS) else None,
        }

    def _name(self, cls: type) -> str:
        if class_name(cls) not in self.class_names:
            raise CheckpointError("A load would not find its class.")
        return class_name(cls)


@attrs.define(slots=False)
class EnvDecoder:
    """Decodes `EnvEncoder`'s output for a new environment. Values must come in the same order."""

    decoder: Decoder
    nodes: Nodes
    """A scan of the new environment."""
    objects: dict[int, object] = attrs.Factory(dict)

    @functools.cached_property
    def _own_classes(self) -> list[type]:
        return own_classes([node.value for at, node in self.nodes.items() if len(at) == 1])

    @functools.cached_property
    def _classes(self) -> dict[str, type]:
        """By full name and, since a script may later be imported as a module, by bare name too."""
        classes = [*self._own_classes, *(type(node.value) for node in self.nodes.values())]
        return {cls.__qualname__: cls for cls in classes[::-1]} | {
            class_name(c): c for c in classes
        }

    @functools.cached_property
    def _texts(self) -> dict[str, str]:
        # An environment that had been used may have held any string literal of its code.
        members = [member for cls in self._own_classes for member in vars(cls).values()]
        code = [member.__code__ if inspect.isfunction(member) else member for member in members]
        found = texts_in([*(node.value for node in self.nodes.values()), *code])
        return {digest(text): text for text in {*found, *process_texts()}}

    def decode(self, data: Json, present: Any = None, number: int | None = None) -> Any:
        """Decode a value to replace `present`, which is altered only if it is a generator.

        Raises:
            LookupError: If the environment lacks something that the data refers to.
        """
        if not isinstance(data, dict):
            return data
        [(tag, content)] = data.items()
        match tag:
            case "at":
                return self._locate(tuple(content))
            case "again":
                return self.objects[content]
            case "first":
                self.objects[content[0]] = value = self.decode(content[1], present, content[0])
                return value
            case "text":
                return self._texts[content]
            case "bytes":
                return self.decode(content).encode("latin-1")
            case "as_text":
                return {cls.__name__: read for cls, (_, read) in VALUES.items()}[content[0]](
                    content[1]
                )
            case "member":
                return self._class(content[0], enum.Enum)(self.decode(content[1]))
            case "class":
                return self._require_own(self._class(content))
            case "method":
                method = getattr(holder := self.decode(content[0]), content[1])
                self._require_own(type(holder))
                if not (inspect.ismethod(method) and _is_named_method(method)):
                    raise LookupError(content[1])
                return method
            case "frozen":
                cls = self._class(content[0], tuple | frozenset)
                base: Any = tuple if issubclass(cls, tuple) else frozenset
                return base.__new__(cls, [self.decode(item) for item in content[1]])
            case "element":
                return self.decode(content)[()]
            case "view":
                owner = self.decode(content[0])
                if owner.dtype.hasobject:
                    raise LookupError(tag)
                return np.ndarray(content[1], owner.dtype, owner, content[2], content[3])
            case "items":
                items = map(self.decode, content[2])
                return np.fromiter(items, content[0], len(content[2])).reshape(content[1])
            case "new":
                return self._object(content, present, number)
            case "array":
                return np.array(self.decoder.decode(data))
            case "generator" | "random_state" | "random":
                # Restore into the existing generator: an opaque object may hold a reference to it.
                made = self.decoder.decode(data)
                kinds = [type(getattr(rng, "bit_generator", rng)) for rng in (made, present)]
                is_free = not any(present is other for other in self.objects.values())
                return (
                    self.decoder.decode(data, present) if is_free and len({*kinds}) == 1 else made
                )
        return StateDecoder(self.decoder).decode(data, _format_2_template(present))

    def _object(self, content: Json, present: object, number: int | None) -> object:
        cls = self._class(content["class"])
        if not can_rebuild(cls):
            raise LookupError(cls)
        base: Any = next((b for b in cls.__mro__ if b in BUILT_IN), object)
        made: Any = base.__new__(cls)
        self.objects[number or 0] = made
        if isinstance(made, collections.deque):
            collections.deque.__init__(made, (), content["maxlen"])
        if (
            isinstance(made, collections.defaultdict)
            and "default_factory" not in content["attributes"]
        ):
            made.default_factory = attributes(present)["default_factory"]
        for name, item in content["attributes"].items():
            assign_attribute(made, name, self.decode(item))
        items = [self.decode(item) for item in content["items"] or ()]
        if isinstance(made, dict):
            for key, item in zip(items[::2], items[1::2], strict=True):
                base.__setitem__(made, key, item)
        elif isinstance(made, set):
            set.update(made, items)
        elif items:
            base.extend(made, items)
        return made

    def _class(self, name: str, kind: Any = object) -> Any:
        cls = self._classes.get(name) or self._classes[name.partition(":")[2]]
        if not issubclass(cls, kind):
            raise LookupError(name)
        return cls

    def _require_own(self, cls: type) -> type:
        """Return `cls` if it is one of `own_classes`. A file must not plant any other code."""
        if cls not in self._own_classes:
            raise LookupError(cls)
        return cls

    def _locate(self, address: Address) -> object:
        if address in self.nodes or not address:
            return self.nodes[address].value
        return (items_of(self._locate(address[:-1])) or {})[address[-1]]


def assign(holder: Any, key: str, value: object) -> None:
    """Set an attribute, or the item at a position in a list or a dictionary."""
    if isinstance(holder, dict):
        holder[list(holder)[int(key)]] = value
    elif isinstance(holder, list | collections.deque):
        holder[int(key)] = value
    else:
        assign_attribute(holder, key, value)


def addresses_of(nodes: Nodes) -> dict[int, Address]:
    """By `id`, where each object in a scan is, inside its plain containers too."""
    found: dict[int, Address] = {}
    queue = collections.deque(
        (address, node.value, node.is_plain) for address, node in nodes.items()
    )
    while queue:
        address, value, is_plain = queue.popleft()
        if isinstance(value, MUTABLE) or not is_plain:
            found.setdefault(id(value), address)
        if is_plain and isinstance(value, CONTAINERS) and not types_in(value) <= SCALARS:
            queue.extend(
                ((*address, key), item, True) for key, item in (items_of(value) or {}).items()
            )
    return found


def array_owners(nodes: Nodes) -> Owners:
    """For each block of memory, the first array in a scan that spans all of it."""
    owners: Owners = {}
    for array in (n.value for n in nodes.values() if type(n.value) is np.ndarray and n.is_plain):
        if array.flags.forc and array.nbytes == _base(array).nbytes > 0:
            owners.setdefault((id(_base(array)), array.dtype), array)
    return owners


def owner_of(value: Any, owners: Owners) -> Any:
    """The array of which the value is a view, or else the value itself."""
    is_array = type(value) is np.ndarray and value.size
    return owners.get((id(_base(value)), value.dtype), value) if is_array else value


def _is_full_path(text: str) -> bool:
    """Whether the text is an absolute path within an existing folder other than the root."""
    folder = os.path.dirname(text)
    return os.path.isabs(text) and folder != os.path.dirname(folder) and os.path.isdir(folder)


def _base(array: np.ndarray) -> np.ndarray:
    return array.base if type(array.base) is np.ndarray else array


def _is_named_method(method: types.MethodType) -> bool:
    """Whether the method can be looked up on its object by name, and is not a dunder method."""
    is_named = getattr(type(method.__self__), method.__name__, None) is method.__func__
    return is_named and not method.__name__.startswith("__")


def _format_2_template(present: Any) -> Any:
    """A template for decoding values of the older checkpoint format 2.

    It is an empty copy of a dict or deque, an enum member or named tuple as it is, or else None.
    """
    if isinstance(present, dict | collections.deque):
        present = present.copy()
        present.clear()
        return present
    return present if isinstance(present, enum.Enum) or hasattr(present, "_make") else None
