# pyright: reportAttributeAccessIssue=false, reportIncompatibleMethodOverride=false
"""Emits short LLVM code for the commonest operations: indexing, arithmetic and counting.

Numba's own takes a hundred instructions over `self.values[cell, action]`, and compiling is slow in
proportion. Whatever is not known here is left to it.
"""

import functools
import operator
from typing import Any

from llvmlite import ir as llvm
from numba.core import cgutils, errors, ir, types
from numba.core.lowering import Lower
from numba.core.registry import cpu_target
from numpy.lib.stride_tricks import as_strided

from . import builtin_calls, indexing
from .fields import WORD, make_struct, struct_member

RANGE, RANGE_ITERATOR = types.range_state64_type, types.range_iter64_type
NO_SIDE_EFFECTS = (
    *(llvm.InsertValue, llvm.ExtractValue, llvm.LoadInstr, llvm.GEPInstr, llvm.CastInstr),
    llvm.CompareInstr,
)


class CompactLower(Lower):
    """Lowers one function: turns its typed steps into LLVM instructions."""

    def init(self) -> None:
        self._error_blocks: dict[object, Any] = {}
        self._singly_assigned_vars, self._blk_local_varmap = set(), {}
        if self.context.enable_nrt:
            super().init()
        else:  # With no references to count, what is assigned once needs no place on the stack.
            definitions = self.func_ir._definitions
            self._singly_assigned_vars = {name for name in definitions if not definitions[name][1:]}

    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.builder: Any = _FoldingBuilder(self.entry_block)

    def lower_normal_function(self, description: Any) -> None:
        super().lower_normal_function(description)
        _remove_unused(self.function)

    def lower_block(self, block: Any) -> None:
        """As Numba's, which spends long on an error context for each step."""
        self.pre_block(block)
        try:
            for step in block.body:
                self.loc = step.loc
                self.lower_inst(step)
        except (NotImplementedError, errors.NumbaError) as error:
            raise errors.LoweringError(str(error), self.loc) from error
        self.post_block(block)

    def lower_inst(self, step: Any) -> None:
        match step:
            case ir.Assign(target=ir.Var(name=name)):
                self.storevar(self.lower_assign(self.typeof(name), step), name)
            case ir.SetItem() | ir.StaticSetItem() if indexing.lower_setitem(self, step):
                pass
            case _:
                super().lower_inst(step)

    def lower_expr(self, result_type: Any, expr: Any) -> Any:
        context, builder = self.context, self.builder
        match expr.op:
            case "getitem" | "static_getitem" if found := indexing.lower_getitem(self, expr):
                return context.cast(builder, *found, result_type)
            case "getiter" | "iternext" | "pair_first" | "pair_second" if context.enable_nrt:
                pass  # Comprehensions need Numba's whole iterator, and items their references.
            case "getiter" if self.typeof(expr.value.name) == RANGE:
                return self._range_iterator(self.loadvar(expr.value.name))
            case "iternext" if self.typeof(expr.value.name) == RANGE_ITERATOR:
                return self._next_in_range(self.loadvar(expr.value.name), result_type)
            case "pair_first" | "pair_second":
                pair = self.loadvar(expr.value.name)
                return builder.extract_value(pair, int(expr.op == "pair_second"))
            case "getattr" if isinstance(self.typeof(expr.value.name), types.Array):
                if expr.attr in ("flat", "ctypes"):
                    raise _unchecked(expr.attr, expr)
            case "call":
                function = self.typeof(expr.func.name)
                if getattr(function, "typing_key", None) is as_strided:
                    raise _unchecked("as_strided", expr)
                given = [self.typeof(argument.name) for argument in expr.args]
                given += self.typeof(expr.vararg.name) if expr.vararg else ()
                call = builtin_calls.find(function, given, expr.kws)
                if call and expr.vararg:  # Numba has not typed this call, and is to lower it.
                    del self.fndesc.calltypes[expr]
                    signature = context.typing_context.resolve_function_type(function, given, {})
                    self.fndesc.calltypes[expr] = signature
                elif call:
                    result = call.emit(self, expr)
                    return context.cast(builder, result, call.signature.return_type, result_type)
        return super().lower_expr(result_type, expr)

    def lower_binop(self, result_type: Any, expr: Any, function: Any) -> Any:
        """Numba first tries three versions for constant operands. Of numbers, only ** has any."""
        context, signature = self.context, self.fndesc.calltypes[expr]
        numbers = all(isinstance(operand, indexing.REAL) for operand in signature.args)
        if not numbers or function in (operator.pow, operator.ipow):
            return super().lower_binop(result_type, expr, function)
        values = list(map(self._cast_var, (expr.lhs, expr.rhs), signature.args))
        implementation = context.get_function(*_resolve_operator(function, signature.args))
        result = implementation(self.builder, values)
        return context.cast(self.builder, result, signature.return_type, result_type)

    def require(self, condition: Any, error: type[Exception], message: str) -> None:
        """Raise unless `condition`. Checks with one message and one handler share their code."""
        builder = self.builder
        key = message, getattr(builder, "_in_try_block", {}).get("target")
        if key not in self._error_blocks:
            self._error_blocks[key] = builder.append_basic_block("error")
            with builder.goto_block(self._error_blocks[key]):
                self.call_conv.return_user_exc(builder, error, (message,))
        onward = builder.append_basic_block()
        builder.cbranch(condition, onward, self._error_blocks[key]).set_weights([2000, 1])
        builder.position_at_end(onward)

    def _range_iterator(self, bounds: Any) -> Any:
        context, builder = self.context, self.builder
        start, stop, step = cgutils.unpack_tuple(builder, bounds, 3)
        position = cgutils.alloca_once_value(builder, start)
        return make_struct(context, builder, RANGE_ITERATOR, iter=position, stop=stop, step=step)

    def _next_in_range(self, iterator: Any, pair_type: Any) -> Any:
        context, builder = self.context, self.builder
        position, stop, step = (
            struct_member(context, builder, RANGE_ITERATOR, iterator, name)
            for name in ("iter", "stop", "step")
        )
        i = builder.load(position)
        builder.store(builder.add(i, step, flags=["nsw"]), position)
        sides = builder.icmp_signed("<", i, stop), builder.icmp_signed(">", i, stop)
        more = builder.select(builder.icmp_signed(">", step, WORD(0)), *sides)
        return make_struct(context, builder, pair_type, first=i, second=more)


@functools.cache
def _resolve_operator(function: Any, operands: tuple[Any, ...]) -> tuple[Any, Any]:
    """The operator's Numba type, and its signature for exactly these operands."""
    typing_context = cpu_target.typing_context
    function_type = typing_context.resolve_value_type(function)
    return function_type, typing_context.resolve_function_type(function_type, operands, {})


def _unchecked(name: str, expr: Any) -> Exception:
    reason = f"Numba does not check the bounds of `{name}`. Index the array itself."
    return errors.UnsupportedError(reason, expr.loc)


class _FoldingBuilder(llvm.IRBuilder):
    """Numba packs each array into a structure and unpacks it at each use. This skips the two."""

    def extract_value(self, whole: Any, path: Any, name: str = "") -> Any:
        path, earlier = list(path) if isinstance(path, list | tuple) else [path], whole
        while isinstance(earlier, llvm.InsertValue) and len(earlier.indices) == 1:
            if earlier.indices[0] == path[0]:
                return self.extract_value(earlier.value, path[1:]) if path[1:] else earlier.value
            earlier = earlier.aggregate
        return super().extract_value(earlier, path)


def _remove_unused(function: llvm.Function) -> None:
    """Drop dead instructions before they are printed and parsed, which is what is slow."""
    steps = (step for block in function.blocks for step in block.instructions)
    pending, used = [step for step in steps if not isinstance(step, NO_SIDE_EFFECTS)], set()
    while pending:
        if id(step := pending.pop()) not in used and isinstance(step, llvm.Instruction):
            used.add(id(step))
            pending += step.operands
            pending += (value for value, _ in getattr(step, "incomings", ()))
    for block in function.blocks:
        block.instructions = [step for step in block.instructions if id(step) in used]
