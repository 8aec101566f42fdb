"""Turns Numba's page-long errors into a few lines."""

import dis
import linecache
import re
import types
from collections.abc import Callable
from typing import Any

from .layout import is_built_in

UNCHECKED = ("flat", "as_strided", "ctypes")


class Refusal(Exception):
    """Numba could not take some code. `places` leads from the user's method to the cause."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.places: list[str] = []
        self.method: str | None = None

    def __str__(self) -> str:
        return "\n".join([self.reason, *dict.fromkeys(self.places[:1] + self.places[-1:])])


def explaining(dispatcher: Any, function: types.FunctionType) -> Callable[[Any], Any]:
    """The dispatcher's `compile`, with any failure raised as a `Refusal`."""
    compile = dispatcher.compile

    def explained(signature: Any) -> Any:
        try:
            if not is_built_in(function):
                _screen(function)
            return compile(signature)
        except Refusal as refusal:
            if not (refusal.method or refusal.places or is_built_in(function)):
                refusal.places.append(_place(function, None))
            raise
        except Exception as error:
            dispatcher._compiler._failed_cache.clear()  # What it lacked may be defined later.
            refusal = Refusal(_reason(error))
            if not is_built_in(function):
                refusal.places.append(_place(function, _line(error)))
            raise refusal from error

    return explained


def _screen(function: types.FunctionType) -> None:
    """Refuse what Numba would explain badly, or compile with no bounds check."""
    for step in dis.get_instructions(function):
        if step.opname == "STORE_ATTR":
            reason = (
                f"Compiled code cannot assign to an attribute. Make {step.argval} an array field, "
                f"and write self.{step.argval}[0] = ..."
            )
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in UNCHECKED:
            reason = f"Numba does not check the bounds of `{step.argval}`. Index the array itself."
        else:
            continue
        refusal = Refusal(reason)
        refusal.places.append(_place(function, step.positions and step.positions.lineno))
        raise refusal


def _line(error: Exception) -> int | None:
    if line := getattr(getattr(error, "loc", None), "line", None):
        return line
    found = re.search(r'", line (\d+)|Raised from .*\((\d+)', str(error))
    return int(found[1] or found[2]) if found else None


def _place(function: types.FunctionType, line: int | None) -> str:
    file, line = function.__code__.co_filename, line or function.__code__.co_firstlineno
    return f"  {file}, line {line}: {linecache.getline(file, line).strip()}"


def _reason(error: Exception) -> str:
    text = re.sub(r"\x1b\[\d+m|Failed in \w+ mode pipeline.*\n|_[0-9a-f]{16}\b", "", str(error))
    text = re.sub(r" Function\(.*\) found for signature:\s+>>>", "", text)
    return text.strip().partition("\n")[0][:300]
