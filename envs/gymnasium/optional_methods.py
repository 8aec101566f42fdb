"""Finds a Gymnasium environment's optional methods, such as `model` and `reset_anywhere`."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from ...core import ComponentError
from ...core.components import signature
from ..finite.blackjack import blackjack_model
from ..finite.toy_text import cliff_grid, describe_taxi, lake_grid, table_model
from .wrappers import GymnasiumEnv, visible_layers


def takes(method: Callable[..., object], count: int) -> bool:
    """Whether `method` can be called with `count` positional arguments."""
    try:
        signature(method).bind(*range(count))
    except TypeError:
        return False
    return True


def layer_with(stack: list[Any], name: str) -> Any:
    """The outermost layer with such a method, or None. A function in an attribute is no method."""
    for layer in stack:
        found = getattr(layer, name, None)
        if inspect.ismethod(found) or (inspect.isfunction(found) and name not in vars(layer)):
            return layer
    return None


def behaves_as(env: object, stock: type[GymnasiumEnv]) -> bool:
    """Whether `env` uses the unmodified `reset` and `step` of the Gymnasium class `stock`."""
    return all(
        getattr(getattr(env, name), "__func__", None) is getattr(stock, name)
        for name in ("reset", "step")
    )


def offered(env: GymnasiumEnv, name: str) -> Callable[..., Any] | None:
    """The method of a layer whose observations are the agent's, or ours for a stock environment."""
    stack = visible_layers(env)
    layer = layer_with(stack, name)
    return _stock_methods(stack[-1]).get(name) if layer is None else getattr(layer, name)


def _stock_methods(env: Any) -> dict[str, Callable[..., Any]]:
    """The optional methods that Gymnasium's own tabular environments could have had.

    The `P` table of any other environment is not trusted, since its `step` may ignore the table.
    """
    from gymnasium.envs import toy_text

    table = {"model": partial(table_model, env)}
    if behaves_as(env, toy_text.BlackjackEnv):
        return {"model": partial(blackjack_model, env.sab, env.natural)}
    if behaves_as(env, toy_text.FrozenLakeEnv):
        return table | {"grid_layout": partial(lake_grid, env.desc)}
    if behaves_as(env, toy_text.CliffWalkingEnv):
        return table | {"grid_layout": partial(cliff_grid, env)}
    if behaves_as(env, toy_text.TaxiEnv):
        return {"describe_state": describe_taxi} | ({} if env.fickle_passenger else table)
    return {}


@contextlib.contextmanager
def custom_start(layer: Any, name: str, *arguments: object) -> Iterator[None]:
    """Within this block, a layer's `reset` goes on to call its method `name`.

    So the wrappers around that layer see the custom start as the result of an ordinary reset.
    """
    original, shadowed = layer.reset, "reset" in vars(layer)

    def reset(**given: Any) -> Any:
        layer.reset = original  # The custom start may well call it.
        original(**given)
        started = getattr(layer, name)(*arguments)
        if isinstance(started, tuple) and len(started) == 2 and isinstance(started[1], dict):
            return started
        raise ComponentError(
            f"The `{name}` of {type(layer).__name__} gave {started!r}, not (observation, info)."
        )

    layer.reset = reset
    try:
        yield
    finally:
        layer.reset = original
        if not shadowed:
            del layer.reset
