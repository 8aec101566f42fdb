"""The kinds of thing that can be registered, and how a component shows its kind."""

from collections.abc import Mapping, Set

import numpy as np

from .errors import InputError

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


def kind_of(component: object) -> str:
    """The first kind whose methods it has."""
    return kinds_of(component)[0]


def require(kind: str, component: object, *, as_class: bool = False) -> None:
    """Raise an `InputError` unless it is an object, or `as_class` a class, of this kind."""
    if isinstance(component, type) and not as_class:
        raise InputError(f"The {kind} is a class. Pass an object: {component.__name__}().")
    if not is_a(kind, component):
        protocol, names = PROTOCOLS[kind]
        raise InputError(
            f"{component!r} is no {kind}: the {protocol} protocol needs {' and '.join(names)}."
        )
