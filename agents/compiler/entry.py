# pyright: reportAttributeAccessIssue=false
"""Compiles the one function through which Python enters a kernel."""

import contextlib
import ctypes
import gc
import importlib
import warnings
from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils, config
from numba.core.compiler_lock import global_compiler_lock
from numba.core.environment import lookup_environment
from numba.core.errors import NumbaWarning
from numba.core.typing.templates import builtin_registry
from numba.np import linalg

from . import linking, machine
from .diagnosis import Refusal
from .functions import Unit
from .layout import Shape
from .parts import Part
from .sources import Sources, is_native

_unit = Unit()
_pinned: list[object] = []
"""What some machine code holds the address of."""


def _enter(part: Any) -> None:
    part.run()


def build(shape: Shape, sources: Sources, draft: bool) -> tuple[machine.Code, bool]:
    """Code that calls `run()` on any block of this shape, and whether it suits other processes."""
    global _unit
    with global_compiler_lock, _our_settings():
        if config.DISABLE_JIT:
            raise Refusal("Its setting DISABLE_JIT is on.")
        if not all(earlier.are_current() for earlier in _unit.sources):
            _unit = Unit()
        _unit.sources.append(sources)
        module = linking.link(_entry(Part.of(shape, _unit)))
        code = linking.generate(module, draft)
        addresses = any(v.name.startswith(linking.ADDRESSES) for v in module.global_variables)
        environments = [name for name in code.imports if lookup_environment(name)]
        for name in environments:
            _pinned.append(pointer := ctypes.py_object(lookup_environment(name)))
            llvm.add_symbol(name, ctypes.addressof(pointer))
        if addresses:
            _pinned.append(_unit)
        return code, not (addresses or environments or (_is_extended() and not shape.built_in))


def _entry(part: Part) -> linking.Fragment:
    dispatcher = part.unit.jit(_enter)
    dispatcher.compile((part,))
    compiled = dispatcher.overloads[(part,)]
    context, convention = compiled.target_context, compiled.target_context.call_conv
    fragment = linking.Fragment(context.codegen())
    module = fragment.create_ir_module("entry")
    entry = ir.Function(module, ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t]), machine.ENTRY)
    builder = ir.IRBuilder(entry.append_basic_block())
    run, returns = context.declare_function(module, compiled.fndesc), compiled.fndesc.restype
    status, _ = convention.call_function(builder, run, returns, (part,), entry.args)
    with builder.if_then(status.is_error, likely=False):
        convention.raise_error(builder, context.get_python_api(builder), status)
    builder.ret_void()
    fragment.add_ir_module(module)
    fragment.add_linking_library(compiled.library)
    return fragment


def _is_extended() -> bool:
    """Whether someone has taught Numba a function. That code is out of the sight of `Sources`."""
    templates = (*builtin_registry.functions, *builtin_registry.attributes)
    overloads = (getattr(template, "_overload_func", len) for template in templates)
    return any(overload.__module__ and not is_native(overload) for overload in overloads)


@contextlib.contextmanager
def _our_settings() -> Iterator[None]:
    # On import, Numba would load SciPy's linear algebra only to see that it is there. It is.
    with _changed(linalg, "ensure_blas", lambda: None):
        importlib.import_module("numba.np.arraymath")
    config.reload_config()
    collecting = gc.isenabled()
    gc.disable()  # Compiling makes millions of objects, and little garbage.
    try:
        # NUMBA_BOUNDSCHECK would overrule each function's own option.
        with (
            _changed(config, "BOUNDSCHECK", None),
            warnings.catch_warnings(action="ignore", category=NumbaWarning),
        ):
            yield
    finally:
        if not gc.get_freeze_count():  # Make them all old, or two young collections walk them.
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()


@contextlib.contextmanager
def _changed(module: object, name: str, value: object) -> Iterator[None]:
    usual = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, usual)
