# pyright: reportAttributeAccessIssue=false, reportIncompatibleMethodOverride=false
# pyright: reportPrivateImportUsage=false, reportAssignmentType=false
# pyright: reportIncompatibleVariableOverride=false
"""The pipeline that takes every function, a built-in's or a plugin's, from bytecode to LLVM code.

It is Numba's own list of passes, with quicker typing and lowering of the commonest operations, and
without the last stage: `linking` optimises all the functions together.
"""

import functools
import operator
from typing import Any

from numba.core import compiler, errors, ir, ir_utils, typed_passes, types, typing, untyped_passes
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.registry import cpu_target

from . import builtin_calls, indexing
from .linking import DeferredLibrary
from .lowering import CompactLower

FOR_ALLOCATING_CODE = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
    typed_passes.IRLegalization,
)
"""Passes for `with` blocks, comprehensions, NumPy's functions and the freeing of memory."""


class Pipeline(compiler.Compiler):
    def __init__(self, typing_context: Any, target: Any, library: None, *more: Any) -> None:
        super().__init__(typing_context, target, DeferredLibrary(target.codegen()), *more)
        self.state.typingctx = _TYPING

    def define_pipelines(self) -> list[Any]:
        # What remains of a function with a `with` block comes again, and not as bytecode.
        key = allocates, _ = self.state.flags.nrt, self.state.func_ir is None
        if key not in _managers:
            [usual] = super().define_pipelines()
            replaced: dict[type, list[type]] = {
                untyped_passes.FixupArgs: [untyped_passes.FixupArgs, _PrepareAttributes],
                # It would refuse any method called `view`. Lowering refuses the rest of its list.
                typed_passes.NoPythonSupportedFeatureValidation: [],
                typed_passes.NativeLowering: [_Lowering],
            } | {unneeded: [] for unneeded in FOR_ALLOCATING_CODE if not allocates}
            manager = _managers[key] = _PassManager(usual.pipeline_name)
            manager.passes = [
                (new, n) for old, n in usual.passes for new in replaced.get(old, [old])
            ]
            manager.finalize()
        return [_managers[key]]


class _PassManager(PassManager):
    """Runs each pass without timing it, or checking and analysing the whole function afterwards."""

    def _runPass(self, index: int, compiler_pass: Any, state: Any) -> None:
        compiler_pass.analysis = self._analysis
        compiler_pass.run_pass(state)


_managers: dict[tuple[bool, bool], _PassManager] = {}


@register_pass(mutates_CFG=False, analysis_only=False)
class _PrepareAttributes(FunctionPass):
    """Refuses to assign to an attribute, and puts in the value of each compile-time flag.

    A later pass then drops the branches that those flags rule out, before they are typed.
    """

    _name = "montecontrol_attributes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir

        def layout_of(value: Any) -> Any:
            match value:
                case ir.Var(name=name) if len(definitions := code._definitions[name]) == 1:
                    return layout_of(definitions[0])
                case ir.Arg(index=index):
                    return getattr(state.args[index], "object_layout", None)
                case ir.Expr(op="getattr") if owner := layout_of(value.value):
                    return next((field for n, _, field in owner.fields if n == value.attr), None)
            return None

        for step in (step for block in code.blocks.values() for step in block.body):
            if isinstance(step, ir.SetAttr):
                raise errors.UnsupportedError(
                    f"Compiled code cannot assign to an attribute. Make {step.attr} an array "
                    f"field, and write self.{step.attr}[0] = ...",
                    step.loc,
                )
            if isinstance(step, ir.Assign) and isinstance(step.value, ir.Expr):
                layout = layout_of(step.value)
                if layout and layout.kind == "bool" and layout.known is not None:
                    step.value = ir.Const(bool(layout.known), step.loc)
        code._definitions = ir_utils.build_definitions(code.blocks)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "montecontrol_lowering"
    lowering_class = CompactLower

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        if not state.flags.nrt:  # `CompactLower` then needs each definition before its uses.
            code.blocks = ir_utils.rename_labels(code.blocks)
        code._definitions = ir_utils.build_definitions(code.blocks)
        return super().run_pass(state)


class _TypingContext(typing.Context):
    """Numba's typing context. It types `indexing` and `builtin_calls` itself, and caches others."""

    def __init__(self, usual: Any) -> None:
        self.__dict__ = usual.__dict__

    def resolve_function_type(self, function: Any, given: Any, keywords: Any) -> Any:
        if call := builtin_calls.find(function, given, keywords):
            return call.signature
        if function is operator.getitem and (result := indexing.result_type(*given)):
            return typing.signature(result, *given)
        if not keywords and all(isinstance(argument, types.Type) for argument in given):
            signature = _cached_call(function, tuple(given))
            # Numba's own functions that return arrays have a version for each kind of caller.
            library = callable(function) and not isinstance(function, types.Type)
            library |= isinstance(function, types.Function | types.BoundFunction)
            if signature and (isinstance(signature.return_type, indexing.REAL) or not library):
                return signature
        return super().resolve_function_type(function, given, keywords)

    def resolve_setitem(self, target: Any, index: Any, value: Any) -> Any:
        if item := indexing.stored_type(target, index, value):
            return typing.signature(types.none, target, index, item)
        return super().resolve_setitem(target, index, value)

    # With None from these two, Numba asks about an index that is not constant, which is quicker.
    def resolve_static_getitem(self, value: Any, index: Any) -> Any:
        return None if indexing.is_numeric(value) else super().resolve_static_getitem(value, index)

    def resolve_static_setitem(self, target: Any, index: Any, value: Any) -> Any:
        numeric = indexing.is_numeric(target)
        return None if numeric else super().resolve_static_setitem(target, index, value)

    def resolve_getattr(self, owner: Any, name: str) -> Any:
        return attribute_type(owner, name) or super().resolve_getattr(owner, name)


_TYPING = _TypingContext(cpu_target.typing_context)
attribute_type = functools.lru_cache(4096)(cpu_target.typing_context.resolve_getattr)


@functools.lru_cache(4096)
def _cached_call(function: Any, given: Any) -> Any:
    return cpu_target.typing_context.resolve_function_type(function, given, {})
