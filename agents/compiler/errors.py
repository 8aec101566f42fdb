"""Turns Numba's page-long errors into a reason and the user's own line."""

import linecache
import re
import types

from ...core.components import is_strict


class UnsupportedCode(Exception):
    """Numba could not compile some code.

    Attributes:
        reason: One line.
        location: The file, number and text of the user's line, if the cause is in their code.
        method: The user's method that led there, as `Class.method`.
    """

    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.location: str | None = None
        self.method: str | None = None

    def __str__(self) -> str:
        return f"{self.reason}\n  {self.location}" if self.location else self.reason


def summarise(error: Exception, function: types.FunctionType) -> UnsupportedCode:
    """The error to raise for one that came out of compiling `function`, or something it calls."""
    within = f" (in {function.__qualname__})" if is_strict(function) else ""
    summary = (
        error if isinstance(error, UnsupportedCode) else UnsupportedCode(_reason(error) + within)
    )
    if not (is_strict(function) or summary.location):
        code = function.__code__
        file, line = code.co_filename, _line(error) or code.co_firstlineno
        summary.location = f"{file}, line {line}: {linecache.getline(file, line).strip()}"
    return summary


def _line(error: Exception) -> int | None:
    if line := getattr(getattr(error, "loc", None), "line", None):
        return line
    found = re.search(r'", line (\d+)|Raised from .*\((\d+)', str(error))
    return int(found[1] or found[2]) if found else None


def _reason(error: Exception) -> str:
    text = re.sub(r"\x1b\[\d+m|Failed in \w+ mode pipeline.*\n|_[0-9a-f]{16}\b", "", str(error))
    text = re.sub(r" Function\(.*\) found for signature:\s+>>>", "", text)
    return text.strip().partition("\n")[0][:300]
