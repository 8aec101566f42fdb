# pyright: reportAttributeAccessIssue=false, reportIncompatibleMethodOverride=false
"""Emits short LLVM code for what built-ins do most: read a field, index an array, and count.

Numba's own takes a hundred instructions over `self.values[cell, action]`, and compiling is slow in
proportion. Whatever is not known here is left to it.
"""

import functools
import operator
from typing import Any

from numba.core import cgutils, ir, types
from numba.core.lowering import Lower

from . import primitives
from .words import WORD, Field, array, item_size, member, struct

RANGE, COUNTER = types.range_state64_type, types.range_iter64_type


class LeanLower(Lower):
    def init(self) -> None:
        super().init()
        self.field = functools.cache(self._field)
        self.outside: Any = None

    def lower_block(self, block: Any) -> None:
        self._cur_ir_block = block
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
        field = self.field(name)
        return field.value(self.context, self.builder) if field else super().loadvar(name)

    def lower_inst(self, step: Any) -> None:
        if isinstance(step, ir.Assign):
            name = step.target.name
            self.storevar(self.lower_assign(self.typeof(name), step), name)
        elif isinstance(step, ir.SetItem | ir.StaticSetItem) and self._is_item(step.target, step):
            kind = self.typeof(step.target.name)
            address, _ = self._locate(step.target, _index(step))
            value = self._cast_var(step.value, kind.dtype)
            self.context.pack_value(self.builder, kind.dtype, value, address)
        else:
            super().lower_inst(step)

    def lower_expr(self, kind: Any, expr: Any) -> Any:
        context, builder = self.context, self.builder
        match expr.op:
            case "getitem" | "static_getitem" if self._is_item(expr.value, expr, or_row=True):
                return self._get(expr.value, _index(expr), kind)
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

    def length(self, variable: Any, axis: int) -> Any:
        if field := self.field(variable.name):
            return field.length(self.builder, axis)
        return self._member(variable, "shape", axis)

    def _member(self, variable: Any, *path: Any) -> Any:
        kind, value = self.typeof(variable.name), self.loadvar(variable.name)
        return member(self.context, self.builder, kind, value, *path)

    def _is_item(self, target: Any, step: Any, or_row: bool = False) -> bool:
        kind, index = self.typeof(target.name), _index(step)
        if not (isinstance(kind, types.Array) and index):
            return False
        index = self.typeof(index.name)
        axes = index if isinstance(index, types.BaseTuple) else [index]
        row = or_row and kind.layout == "C" and len(axes) < kind.ndim
        return (row or len(axes) == kind.ndim) and all(isinstance(i, types.Integer) for i in axes)

    def _locate(self, target: Any, index: Any) -> tuple[Any, list[Any]]:
        """The address of an item or a row, and the lengths of the axes that remain."""
        context, builder, kind = self.context, self.builder, self.typeof(target.name)
        kinds, indices = self.typeof(index.name), self.loadvar(index.name)
        if isinstance(kinds, types.BaseTuple):
            indices = cgutils.unpack_tuple(builder, indices, len(kinds))
        else:
            kinds, indices = [kinds], [indices]
        indices = [context.cast(builder, *i, types.intp) for i in zip(indices, kinds, strict=True)]
        shape = [self.length(target, axis) for axis in range(kind.ndim)]
        for i, length in zip(indices, shape, strict=False):
            self._require(builder.icmp_unsigned("<", i, length))
        field = self.field(target.name)
        data = field.data(context, builder) if field else self._member(target, "data")
        if kind.layout != "C":
            strides = [self._member(target, "strides", axis) for axis in range(kind.ndim)]
            return cgutils.get_item_pointer2(
                context, builder, data, shape, strides, "A", indices
            ), []
        offset = indices[0]
        for axis in range(1, kind.ndim):
            offset = builder.mul(offset, shape[axis], flags=["nsw"])
            if axis < len(indices):
                offset = builder.add(offset, indices[axis], flags=["nsw"])
        return builder.gep(data, [offset], inbounds=True), shape[len(indices) :]

    def _require(self, inside: Any) -> None:
        """Built-ins never count from the end, so one unsigned comparison checks an index."""
        builder = self.builder
        if self.outside is None:
            self.outside = builder.append_basic_block("outside")
            with builder.goto_block(self.outside):
                self.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
        onward = builder.append_basic_block()
        builder.cbranch(inside, onward, self.outside).set_weights([2000, 1])
        builder.position_at_end(onward)

    def _get(self, target: Any, index: Any, wanted: Any) -> Any:
        context, builder, kind = self.context, self.builder, self.typeof(target.name)
        address, shape = self._locate(target, index)
        if not shape:
            item = context.unpack_value(builder, kind.dtype, address)
            return context.cast(builder, item, kind.dtype, wanted)
        strides = [item_size(kind)]
        for length in shape[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        row = kind.copy(ndim=len(shape))
        return context.cast(
            builder, array(context, builder, row, address, shape, strides), row, wanted
        )

    def _count(self, counter: Any, pair: Any) -> Any:
        context, builder = self.context, self.builder
        place, stop, step = (
            member(context, builder, COUNTER, counter, name) for name in ("iter", "stop", "step")
        )
        i = builder.load(place)
        builder.store(builder.add(i, step, flags=["nsw"]), place)
        sides = builder.icmp_signed("<", i, stop), builder.icmp_signed(">", i, stop)
        more = builder.select(builder.icmp_signed(">", step, WORD(0)), *sides)
        return struct(context, builder, pair, first=i, second=more)


def _index(step: Any) -> Any:
    return step.index if isinstance(step.index, ir.Var) else step.index_var
