"""Finds the component that a user means: an object, a class, a spec or `module:Class`."""

import functools
from collections.abc import Callable
from typing import Any

import gymnasium

from ..core import InputError, Registry, one_of
from ..core.components import PROTOCOLS, display_name, duplicate, kinds_of, parameters
from ..core.registry.specs import is_spec, parse_spec
from ..envs.making import make_env, require_known
from ..support.user_modules import import_user_module
from .component import ComponentUnderTest


def find(
    given: Any, kind: str | None, env: Any, estimator: Any, registry: Registry
) -> dict[str, ComponentUnderTest]:
    """The component as each of its kinds, or only as `kind`. The arguments are those of `check`.

    Raises:
        InputError: if it cannot be found or made.
    """
    make = _factory(given, {}, kind, registry)
    name = str(given) if is_spec(given) else getattr(given, "__name__", None)
    try:
        made = make()
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make {name or display_name(given)}: {error}") from error
    return {
        each: ComponentUnderTest(name or display_name(made), each, make, env, estimator, registry)
        for each in ([kind] if kind else kinds_of(made))
    }


def _factory(
    given: Any, options: dict[str, Any], kind: str | None, registry: Registry
) -> Callable[[], Any]:
    """A function that makes a fresh instance. `options` are for the constructor of a class."""
    if isinstance(given, type):
        make = functools.partial(given, **(options or _example_options(given)))
        return (lambda: make_env(make())) if issubclass(given, gymnasium.Env) else make
    if not is_spec(given):
        return functools.partial(make_env if isinstance(given, gymnasium.Env) else duplicate, given)
    name, options = parse_spec(given)
    if kind := kind or next((each for each in PROTOCOLS if registry.has(each, name)), None):
        spec = {"name": name, **(options or _example_options(registry.find(kind, name).item))}
        return lambda: registry.build(kind, spec)
    require_known("component", name, PROTOCOLS, registry)
    module, _, attribute = name.rpartition(":")
    imported = import_user_module(module) if module else None  # That may register a Gymnasium id.
    if imported is None or attribute in gymnasium.registry:
        return lambda: make_env(given, registry)
    found = getattr(imported, one_of(f"name in {module}", attribute, dir(imported)))
    return _factory(found, options, None, registry)


def _example_options(cls: type) -> dict[str, Any]:
    """The options with which a class is checked if the user gives none."""
    options = getattr(cls, "example", {})
    for key, parameter in parameters(cls).items():
        if parameter.default is parameter.empty and key not in options:
            raise InputError(
                f"{cls.__name__} needs the option {key!r}. Give it, or give the class an "
                "`example`: a dictionary of options to check it with."
            )
    return options
