"""Short LLVM code for an array's item, its row, or a run of its rows, in a built-in."""

from typing import Any, NamedTuple

from numba.core import cgutils, ir, types

from .words import WORD, array, item_size, member


def result(kind: Any, index: Any) -> Any:
    """The type of `array[index]`, if it is one of those three."""
    if not isinstance(kind, types.Array) or kind.ndim == 0:
        return None
    if index == types.slice2_type:
        return kind if kind.layout == "C" else None
    axes: Any = index if isinstance(index, types.BaseTuple) else [index]
    if not (axes and all(isinstance(axis, types.Integer) for axis in axes)):
        return None
    if len(axes) < kind.ndim and kind.layout == "C":
        return kind.copy(ndim=kind.ndim - len(axes))
    return kind.dtype if len(axes) == kind.ndim else None


class Array(NamedTuple):
    """A variable that holds one. Of a field, only the words that are asked for are read."""

    lower: Any
    variable: ir.Var

    @property
    def kind(self) -> Any:
        return self.lower.typeof(self.variable.name)

    def length(self, axis: int) -> Any:
        field = self.lower.field(self.variable.name)
        return field.length(self.lower.builder, axis) if field else self._member("shape", axis)

    def locate(self, indices: list[Any], checked: bool = True) -> tuple[Any, list[Any]]:
        """The address of an item or a row, and the lengths of the axes that remain."""
        context, builder = self.lower.context, self.lower.builder
        shape = [self.length(axis) for axis in range(self.kind.ndim)]
        for index, length in zip(indices if checked else (), shape, strict=False):
            # Built-ins never count from the end, so one unsigned comparison is the whole check.
            self.lower.require(builder.icmp_unsigned("<", index, length))
        field = self.lower.field(self.variable.name)
        data = field.data(context, builder) if field else self._member("data")
        if self.kind.layout != "C":
            strides = [self._member("strides", axis) for axis in range(len(shape))]
            place = cgutils.get_item_pointer2(context, builder, data, shape, strides, "A", indices)
            return place, []
        offset = indices[0]
        for axis in range(1, len(shape)):
            offset = builder.mul(offset, shape[axis], flags=["nsw"])
            if axis < len(indices):
                offset = builder.add(offset, indices[axis], flags=["nsw"])
        return builder.gep(data, [offset], inbounds=True), shape[len(indices) :]

    def _member(self, *path: Any) -> Any:
        value = self.lower.loadvar(self.variable.name)
        return member(self.lower.context, self.lower.builder, self.kind, value, *path)


def fetch(lower: Any, read: Any) -> tuple[Any, Any] | None:
    """The value and its type, or None to leave it to Numba."""
    builder, whole, index = lower.builder, Array(lower, read.value), _index(read)
    if not (index and (kind := result(whole.kind, lower.typeof(index.name)))):
        return None
    if lower.typeof(index.name) == types.slice2_type:
        ends = cgutils.unpack_tuple(builder, lower.loadvar(index.name), 2)
        start, stop = (_clipped(builder, end, whole.length(0)) for end in ends)
        address, shape = whole.locate([start], checked=False)
        rows = builder.sub(stop, start)
        shape.insert(0, builder.select(builder.icmp_signed(">", stop, start), rows, WORD(0)))
    else:
        address, shape = whole.locate(_integers(lower, index))
    if not shape:
        return lower.context.unpack_value(builder, kind, address), kind
    strides = [item_size(kind)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    return array(lower.context, builder, kind, address, shape, strides), kind


def store(lower: Any, write: Any) -> bool:
    """Whether it could write the item."""
    whole, index = Array(lower, write.target), _index(write)
    kind = index and result(whole.kind, lower.typeof(index.name))
    if not kind or isinstance(kind, types.Array):
        return False
    address, _ = whole.locate(_integers(lower, index))
    lower.context.pack_value(lower.builder, kind, lower._cast_var(write.value, kind), address)
    return True


def _index(step: Any) -> Any:
    return step.index if isinstance(step.index, ir.Var) else step.index_var


def _integers(lower: Any, index: ir.Var) -> list[Any]:
    kinds, value = lower.typeof(index.name), lower.loadvar(index.name)
    if isinstance(kinds, types.Integer):
        return [lower.context.cast(lower.builder, value, kinds, types.intp)]
    pairs = zip(cgutils.unpack_tuple(lower.builder, value, len(kinds)), kinds, strict=True)
    return [lower.context.cast(lower.builder, *pair, types.intp) for pair in pairs]


def _clipped(builder: Any, end: Any, length: Any) -> Any:
    """An end of a slice, as Python reads it."""
    negative = builder.icmp_signed("<", end, WORD(0))
    end = builder.select(negative, builder.add(end, length), end)
    outside = builder.select(negative, WORD(0), length)
    return builder.select(builder.icmp_unsigned("<=", end, length), end, outside)
