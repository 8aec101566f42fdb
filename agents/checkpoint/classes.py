"""The classes whose objects a load may make. It imports nothing, and calls no constructor."""

import collections
import enum
import sys
import types
from typing import TypeGuard

from ...core.components import attributes
from ...envs.contents import CONTAINERS, is_transparent
from ...support.user_modules import module_origin

BUILT_IN: tuple[type, ...] = (
    *(int, float, list, tuple, set, frozenset, dict, types.SimpleNamespace),
    *(collections.deque, collections.Counter, collections.OrderedDict, collections.defaultdict),
)


def own_classes(stack: list[object]) -> list[type]:
    """The classes that a load may make: containers, and those of these objects' code.

    That is the package of each object's class, what it imports by name, and the user's own modules
    that it imports. No module is imported for this.
    """
    packages = {_package(cls.__module__) for layer in stack for cls in type(layer).__mro__}
    packages -= {*sys.stdlib_module_names, "gymnasium", "montecontrol"}
    named = {name for name in list(sys.modules) if _package(name) in packages}
    named |= {type(layer).__module__ for layer in stack}
    held = [x for name in sorted(named) for x in attributes(sys.modules.get(name)).values()]
    held += [x for module in held if module_origin(module) == "user" for x in vars(module).values()]
    held += [type(layer) for layer in stack]
    held += [x for cls in held if _is_class(cls) for x in vars(cls).values()]
    classes = {id(x): x for x in held if _is_class(x)}.values()
    own = (cls for cls in classes if _package(cls.__module__) not in sys.stdlib_module_names)
    return [*BUILT_IN, *(c for c in own if can_rebuild(c) or issubclass(c, tuple | enum.Enum))]


def can_rebuild(cls: type) -> bool:
    """Whether instances can be rebuilt from attributes and items, and have no call or finalizer."""
    if issubclass(cls, tuple | frozenset | enum.Enum) or {"__del__", "__call__"} & {*dir(cls)}:
        return False
    return is_transparent(cls) or issubclass(cls, CONTAINERS)


def assign_attribute(holder: object, name: str, value: object) -> None:
    """Set an attribute that a file names. It may be frozen, but not special to Python."""
    if name.startswith("__"):
        raise LookupError(name)
    object.__setattr__(holder, name, value)


def _is_class(value: object) -> TypeGuard[type]:
    return issubclass(type(value), type)  # `isinstance` would wake a lazy proxy.


def _package(module: str) -> str:
    return module.partition(".")[0]
