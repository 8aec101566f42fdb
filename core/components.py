"""Components of any kind: telling their kind, and marking, inspecting and copying them."""

import copy
import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Set
from typing import Any, TypeVar, overload

import attrs
import numpy as np

from .errors import InputError

T = TypeVar("T")

# Each kind of component, with its protocol's name and the methods that it must have.
PROTOCOLS = {
    "environment": ("Environment", ("reset", "step")),
    "discretizer": ("Discretizer", ("cell",)),
    "estimator": ("ReturnEstimator", ("update",)),
    "improver": ("PolicyImprover", ("probabilities",)),
    "schedule": ("Schedule", ("at",)),
}
KINDS = (*PROTOCOLS, "recipe")


def is_a(kind: str, component: object) -> bool:
    """Whether a class or object has the methods of `kind`."""
    if isinstance(component, Mapping | Set | np.ufunc):  # These have an `update` or an `at` too.
        return False
    if kind == "discretizer" and callable(getattr(component, "features", None)):
        return True  # It needs no `cell`.
    return all(callable(getattr(component, name, None)) for name in PROTOCOLS[kind][1])


def kinds_of(component: object) -> list[str]:
    """The kinds whose methods it has, at least one. An estimator may be an improver too."""
    if not (kinds := [kind for kind in PROTOCOLS if is_a(kind, component)]):
        methods = "; ".join(f"{k}: {' and '.join(names)}" for k, (_, names) in PROTOCOLS.items())
        raise InputError(f"{component!r} must have the methods of some kind ({methods}).")
    return kinds


def require(kind: str, component: object, *, as_class: bool = False) -> None:
    """Raise an `InputError` unless it is an object, or `as_class` a class, of this kind."""
    if isinstance(component, type) and not as_class:
        raise InputError(f"The {kind} is a class. Pass an object: {component.__name__}().")
    if not is_a(kind, component):
        protocol, names = PROTOCOLS[kind]
        raise InputError(
            f"{component!r} is no {kind}: the {protocol} protocol needs {' and '.join(names)}."
        )


@overload
def compilable(cls: type[T], /) -> type[T]: ...
@overload
def compilable(*, strict: bool) -> Callable[[type[T]], type[T]]: ...
def compilable(cls: Any = None, /, *, strict: bool = False) -> Any:
    """Mark an attrs class whose methods Numba may fuse into the loop.

    The mark is not inherited: a subclass may override a method with code that Numba cannot take.

    Args:
        cls: A class made by `attrs.define` or `attrs.frozen`.
        strict: Promises that its methods and their helpers keep the stricter rules of
            docs/reference/engines.md, as the built-ins do. They then compile sooner and run faster.

    Returns:
        The same class or, without one, the decorator.

    Raises:
        InputError: If it is not an attrs class.
    """
    if cls is None:
        return functools.partial(compilable, strict=strict)
    if "__attrs_attrs__" not in vars(cls):
        raise InputError(
            f"@compilable needs an attrs class: put @attrs.define below it on {cls.__name__}."
        )
    cls.__compilable__ = True
    if strict:
        # The methods are marked too, so that they stay strict where another class inherits them.
        members = (member for base in cls.__mro__ for member in vars(base).values())
        methods = (getattr(member, "fget", member) for member in members)
        for definition in cls, *filter(inspect.isfunction, methods):
            setattr(definition, "__strict__", True)  # noqa: B010
    return cls


def is_compilable(component: object) -> bool:
    """Whether the component's own class is marked `@compilable`."""
    return "__compilable__" in vars(type(component))


def is_strict(definition: object) -> bool:
    """Whether a class itself, or a method, is marked `@compilable(strict=True)`."""
    return "__strict__" in vars(definition)


def in_cpython(quicker: Callable[..., None]) -> Callable[[T], T]:
    """Let CPython run a NumPy function in place of a long loop, which Numba still compiles.

    The two must give the same result, bit for bit, or the engines would differ.
    """

    def replace(loop: Any) -> Any:
        vars(quicker).update(py_func=loop)  # Where Numba's own functions keep their source.
        return quicker

    return replace


def array_field() -> Any:
    """Declare an attrs field for an array that `setup` allocates.

    Returns:
        A field that starts as an empty array, and is not an option of the constructor.
    """
    return attrs.field(init=False, repr=False, eq=False, factory=lambda: np.zeros(0))


@functools.cache
def _slots(cls: type) -> list[str]:
    members = inspect.getmembers_static(cls, inspect.ismemberdescriptor)
    return [name for name, _ in members if not name.startswith("__")]


def attributes(component: object) -> dict[str, Any]:
    """Everything that a component holds, whether in slots or in its dictionary."""
    held = {n: getattr(component, n) for n in _slots(type(component)) if hasattr(component, n)}
    return held | getattr(component, "__dict__", {})


def duplicate(component: T, memo: dict[int, Any] | None = None) -> T:
    """Deep-copy a component, even one whose fields are unset until `setup`. Those become None.

    `memo` is as for `copy.deepcopy`: components copied with the same one keep what they share.
    """
    memo = {} if memo is None else memo
    if id(component) in memo or not attrs.has(type(component)) or _copies_itself(component):
        return copy.deepcopy(component, memo)
    memo[id(component)] = new = object.__new__(type(component))
    blank = dict.fromkeys(attrs.fields_dict(type(component)))
    for name, value in (blank | attributes(component)).items():
        object.__setattr__(new, name, duplicate(value, memo))
    return new


def _copies_itself(component: object) -> bool:
    return hasattr(component, "__deepcopy__") or type(component).__reduce__ is not object.__reduce__


def display_name(component: object) -> str:
    """The name of a component in messages: its `title`, or else its class's name."""
    title = getattr(component, "title", None)
    return title if title and isinstance(title, str) else type(component).__name__


def signature(function: Callable[..., object]) -> inspect.Signature:
    """`inspect.signature`, safe for annotations that name what only a type checker imports."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def parameters(factory: type) -> dict[str, inspect.Parameter]:
    """The named options that a component's constructor takes."""
    # Where a field has a converter, attrs annotates the parameter after the converter instead.
    declared = {f.alias: f.type for f in attrs.fields(factory)} if attrs.has(factory) else {}
    return {
        name: parameter.replace(annotation=declared.get(name) or parameter.annotation)
        for name, parameter in signature(factory).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def options(component: object) -> dict[str, Any]:
    """The constructor's options, read back from the attributes of the same name."""
    held = {name.lstrip("_"): value for name, value in attributes(component).items()}
    return {name: held[name] for name in parameters(type(component)) if name in held}
