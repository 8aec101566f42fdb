# pyright: reportAttributeAccessIssue=false, reportIncompatibleMethodOverride=false
"""Emits short LLVM code for what built-ins do most: read a field, index, call and count.

Numba's own takes a hundred instructions over `self.values[cell, action]`, and compiling is slow in
proportion. Whatever is not known here is left to it.
"""

import functools
import operator
from typing import Any, cast

from numba.core import cgutils, ir, types
from numba.core.lowering import Lower

from . import folding, indexing, primitives
from .words import WORD, Field, member, struct

RANGE, COUNTER = types.range_state64_type, types.range_iter64_type


class LeanLower(Lower):
    def init(self) -> None:
        self.values: dict[str, Any] = {}
        """Of the variables that are assigned once. The others live on the stack."""
        self.field = functools.cache(self._field)
        self.outside: Any = None

    def lower_normal_function(self, description: Any) -> None:
        super().lower_normal_function(description)
        folding.sweep(self.function)

    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.builder = folding.Builder(self.entry_block)

    def lower_block(self, block: Any) -> None:
        for step in block.body:
            self.loc = step.loc
            if not (isinstance(step, ir.Assign) and self.field(step.target.name)):
                self.lower_inst(step)

    def _field(self, name: str) -> Field | None:
        """The field that a variable stands for throughout. It is read where it is used."""
        kind, definitions = self.typeof(name), self.func_ir._definitions[name]
        match definitions:
            case [ir.Arg(index=index)] if hasattr(kind, "field"):
                return Field(self.fnargs[index], 0, kind.shape, kind)
            case [ir.Var(name=other)] if self.typeof(other) == kind:
                return self.field(other)
            case [ir.Expr(op="getattr") as read] if owner := self.field(read.value.name):
                if owner.shape.kind == "part":
                    return owner.kind.field(owner.block, owner.offset, read.attr, kind)
        return None

    def loadvar(self, name: str) -> Any:
        if field := self.field(name):
            return field.value(self.context, self.builder)
        return self.values[name] if name in self.values else self.builder.load(self.getvar(name))

    def storevar(self, value: Any, name: str) -> None:
        if len(self.func_ir._definitions[name]) == 1 and name not in self.varmap:
            self.values[name] = value
        else:
            self.builder.store(value, self.getvar(name))

    def getvar(self, name: str) -> Any:
        if name not in self.varmap:
            kind = self.context.get_value_type(self.typeof(name))
            self.varmap[name] = cgutils.alloca_once(self.builder, kind)
        return self.varmap[name]

    def lower_inst(self, step: Any) -> None:
        if isinstance(step, ir.Assign):
            name = step.target.name
            self.storevar(self.lower_assign(self.typeof(name), step), name)
        elif not (isinstance(step, ir.SetItem | ir.StaticSetItem) and indexing.store(self, step)):
            super().lower_inst(step)

    def lower_expr(self, kind: Any, expr: Any) -> Any:
        context, builder = self.context, self.builder
        match expr.op:
            case "getitem" | "static_getitem" if found := indexing.fetch(self, expr):
                return context.cast(builder, *found, kind)
            case "getiter" if self.typeof(expr.value.name) == RANGE:
                count = cgutils.alloca_once(builder, WORD)
                start, stop, step = cgutils.unpack_tuple(builder, self.loadvar(expr.value.name), 3)
                builder.store(start, count)
                return struct(context, builder, COUNTER, iter=count, stop=stop, step=step)
            case "iternext" if self.typeof(expr.value.name) == COUNTER:
                return self._count(self.loadvar(expr.value.name), kind)
            case "pair_first" | "pair_second":
                return builder.extract_value(
                    self.loadvar(expr.value.name), int(expr.op != "pair_first")
                )
            case "call" if not expr.vararg:
                given = [self.typeof(argument.name) for argument in expr.args]
                if found := primitives.find(self.typeof(expr.func.name), given, expr.kws):
                    result = found.emit(self, expr)
                    return context.cast(builder, result, found.signature.return_type, kind)
        return super().lower_expr(kind, expr)

    def lower_binop(self, kind: Any, expr: Any, function: Any) -> Any:
        if function in (operator.pow, operator.ipow):  # A constant exponent has its own code.
            return super().lower_binop(kind, expr, function)
        context, signature = self.context, self.fndesc.calltypes[expr]
        values = list(map(self._cast_var, (expr.lhs, expr.rhs), signature.args))
        function = context.typing_context.resolve_value_type(function)
        exact = context.typing_context.resolve_function_type(function, signature.args, {})
        result = context.get_function(function, exact)(self.builder, values)
        return context.cast(self.builder, result, signature.return_type, kind)

    def require(self, inside: Any) -> None:
        """Raise an IndexError unless `inside`."""
        builder = self.builder
        if self.outside is None:
            self.outside = builder.append_basic_block("outside")
            with builder.goto_block(self.outside):
                self.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
        onward = builder.append_basic_block()
        builder.cbranch(inside, onward, self.outside).set_weights([2000, 1])
        builder.position_at_end(onward)

    def _count(self, counter: Any, pair: Any) -> Any:
        context, builder = self.context, cast(Any, self.builder)
        place, stop, step = (
            member(context, builder, COUNTER, counter, name) for name in ("iter", "stop", "step")
        )
        i = builder.load(place)
        builder.store(builder.add(i, step, flags=["nsw"]), place)
        sides = builder.icmp_signed("<", i, stop), builder.icmp_signed(">", i, stop)
        more = builder.select(builder.icmp_signed(">", step, WORD(0)), *sides)
        return struct(context, builder, pair, first=i, second=more)
