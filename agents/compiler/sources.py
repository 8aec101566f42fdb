"""Finds all the code and constants that a kernel rests on, and digests them. It needs no Numba.

A compiler reads a global once, so machine code is good only while all that it read stays the same.
Nothing says which method a call will reach, so every member of every class in the shape counts
whose name is used by some code that counts.
"""

import dis
import enum
import hashlib
import inspect
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from .layout import Frozen, Shape, is_built_in
from .watch import Watch

ABSENT = object()
NATIVE = {"numpy", "numba", *sys.stdlib_module_names}
_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]


def is_native(value: object) -> bool:
    """Whether Numba brings its own implementation of this function, class or module."""
    home = getattr(value, "__name__" if inspect.ismodule(value) else "__module__", None)
    return str(home).partition(".")[0] in NATIVE


def is_namespace(value: object) -> bool:
    """Whether compiled code can only read this value's attributes."""
    return inspect.ismodule(value) or (
        inspect.isclass(value) and not issubclass(value, tuple | enum.Enum | BaseException)
    )


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def names_in(code: types.CodeType) -> list[str]:
    """The globals and attributes that it mentions."""
    return sorted({name for inner in _nested(code) for name in inner.co_names})


def globals_in(code: types.CodeType) -> list[str]:
    found: set[str] = set()
    for inner in _nested(code):
        # `dis` would take longer than loading the kernel. One byte tells 128 names apart.
        steps = zip(inner.co_code[::2], inner.co_code[1::2], strict=True)
        loaded = (inner.co_names[byte >> 1] for step, byte in steps if step == _LOAD_GLOBAL)
        found.update(loaded if len(inner.co_names) <= 128 else inner.co_names)
    return sorted(found)


def _places(owner: Any) -> list[Any]:
    return [vars(place) for place in (owner.__mro__ if isinstance(owner, type) else (owner,))]


def member(owner: Any, name: str) -> object:
    """What a class or a module defines. Nothing is run, as it might be by `getattr`."""
    return next((place[name] for place in _places(owner) if name in place), ABSENT)


def _native_name(value: Any) -> str | None:
    """The name under which any process finds it."""
    home = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    name = getattr(value, "__name__", None)
    if str(home).partition(".")[0] in NATIVE and isinstance(name, str):
        return (
            f"{home}.{name}" if getattr(sys.modules.get(str(home)), name, None) is value else None
        )
    return None


def _is_inert(value: object) -> bool:
    """Whether it is of a kind whose content can never get into machine code."""
    descriptor = inspect.isdatadescriptor(value) or inspect.ismethoddescriptor(value)
    return descriptor or isinstance(value, np.random.Generator)


def _content(array: np.ndarray) -> str:
    digest = hashlib.sha256(array.tobytes()).hexdigest()
    return f"{array.dtype.descr} {array.shape} {array.strides} {digest}"


class Sources:
    """What the kernel of a shape would be compiled from, as things stand."""

    def __init__(self, shape: Shape) -> None:
        self.portable = True
        """Whether the digest means the same in another process."""
        self._facts: list[object] = []
        self._watch = Watch()
        self._numbers: dict[object, int] = {}
        self._classes: dict[type, set[str]] = {}
        self._names = {"run"}
        self._shape(shape)
        while due := [cls for cls, seen in self._classes.items() if seen != self._names]:
            for cls in due:
                names, self._classes[cls] = self._names - self._classes[cls], set(self._names)
                for name in sorted(names & set().union(*_places(cls))):
                    self._facts.append((self._numbers[cls], name))
                    self._value(self._member(cls, name), [])
        self.digest = hashlib.sha256(repr(self._facts).encode()).hexdigest()

    def are_current(self) -> bool:
        """Whether nothing has been edited since. It is much quicker than another digest."""
        return self._watch.sees_no_change()

    def _member(self, owner: Any, name: str) -> object:
        found = (self._watch.read(place.get, name, ABSENT) for place in _places(owner))
        return next((value for value in found if value is not ABSENT), ABSENT)

    def _is_new(self, thing: object) -> bool:
        new = thing not in self._numbers
        self._facts.append(self._numbers.setdefault(thing, len(self._numbers)))
        return new

    def _shape(self, shape: Shape) -> None:
        self._facts.append((shape.kind, shape.baked, [field[:2] for field in shape.fields]))
        if shape.kind == "part":
            self._is_new(shape.detail)
            self._facts.append(shape.detail.__qualname__)
            self._classes[shape.detail] = set()
        else:
            self._value(shape.detail.value if type(shape.detail) is Frozen else shape.detail, [])
        if shape.kind == "method":
            self._names.add(str(shape.detail))
        for _, _, field in shape.fields:
            self._shape(field)

    def _value(self, value: Any, attributes: list[str]) -> None:
        """`attributes` are those that may be read from it."""
        note, value = self._facts.append, getattr(value, "py_func", value)
        note(type(value).__qualname__)
        if isinstance(value, enum.Enum):
            self._value((type(value), value.name), [])
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            note(self._watch.content(_content, value))
        elif isinstance(value, int | float | complex | str | bytes | slice | np.dtype | None):
            note(repr(value))
            if isinstance(value, str):
                self._names.add(value)  # It may be given to `getattr`.
        elif isinstance(value, tuple | list | frozenset):
            self._sequence(value, attributes)
        elif isinstance(value, property | staticmethod):
            self._value(value.fget if isinstance(value, property) else value.__func__, [])
        elif isinstance(value, types.CodeType):
            note((value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames))
            note((value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_freevars))
            self._value(value.co_consts, [])
        elif is_namespace(value):
            self._namespace(value, attributes)
        elif name := _native_name(value):
            note(name)
        elif inspect.isfunction(value):
            if self._is_new(value):
                self._function(value)
        elif inspect.isclass(value):
            self._class(value)
        elif not (value is ABSENT or value is ... or _is_inert(value)):
            self.portable = False
            note(id(value))

    def _namespace(self, value: Any, attributes: list[str]) -> None:
        self._facts.append((is_native(value), value.__name__))
        for name in attributes:
            if member(value, name) is not ABSENT:
                self._facts.append(name)
                others = [other for other in attributes if other != name]
                self._value(self._member(value, name), others)

    def _sequence(self, value: Any, attributes: list[str]) -> None:
        self._facts.append((len(value), getattr(value, "_fields", None)))
        if isinstance(value, list):
            self._watch.content(len, value)
            value = [self._watch.read(value.__getitem__, i) for i in range(len(value))]
        for item in sorted(value, key=repr) if isinstance(value, frozenset) else value:
            self._value(item, attributes)

    def _function(self, function: types.FunctionType) -> None:
        code = self._watch.read(getattr, function, "__code__")
        self._facts.append(is_built_in(function))
        self._names.update(names := names_in(code))
        self._value(code, [])
        self._value(self._watch.read(getattr, function, "__defaults__"), names)
        for name in globals_in(code):
            self._value(self._watch.read(function.__globals__.get, name, ABSENT), names)
        for cell in function.__closure__ or ():
            self._value(self._watch.read(getattr, cell, "cell_contents"), names)

    def _class(self, cls: Any) -> None:
        """An enumeration, a named tuple or an exception."""
        self._facts.append((cls.__module__, cls.__qualname__))
        if issubclass(cls, enum.Enum):
            self._value([(name, item.value) for name, item in cls.__members__.items()], [])
        elif issubclass(cls, tuple):
            self._value((getattr(cls, "_fields", None), cls.__new__.__defaults__), [])
        elif not is_built_in(cls):
            # The machine code holds it pickled, and another process would raise a copy of it.
            self.portable = False
            self._facts.append(id(cls))
