"""What montecontrol raises, and the checks on options that raise it.

Every message names the cause and, where there is one, the fix. Each check returns the value, or
raises an `InputError` that names the option.
"""

import difflib
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any, TypeVar

import attrs
import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")


class MonteControlError(Exception):
    """The base of every error that montecontrol raises on purpose."""


class InputError(MonteControlError, ValueError):
    """A name, option, space or file that cannot be used."""


class CheckpointError(InputError):
    """An agent that cannot be saved, or a file that cannot be loaded."""


class ComponentError(MonteControlError, RuntimeError):
    """A component broke its contract during a run."""


class CompileError(MonteControlError):
    """A component keeps the loop from being compiled."""


class PluginWarning(UserWarning):
    """A plugin could not be used as its author meant."""


def unknown_name_error(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a misspelt name: it offers the nearest match, or else every choice."""
    known = sorted(known)
    by_case = {choice.lower(): choice for choice in known}
    if nearest := difflib.get_close_matches(str(name).lower(), by_case, n=1):
        advice = f"Did you mean {by_case[nearest[0]]!r}?"
    else:
        advice = f"Choose from: {', '.join(known)}." if known else "There are none."
    return InputError(f"Unknown {what} {name!r}. {advice}")


def _between(low: float, high: float) -> str:
    if high < math.inf:
        return f" from {low:,} to {high:,}"
    return f" of at least {low:,}" if low > -math.inf else ""


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a float, if it is a finite number within the limits."""
    real = issubclass(type(value), Real) and not isinstance(value, bool)
    if not (real and low <= value <= high and math.isfinite(value)):
        raise InputError(f"{name} must be a finite number{_between(low, high)}, not {value!r}.")
    return float(value)


def integer(name: str, value: Any, low: float = 0, high: float = math.inf) -> int:
    """`value` as an int, if it is a whole number within the limits."""
    integral = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not (integral and low <= int(value) <= high):
        raise InputError(f"{name} must be a whole number{_between(low, high)}, not {value!r}.")
    return int(value)


def flag(name: str, value: Any) -> bool:
    """`value`, if it is true or false."""
    if not isinstance(value, (bool, np.bool_)):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def one_of(name: str, value: T, choices: Collection[str]) -> T:
    """`value`, if it is among the choices."""
    if not isinstance(value, str) or value not in choices:
        raise unknown_name_error(name, value, choices)
    return value


def numbers(name: str, value: Any) -> NDArray[np.float64]:
    """`value` as a new array of float64."""
    try:
        return np.asarray(value).astype(np.float64, order="C", casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None


def integers(name: str, value: Any) -> NDArray[np.int64]:
    """`value`, which holds whole numbers, as a new array of int64."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "iu":
        return value.astype(np.int64)
    array = numbers(name, value)
    if (wrong := ~(abs(array) < 2**53) | (array != array.round())).any():
        raise InputError(f"{name} must hold whole numbers, not {array[wrong][0]:g}.")
    return array.astype(np.int64)


def validated_field(default: Any, check: Any, *limits: Any) -> Any:
    """An attrs field checked by `check(name, value, *limits)`. None passes if it is the default."""

    def convert(value: Any, field: "attrs.Attribute[Any]") -> Any:
        return None if value is None and default is None else check(field.name, value, *limits)

    return attrs.field(default=default, converter=attrs.Converter(convert, takes_field=True))
