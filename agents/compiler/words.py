"""Emits the LLVM code that reads a field from the block of words that `layout` wrote."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from .layout import Shape

FLAG, WORD = ir.IntType(1), ir.IntType(64)


class Field(NamedTuple):
    """Where a field lies. Nothing is emitted until it is read."""

    block: Any
    offset: int
    shape: Shape
    kind: Any
    """Its Numba type."""

    def value(self, context: Any, builder: Any) -> Any:
        match self.shape.kind:
            case "part" | "method":
                return builder.gep(self.block, [WORD(8 * self.offset)], inbounds=True)
            case "bool" if self.shape.baked is not None:
                return FLAG(self.shape.baked)
            case "bool":
                return builder.trunc(self._read(builder, 0), FLAG)
            case "array":
                return self._array(context, builder)
            case "rng":
                return self._generator(context, builder)
            case "tuple":
                items = [self.item(i).value(context, builder) for i in range(len(self.kind))]
                return context.make_tuple(builder, self.kind, items)
        return self._read(builder, 0, context.get_value_type(self.kind))

    def item(self, index: int) -> "Field":
        _, offset, shape = self.shape.fields[index]
        return Field(self.block, self.offset + offset, shape, self.kind[index])

    def data(self, context: Any, builder: Any) -> Any:
        return self._read(builder, 1, context.get_data_type(self.kind.dtype).as_pointer())

    def length(self, builder: Any, axis: int) -> Any:
        if axis == self.kind.ndim - 1 and self.shape.baked is not None:
            return WORD(self.shape.baked)
        length = self._read(builder, 2 + axis)
        length.set_metadata("range", builder.module.add_metadata([WORD(0), WORD(2**62)]))
        return length

    def _read(self, builder: Any, index: int, kind: Any = WORD) -> Any:
        address = builder.gep(self.block, [WORD(8 * (self.offset + index))], inbounds=True)
        word = builder.load(builder.bitcast(address, kind.as_pointer()))
        # Nothing writes to the block, which lets LLVM move these reads out of loops.
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word

    def _array(self, context: Any, builder: Any) -> Any:
        axes = range(self.kind.ndim)
        shape = [self.length(builder, axis) for axis in axes]
        strides = [self._read(builder, 2 + len(axes) + axis) for axis in axes]
        parent, data = self._read(builder, 0, cgutils.voidptr_t), self.data(context, builder)
        return array(context, builder, self.kind, data, shape, strides, parent=parent)

    def _generator(self, context: Any, builder: Any) -> Any:
        state, *draws = (self._read(builder, index) for index in (1, 2, 3, 4))
        names = ("fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")
        members = dict(zip(names, draws, strict=True), state=state, state_address=state)
        kind = types.NumPyRandomBitGeneratorType("bit_generator")
        bits = struct(context, builder, kind, **members)
        parent = self._read(builder, 0, cgutils.voidptr_t)
        return struct(context, builder, self.kind, parent=parent, bit_generator=bits)


def struct(context: Any, builder: Any, kind: Any, **members: Any) -> Any:
    """A value of a Numba type. The members left out are zero."""
    model = context.data_model_manager[kind]
    value = model.get_value_type()(None)
    for name, member in members.items():
        value = builder.insert_value(value, member, model.get_field_position(name))
    return value


def member(context: Any, builder: Any, kind: Any, value: Any, name: str, *indices: int) -> Any:
    position = context.data_model_manager[kind].get_field_position(name)
    return builder.extract_value(value, [position, *indices])


def item_size(kind: Any) -> Any:
    return WORD(np.dtype(kind.dtype.name).itemsize)


def array(
    context: Any, builder: Any, kind: Any, data: Any, shape: Any, strides: Any, **more: Any
) -> Any:
    """An array that does not own its data."""
    size = shape[0] if shape else WORD(1)
    for length in shape[1:]:
        size = builder.mul(size, length, flags=["nsw"])
    more |= {"nitems": size, "itemsize": item_size(kind), "data": data}
    more["shape"] = cgutils.pack_array(builder, shape, WORD)
    more["strides"] = cgutils.pack_array(builder, strides, WORD)
    return struct(context, builder, kind, **more)
