"""Makes a spec's options fit what a component's constructor is annotated to take."""

import inspect
import re
import types
import typing
from collections.abc import Callable
from numbers import Real
from typing import Any, Literal

import attrs

from ..errors import InputError
from ..kinds import PROTOCOLS
from ..validation import flag, integer, number
from .specs import Spec, is_spec


def kind_named(parameter: inspect.Parameter) -> str | None:
    """The kind of component that an option takes, if it takes one."""
    if parameter.name == "target" and parameter.annotation in (parameter.empty, Any, "Any", object):
        return "improver"
    words = re.findall(r"\w+", str(parameter.annotation))
    return next((kind for kind, (protocol, _) in PROTOCOLS.items() if protocol in words), None)


def fitted(
    factory: type, parameter: inspect.Parameter, value: Any, build: Callable[[str, Spec], Any]
) -> Any:
    """The value as its annotation wants it. One that cannot be so is refused by name."""
    kind, name = kind_named(parameter), parameter.name
    if kind and is_spec(value):
        return build(kind, value)
    fields = attrs.fields(factory) if attrs.has(factory) else ()
    if any(field.alias == name and field.converter not in (None, int, float) for field in fields):
        return value  # It has its own way to take it.
    choices = _choices(_evaluated(parameter.annotation, factory))
    if kind == "schedule" and isinstance(value, Real) and float not in choices:
        return build(kind, {"name": "constant", "value": value})
    if value is None:
        return None
    if kind and isinstance(value, Real) and not {int, float} & {*choices}:
        raise InputError(f"{name} takes the name or spec of some {kind}, not {value!r}.")
    return _first_fit(name, value, [choice for choice in choices if choice is not type(None)])


def _first_fit(name: str, value: Any, choices: list[Any]) -> Any:
    refusals = []
    for choice in sorted(choices, key=lambda choice: choice is not type(value)):
        try:
            return _fit(name, value, choice)
        except InputError as refusal:
            refusals.append(refusal)
    raise refusals[0] if refusals else InputError(f"{name} must be None, not {value!r}.")


def _fit(name: str, value: Any, wanted: Any) -> Any:
    if wanted is bool:
        return flag(name, value)
    if wanted is int:
        return integer(name, value, -float("inf"))
    if wanted is float:
        return value if isinstance(value, float) else number(name, value)
    if wanted is str and not isinstance(value, str):
        raise InputError(f"{name} must be text, not {value!r}.")
    origin, arguments = typing.get_origin(wanted), typing.get_args(wanted)
    if origin is Literal and value not in arguments:
        raise InputError(f"{name} must be one of {', '.join(map(repr, arguments))}, not {value!r}.")
    if origin in (list, tuple) and isinstance(value, list) and len(set(arguments) - {...}) == 1:
        return origin(_first_fit(f"Each of {name}", x, _choices(arguments[0])) for x in value)
    return value


def _choices(annotation: Any) -> list[Any]:
    union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return list(typing.get_args(annotation)) if union else [annotation]


def _evaluated(annotation: Any, factory: type) -> Any:
    """One that is text, as under `from __future__ import annotations`, if it can be read."""
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, vars(inspect.getmodule(factory) or typing))["it"]
    except (NameError, TypeError, SyntaxError):
        return Any
