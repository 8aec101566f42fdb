"""Loads object code into the process. It needs LLVM, and Numba only for code that allocates."""

import ctypes
import functools
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable
from typing import NamedTuple

import llvmlite.binding as llvm

from .errors import UnsupportedCode

ENTRY_POINT = "run"


class ObjectCode(NamedTuple):
    """An object file whose function `ENTRY_POINT` takes the address of a block of words."""

    binary: bytes
    imports: list[str]
    """The symbols that it expects to find in the process."""


@functools.cache
def processor() -> tuple[str, str, str]:
    """The target triple, name and features of this processor."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on some systems.
        features = ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def target(level: int = 2) -> llvm.TargetMachine:
    """This processor, described as Numba does for its own code."""
    triple, name, features = processor()
    family = llvm.Target.from_triple(triple)
    relocation = {"x86": "static", "ppc": "pic"}.get(family.name[:3], "default")
    return family.create_target_machine(name, features, level, relocation, "jitdefault", jit=True)


def load(code: ObjectCode) -> Callable[[ctypes.c_void_p], None]:
    """Link the code into this process, and return its entry point."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target())
    for link_more in (_link_helpers, _link_allocator, _link_everything):
        if not all(map(llvm.address_of_symbol, code.imports)):
            link_more()
    # LLVM would end the process over a symbol that it cannot find.
    if missing := [name for name in code.imports if not llvm.address_of_symbol(name)]:
        raise UnsupportedCode(f"Its machine code needs {missing[0]}, which this process lacks.")
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.binary))
    engine.finalize_object()
    # This kind of function keeps the interpreter's lock, and raises any exception left set.
    function = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address(ENTRY_POINT))
    function.engine = engine  # pyright: ignore[reportAttributeAccessIssue]  # It owns the memory.
    return function


def _link_helpers() -> None:
    """Numba's small C library, without the third of a second that importing Numba takes."""
    folders = importlib.util.find_spec("numba").submodule_search_locations  # pyright: ignore
    spec = importlib.machinery.PathFinder.find_spec("_helperlib", folders)
    if spec and "numba" not in sys.modules:
        for name, address in importlib.util.module_from_spec(spec).c_helpers.items():
            llvm.add_symbol(f"numba_{name}", address)


def _link_allocator() -> None:
    from numba.core.registry import cpu_target
    from numba.core.runtime.nrt import rtsys

    rtsys.initialize(cpu_target.target_context)


def _link_everything() -> None:
    from numba.core.registry import cpu_target

    cpu_target.target_context.refresh()  # pyright: ignore[reportAttributeAccessIssue]
