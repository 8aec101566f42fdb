"""Values as plain Python data and as short text, and names that do not clash."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np


def distinct(wanted: Iterable[str], taken: Iterable[str] = (), suffix: str = "_") -> list[str]:
    """Make names unique, by appending `suffix` to any that is `taken` or repeated."""
    given, taken = [], set(taken)
    for name in wanted:
        while name in taken:
            name += suffix
        taken.add(name)
        given.append(name)
    return given


def plain(element: object) -> Any:
    """A value, such as an element of a space, made of Python's own numbers and containers."""
    if isinstance(element, dict):
        return {plain(key): plain(part) for key, part in element.items()}
    if isinstance(element, tuple):
        return tuple(map(plain, element))
    if isinstance(element, str):
        return "".join(element)  # A true str, even from a subclass such as a StrEnum.
    return element.tolist() if isinstance(element, np.ndarray | np.generic) else element


def short(element: object) -> str:
    """Format a number or an element of a space, with few digits."""
    match element := plain(element):
        case dict():
            return ", ".join(f"{key} {short(part)}" for key, part in element.items())
        case [only]:
            return short(only)
        case list() | tuple():
            return f"({', '.join(map(short, element))})"
        case float():
            return f"{element:.0f}" if 1000 <= abs(element) < 1e15 else f"{element + 0:.4g}"
    return str(element)


def short_range(low: float, high: float) -> str:
    """A range as "[low, high)", with as few digits as keep its ends apart."""
    if low == high:
        return short(low)
    ends = [(short(low), short(high))] + [(f"{low:.{n}g}", f"{high:.{n}g}") for n in (8, 17)]
    return "[{}, {})".format(*next(pair for pair in ends if pair[0] != pair[1]))


def printable(text: str) -> str:
    """A user's text on one line, with nothing in it that a terminal would obey."""
    return re.sub(r"[^ -~]", lambda m: m[0] if m[0].isprintable() else ascii(m[0])[1:-1], text)
