"""An environment as a stack of wrappers, and what each layer declares about its attributes."""

from collections.abc import Collection
from typing import Any


def layers(env: object) -> list[Any]:
    """The wrappers from the outermost inwards, and then the environment itself."""
    inner = getattr(env, "__dict__", {}).get("env")
    # Gymnasium's wrappers and PettingZoo's have this in common.
    is_wrapper = inner is not None and getattr(env, "unwrapped", env) is not env
    return [env, *layers(inner)] if is_wrapper else [env]


def stateless(layer: object) -> Collection[str]:
    """The attributes that the layer declares to have no bearing on later episodes."""
    return _declared(layer, "stateless_attributes")


def stateful(layer: object) -> Collection[str]:
    """The attributes that the layer declares to be state, which a checkpoint saves in full."""
    return _declared(layer, "state_attributes")


def _declared(layer: object, attribute: str) -> Collection[str]:
    names = getattr(layer, attribute, ())
    return [names] if isinstance(names, str) else names


def keep_quick(obj: object) -> None:
    """Undo the slowdown of attribute lookups that reading `vars(obj)` causes in CPython.

    The slowdown costs Gymnasium's CartPole an eighth of its speed. The attributes do not change.
    """
    if type(held := getattr(obj, "__dict__", None)) is dict and held:
        held.update([held.popitem()])
