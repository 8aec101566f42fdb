"""Lays a compilable object out as a block of 64-bit words, and describes the block.

Arrays and generators go in by address, so compiled code works on the very objects that Python
holds. The description, a shape, is hashable: objects of equal shape share their machine code.
"""

import ctypes
import enum
import functools
import struct
import types
from typing import Any, NamedTuple, get_args

import attrs
import numpy as np

from ...core.arrays import Ints
from ...core.components import attributes, is_compilable
from .watch import Watch

PACKAGES = ("core", "plugins", "envs", "agents", "rules")
UNROLLED = 8
_PREFIXES = tuple(f"montecontrol.{package}." for package in PACKAGES)


def is_built_in(definition: Any) -> bool:
    return (definition.__module__ or "").startswith(_PREFIXES)


class Callback(functools.partial):
    """A method that only CPython can run. Compiled code calls back to it."""

    returns: tuple[type, ...] = ()


@attrs.frozen
class Frozen:
    """A value that is baked into the machine code. Unlike ==, its text tells 1 from 1.0."""

    value: Any = attrs.field(eq=repr)


class Shape(NamedTuple):
    kind: str
    detail: Any = None
    fields: tuple[tuple[str, int, "Shape"], ...] = ()
    """The name, offset and shape of each field."""
    built_in: bool = True
    baked: int | None = None

    @property
    def calls_back(self) -> bool:
        return self.kind == "callback" or any(shape.calls_back for _, _, shape in self.fields)


BOOL, INT, FLOAT, RNG, OPAQUE = map(Shape, ("bool", "int", "float", "rng", "opaque"))


def lay_out(part: object) -> tuple[Shape, Ints, Watch]:
    """The shape and the words, which are good until the watch sees a change."""
    words: list[int] = []
    watch = Watch()
    return _write(part, words, watch, ()), np.array(words or [0], np.int64), watch


def _write(value: Any, words: list[int], watch: Watch, owners: tuple[object, ...]) -> Shape:
    if type(value) is np.ndarray and value.dtype.kind in "biufc" and value.dtype.isnative:
        words += (id(value), value.ctypes.data, *value.shape, *value.strides)
        flags = value.flags
        return Shape("array", (value.dtype.name, value.ndim, flags.c_contiguous, flags.writeable))
    if isinstance(value, bool | np.bool_):
        words.append(int(value))
        return BOOL
    if isinstance(value, float):
        words += struct.unpack("q", struct.pack("d", value))
        return FLOAT
    if (isinstance(value, int) or type(value) is np.int64) and abs(int(value)) < 2**63:
        words.append(int(value))
        return INT
    if isinstance(value, np.random.Generator):
        c: Any = value.bit_generator.ctypes
        draws = (c.next_uint64, c.next_uint32, c.next_double)
        words += (id(value), c.state_address, *(ctypes.c_int64.from_buffer(f).value for f in draws))
        return RNG
    if isinstance(value, Callback):
        words.append(id(value))
        return Shape("callback", value.returns)
    if isinstance(value, types.MethodType) and is_compilable(value.__self__):
        owner = _write(value.__self__, words, watch, owners)
        return Shape("method", value.__name__, (("self", 0, owner),), owner.built_in)
    if isinstance(value, types.FunctionType) and is_built_in(value):
        return Shape("constant", value)
    if is_compilable(value) and not any(value is owner for owner in owners):
        start, fields, baked = len(words), [], _baked_fields(type(value))
        for name, held in attributes(value).items():
            offset, shape = len(words) - start, _write(held, words, watch, (*owners, value))
            watch.read(getattr, value, name)
            fields.append((name, offset, _baked(shape, held) if name in baked else shape))
        built_in = is_built_in(type(value)) and all(shape.built_in for _, _, shape in fields)
        return Shape("part", type(value), tuple(fields), built_in)
    arrays = type(value) is tuple and all(type(item) is np.ndarray for item in value)
    if isinstance(value, tuple) and value and (arrays or not is_built_in(type(owners[-1]))):
        start, items = len(words), []
        for item in value:
            items.append(("", len(words) - start, _write(item, words, watch, owners)))
        if not any(shape.kind in ("constant", "opaque") for _, _, shape in items):
            return Shape("tuple", type(value), tuple(items), built_in=arrays)
    # No built-in method reads such a field, and its value would only multiply the shapes.
    if is_built_in(type(owners[-1])) or not _is_constant(value):
        return OPAQUE
    watch.content(repr, value)
    return Shape("constant", value if callable(value) else Frozen(tupled(value)), built_in=False)


@functools.cache
def _baked_fields(cls: type) -> set[str]:
    return {field.name for field in attrs.fields(cls) if get_args(field.type)[1:] == ("baked",)}


def _baked(shape: Shape, value: Any) -> Shape:
    if shape.kind == "array":
        return shape._replace(baked=value.shape[-1] if value.shape[-1] <= UNROLLED else None)
    return shape._replace(baked=int(value))


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_constant, value))
    simple = str | int | float | np.generic | enum.Enum | None
    return isinstance(value, simple | types.FunctionType | types.BuiltinFunctionType | np.ufunc)


def tupled(value: Any) -> Any:
    """Numba takes a constant tuple, but not a constant list."""
    return tuple(map(tupled, value)) if type(value) in (list, tuple) else value
