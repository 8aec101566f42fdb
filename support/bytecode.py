"""The names that a function's code uses, with those of the functions nested in it."""

import dis
import functools
import types
from collections.abc import Iterator


def _with_nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_nested(constant)


def names_in(code: types.CodeType) -> list[str]:
    """The globals and attributes that the code mentions."""
    return sorted({name for inner in _with_nested(code) for name in inner.co_names})


@functools.lru_cache(4096)
def globals_in(code: types.CodeType) -> list[str]:
    """The globals that the code reads."""
    steps = (step for inner in _with_nested(code) for step in dis.get_instructions(inner))
    return sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"})
