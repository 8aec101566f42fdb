# pyright: reportAttributeAccessIssue=false, reportIncompatibleMethodOverride=false
"""Short LLVM code for `len`, `range`, `min` and the like. Numba compiles a function for each."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import signature

from .fields import BITS, WORD, make_struct, struct_member
from .indexing import REAL, ArrayVariable, is_numeric

SCALARS = (types.boolean, types.int64, types.float64)
RANDOM = (types.NumPyRandomGeneratorType, "random")
NEXT_DOUBLE = ir.FunctionType(ir.DoubleType(), [cgutils.voidptr_t])


class BuiltinCall(NamedTuple):
    signature: Any
    emit: Callable[..., Any]
    """Takes the `CompactLower` and the call's expression, and returns the result."""


def find(function: Any, given: Any, keywords: Any) -> BuiltinCall | None:
    """The code for a call with arguments of the `given` types, or None to leave it to Numba."""
    if keywords or not isinstance(function, types.Function | types.BoundFunction):
        return None
    key, given = function.typing_key, [types.unliteral(argument) for argument in given]
    if key in (int, float, bool) and len(given) == 1 and isinstance(given[0], REAL):
        result = SCALARS[(bool, int, float).index(key)]
        return BuiltinCall(
            signature(result, *given), lambda lower, call: _arguments(lower, call, result)[0]
        )
    if key in (min, max) and set(given) <= set(SCALARS) and len(given) > 1:
        result = max(given, key=SCALARS.index)
        better = "<" if key is min else ">"
        return BuiltinCall(signature(result, *given), functools.partial(_extreme, result, better))
    if key is len and len(given) == 1 and is_numeric(given[0]):
        return BuiltinCall(signature(types.intp, *given), _length)
    if key is range and set(given) == {types.int64} and len(given) <= 3:
        return BuiltinCall(signature(types.range_state64_type, *given), _range)
    if key is slice and len(given) == 2 and set(given) <= {types.int64, types.none}:
        return BuiltinCall(signature(types.slice2_type, *given), _slice)
    if key == RANDOM and not given:
        return BuiltinCall(signature(types.float64, recvr=function.this), _random)
    return None


def _arguments(lower: Any, call: Any, result: Any) -> list[Any]:
    return [lower._cast_var(argument, result) for argument in call.args]


def _extreme(result: Any, better: str, lower: Any, call: Any) -> Any:
    builder, (best, *others) = lower.builder, _arguments(lower, call, result)
    compare = {types.float64: builder.fcmp_ordered, types.int64: builder.icmp_signed}
    for other in others:
        is_better = compare.get(result, builder.icmp_unsigned)(better, other, best)
        best = builder.select(is_better, other, best)
    return best


def _length(lower: Any, call: Any) -> Any:
    return ArrayVariable(lower, call.args[0]).length(0)


def _range(lower: Any, call: Any) -> Any:
    given = _arguments(lower, call, types.int64)
    start, stop, step = (*given, WORD(1))[:3] if given[1:] else (WORD(0), *given, WORD(1))
    if given[2:]:
        nonzero = lower.builder.icmp_signed("!=", step, WORD(0))
        lower.require(nonzero, ValueError, "range() arg 3 must not be zero")
    result = types.range_state64_type
    return make_struct(lower.context, lower.builder, result, start=start, stop=stop, step=step)


def _slice(lower: Any, call: Any) -> Any:
    start, stop = (
        WORD(end) if lower.typeof(given.name) == types.none else lower._cast_var(given, types.int64)
        for given, end in zip(call.args, (0, 2**63 - 1), strict=True)
    )
    result = types.slice2_type
    return make_struct(lower.context, lower.builder, result, start=start, stop=stop, step=WORD(1))


def _random(lower: Any, call: Any) -> Any:
    context, builder, rng_type = lower.context, lower.builder, lower.typeof(call.func.name).this
    bits = struct_member(context, builder, rng_type, lower.loadvar(call.func.name), "bit_generator")
    names = ("state", "fnptr_next_double")
    state, draw = (struct_member(context, builder, BITS, bits, name) for name in names)
    function = builder.inttoptr(draw, NEXT_DOUBLE.as_pointer())
    return builder.call(function, [builder.inttoptr(state, cgutils.voidptr_t)])
