# pyright: reportAttributeAccessIssue=false, reportIncompatibleMethodOverride=false
# pyright: reportPrivateImportUsage=false, reportAssignmentType=false
"""Takes a function from bytecode to LLVM code: a user's the whole way, a built-in by short cuts."""

import functools
import operator
from typing import Any

from numba.core import compiler, ir, ir_utils, rewrites, ssa, typed_passes, types, typing
from numba.core.analysis import dead_branch_prune
from numba.core.interpreter import Interpreter
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack

from . import indexing, primitives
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
            _bake_flags(state.func_ir, state.args)
            dead_branch_prune(state.func_ir, state.args)
            rewrites.rewrite_registry.apply("before-inference", state)
            code = state.func_ir = ssa.reconstruct_ssa(state.func_ir)
            code._definitions = ir_utils.build_definitions(code.blocks)
            typed_passes.NopythonTypeInference().run_pass(state)
            typed_passes.PreLowerStripPhis()._strip_phi_nodes(code)
            code.blocks = ir_utils.rename_labels(code.blocks)  # Definitions now precede uses.
            code._definitions = ir_utils.build_definitions(code.blocks)
            _Lowering().run_pass(state)
            typed_passes.NoPythonBackend().run_pass(state)
        return state.cr


class _Lowering(typed_passes.NativeLowering):
    lowering_class = LeanLower


class _Typer(typing.Context):
    """Numba's typing context, but it knows the primitives and remembers its answers."""

    def __init__(self, usual: Any) -> None:
        self.__dict__ = usual.__dict__

    def resolve_function_type(self, function: Any, given: Any, keywords: Any) -> Any:
        if primitive := primitives.find(function, given, keywords):
            return primitive.signature
        if function is operator.getitem and (kind := indexing.result(*given)):
            return typing.signature(kind, *given)
        if keywords or isinstance(function, types.Dispatcher):
            return super().resolve_function_type(function, given, keywords)
        return _call(function, tuple(given))

    def resolve_setitem(self, target: Any, index: Any, value: Any) -> Any:
        item = indexing.result(target, index)
        if isinstance(item, primitives.REAL) and isinstance(value, primitives.REAL):
            return typing.signature(types.none, target, index, item) if target.mutable else None
        return super().resolve_setitem(target, index, value)

    def resolve_static_setitem(self, target: Any, index: Any, value: Any) -> Any:
        usual = not isinstance(target, types.Array)  # An array's is found by `resolve_setitem`.
        return super().resolve_static_setitem(target, index, value) if usual else None

    def resolve_getattr(self, kind: Any, name: str) -> Any:
        return _attribute(kind, name)


_TYPER = _Typer(cpu_target.typing_context)
_attribute = functools.lru_cache(4096)(cpu_target.typing_context.resolve_getattr)


@functools.lru_cache(4096)
def _call(function: Any, given: Any) -> Any:
    return cpu_target.typing_context.resolve_function_type(function, given, {})


def _bake_flags(code: Any, arguments: Any) -> None:
    """Put each baked flag's value in place of its name, so that the branch not taken is dropped."""

    def shape_of(value: Any) -> Any:
        match value:
            case ir.Var(name=name) if len(definitions := code._definitions[name]) == 1:
                return shape_of(definitions[0])
            case ir.Arg(index=index):
                return getattr(arguments[index], "shape", None)
            case ir.Expr(op="getattr") if owner := shape_of(value.value):
                return next((shape for name, _, shape in owner.fields if name == value.attr), None)
        return None

    for block in code.blocks.values():
        for step in block.find_insts(ir.Assign):
            shape = isinstance(step.value, ir.Expr) and shape_of(step.value)
            if shape and shape.kind == "bool" and shape.baked is not None:
                step.value = ir.Const(bool(shape.baked), step.loc)
    code._definitions = ir_utils.build_definitions(code.blocks)
