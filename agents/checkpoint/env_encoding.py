"""Encodes an environment's state as `state_encoding` does, but leaves out what may be secret.

What the environment had from the start, text above all, is saved only as a reference to it. A load
finds it again in the new environment.

Tags, beside `state_encoding`'s:
    at: The address of something that is not state.
    text: The digest of text that the new environment or the process has too.
    class: A class's name.
    method: [the object, the method's name].
"""

import collections
import functools
import inspect
import itertools
import os
import types
from typing import Any, TypeGuard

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
from .classes import assign_attribute, can_rebuild, own_classes
from .decoding import Decoder
from .state_encoding import StateEncoder, Where

Owners = dict[tuple[int, np.dtype[Any]], np.ndarray]
"""By (`id` of the base array, dtype), the array that owns a block of memory."""

MAX_DEPTH = 80
"""The deepest nesting of objects. JSON that is nested much deeper overflows Python's stack."""


@attrs.define
class EnvEncoder(StateEncoder):
    """Encodes the parts of one environment's state."""

    addresses: dict[int, Address]
    """By `id`, where each object that is not state can be found."""
    owners: Owners
    class_names: set[str]
    """The classes available when loading: `own_classes`, and those with baseline instances."""
    known_texts: set[str]
    """Strings that a new environment also has. They are saved as digests."""
    hidden_texts: set[str]
    """Strings that may be secret and cannot be recovered. A value that holds one is not saved."""
    keeps_text: bool = False
    """Whether the value in hand was declared as state, so that all its strings are saved."""
    clear_text: int = 0
    """The number of characters saved verbatim so far."""
    relies_on_new_env: bool = False
    """Whether a string or function was left out, for the load to find in the new environment."""

    def attempt(self, value: object, keeps_text: bool = False) -> Json | None:
        """Encode as `{"value": ...}`. If that is impossible, leave no trace and return None."""
        arrays, numbers, self.keeps_text = len(self.plain.arrays), len(self.numbers), keeps_text
        try:
            return {"value": self.encode(value, ())}
        except CheckpointError:
            del self.plain.arrays[arrays:]
            self.numbers = dict(itertools.islice(self.numbers.items(), numbers))
            return None

    def encode(self, value: Any, where: Where) -> Json:
        if type(value) is str and not self.keeps_text:
            return self._text(value)
        if id(value) in self.addresses:
            return {"at": self.addresses[id(value)]}
        if len(where) > MAX_DEPTH:
            raise CheckpointError("It is nested too deeply.")
        if isinstance(value, type):
            return {"class": self.name_of_class(value)}
        if _is_named_method(value):
            self.name_of_class(type(value.__self__))
            return {"method": [self.encode(value.__self__, (*where, "")), value.__name__]}
        return super().encode(value, where)

    def name_of_class(self, cls: type) -> str:
        if class_name(cls) not in self.class_names:
            raise CheckpointError("A load would not find its class.")
        return class_name(cls)

    def attributes_of(self, value: object, where: Where) -> dict[str, Any]:
        if not can_rebuild(type(value)):
            raise CheckpointError("A load could not make it.")
        held = attributes(value)
        if isinstance(value, dict) and not isinstance(held.get("default_factory"), type | None):
            del held["default_factory"]  # A function is taken from the new environment.
            self.relies_on_new_env = True
        return held

    def owner_of(self, array: Any) -> np.ndarray:
        return owner_of(array, self.owners)

    def _text(self, text: str) -> Json:
        if len(text) > 1 and text in self.known_texts:
            self.relies_on_new_env = True
            return {"text": digest(text)}
        if len(text) > 1 and (text in self.hidden_texts or _is_full_path(text)):
            raise CheckpointError("It may have come from the environment's surroundings.")
        self.clear_text += len(text)
        return text


@attrs.define(slots=False)
class EnvDecoder(Decoder):
    """Decodes `EnvEncoder`'s output for a new environment. A file must plant no code in it."""

    nodes: Nodes
    """A scan of the new environment."""

    def decode(self, data: Json, present: Any = None, where: str = "It", number: int = 0) -> Any:
        """As `Decoder.decode`. Raises LookupError if the environment lacks what is referred to."""
        match data:
            case {"at": address}:
                return self._locate(tuple(address))
            case {"text": found}:
                return self._texts[found]
            case {"array": number}:  # A copy, since the file may serve several environments.
                return np.array(self.arrays[number])
            case {"class": name}:
                if (cls := self.find_class(name, None, where)) in self._own_classes:
                    return cls
            case {"method": [holder, name]}:
                method = getattr(self.decode(holder), name)
                if _is_named_method(method) and type(method.__self__) in self._own_classes:
                    return method
        return super().decode(data, present, where, number)

    def may_fill(self, present: object) -> bool:
        """Only a generator, which an opaque object may refer to. The rest may be configuration."""
        return isinstance(present, GENERATORS) and super().may_fill(present)

    def available_classes(self) -> list[type]:
        return [*self._own_classes, *(type(node.value) for node in self.nodes.values())]

    @functools.cached_property
    def _own_classes(self) -> list[type]:
        return own_classes([node.value for at, node in self.nodes.items() if len(at) == 1])

    @functools.cached_property
    def _texts(self) -> dict[str, str]:
        # An environment that had been used may have held any string literal of its code.
        members = [member for cls in self._own_classes for member in vars(cls).values()]
        code = [member.__code__ if inspect.isfunction(member) else member for member in members]
        found = texts_in([*(node.value for node in self.nodes.values()), *code])
        return {digest(text): text for text in {*found, *process_texts()}}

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


def _is_named_method(value: Any) -> TypeGuard[types.MethodType]:
    """Whether it is a method that can be looked up on its object by name, and is not special."""
    if not isinstance(value, types.MethodType) or value.__name__.startswith("__"):
        return False
    return getattr(type(value.__self__), value.__name__, None) is value.__func__
