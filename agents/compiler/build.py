# pyright: reportAttributeAccessIssue=false
"""Compiles a layout's `run()`, with an entry point that Python can call through ctypes."""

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
from numba.core.postproc import PostProcessor
from numba.core.typing.templates import builtin_registry
from numba.np import linalg

from ...core.components import is_strict
from . import linking, loader
from .dependencies import Dependencies, is_known_to_numba
from .errors import UnsupportedCode
from .functions import CompiledFunctions
from .layout import Layout
from .object_types import ObjectType

_functions = CompiledFunctions()
_kept_alive: list[object] = []
"""Objects whose addresses are compiled into some kernel."""


def _call_run(part: Any) -> None:
    part.run()


def build(
    layout: Layout, dependencies: Dependencies, draft: bool
) -> tuple[loader.ObjectCode, bool]:
    """Compile `run()` for any block of this layout. Also say if other processes can use it."""
    global _functions
    with global_compiler_lock, _compiler_settings():
        if config.DISABLE_JIT:
            raise UnsupportedCode("Its setting DISABLE_JIT is on.")
        if not all(earlier.unchanged() for earlier in _functions.dependencies):
            _functions = CompiledFunctions()
        _functions.dependencies.append(dependencies)
        module = linking.link(_entry_point(ObjectType.of(layout, _functions)))
        # Beside calls to Python, the last of the speed is not worth its wait.
        code = linking.generate(module, level=0 if draft else 1 if layout.calls_back else 2)
        addresses = any(v.name.startswith(linking.ADDRESS_PREFIX) for v in module.global_variables)
        environments = [name for name in code.imports if lookup_environment(name)]
        for name in environments:
            _kept_alive.append(pointer := ctypes.py_object(lookup_environment(name)))
            llvm.add_symbol(name, ctypes.addressof(pointer))
        if addresses:
            _kept_alive.append(_functions)
        return code, not (addresses or environments or (_numba_is_extended() and not layout.strict))


def _entry_point(part: ObjectType) -> linking.DeferredLibrary:
    dispatcher = part.functions.jit(_call_run, strict=True)
    dispatcher.compile((part,))
    compiled = dispatcher.overloads[(part,)]
    context, convention = compiled.target_context, compiled.target_context.call_conv
    library = linking.DeferredLibrary(context.codegen())
    module = library.create_ir_module("entry")
    entry = ir.Function(
        module, ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t]), loader.ENTRY_POINT
    )
    builder = ir.IRBuilder(entry.append_basic_block())
    run, returns = context.declare_function(module, compiled.fndesc), compiled.fndesc.restype
    status, _ = convention.call_function(builder, run, returns, (part,), entry.args)
    with builder.if_then(status.is_error, likely=False):
        convention.raise_error(builder, context.get_python_api(builder), status)
    builder.ret_void()
    library.add_ir_module(module)
    library.add_linking_library(compiled.library)
    return library


def _numba_is_extended() -> bool:
    """Whether someone has added a function to Numba. `Dependencies` cannot see that code."""
    templates = (*builtin_registry.functions, *builtin_registry.attributes)
    overloads = (getattr(template, "_overload_func", len) for template in templates)
    return any(overload.__module__ and not is_known_to_numba(overload) for overload in overloads)


def _analyse_lifetimes(
    processor: Any, *options: Any, usual: Any = PostProcessor.run, **more: Any
) -> None:
    """Numba does this after most passes, to free memory. Strict functions allocate none."""
    if not is_strict(processor.func_ir.func_id.func):
        usual(processor, *options, **more)


@contextlib.contextmanager
def _compiler_settings() -> Iterator[None]:
    # On import, Numba would load SciPy's linear algebra only to see that it is there. It is.
    with _patched(linalg, "ensure_blas", lambda: None):
        importlib.import_module("numba.np.arraymath")
    config.reload_config()
    collecting = gc.isenabled()
    gc.disable()  # Compiling makes millions of objects, and little garbage.
    try:
        # NUMBA_BOUNDSCHECK would overrule each function's own option.
        with (
            _patched(config, "BOUNDSCHECK", None),
            _patched(PostProcessor, "run", _analyse_lifetimes),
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
def _patched(module: object, name: str, value: object) -> Iterator[None]:
    """As `unittest.mock.patch.object`, whose import would add 40 ms to each cold start."""
    usual = getattr(module, name)
    setattr(module, name, value)
    try:
        yield
    finally:
        setattr(module, name, usual)
