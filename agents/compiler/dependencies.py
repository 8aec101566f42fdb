"""Finds all the code and constants that a kernel depends on, and hashes them. It needs no Numba.

A compiler reads a global once, so machine code is valid only while all that it read stays the same.
Without types it is not known which method a call will reach. So a member of any class in the layout
counts as soon as some code that counts uses its name.
"""

import enum
import hashlib
import inspect
import sys
import types
from typing import Any

import numpy as np

from ...core import errors
from ...core.components import is_strict
from ...support.bytecode import globals_in, names_in
from .changes import ChangeDetector
from .layout import CompiledConstant, Layout

MISSING = object()
KNOWN_TO_NUMBA = {"numpy", "numba", *sys.stdlib_module_names}


def is_known_to_numba(value: object) -> bool:
    """Whether this function, class or module is from a library that Numba implements itself."""
    module = getattr(value, "__name__" if inspect.ismodule(value) else "__module__", None)
    return str(module).partition(".")[0] in KNOWN_TO_NUMBA


def is_namespace(value: object) -> bool:
    """Whether compiled code can only read this value's attributes: a module or a plain class."""
    return inspect.ismodule(value) or (
        inspect.isclass(value) and not issubclass(value, tuple | enum.Enum | BaseException)
    )


def njit_declarations(function: Any) -> tuple[list[Any], dict[str, Any], str]:
    """What shapes a user's `@njit` function: explicit signatures, local types and error model."""
    if inspect.isfunction(function):  # It is no `@njit` function.
        return [], {}, "numpy"
    signatures = [] if function._can_compile else function.nopython_signatures
    return signatures, dict(function.locals), function.targetoptions.get("error_model", "python")


def _dictionaries(owner: Any) -> list[Any]:
    return [vars(base) for base in (owner.__mro__ if isinstance(owner, type) else (owner,))]


def member(owner: object, name: str) -> object:
    """What a class or module defines, or `MISSING`. Unlike `getattr`, this runs no code."""
    return next((names[name] for names in _dictionaries(owner) if name in names), MISSING)


def _library_name(value: object) -> str | None:
    """The name under which any process finds a function that Numba knows."""
    module = "numpy" if isinstance(value, np.ufunc) else str(getattr(value, "__module__", None))
    name = getattr(value, "__name__", None)
    if module.partition(".")[0] in KNOWN_TO_NUMBA and isinstance(name, str):
        return f"{module}.{name}" if getattr(sys.modules.get(module), name, None) is value else None
    return None


def _never_compiled(value: object) -> bool:
    """Whether it is of a kind whose content cannot get into machine code."""
    descriptor = inspect.isdatadescriptor(value) or inspect.ismethoddescriptor(value)
    return descriptor or value is MISSING or value is ... or isinstance(value, np.random.Generator)


def _array_digest(array: np.ndarray) -> str:
    digest = hashlib.sha256(array.tobytes()).hexdigest()
    return f"{array.dtype.descr} {array.shape} {array.strides} {digest}"


class Dependencies:
    """What the kernel of a layout would be compiled from, as things stand.

    Attributes:
        digest: A hash of it all.
        portable: Whether that hash means the same in another process.
    """

    def __init__(self, layout: Layout) -> None:
        self.portable = True
        self._facts: list[object] = []
        self._changes = ChangeDetector()
        self._numbers: dict[object, int] = {}
        self._names = {"run"}
        self._searched: dict[type, set[str]] = {}
        """For each class in the layout, the names that have been looked up in it."""
        self._add_layout(layout)
        while due := [cls for cls, names in self._searched.items() if names != self._names]:
            for cls in due:
                names, self._searched[cls] = self._names - self._searched[cls], set(self._names)
                for name in sorted(names & set().union(*_dictionaries(cls))):
                    self._facts.append((self._numbers[cls], name))
                    self._add(self._tracked_member(cls, name), [])
        self.digest = hashlib.sha256(repr(self._facts).encode()).hexdigest()

    def unchanged(self) -> bool:
        """Whether nothing has been edited since. This is much quicker than hashing again."""
        return self._changes.unchanged()

    def _tracked_member(self, owner: object, name: str) -> object:
        found = (self._changes.track(names.get, name, MISSING) for names in _dictionaries(owner))
        return next((value for value in found if value is not MISSING), MISSING)

    def _add_reference(self, thing: object) -> bool:
        """Note which class or function this is, and return whether it is met for the first time."""
        new = thing not in self._numbers
        self._facts.append(self._numbers.setdefault(thing, len(self._numbers)))
        return new

    def _add_layout(self, layout: Layout) -> None:
        detail = layout.detail
        self._facts.append((layout.kind, layout.known, [field[:2] for field in layout.fields]))
        if layout.kind == "object":
            self._add_reference(detail)
            self._facts.append(detail.__qualname__)
            self._searched[detail] = set()
        else:
            self._add(detail.value if type(detail) is CompiledConstant else detail, [])
        for _, _, field in layout.fields:
            self._add_layout(field)

    def _add(self, value: Any, attributes: list[str]) -> None:
        """Add any value. `attributes` are the names that may be read from it."""
        note = self._facts.append
        if hasattr(value, "py_func"):
            note(njit_declarations(value))
            value = value.py_func
        note(type(value).__qualname__)
        if isinstance(value, enum.Enum):
            self._add((type(value), value.name), [])
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            note(self._changes.track_content(_array_digest, value))
        elif isinstance(value, int | float | complex | str | bytes | slice | np.dtype | None):
            note(repr(value))
            if isinstance(value, str):
                self._names.add(value)  # It may be a method's name, or be given to `getattr`.
        elif isinstance(value, tuple | list | frozenset):
            self._add_sequence(value, attributes)
        elif isinstance(value, property | staticmethod):
            self._add(value.fget if isinstance(value, property) else value.__func__, [])
        elif isinstance(value, types.CodeType):
            note((value.co_code, value.co_exceptiontable, value.co_names, value.co_varnames))
            note((value.co_argcount, value.co_kwonlyargcount, value.co_flags, value.co_freevars))
            self._add(value.co_consts, [])
        elif is_namespace(value):
            self._add_namespace(value, attributes)
        elif name := _library_name(value):
            note(name)
        elif inspect.isfunction(value):
            if self._add_reference(value):
                self._add_function(value)
        elif inspect.isclass(value):
            self._add_class(value)
        elif not _never_compiled(value):
            self.portable = False
            note(id(value))

    def _add_namespace(self, value: Any, attributes: list[str]) -> None:
        self._facts.append((is_known_to_numba(value), value.__name__))
        for name in attributes:
            if member(value, name) is not MISSING:
                self._facts.append(name)
                others = [other for other in attributes if other != name]
                self._add(self._tracked_member(value, name), others)

    def _add_sequence(self, value: Any, attributes: list[str]) -> None:
        self._facts.append((len(value), getattr(value, "_fields", None)))
        if isinstance(value, list):
            self._changes.track_content(len, value)
            value = [self._changes.track(value.__getitem__, i) for i in range(len(value))]
        for item in sorted(value, key=repr) if isinstance(value, frozenset) else value:
            self._add(item, attributes)

    def _add_function(self, function: types.FunctionType) -> None:
        track = self._changes.track
        code = track(getattr, function, "__code__")
        self._facts.append(is_strict(function))
        self._names.update(names := names_in(code))
        self._add(code, [])
        self._add(track(getattr, function, "__defaults__"), names)
        for name in globals_in(code):
            self._add(track(function.__globals__.get, name, MISSING), names)
        for cell in function.__closure__ or ():
            self._add(track(getattr, cell, "cell_contents"), names)

    def _add_class(self, cls: Any) -> None:
        """Add an enumeration, a named tuple or an exception."""
        self._facts.append((cls.__module__, cls.__qualname__))
        if issubclass(cls, enum.Enum):
            self._add([(name, item.value) for name, item in cls.__members__.items()], [])
        elif issubclass(cls, tuple):
            self._add((getattr(cls, "_fields", None), cls.__new__.__defaults__), [])
        elif cls not in vars(errors).values():
            # The machine code holds it pickled, and another process would raise a copy of it.
            self.portable = False
            self._facts.append(id(cls))
