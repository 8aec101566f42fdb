# pyright: reportAttributeAccessIssue=false, reportIncompatibleMethodOverride=false
"""Takes a function from bytecode to LLVM code: a user's the whole way, a built-in by short cuts."""

import functools
from typing import Any

from numba.core import compiler, ir_utils, rewrites, ssa, typed_passes, types, typing
from numba.core.analysis import dead_branch_prune
from numba.core.interpreter import Interpreter
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack

from . import primitives
from .linking import Fragment
from .lowering import LeanLower


class Whole(compiler.Compiler):
    """Numba's own pipeline, short of optimising."""

    def __init__(self, typer: Any, target: Any, library: None, *more: Any) -> None:
        super().__init__(typer, target, Fragment(target.codegen()), *more)


class Lean(Whole):
    """Only the passes that built-ins need. They have no closures, generators or `with` blocks."""

    def _compile_core(self) -> Any:
        state = self.state
        state.typingctx = state.targetctx.typing_context = _TYPER
        with ConfigStack().enter(state.flags.copy()):
            state.func_ir = Interpreter(state.func_id).interpret(state.bc)
            dead_branch_prune(state.func_ir, state.args)
            rewrites.rewrite_registry.apply("before-inference", state)
            code = state.func_ir = ssa.reconstruct_ssa(state.func_ir)
            code._definitions = ir_utils.build_definitions(code.blocks)
            typed_passes.NopythonTypeInference().run_pass(state)
            typed_passes.PreLowerStripPhis()._strip_phi_nodes(code)
            code._definitions = ir_utils.build_definitions(code.blocks)
            _Lowering().run_pass(state)
            typed_passes.NoPythonBackend().run_pass(state)
        return state.cr


class _Lowering(typed_passes.NativeLowering):
    lowering_class = LeanLower


class _Typer(typing.Context):
    """Numba's typing context, but it remembers its answers and knows the primitives."""

    def __init__(self, usual: typing.Context) -> None:
        self.__dict__ = usual.__dict__

    def resolve_function_type(self, function: Any, given: Any, keywords: Any) -> Any:
        if primitive := primitives.find(function, given, keywords):
            return primitive.signature
        if keywords or not isinstance(function, types.Function | types.NumberClass):
            return super().resolve_function_type(function, given, keywords)
        return _call(function, tuple(given))


_TYPER = _Typer(cpu_target.typing_context)


@functools.lru_cache(4096)
def _call(function: Any, given: Any) -> Any:
    return cpu_target.typing_context.resolve_function_type(function, given, {})
