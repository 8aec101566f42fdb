# pyright: reportAttributeAccessIssue=false
"""Short LLVM code for an array's item, its row, or a slice of its rows."""

from typing import Any, NamedTuple

from numba.core import cgutils, ir, types

from .fields import WORD, item_size, make_array, struct_member

REAL = types.Boolean | types.Integer | types.Float


def is_numeric(array_type: Any) -> bool:
    """Whether it is a plain array of real numbers or flags, with at least one axis."""
    plain = type(array_type) is types.Array and array_type.aligned and array_type.ndim > 0
    return plain and isinstance(array_type.dtype, REAL)


def result_type(array_type: Any, index_type: Any) -> Any:
    """The type of `array[index]`, or None if it is not an item, a row or a slice of rows."""
    if not is_numeric(array_type):
        return None
    if index_type == types.slice2_type:
        return array_type if array_type.layout == "C" else None
    axes: Any = index_type if isinstance(index_type, types.BaseTuple) else [index_type]
    if not (len(axes) and all(isinstance(axis, types.Integer) for axis in axes)):
        return None
    if len(axes) < array_type.ndim and array_type.layout == "C":
        return array_type.copy(ndim=array_type.ndim - len(axes))
    return array_type.dtype if len(axes) == array_type.ndim else None


def stored_type(array_type: Any, index_type: Any, value_type: Any) -> Any:
    """The item's type in `array[index] = value`, or None if that is not one number to one item."""
    item = result_type(array_type, index_type)
    fits = isinstance(item, REAL) and isinstance(value_type, REAL) and array_type.mutable
    return item if fits else None


class ArrayVariable(NamedTuple):
    """A variable that holds an array."""

    lower: Any
    variable: ir.Var

    @property
    def numba_type(self) -> Any:
        return self.lower.typeof(self.variable.name)

    def length(self, axis: int) -> Any:
        return self.member("shape", axis)

    def member(self, *path: Any) -> Any:
        """A member of Numba's structure for the array, such as "data"."""
        lower, value = self.lower, self.lower.loadvar(self.variable.name)
        return struct_member(lower.context, lower.builder, self.numba_type, value, *path)

    def checked(self, index: ir.Var) -> list[Any]:
        """The integers in an index, each within its axis. Others raise IndexError."""
        lower, builder, indices = self.lower, self.lower.builder, []
        index_type, value = lower.typeof(index.name), lower.loadvar(index.name)
        several = isinstance(index_type, types.BaseTuple)
        for axis, item_type in enumerate(index_type.types if several else [index_type]):
            i = builder.extract_value(value, axis) if several else value
            i, length = lower.context.cast(builder, i, item_type, types.intp), self.length(axis)
            if lower.context.enable_nrt:  # Counting from the end. Strict code never does.
                i = builder.select(builder.icmp_signed("<", i, WORD(0)), builder.add(i, length), i)
            if not _is_known_to_fit(i, length):
                inside = builder.icmp_unsigned("<", i, length)
                lower.require(inside, IndexError, "index is out of bounds")
            indices.append(i)
        return indices

    def locate(self, indices: list[Any]) -> tuple[Any, list[Any]]:
        """The address of an item or a row, and the lengths of the axes that remain."""
        context, builder, data = self.lower.context, self.lower.builder, self.member("data")
        axes = range(self.numba_type.ndim)
        if self.numba_type.layout != "C":
            shape, strides = ([self.member(n, axis) for axis in axes] for n in ("shape", "strides"))
            item = cgutils.get_item_pointer2(context, builder, data, shape, strides, "A", indices)
            return item, []
        offset, row_shape = indices[0], [self.length(axis) for axis in axes[1:]]
        for axis, length in enumerate(row_shape, 1):
            offset = builder.mul(offset, length, flags=["nsw"])
            if axis < len(indices):
                offset = builder.add(offset, indices[axis], flags=["nsw"])
        return builder.gep(data, [offset], inbounds=True), row_shape[len(indices) - 1 :]


def lower_getitem(lower: Any, read: Any) -> tuple[Any, Any] | None:
    """The value of `array[index]` and its type, or None to leave it to Numba."""
    builder, array, index = lower.builder, ArrayVariable(lower, read.value), _index(read)
    if not (index and (result := result_type(array.numba_type, lower.typeof(index.name)))):
        return None
    if lower.typeof(index.name) == types.slice2_type:
        ends = cgutils.unpack_tuple(builder, lower.loadvar(index.name), 2)
        start, stop = (_slice_end(builder, end, array.length(0)) for end in ends)
        address, shape = array.locate([start])
        rows = builder.sub(stop, start)
        shape.insert(0, builder.select(builder.icmp_signed(">", stop, start), rows, WORD(0)))
    else:
        address, shape = array.locate(array.checked(index))
    if not shape:
        item = _with_item_type(lower, builder.load(address), result)
        return lower.context.data_model_manager[result].from_data(builder, item), result
    strides = [item_size(result)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    owner = {name: array.member(name) for name in ("meminfo", "parent")}
    view = make_array(lower.context, builder, result, address, shape, strides, **owner)
    lower.incref(result, view)
    return view, result


def lower_setitem(lower: Any, write: Any) -> bool:
    """Emit `array[index] = value`, or return False to leave it to Numba."""
    array, index = ArrayVariable(lower, write.target), _index(write)
    operands = write.target, index, write.value
    if not (index and (item := stored_type(*(lower.typeof(var.name) for var in operands)))):
        return False
    address, _ = array.locate(array.checked(index))
    builder, model = lower.builder, lower.context.data_model_manager[item]
    data = model.as_data(builder, lower._cast_var(write.value, item))
    _with_item_type(lower, builder.store(data, address), item)
    return True


def _is_known_to_fit(index: Any, length: Any) -> bool:
    return 0 <= getattr(index, "constant", -1) < getattr(length, "constant", 0)


def _with_item_type(lower: Any, access: Any, item_type: Any) -> Any:
    """Tell LLVM that a built-in's arrays of different types never overlap. A plugin's views may."""
    if not lower.context.enable_nrt:
        metadata = lower.builder.module.add_metadata
        node = metadata([item_type.name, metadata(["arrays"]), WORD(0)])
        access.set_metadata("tbaa", metadata([node, node, WORD(0)]))
    return access


def _index(step: Any) -> Any:
    return step.index if isinstance(step.index, ir.Var) else step.index_var


def _slice_end(builder: Any, end: Any, length: Any) -> Any:
    """A slice's start or stop as Python reads it: from the end if negative, and clipped."""
    negative = builder.icmp_signed("<", end, WORD(0))
    end = builder.select(negative, builder.add(end, length), end)
    outside = builder.select(negative, WORD(0), length)
    return builder.select(builder.icmp_unsigned("<=", end, length), end, outside)
