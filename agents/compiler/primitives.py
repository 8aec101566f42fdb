# pyright: reportAttributeAccessIssue=false, reportIncompatibleMethodOverride=false
"""The commonest calls in built-ins. Numba would compile a whole function for most of them."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import signature

from .indexing import Array
from .words import WORD, member, struct

SCALARS = (types.boolean, types.int64, types.float64)
REAL = types.Boolean | types.Integer | types.Float
RANDOM = (types.NumPyRandomGeneratorType, "random")


class Primitive(NamedTuple):
    signature: Any
    emit: Callable[..., Any]
    """Takes the lowering and the call."""


def find(function: Any, given: Any, keywords: Any) -> Primitive | None:
    """The primitive for a call with arguments of these types."""
    if keywords or not isinstance(function, types.Function | types.BoundFunction):
        return None
    key, kinds = function.typing_key, [types.unliteral(kind) for kind in given]
    if key in (int, float, bool) and len(kinds) == 1 and isinstance(kinds[0], REAL):
        kind = SCALARS[(bool, int, float).index(key)]
        return Primitive(signature(kind, *kinds), lambda lower, call: _values(lower, call, kind)[0])
    if key in (min, max) and set(kinds) <= set(SCALARS) and len(kinds) > 1:
        kind = max(kinds, key=SCALARS.index)
        better = "<" if key is min else ">"
        return Primitive(signature(kind, *kinds), functools.partial(_best, kind, better))
    if key is len and len(kinds) == 1 and isinstance(kinds[0], types.Array) and kinds[0].ndim:
        return Primitive(signature(types.intp, *kinds), _length)
    if key is range and set(kinds) == {types.int64} and len(kinds) <= 3:
        return Primitive(signature(types.range_state64_type, *kinds), _range)
    if key is slice and len(kinds) == 2 and set(kinds) <= {types.int64, types.none}:
        return Primitive(signature(types.slice2_type, *kinds), _slice)
    if key == RANDOM and not kinds:
        return Primitive(signature(types.float64, recvr=function.this), _random)
    return None


def _values(lower: Any, call: Any, kind: Any) -> list[Any]:
    return [lower._cast_var(argument, kind) for argument in call.args]


def _best(kind: Any, better: str, lower: Any, call: Any) -> Any:
    builder, (best, *others) = lower.builder, _values(lower, call, kind)
    compare = {types.float64: builder.fcmp_ordered, types.int64: builder.icmp_signed}
    for other in others:
        is_better = compare.get(kind, builder.icmp_unsigned)(better, other, best)
        best = builder.select(is_better, other, best)
    return best


def _length(lower: Any, call: Any) -> Any:
    return Array(lower, call.args[0]).length(0)


def _range(lower: Any, call: Any) -> Any:
    given = _values(lower, call, types.int64)
    start, stop, step = (*given, WORD(1))[:3] if given[1:] else (WORD(0), *given, WORD(1))
    kind = types.range_state64_type
    return struct(lower.context, lower.builder, kind, start=start, stop=stop, step=step)


def _slice(lower: Any, call: Any) -> Any:
    start, stop = (
        WORD(end) if lower.typeof(given.name) == types.none else lower._cast_var(given, types.int64)
        for given, end in zip(call.args, (0, 2**63 - 1), strict=True)
    )
    kind = types.slice2_type
    return struct(lower.context, lower.builder, kind, start=start, stop=stop, step=WORD(1))


def _random(lower: Any, call: Any) -> Any:
    context, builder, kind = lower.context, lower.builder, lower.typeof(call.func.name).this
    bits = member(context, builder, kind, lower.loadvar(call.func.name), "bit_generator")
    kind = types.NumPyRandomBitGeneratorType("bit_generator")
    state, draw = (member(context, builder, kind, bits, n) for n in ("state", "fnptr_next_double"))
    draw = builder.inttoptr(
        draw, ir.FunctionType(ir.DoubleType(), [cgutils.voidptr_t]).as_pointer()
    )
    return builder.call(draw, [builder.inttoptr(state, cgutils.voidptr_t)])
