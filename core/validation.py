"""Checks on options. Each returns the value, or raises an `InputError` that names the option."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import attrs
import numpy as np

from .arrays import Floats
from .errors import InputError, unknown_name_error

T = TypeVar("T")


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
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def one_of(name: str, value: T, choices: Collection[str]) -> T:
    """`value`, if it is among the choices."""
    if not isinstance(value, str) or value not in choices:
        raise unknown_name_error(name, value, choices)
    return value


def numbers(name: str, value: Any) -> Floats:
    """`value` as a new array of float64."""
    try:
        return np.asarray(value).astype(np.float64, order="C", casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None


def validated_field(default: Any, check: Any, *limits: Any) -> Any:
    """An attrs field checked by `check(name, value, *limits)`. None passes if it is the default."""

    def convert(value: Any, field: "attrs.Attribute[Any]") -> Any:
        return None if value is None and default is None else check(field.name, value, *limits)

    return attrs.field(default=default, converter=attrs.Converter(convert, takes_field=True))
