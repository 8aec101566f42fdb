"""Builds the one function through which Python enters compiled code."""

import contextlib
import functools
import hashlib
import types
import warnings
from pathlib import Path
from typing import Any

import numba
from numba.core import cgutils
from numba.core.errors import NumbaWarning
from numba.extending import intrinsic

from .functions import OPTIONS, Unit
from .layout import PACKAGES, Shape
from .parts import Part

SIGNATURE = (numba.int64[::1],)


def _enter(words: Any) -> None:
    as_part(words).run()  # noqa: F821  # pyright: ignore[reportUndefinedVariable]


@functools.cache
def _source_digest() -> str:
    root = Path(__file__).parents[3]
    files = sorted(file for package in PACKAGES for file in (root / package).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def build(shape: Shape) -> tuple[Any, Unit]:
    """A function that calls `run()` on any block of words of this shape, and what it rests on."""
    unit = Unit()
    part = Part(shape, unit)

    @intrinsic
    def as_part(context: Any, words: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            array = context.make_array(words)(context, builder, values[0])
            return builder.bitcast(array.data, cgutils.voidptr_t)

        return part(words), lower

    function = types.FunctionType(_enter.__code__, {"__name__": __name__, "as_part": as_part})
    # Numba names the cache file after the function, and would notice no change in another file.
    digest = hashlib.sha256(f"{_source_digest()} {part.name}".encode()).hexdigest()
    function.__qualname__ = f"kernel_{digest[:24]}"
    jit = functools.partial(numba.njit, [SIGNATURE], _nrt=False, **OPTIONS)
    with warnings.catch_warnings(action="ignore", category=NumbaWarning):
        if shape.built_in:
            # A cache that is unwritable or damaged costs only time.
            with contextlib.suppress(Exception):
                return jit(cache=True)(function), unit
        return jit()(function), unit
