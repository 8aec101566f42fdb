"""Emits the LLVM code that reads a field from the block of words that `layout` wrote."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from .layout import Layout

FLAG, WORD = ir.IntType(1), ir.IntType(64)


class Field(NamedTuple):
    """Where a field lies in a block. Nothing is emitted until it is read."""

    block: Any
    offset: int
    layout: Layout
    numba_type: Any

    def load(self, context: Any, builder: Any) -> Any:
        """Its value as Numba holds it. That of an object is its address in the block."""
        match self.layout.kind:
            case "object" | "method":
                return builder.gep(self.block, [WORD(8 * self.offset)], inbounds=True)
            case "bool" if self.layout.known is not None:
                return FLAG(self.layout.known)
            case "bool":
                return builder.trunc(self._word(builder, 0), FLAG)
            case "array":
                return self._array(context, builder)
            case "rng":
                return self._generator(context, builder)
            case "tuple":
                items = [
                    Field(self.block, self.offset + offset, layout, item).load(context, builder)
                    for (_, offset, layout), item in zip(
                        self.layout.fields, self.numba_type, strict=True
                    )
                ]
                return context.make_tuple(builder, self.numba_type, items)
        return self._word(builder, 0, context.get_value_type(self.numba_type))

    def array_member(self, context: Any, builder: Any, name: str) -> Any:
        """An array's "data", its Python object as "parent", or its "meminfo", which is null."""
        if name == "data":
            return self._word(builder, 1, context.get_data_type(self.numba_type.dtype).as_pointer())
        pointer = cgutils.voidptr_t
        return self._word(builder, 0, pointer) if name == "parent" else pointer(None)

    def length(self, builder: Any, axis: int) -> Any:
        """The length of an array's axis."""
        if axis == self.numba_type.ndim - 1 and self.layout.known is not None:
            return WORD(self.layout.known)
        length = self._word(builder, 2 + axis)
        length.set_metadata("range", builder.module.add_metadata([WORD(0), WORD(2**62)]))
        return length

    def _word(self, builder: Any, index: int, llvm_type: Any = WORD) -> Any:
        address = builder.gep(self.block, [WORD(8 * (self.offset + index))], inbounds=True)
        word = builder.load(builder.bitcast(address, llvm_type.as_pointer()))
        # Nothing writes to the block, which lets LLVM move these reads out of loops.
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word

    def _array(self, context: Any, builder: Any) -> Any:
        axes = range(self.numba_type.ndim)
        shape = [self.length(builder, axis) for axis in axes]
        strides = [self._word(builder, 2 + len(axes) + axis) for axis in axes]
        parent, data = (self.array_member(context, builder, name) for name in ("parent", "data"))
        return make_array(context, builder, self.numba_type, data, shape, strides, parent=parent)

    def _generator(self, context: Any, builder: Any) -> Any:
        state, *draws = (self._word(builder, index) for index in (1, 2, 3, 4))
        names = ("fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")
        members = dict(zip(names, draws, strict=True), state=state, state_address=state)
        bits_type = types.NumPyRandomBitGeneratorType("bit_generator")
        bits = make_struct(context, builder, bits_type, **members)
        parent = self._word(builder, 0, cgutils.voidptr_t)
        return make_struct(context, builder, self.numba_type, parent=parent, bit_generator=bits)


def make_struct(context: Any, builder: Any, numba_type: Any, **members: Any) -> Any:
    """A value of a Numba type. The members left out are zero."""
    model = context.data_model_manager[numba_type]
    value = model.get_value_type()(None)
    for name, member in members.items():
        value = builder.insert_value(value, member, model.get_field_position(name))
    return value


def struct_member(
    context: Any, builder: Any, numba_type: Any, value: Any, name: str, *indices: int
) -> Any:
    """A member of such a value, by name."""
    position = context.data_model_manager[numba_type].get_field_position(name)
    return builder.extract_value(value, [position, *indices])


def item_size(array_type: Any) -> Any:
    return WORD(np.dtype(array_type.dtype.name).itemsize)


def make_array(
    context: Any, builder: Any, array_type: Any, data: Any, shape: Any, strides: Any, **more: Any
) -> Any:
    """Numba's structure for an array over existing data."""
    size = shape[0] if shape else WORD(1)
    for length in shape[1:]:
        size = builder.mul(size, length, flags=["nsw"])
    more |= {"nitems": size, "itemsize": item_size(array_type), "data": data}
    more["shape"] = cgutils.pack_array(builder, shape, WORD)
    more["strides"] = cgutils.pack_array(builder, strides, WORD)
    return make_struct(context, builder, array_type, **more)
