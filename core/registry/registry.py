"""Finds components by name and builds them from specs."""

import functools
import inspect
import re
import warnings
from collections.abc import Iterator, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Literal, overload

import attrs
import numpy as np
import pluggy

from ..components import KINDS, PROTOCOLS, is_a, kinds_of, options, parameters, require, signature
from ..errors import InputError, PluginWarning, one_of, unknown_name_error
from ..protocols import Discretizer, Environment, PolicyImprover, ReturnEstimator, Schedule
from . import hookspecs
from .hookspecs import GROUP
from .options import component_kind, convert_option
from .specs import Spec, is_spec, parse_spec

BUILT_IN = "montecontrol"
HOOKS = {f"register_{kind}s": kind for kind in KINDS}


@attrs.frozen
class Registration:
    """A component class or a recipe, with its name and the package that registered it."""

    kind: str
    name: str
    package: str
    item: Any
    """The class; for a recipe, the dictionary."""

    def __attrs_post_init__(self) -> None:
        kind, name, item = self.kind, self.name, self.item
        if not (isinstance(name, str) and re.fullmatch(r"\w[\w.-]*", name)):
            raise InputError(f"The name {name!r} must consist of letters, digits, - _ and dots.")
        if not isinstance(item, Mapping if kind == "recipe" else type):
            wanted = "a dictionary" if kind == "recipe" else "a class"
            raise InputError(f"The {kind} {name!r} must be {wanted}, not {item!r}.")
        if kind != "recipe":
            require(kind, item, as_class=True)

    @property
    def full_name(self) -> str:
        return f"{self.package}/{self.name}"

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        """The options that its spec takes, with their defaults and types. A recipe has none."""
        return {} if self.kind == "recipe" else parameters(self.item)


class Registry:
    """The built-ins and every installed plugin. Registries share nothing with each other.

    A faulty plugin is listed in `problems`, draws a warning, and does not stop the others.

    Args:
        installed: If false, only the built-ins are loaded.
    """

    def __init__(self, *, installed: bool = True) -> None:
        self.entries: list[Registration] = []
        self.problems: list[str] = []
        points = [(p.dist.name if p.dist else p.name, p) for p in entry_points(group=GROUP)]
        # pluggy's own loader stops at the first plugin that raises and skips repeated names.
        for package, point in sorted(points, key=lambda pair: (pair[0] != BUILT_IN, pair[0])):
            if installed or package == BUILT_IN:
                try:
                    self.add_plugin(point.load(), package)
                except (Exception, SystemExit) as error:
                    self._report(package, f"failed to load: {type(error).__name__}: {error}")

    def add_plugin(self, plugin: object, package: str) -> None:
        """Register all that a plugin's hooks return. Faults go to `problems`, and are not raised.

        Args:
            plugin: A module or object with `@hookimpl` functions, such as `register_improvers`.
            package: The name by which `package/name` tells its components from others'.
        """
        manager = pluggy.PluginManager(GROUP)
        manager.add_hookspecs(hookspecs)
        manager.register(plugin, package)
        hooks = manager.get_hookcallers(plugin) or []
        for name in sorted(HOOKS.keys() & set(dir(plugin)) - {hook.name for hook in hooks}):
            self._report(package, f"has {name} without @hookimpl above it.")
        if not hooks:
            self._report(package, f"implements none of the hooks: {', '.join(HOOKS)}.")
        for hook in hooks:
            try:
                kind = HOOKS[one_of("hook", hook.name, HOOKS)]
                offered = [pair for offer in hook() for pair in offer.items()]
            except Exception as error:
                self._report(package, f"has a faulty hook, {hook.name}: {error}")
                continue
            for name, item in offered:
                try:
                    self._register_from_hook(Registration(kind, name, package, item))
                except InputError as error:
                    self._report(package, f"offers something unusable. {error}")

    def register(self, name: str, item: type | Mapping[str, object]) -> None:
        """Give a name to a component class or a recipe.

        Args:
            name: Letters, digits, `-`, `_` and dots.
            item: A class with the methods of some protocol, or a recipe's dictionary.

        Raises:
            InputError: If the name is malformed or in use, or the class follows no protocol.
        """
        package, title = getattr(item, "__module__", "__main__"), getattr(item, "__qualname__", "")
        for kind in ["recipe"] if isinstance(item, Mapping) else kinds_of(item):
            entry = Registration(kind, name, package, item)
            for rival in self._named(kind, name):
                # Running a notebook's cell again replaces the class that it defined before.
                if rival.package != package or getattr(rival.item, "__qualname__", "") != title:
                    raise InputError(f"The {kind} name {name!r} is in use by {rival.package}.")
                self.entries.remove(rival)
            self.entries.append(entry)

    def names(self, kind: str) -> list[str]:
        """The registered names of a kind, such as "improver", with the built-ins first."""
        return list(dict.fromkeys(entry.name for entry in self.entries if entry.kind == kind))

    def has(self, kind: str, name: str) -> bool:
        """Whether anything of this kind is called `name` or `package/name`."""
        return bool(self._named(kind, name))

    def find(self, kind: str, name: str) -> Registration:
        """Look up a registration. Where a plugin uses a built-in's name, the built-in is found.

        Args:
            kind: A kind of component, such as "improver", or "recipe".
            name: A name, or `package/name`.

        Returns:
            The registration, whose `item` is the class or the recipe.

        Raises:
            InputError: If the name is unknown, or several plugin packages use it.
        """
        found = self._named(kind, name)
        if not found:
            raise self.unknown(kind, name, self.names(kind))
        if len(found) > 1 and found[0].package != BUILT_IN:
            choices = " or ".join(repr(entry.full_name) for entry in found)
            raise InputError(f"Several packages offer the {kind} {name!r}. Say {choices}.")
        return found[0]

    def unknown(self, what: str, name: str, known: list[str]) -> InputError:
        """The error for a missing name. A faulty plugin may be the cause, so it lists them."""
        if ":" in name and (head := name.partition(":")[0]) in known:
            return InputError(f"Cannot read the options in {name!r}. Write {head}:key=value,...")
        return InputError(" ".join([str(unknown_name_error(what, name, known)), *self.problems]))

    def entry_of(self, component: object) -> Registration | None:
        """The registration of the component's class, if it has one."""
        return next((entry for entry in self.entries if entry.item is type(component)), None)

    def spec_of(self, component: object) -> dict[str, Any]:
        """The spec that builds a component again, with all its options, if it is registered."""
        entry, spec = self.entry_of(component), {}
        for key, value in options(component).items():
            if any(is_a(kind, value) for kind in PROTOCOLS):
                spec[key] = self.spec_of(value)
            elif value is not None:
                spec[key] = value.tolist() if isinstance(value, np.ndarray) else value
        return {"name": entry.name if entry else type(component).__name__, **spec}

    @overload
    def build(self, kind: Literal["environment"], spec: Spec) -> Environment: ...
    @overload
    def build(self, kind: Literal["discretizer"], spec: Spec) -> Discretizer: ...
    @overload
    def build(self, kind: Literal["estimator"], spec: Spec) -> ReturnEstimator: ...
    @overload
    def build(self, kind: Literal["improver"], spec: Spec) -> PolicyImprover: ...
    @overload
    def build(self, kind: Literal["schedule"], spec: Spec) -> Schedule: ...
    @overload
    def build(self, kind: str, spec: Spec) -> Any: ...
    def build(self, kind: str, spec: Spec) -> Any:
        """Make a component from a spec.

        Args:
            kind: "environment", "discretizer", "estimator", "improver" or "schedule".
            spec: `"name:key=value,..."`, or a mapping with a `name`. Options are converted by the
                constructor's annotations, so one that takes a component may be a spec itself.

        Returns:
            A new component, whose `setup` has not been called.

        Raises:
            InputError: If the name is unknown, or an option is unknown, missing or invalid.
        """
        name, options = parse_spec(spec)
        factory = self.find(kind, name).item
        known = parameters(factory)
        try:
            for key in options.keys() & known.keys():
                options[key] = convert_option(factory, known[key], options[key], self.build)
            if len(known) == len(signature(factory).parameters):
                for key in options:
                    one_of("option", key, known)
            for key, parameter in known.items():
                if parameter.default is parameter.empty and key not in options:
                    raise InputError(f"The option {key!r} is required.")
            return factory(**options)
        except (TypeError, ValueError) as error:
            raise InputError(f"In the {kind} {name!r}: {error}") from error

    def path_options(self, kind: str, spec: Spec) -> Iterator[tuple[str, str | Path]]:
        """The options annotated as `Path`, with their values; `outer.inner` if they are nested."""
        name, options = parse_spec(spec)
        known = parameters(self.find(kind, name).item) if self.has(kind, name) else {}
        for key in known.keys() & options.keys():
            value, annotation = options[key], known[key].annotation
            if is_spec(value) and (inner := component_kind(known[key])):
                yield from ((f"{key}.{k}", v) for k, v in self.path_options(inner, value))
            elif isinstance(value, str | Path) and re.search(r"\bPath\b", str(annotation)):
                yield key, value

    def _named(self, kind: str, name: str) -> list[Registration]:
        return [e for e in self.entries if e.kind == kind and name in (e.name, e.full_name)]

    def _register_from_hook(self, entry: Registration) -> None:
        if rivals := self._named(entry.kind, entry.name):
            self._report(
                entry.package,
                f"offers the {entry.kind} {entry.name!r}, a name in use by {rivals[0].package}. "
                f"Its own is available as {entry.full_name!r}.",
            )
        self.entries.append(entry)

    def _report(self, package: str, problem: str) -> None:
        self.problems.append(f"The plugin package {package!r} {problem}")
        warnings.warn(self.problems[-1], PluginWarning, stacklevel=2)


@functools.cache
def default_registry() -> Registry:
    """The registry that is used wherever none is passed."""
    return Registry()


def register(name: str, item: type | Mapping[str, object]) -> None:
    """Give a name to a component class or a recipe, in the default registry.

    Args:
        name: Letters, digits, `-`, `_` and dots.
        item: A class with the methods of some protocol, or a recipe's dictionary.

    Raises:
        InputError: If the name is malformed or in use, or the class follows no protocol.
    """
    default_registry().register(name, item)
