"""Emits the LLVM code that reads a field from the block of words that `layout` wrote."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from .layout import Layout

FLAG, WORD = ir.IntType(1), ir.IntType(64)
BITS = types.NumPyRandomBitGeneratorType("bit_generator")
BIT_GENERATOR_WORDS = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")


def load_field(context: Any, builder: Any, address: Any, layout: Layout, numba_type: Any) -> Any:
    """The value of the field at `address`, as Numba holds it. That of an object is its address."""

    def word(index: int, llvm_type: Any = WORD) -> Any:
        pointer = builder.bitcast(word_address(builder, address, index), llvm_type.as_pointer())
        value = builder.load(pointer)
        # Nothing writes to the block, which lets LLVM move these reads out of loops.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    match layout.kind:
        case "object" | "method":
            return address
        case "bool":
            return builder.trunc(word(0), FLAG) if layout.known is None else FLAG(layout.known)
        case "array":
            axes = range(numba_type.ndim)
            shape = [word(2 + axis) for axis in axes]
            for length in shape:
                length.set_metadata("range", builder.module.add_metadata([WORD(0), WORD(2**62)]))
            if layout.known is not None:
                shape[-1] = WORD(layout.known)
            strides = [word(2 + len(axes) + axis) for axis in axes]
            data = word(1, context.get_data_type(numba_type.dtype).as_pointer())
            parent = word(0, cgutils.voidptr_t)
            return make_array(context, builder, numba_type, data, shape, strides, parent=parent)
        case "rng":
            members = {name: word(index) for index, name in enumerate(BIT_GENERATOR_WORDS, 1)}
            bits = make_struct(context, builder, BITS, **members, state_address=members["state"])
            parent = word(0, cgutils.voidptr_t)
            return make_struct(context, builder, numba_type, parent=parent, bit_generator=bits)
        case "tuple":
            items = [
                load_field(context, builder, word_address(builder, address, offset), item, kind)
                for (_, offset, item), kind in zip(layout.fields, numba_type, strict=True)
            ]
            return context.make_tuple(builder, numba_type, items)
    return word(0, context.get_value_type(numba_type))


def word_address(builder: Any, address: Any, words: int) -> Any:
    """The address that lies so many words further on in the block."""
    return builder.gep(address, [WORD(8 * words)], inbounds=True) if words else address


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
