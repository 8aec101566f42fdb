"""Checks and converts a spec's options by the annotations of the component's constructor."""

import inspect
import re
import types
import typing
from collections.abc import Callable
from numbers import Real
from typing import Any, Literal

import attrs

from ..components import PROTOCOLS
from ..errors import InputError, flag, integer, number
from .specs import Spec, is_spec


def component_kind(parameter: inspect.Parameter) -> str | None:
    """The kind of component that an option takes, if it takes one."""
    if parameter.name == "target" and parameter.annotation in (parameter.empty, Any, "Any", object):
        return "improver"
    words = re.findall(r"\w+", str(parameter.annotation))
    return next((kind for kind, (protocol, _) in PROTOCOLS.items() if protocol in words), None)


def convert_option(
    factory: type, parameter: inspect.Parameter, value: object, build: Callable[[str, Spec], object]
) -> object:
    """Convert `value` to the parameter's type, or raise an `InputError` that names the option.

    `build(kind, spec)` makes the component for an option that takes one.
    """
    kind, name = component_kind(parameter), parameter.name
    if kind and is_spec(value):
        return build(kind, value)
    fields = attrs.fields(factory) if attrs.has(factory) else ()
    if any(field.alias == name and field.converter not in (None, int, float) for field in fields):
        return value  # The field's own converter will check it.
    choices = _union_members(_evaluate_annotation(parameter.annotation, factory))
    if kind == "schedule" and isinstance(value, Real) and float not in choices:
        return build(kind, {"name": "constant", "value": value})
    if value is None:
        return None
    if kind and isinstance(value, Real) and not {int, float} & {*choices}:
        raise InputError(f"{name} takes the name or spec of some {kind}, not {value!r}.")
    return _convert_to_any(name, value, [choice for choice in choices if choice is not type(None)])


def _convert_to_any(name: str, value: object, choices: list[object]) -> object:
    refusals = []
    for choice in sorted(choices, key=lambda choice: choice is not type(value)):
        try:
            return _convert(name, value, choice)
        except InputError as refusal:
            refusals.append(refusal)
    raise refusals[0] if refusals else InputError(f"{name} must be None, not {value!r}.")


def _convert(name: str, value: object, wanted: object) -> object:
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
        return origin(
            _convert_to_any(f"Each of {name}", x, _union_members(arguments[0])) for x in value
        )
    return value


def _union_members(annotation: object) -> list[object]:
    union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return list(typing.get_args(annotation)) if union else [annotation]


def _evaluate_annotation(annotation: object, factory: type) -> object:
    """Resolve text and forward references. Gives `Any` if a name is not there at run time."""
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, vars(inspect.getmodule(factory) or typing))["it"]
    except (NameError, TypeError, SyntaxError):
        return Any
