"""Makes values again from the JSON and arrays of `encoding` and `state_encoding`.

Most methods take `present`: what a newly constructed object holds in the place of the saved value.
Where it fits, it is filled and not replaced, so that whatever else refers to it stays right.
"""

import collections
import copy
import enum
import itertools
import random
import re
from typing import Any

import attrs
import numpy as np

from ...core import CheckpointError
from ...core.components import attributes
from ...envs.contents import class_name
from .archive import Json, nonzero_bits
from .classes import BUILT_IN, assign_attribute, can_rebuild, own_classes
from .encoding import ADVICE, SEQUENCES
from .state_encoding import AS_TEXT, built_name

BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
}


@attrs.define(slots=False)
class Decoder:
    """Decodes plain data, or the state of one component. It imports nothing."""

    arrays: list[np.ndarray]
    objects: dict[int, object] = attrs.field(factory=dict, init=False)
    """By their numbers in the file, the objects so far."""
    filled: set[int] = attrs.field(factory=set, init=False)
    """The `id` of each of those. They have their state, and so cannot take another's."""
    classes: dict[str, type] = attrs.field(factory=dict, init=False)

    def decode(self, data: Json, present: Any = None, where: str = "It", number: int = 0) -> Any:
        """Decode a value.

        Args:
            data: What an encoder gave.
            present: The value that it replaces.
            where: Its name in error messages.
            number: Its number in the file, if it has one.

        Raises:
            CheckpointError: If the value can neither be made nor be found in `present`.
        """
        if not isinstance(data, dict):
            return data
        [(tag, content)] = data.items()
        free = present if self.may_fill(present) else None
        match tag, content:
            case "first", [number, value]:
                return self._remember(number, self.decode(value, present, where, number))
            case "again", number:
                return self.objects[number]
            case "scalar", [dtype, value]:
                return np.dtype(dtype).type(value)
            case "array", number:
                return _refilled(free, self.arrays[number])
            case "element", array:
                return self.decode(array)[()]
            case "items", [dtype, shape, items]:
                return np.fromiter(self._items(items, None, where), dtype).reshape(shape)
            case "view", [owner, shape, offset, strides]:
                owner = self.decode(owner, None, where)
                if not owner.dtype.hasobject:
                    return np.ndarray(shape, owner.dtype, owner, offset, strides)
            case "bytes", text:
                return self.decode(text).encode("latin-1")
            case "as_text", [name, text]:
                return {cls.__name__: read for cls, (_, read) in AS_TEXT.items()}[name](text)
            case (("generator" | "random_state" | "random"), state):
                return _generator(tag, self.decode(state), free)
            case "member", [name, value]:
                if issubclass(cls := self.find_class(name, free, where), enum.Enum):
                    return cls(self.decode(value))
            case "frozen", [name, items]:
                cls = self.find_class(name, free, where)
                return _built_in(cls).__new__(cls, self._items(items, present, where))
            case "new", _:
                made = self._object_to_fill(content, present, where)
                return self._fill(self._remember(number, made), content, where)
            case "as_built", _ if present is not None and content in (None, built_name(present)):
                return present
            case "as_built", str(name):  # Only a class can be found without the constructor.
                return self.find_class(name, None, where)
            case "enum", name if isinstance(present, enum.Enum):
                return type(present)[name]
            case "object", held if free is not None:
                return self._fill(free, {"attributes": held}, where)
            case (("list" | "tuple" | "set" | "frozenset" | "dict"), items):
                return self._container(tag, items, present, where)
        raise _refusal("an object", where)

    def may_fill(self, present: object) -> bool:
        """Whether a saved value may be put into this object."""
        return id(present) not in self.filled

    def available_classes(self) -> list[type]:
        """The classes that may be made: containers, and those in the code of the objects so far."""
        return own_classes([*{type(each): each for each in self.objects.values()}.values()])

    def find_class(self, name: str, present: object, where: str) -> Any:
        """The class of `present` if it has that name, or else one of `available_classes`.

        The module may differ, since a script may later be imported.
        """
        in_module, short = name.rpartition(":")[2], re.split("[:.]", name)[-1]
        if type(present).__name__ == short:
            return type(present)
        if in_module not in self.classes:
            available = self.available_classes()
            self.classes |= {cls.__qualname__: cls for cls in reversed(available)}
            self.classes |= {class_name(cls): cls for cls in available}
        if in_module not in self.classes:
            raise _refusal(in_module, where)
        return self.classes.get(name) or self.classes[in_module]

    def _remember(self, number: int, value: object) -> Any:
        self.objects[number] = value
        self.filled.add(id(value))
        return value

    def _object_to_fill(self, content: Json, present: Any, where: str) -> object:
        """`present` if it is of the saved class. Otherwise a blank, made with no constructor."""
        free = present if self.may_fill(present) else None
        cls = self.find_class(content["class"], free, where)
        if type(free) is cls:
            return free
        if not can_rebuild(cls):
            raise _refusal(cls.__name__, where)
        blank = _built_in(cls).__new__(cls)
        has_factory = issubclass(cls, collections.defaultdict)
        if has_factory and "default_factory" not in content["attributes"]:  # It was a function.
            blank.default_factory = attributes(present)["default_factory"]
        return blank

    def _container(self, tag: str, items: list[Json], present: Any, where: str) -> object:
        """A container that was saved without its class. It takes that of `present`, if it can."""
        kind = SEQUENCES.get(tag, dict)
        if not isinstance(present, list | collections.deque if kind is list else kind):
            present = kind()
        if kind in (tuple, frozenset):
            return kind.__new__(type(present), self._items(items, present, where))
        if kind is dict:
            items = [*itertools.chain(*items)]
        made = present if kind is dict and self.may_fill(present) else copy.copy(present)
        return self._fill(made, {"attributes": {}, "items": items}, where)

    def _fill(self, made: Any, content: Json, where: str) -> object:
        """Give an object its saved attributes and items."""
        held, base = attributes(made), _built_in(type(made))
        if "array" in content and _refilled(made, self.decode(content["array"])) is not made:
            raise _refusal(f"a {type(made).__name__} of another size", where)
        for name, item in content["attributes"].items():
            assign_attribute(made, name, self.decode(item, held.get(name), f"{where}.{name}"))
        if isinstance(made, dict):
            old, items = dict(made), content["items"]
            base.clear(made)
            for key, item in zip(self._items(items[::2], None, where), items[1::2], strict=True):
                base.__setitem__(made, key, self.decode(item, old.get(key), where))
        elif isinstance(made, collections.deque):
            items = self._items(content["items"], made, where)
            base.__init__(made, items, content.get("maxlen", made.maxlen))
        elif isinstance(made, list | set):
            base.__init__(made, self._items(content["items"], made, where))
        return made

    def _items(self, items: list[Json], present: Any, where: str) -> list[Any]:
        is_ordered = isinstance(present, list | tuple | collections.deque)
        old = dict(enumerate(present if is_ordered else ()))
        return [self.decode(item, old.get(place), where) for place, item in enumerate(items)]


def _built_in(cls: type) -> Any:
    """The nearest built-in base. Its methods make and fill an object, and run no user's code."""
    return next((base for base in cls.__mro__ if base in BUILT_IN), object)


def _generator(tag: str, state: Any, present: Any) -> object:
    """A random generator with this state. It is `present`, if that is of the same kind."""
    if tag == "generator":
        if type(getattr(present, "bit_generator", None)).__name__ != state["bit_generator"]:
            present = np.random.Generator(BIT_GENERATORS[state["bit_generator"]]())
        present.bit_generator.state = state
        return present
    kind: Any = random.Random if tag == "random" else np.random.RandomState
    generator = present if isinstance(present, kind) else kind()
    generator.__setstate__(state)
    return generator


def _refilled(present: Any, saved: np.ndarray) -> np.ndarray:
    """Copy `saved` into `present` and return that, if it fits. Otherwise return `saved`."""
    fits = isinstance(present, np.ndarray) and present.flags.writeable
    if not (fits and (present.shape, present.dtype) == (saved.shape, saved.dtype)):
        return saved
    # Zeros that are never written take no memory.
    np.copyto(present, saved, where=nonzero_bits(present) | nonzero_bits(saved))
    return present


def _refusal(what: str, where: str) -> CheckpointError:
    return CheckpointError(
        f"{where} held {what}, which a file cannot hold, and which the constructor and `setup` do "
        f"not put there. {ADVICE}"
    )
