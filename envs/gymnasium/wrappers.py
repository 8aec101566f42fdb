"""Gymnasium's wrappers: putting them on by name, and looking through a stack of them."""

import array
import contextlib
import io
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle
import gymnasium
import numpy as np

from ...core import InputError, Spec, is_spec, one_of, parse_spec
from ...core.errors import unknown_name_error
from ...support.user_modules import import_user_module
from ..contents import GENERATORS
from ..layers import layers, stateless

GymnasiumEnv = gymnasium.Env[Any, Any]
Wrapper = Spec | Callable[[Any], GymnasiumEnv]
Wrappers = Wrapper | Sequence[Wrapper] | None

# These leave observations, actions and rewards as they are.
TRANSPARENT = (
    gymnasium.wrappers.TimeLimit,
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
    gymnasium.wrappers.RecordEpisodeStatistics,
    gymnasium.wrappers.RecordVideo,
    gymnasium.wrappers.RenderCollection,
    gymnasium.wrappers.HumanRendering,
)
NORMALIZERS = (gymnasium.wrappers.NormalizeObservation, gymnasium.wrappers.NormalizeReward)


def visible_layers(env: GymnasiumEnv) -> list[Any]:
    """The layers whose observations, actions and rewards reach the agent unchanged."""
    stack = layers(env)
    return stack[: 1 + next(i for i, layer in enumerate(stack) if type(layer) not in TRANSPARENT)]


def snapshot(layer: object) -> dict[str, bytes]:
    """The pickled attributes, except generators, of a wrapper that may change observations."""
    found = {}
    if isinstance(layer, gymnasium.Wrapper) and type(layer) not in (*TRANSPARENT, *NORMALIZERS):
        for name, value in vars(layer).items():
            if name not in stateless(layer) and not isinstance(value, GENERATORS):
                with contextlib.suppress(Exception):  # Libraries refuse with errors of every kind.
                    _AttributePickler(file := io.BytesIO()).dump(value)
                    found[name] = file.getvalue()
    return found


class _AttributePickler(cloudpickle.Pickler):
    def reducer_override(self, obj: object) -> Any:
        if isinstance(obj, gymnasium.Env):
            raise TypeError("It leads to another layer.")
        return super().reducer_override(obj)


def observe_calls(layer: object, method: str, callback: Callable[[Any], object]) -> None:
    """Patch a layer's method to pass each result to `callback`. Permanent: use only on a copy."""
    original = getattr(layer, method)

    def observed(*args: Any, **kwargs: Any) -> Any:
        callback(result := original(*args, **kwargs))
        return result

    setattr(layer, method, observed)


def record_own_rewards(env: object) -> Sequence[float] | None:
    """Make a copy of an environment record the reward of each step from before its wrappers.

    Returns:
        The rewards, which grow by one with each `step` of `env`; NaN if they are not numbers.
        None if it has no wrapper that could change them.
    """
    stack = layers(env)
    if all(type(layer) in TRANSPARENT for layer in stack[:-1]):
        return None
    rewards, pending = array.array("d"), []

    def finish_step(_: object) -> None:
        try:  # A wrapper may take several steps for one.
            rewards.append(sum(x if type(x) is float else np.asarray(x).item() for x in pending))
        except (TypeError, ValueError):
            rewards.append(np.nan)
        pending.clear()

    observe_calls(stack[-1], "step", lambda result: pending.append(result[1]))
    observe_calls(env, "step", finish_step)
    return rewards


def listed(wrappers: Wrappers) -> list[Any]:
    """One wrapper, several or None, as a list."""
    if wrappers is None:
        return []
    return list(wrappers) if isinstance(wrappers, list | tuple) else [wrappers]


def modules_named(*given: Any) -> set[str]:
    """Find the modules that `make_env` would import, as before you run someone else's settings.

    Args:
        given: Each is an environment, a wrapper, a list of wrappers or None.

    Returns:
        The names of the modules, from each spec that has one before a colon.
    """
    names = [parse_spec(each)[0] for some in given for each in listed(some) if is_spec(each)]
    return {name.partition(":")[0] for name in names if ":" in name}


def wrap(env: GymnasiumEnv, wrappers: Wrappers) -> GymnasiumEnv:
    """Apply wrappers, the first innermost. Each is a spec, or a callable from env to env."""
    for wrapper in listed(wrappers):
        name, options = parse_spec(wrapper) if is_spec(wrapper) else (None, {})
        make = wrapper if name is None else _named(name)
        name = name or getattr(wrapper, "__name__", repr(wrapper))
        if isinstance(make, gymnasium.Env) or not callable(make):
            raise InputError(
                f"{name} is no use in `wrappers`. Give a wrapper's class or name, or a function "
                "from an environment to an environment. Pass one that is wrapped already as `env`."
            )
        try:
            wrapped = make(env, **options)
        except Exception as error:
            raise InputError(f"Cannot wrap in {name}: {type(error).__name__}: {error}") from error
        if not isinstance(wrapped, gymnasium.Env):
            raise InputError(f"The wrapper {name} gave {wrapped!r}, not a gymnasium.Env.")
        env = wrapped
    return env


def _named(name: str) -> Callable[..., object]:
    """The wrapper that one of Gymnasium's names, or a `module:name`, refers to."""
    module, _, attribute = name.rpartition(":")
    if not module:
        known = set(gymnasium.wrappers.__all__) - {"vector"}
        return getattr(gymnasium.wrappers, one_of("wrapper", name, known))
    imported = import_user_module(module)
    if not hasattr(imported, attribute):
        raise unknown_name_error(f"wrapper in {module}", attribute, dir(imported))
    return getattr(imported, attribute)
