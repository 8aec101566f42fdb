"""Joins the LLVM code of many functions, and optimises it once.

Left to itself, Numba would optimise each function and generate machine code for it, and then do
both again within each of its callers.
"""

import weakref
from collections.abc import MutableMapping
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from . import loader

ADDRESS_PREFIX = "numba.dynamic.globals"
"""Starts the name of a variable that holds an address in this process."""
RECURSION_PREFIX = ".numba.unresolved$"
"""Starts the name of a pointer to a function that was called before it was finished."""
TIDY = ("global_dead_code_eliminate", "sroa", "instruction_combine", "simplify_cfg")
PASSES = {0: TIDY, 1: ("sroa", "simplify_cfg", "always_inliner", *TIDY, "aggressive_dce"), 2: ()}
"""By level. Level 2 has LLVM's own list."""


class DeferredLibrary:
    """Stands in for a Numba code library. It keeps a function's LLVM code, uncompiled."""

    recorded_timings = None
    has_dynamic_globals = False

    def __init__(self, codegen: Any) -> None:
        self.create_ir_module = codegen._create_empty_module
        self.codegen, self._reload_init = self, set()
        self.texts: list[str] = []
        self.callees: dict[Any, None] = {}
        self.recursions: list[str] = []

    def add_ir_module(self, module: ir.Module) -> None:
        self.texts.append(str(module))
        _library_of.update(
            {function.name: self for function in module.functions if function.blocks}
        )
        pointers = (name for name in module.globals if name.startswith(RECURSION_PREFIX))
        self.recursions += (name.removeprefix(RECURSION_PREFIX) for name in pointers)

    def add_linking_library(self, library: Any) -> None:
        self.callees[library] = None

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def set_env(self, name: str, environment: Any) -> None:
        pass

    def _ensure_finalized(self) -> None:
        pass

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        """For a function of Numba's that calls a user's, as `sorted` calls its key."""
        return _join(self, "linkonce_odr")


_library_of: MutableMapping[str, DeferredLibrary] = weakref.WeakValueDictionary()
"""The library that defines each function, by the function's name."""


def _reachable(library: Any, found: dict[Any, None]) -> dict[Any, None]:
    if library not in found:
        found[library] = None
        if isinstance(library, DeferredLibrary):
            for callee in (
                *library.callees,
                *filter(None, map(_library_of.get, library.recursions)),
            ):
                _reachable(callee, found)
    return found


def _join(root: DeferredLibrary, linkage: str) -> llvm.ModuleRef:
    libraries = _reachable(root, {})
    texts = [text for library in libraries for text in getattr(library, "texts", ())]
    module, *others = map(llvm.parse_assembly, texts)
    for other in others:
        module.link_in(other)
    # Of Numba's own libraries, LLVM takes only what has been called for by now.
    for library in libraries:
        if not isinstance(library, DeferredLibrary):
            module.link_in(library._get_module_for_linking(), preserve=True)
    for name in [v.name for v in module.global_variables if v.name.startswith(RECURSION_PREFIX)]:
        callee = name.removeprefix(RECURSION_PREFIX)
        text = f'declare void @"{callee}"()\n@"{name}" = weak_odr constant ptr @"{callee}"'
        module.link_in(llvm.parse_assembly(text))
    for function in module.functions:
        private = function.linkage == llvm.Linkage.internal
        if not (function.is_declaration or private or function.name == loader.ENTRY_POINT):
            function.linkage = linkage
    return module


def link(root: DeferredLibrary) -> llvm.ModuleRef:
    """One module with all that `root` calls, in which only the entry point is public."""
    module = _join(root, "internal")
    for variable in module.global_variables:
        if variable.linkage == llvm.Linkage.common:
            # Numba's pointer to a function's Python constants. If used, it is now an import.
            variable.linkage = "available_externally"
    module.verify()
    return module


def generate(module: llvm.ModuleRef, level: int) -> loader.ObjectCode:
    """Optimise the module, and emit its machine code.

    Level 1 takes a third as long as level 2, for code that is up to 60% slower. Level 0 takes a
    quarter of that, for code that is six times slower still. Level 3 would gain nothing.
    """
    target = loader.target(level)
    builder = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(speed_level=2))
    passes = builder.getModulePassManager() if level == 2 else llvm.create_new_module_pass_manager()
    for name in PASSES[level]:
        getattr(passes, f"add_{name}_pass")()
    passes.add_refprune_pass()
    passes.add_global_dead_code_eliminate_pass()  # An unused address would keep it off the disk.
    passes.run(module, builder)
    symbols = (*module.functions, *module.global_variables)
    imports = [s.name for s in symbols if _is_import(s) and not s.name.startswith("llvm.")]
    return loader.ObjectCode(target.emit_object(module), imports)


def _is_import(symbol: llvm.ValueRef) -> bool:
    return symbol.is_declaration or symbol.linkage == llvm.Linkage.available_externally
