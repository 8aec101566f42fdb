"""Hands Python functions to Numba, and remembers everything that got baked into them."""

import dis
import enum
import functools
import inspect
import itertools
import operator
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np

from . import indexing  # noqa: F401  # It registers itself with Numba.
from .diagnosis import explaining
from .layout import is_built_in, tupled

OPTIONS: dict[str, Any] = {"boundscheck": True, "error_model": "numpy", "no_cfunc_wrapper": True}
INLINED = {"forceinline": True, "no_cpython_wrapper": True}
NATIVE = {"numpy", "numba", *sys.stdlib_module_names}
_numbers = itertools.count()


class Unit:
    """The functions of one compilation.

    Numba reads a function's globals once. So each function is cloned with a copy of the globals
    that it uses, its helpers cloned in turn, and `is_current` says whether any has changed since.
    """

    def __init__(self) -> None:
        self.number = next(_numbers)
        self._clones: dict[types.FunctionType, Any] = {}
        self._watched: list[tuple[Callable[[], Any], Any]] = []

    def is_current(self) -> bool:
        try:
            return all(_snapshot(read()) == then for read, then in self._watched)
        except (LookupError, AttributeError):
            return False

    def watch(self, read: Callable[..., Any], *where: Any) -> Any:
        value = read(*where)
        self._watched.append((functools.partial(read, *where), _snapshot(value)))
        return value

    def jit(self, function: types.FunctionType) -> Any:
        if is_built_in(function) and self is not SHARED:
            return SHARED.jit(function)
        if function not in self._clones:
            code = self.watch(getattr, function, "__code__")
            names: dict[str, Any] = {"__name__": function.__module__}
            cells = tuple(types.CellType() for _ in code.co_freevars)
            defaults = self.watch(getattr, function, "__defaults__")
            clone = types.FunctionType(code, names, function.__name__, defaults, cells)
            # Only users' functions may allocate: counting references costs a third of the speed.
            options: dict[str, Any] = OPTIONS | INLINED | {"_nrt": not is_built_in(function)}
            dispatcher: Any = numba.njit(**options)(clone)
            dispatcher.compile = explaining(dispatcher.compile, function)
            self._clones[function] = dispatcher
            used = {
                (step.opname, step.argval) for step in _steps(code) if step.opcode in dis.hasname
            }
            reached = {name for _, name in used}
            for operation, name in used:
                if operation == "LOAD_GLOBAL" and name in function.__globals__:
                    value = self.watch(operator.getitem, function.__globals__, name)
                    names[name] = self.freeze(value, reached)
            for cell, source in zip(cells, function.__closure__ or (), strict=True):
                value = self.watch(getattr, source, "cell_contents")
                cell.cell_contents = self.freeze(value, reached)
        return self._clones[function]

    def freeze(self, value: Any, reached: set[str] = frozenset()) -> Any:  # pyright: ignore
        """`value` in a form that Numba takes as a constant. `reached` are the attributes in use."""
        value = getattr(value, "py_func", value)  # A user's own @njit has no bounds checks.
        home = getattr(value, "__name__" if inspect.ismodule(value) else "__module__", None)
        if str(home).partition(".")[0] in NATIVE:
            return value
        if inspect.isfunction(value):
            return self.jit(value)
        if inspect.ismodule(value) or (
            inspect.isclass(value) and not issubclass(value, tuple | enum.Enum | BaseException)
        ):
            copy = types.ModuleType(value.__name__)
            for name in reached & set(dir(value)):
                setattr(copy, name, self.freeze(self.watch(getattr, value, name), reached - {name}))
            return copy
        return value.copy() if isinstance(value, np.ndarray) else tupled(value)


SHARED = Unit()
"""Built-ins never change, so every compilation shares them."""


def _steps(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _steps(constant)


def _snapshot(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple | list):
        return type(value), [_snapshot(item) for item in value]
    # Holding the object keeps its id from being reused.
    return repr(value) if isinstance(value, int | float | str) else (id(value), [value])
