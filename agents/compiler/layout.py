"""Writes a compilable object's fields into a block of 64-bit words, and describes the block.

Arrays and generators go in by address, so compiled code works on the very objects that Python
holds. The description, a `Layout`, is hashable: objects with equal layouts share machine code.

    a number or flag   its value
    an array           id, address of the data, shape..., strides...
    a generator        id, address of the state, its three functions that draw
    a callback         id
    an object          id, then each field
"""

import ctypes
import enum
import functools
import math
import struct
import types
from typing import Any, Literal, NamedTuple, get_args

import attrs
import numpy as np

from ...core import Choice, CompileTimeConstant, Episode, Ints
from ...core.components import attributes, is_compilable, is_strict
from .changes import ChangeDetector

MAX_CONSTANT_LENGTH = 8
"""A longer last axis is read at run time: unrolling loops over it would gain little."""


class Callback(functools.partial[Any]):
    """Wraps a method that only CPython can run, so that compiled code calls back to it.

    Its arguments may be numbers, compilable objects, a `Choice`, an `Episode`, and generators and
    arrays that are fields. Of an array, a row or a slice of rows will do too.
    """

    returns: type | tuple[type, ...] = ()
    """`bool`, `int` or `float`, or a tuple of them. With an empty tuple the result is ignored."""

    # Compiled code finds these by name, to build the arguments.
    Choice, Episode = Choice, Episode

    @staticmethod
    def view(array: np.ndarray, offset: int, ndim: int, length: int) -> np.ndarray:
        """The view with `ndim` axes and `length` rows that starts `offset` bytes into `array`."""
        while array.ndim > ndim:
            row, offset = divmod(offset, array.strides[0] or 1)
            array = array[row]
        start = offset // (array.strides[0] or 1)
        return array[start : start + length]


@attrs.frozen
class CompiledConstant:
    """A value that is compiled into the machine code. Data is compared as text: 1 is not 1.0."""

    value: Any = attrs.field(eq=lambda value: value if callable(value) else repr(value))


class Layout(NamedTuple):
    """All that machine code needs to know of a value in the block."""

    kind: Literal[
        "bool", "int", "float", "rng", "array", "tuple", "object", "method", "callback", "constant",
        "unsupported",
    ]  # fmt: skip
    detail: Any = None
    """By its kind: a class, an array's type, a method's name, a callback's result, a constant."""
    fields: tuple[tuple[str, int, "Layout"], ...] = ()
    """The name, offset and layout of each field."""
    strict: bool = True
    """Whether all the code that it holds is marked as strict."""
    known: int | None = None
    """Of a `CompileTimeConstant`: the flag's value, or the length of the array's last axis."""

    @property
    def calls_back(self) -> bool:
        """Whether it holds a `Callback`, however deep."""
        return self.kind == "callback" or any(layout.calls_back for _, _, layout in self.fields)


class _Words(list[int]):
    """The block so far. The loop holds some objects many times over, and each is examined once."""

    def __init__(self) -> None:
        self.objects: dict[int, tuple[Layout, slice]] = {}


def lay_out(root: object) -> tuple[Layout, Ints, ChangeDetector]:
    """The object's layout and block. They are valid until the detector sees a field change."""
    words, changes = _Words(), ChangeDetector()
    return _write(root, words, changes, ()), np.array(words or [0], np.int64), changes


def _write(
    value: Any, words: _Words, changes: ChangeDetector, owners: tuple[object, ...]
) -> Layout:
    """Append `value` to `words`. `owners` are the objects that hold it, the outermost first."""
    if value is None and is_strict(type(owners[-1])):
        value = math.nan  # It is never read. So an option that is left out needs no other code.
    if type(value) is np.ndarray and value.dtype.kind in "biufc" and value.dtype.isnative:
        words += (id(value), value.ctypes.data, *value.shape, *value.strides)
        flags = value.flags
        return Layout("array", (value.dtype.name, value.ndim, flags.c_contiguous, flags.writeable))
    if isinstance(value, bool | np.bool_):
        words.append(int(value))
        return Layout("bool")
    if isinstance(value, float):
        words += struct.unpack("q", struct.pack("d", value))
        return Layout("float")
    if (isinstance(value, int) or type(value) is np.int64) and abs(int(value)) < 2**63:
        words.append(int(value))
        return Layout("int")
    if isinstance(value, np.random.Generator):
        c: Any = value.bit_generator.ctypes
        draws = (c.next_uint64, c.next_uint32, c.next_double)
        words += (id(value), c.state_address, *(ctypes.c_int64.from_buffer(f).value for f in draws))
        return Layout("rng")
    if isinstance(value, Callback):
        words.append(id(value))
        return Layout("callback", value.returns)
    if isinstance(value, types.MethodType) and is_compilable(value.__self__):
        owner = _write(value.__self__, words, changes, owners)
        return Layout("method", value.__name__, (("self", 0, owner),), owner.strict)
    if is_compilable(value) and not any(value is owner for owner in owners):
        return _write_object(value, words, changes, owners)
    arrays = type(value) is tuple and all(type(item) is np.ndarray for item in value)
    if isinstance(value, tuple) and value and (arrays or not is_strict(type(owners[-1]))):
        start, items = len(words), []
        for item in value:
            items.append(("", len(words) - start, _write(item, words, changes, owners)))
        if not any(layout.kind in ("constant", "unsupported") for _, _, layout in items):
            return Layout("tuple", type(value), tuple(items), strict=arrays)
    # No strict method reads such a field, and its value would only multiply the layouts.
    if is_strict(type(owners[-1])) or not _is_constant(value):
        return Layout("unsupported")
    changes.track_content(repr, value)
    return Layout("constant", CompiledConstant(lists_to_tuples(value)), strict=False)


def _write_object(
    value: object, words: _Words, changes: ChangeDetector, owners: tuple[object, ...]
) -> Layout:
    if id(value) in words.objects:
        layout, place = words.objects[id(value)]
        words += words[place]
        return layout
    start, fields, constants = len(words), [], _compile_time_fields(type(value))
    words.append(id(value))
    for name, held in (held_by_name := attributes(value)).items():
        offset, layout = len(words) - start, _write(held, words, changes, (*owners, value))
        if name in constants and layout.kind != "array":
            layout = layout._replace(known=int(held))
        elif name in constants and held.shape[-1] <= MAX_CONSTANT_LENGTH:
            layout = layout._replace(known=held.shape[-1])
        fields.append((name, offset, layout))
    if is_strict(type(value)) and type(value).__setattr__ is CompiledConstant.__setattr__:
        changes.keep(held_by_name)  # It is frozen, as that class is.
    else:
        changes.track_attributes(value, held_by_name)
    strict = is_strict(type(value)) and all(layout.strict for _, _, layout in fields)
    layout = Layout("object", type(value), tuple(fields), strict)
    words.objects[id(value)] = layout, slice(start, len(words))
    return layout


@functools.cache
def _compile_time_fields(cls: type) -> set[str]:
    mark = get_args(CompileTimeConstant)[1:]
    return {field.name for field in attrs.fields(cls) if get_args(field.type)[1:] == mark}


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_constant, value))
    simple = str | int | float | np.generic | enum.Enum | None
    functions = types.FunctionType | types.BuiltinFunctionType | np.ufunc
    return isinstance(getattr(value, "py_func", value), simple | functions)


def lists_to_tuples(value: Any) -> Any:
    """Numba takes a constant tuple, but not a constant list."""
    return tuple(map(lists_to_tuples, value)) if type(value) in (list, tuple) else value
