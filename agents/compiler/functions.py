"""Hands Python functions to Numba, each with its own copy of the globals that it reads."""

import inspect
import types
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from ...core.components import is_strict
from ...support.bytecode import globals_in, names_in
from .dependencies import (
    MISSING,
    Dependencies,
    is_known_to_numba,
    is_namespace,
    member,
    njit_declarations,
)
from .errors import summarise
from .layout import Layout, lists_to_tuples
from .pipeline import Pipeline

OPTIONS: dict[str, Any] = {
    "pipeline_class": Pipeline,
    "boundscheck": True,
    "forceinline": True,
    "debug": False,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}


class CompiledFunctions:
    """The functions compiled so far. Later kernels reuse them, until a dependency is edited."""

    def __init__(self) -> None:
        self.dependencies: list[Dependencies] = []
        self.object_types: dict[Layout, Any] = {}
        self._dispatchers: dict[object, Any] = {}

    def jit(self, given: Any, strict: bool = False) -> Any:
        """A Numba dispatcher for a copy of a function, which is compiled when it is first called.

        A user's own `@njit` function is copied too, since it would not check its indices. A
        helper is `strict` where a strict function calls it.
        """
        function = getattr(given, "py_func", given)
        key = given, (strict := strict or is_strict(function))
        if key in self._dispatchers:
            return self._dispatchers[key]
        signatures, local_types, error_model = njit_declarations(given)
        code, names = function.__code__, {"__name__": function.__module__}
        cells = tuple(types.CellType() for _ in code.co_freevars)
        copy = types.FunctionType(code, names, function.__name__, function.__defaults__, cells)
        if strict:
            vars(copy)["__strict__"] = True
        # Strict functions do not allocate: counting references costs a third of the speed.
        options = {"_nrt": not strict, "error_model": error_model}
        dispatcher = self._dispatchers[key] = numba.njit(
            copy, locals=local_types, **OPTIONS, **options
        )
        _summarise_errors(dispatcher, copy)
        attributes = names_in(code)
        for name in globals_in(code):
            if name in function.__globals__:
                names[name] = self.as_constant(function.__globals__[name], attributes, strict)
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self.as_constant(original.cell_contents, attributes, strict)
        for signature in signatures:
            dispatcher.compile(signature)
        dispatcher.disable_compile(bool(signatures))
        return dispatcher

    def as_constant(self, value: Any, attributes: Sequence[str] = (), strict: bool = False) -> Any:
        """`value` in a form that Numba takes as a constant. `attributes` may be read from it."""
        if isinstance(value, staticmethod):
            return self.as_constant(value.__func__)
        function = getattr(value, "py_func", value)
        if is_known_to_numba(function):
            return function
        if inspect.isfunction(function):
            return self.jit(value, strict)
        if is_namespace(value):
            copy = types.ModuleType(value.__name__)
            for name in attributes:
                if (found := member(value, name)) is not MISSING:
                    others = [other for other in attributes if other != name]
                    setattr(copy, name, self.as_constant(found, others, strict))
            return copy
        return value.copy() if isinstance(value, np.ndarray) else lists_to_tuples(value)


def _summarise_errors(dispatcher: Any, function: types.FunctionType) -> None:
    """Make the dispatcher raise `UnsupportedCode`, which Numba passes on as it is."""
    numba_compile = dispatcher.compile

    def compile(signature: Any) -> Any:
        try:
            return numba_compile(signature)
        except Exception as error:
            dispatcher._compiler._failed_cache.clear()  # What it lacked may be defined later.
            raise summarise(error, function)  # noqa: B904  # It may be `error` itself.

    dispatcher.compile = compile
