"""Hands Python functions to Numba, each with its own copy of the globals that it reads."""

import inspect
import types
from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from .diagnosis import explaining
from .layout import Shape, is_built_in, tupled
from .pipelines import Lean, Whole
from .sources import ABSENT, Sources, globals_in, is_namespace, is_native, member, names_in

OPTIONS: dict[str, Any] = {
    "boundscheck": True,
    "error_model": "numpy",
    "forceinline": True,
    "debug": False,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}


class Unit:
    """Compiled functions, which later kernels reuse until something that they rest on is edited."""

    def __init__(self) -> None:
        self.sources: list[Sources] = []
        self.parts: dict[Shape, Any] = {}
        self._clones: dict[types.FunctionType, Any] = {}

    def jit(self, function: types.FunctionType) -> Any:
        if function not in self._clones:
            code, names = function.__code__, {"__name__": function.__module__}
            cells = tuple(types.CellType() for _ in code.co_freevars)
            clone = types.FunctionType(code, names, function.__name__, function.__defaults__, cells)
            # Only users' functions may allocate: counting references costs a third of the speed.
            lean = is_built_in(function)
            options = OPTIONS | {"_nrt": not lean, "pipeline_class": Lean if lean else Whole}
            dispatcher: Any = numba.njit(**options)(clone)
            dispatcher.compile = explaining(dispatcher, function)
            self._clones[function], attributes = dispatcher, names_in(code)
            for name in globals_in(code):
                if name in function.__globals__:
                    names[name] = self.freeze(function.__globals__[name], attributes)
            for cell, source in zip(cells, function.__closure__ or (), strict=True):
                cell.cell_contents = self.freeze(source.cell_contents, attributes)
        return self._clones[function]

    def freeze(self, value: Any, attributes: Sequence[str] = ()) -> Any:
        """`value` in a form that Numba takes as a constant. `attributes` may be read from it."""
        value = getattr(value, "py_func", value)  # A user's own @njit has no bounds checks.
        if isinstance(value, staticmethod):
            return self.freeze(value.__func__)
        if is_native(value):
            return value
        if inspect.isfunction(value):
            return self.jit(value)
        if is_namespace(value):
            copy = types.ModuleType(value.__name__)
            for name in attributes:
                if (found := member(value, name)) is not ABSENT:
                    others = [other for other in attributes if other != name]
                    setattr(copy, name, self.freeze(found, others))
            return copy
        return value.copy() if isinstance(value, np.ndarray) else tupled(value)
