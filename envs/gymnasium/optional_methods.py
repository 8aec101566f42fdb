"""Finds a Gymnasium environment's optional methods, such as `model` and `reset_anywhere`."""

import contextlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ...core import Axes, ComponentError, Model
from ...core.components import signature
from ...core.grid import FLOOR, GOAL, PIT, START, Grid
from ..finite.blackjack import blackjack_model
from ..finite.toy_text import describe_taxi, lake_grid, table_model
from ..layers import layers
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


def model(env: GymnasiumEnv, has_options: bool) -> Model | None:
    """The environment's `model()`, or the model of a stock Gymnasium environment, or None.

    The `P` table of any other environment is not trusted, since its `step` may ignore the table.
    """
    from gymnasium.envs import toy_text

    stack = visible_layers(env)
    if (layer := layer_with(stack, "model")) is not None and takes(layer.model, 0):
        # Options may move the start, and `model()` is not told of them.
        found = None if has_options else layer.model()
        return found if isinstance(found, Model) else None
    inner = stack[-1]
    if behaves_as(inner, toy_text.BlackjackEnv):
        return blackjack_model(inner.sab, inner.natural)
    tabular = behaves_as(inner, toy_text.FrozenLakeEnv) or behaves_as(
        inner, toy_text.CliffWalkingEnv
    )
    if tabular or (behaves_as(inner, toy_text.TaxiEnv) and not inner.fickle_passenger):
        return table_model(inner)
    return None


def grid_layout(env: GymnasiumEnv) -> Grid | None:
    """The environment's `grid_layout()`, or the map of a stock FrozenLake or CliffWalking."""
    from gymnasium.envs import toy_text

    stack = visible_layers(env)
    if (layer := layer_with(stack, "grid_layout")) is not None:
        return layer.grid_layout()
    inner = stack[-1]
    if behaves_as(inner, toy_text.FrozenLakeEnv):
        return lake_grid(inner.desc)
    if behaves_as(inner, toy_text.CliffWalkingEnv):
        cells = np.where(inner._cliff, PIT, FLOOR)
        cells.flat[[inner.start_state_index, -1]] = START, GOAL
        return Grid(cells, "^>v<")
    return None


def state_describer(env: GymnasiumEnv) -> Callable[[int], Mapping[str, object]] | None:
    """The environment's `describe_state` method, or the one for the stock Taxi."""
    from gymnasium.envs import toy_text

    stack = visible_layers(env)
    if (layer := layer_with(stack, "describe_state")) is not None:
        return layer.describe_state
    return describe_taxi if behaves_as(stack[-1], toy_text.TaxiEnv) else None


@contextlib.contextmanager
def custom_start(
    env: GymnasiumEnv, name: str, wanted: Any, rng: np.random.Generator
) -> Iterator[None]:
    """Within this block, a layer's `reset` goes on to call its method `name`, with `wanted`.

    So the wrappers around that layer see the custom start as the result of an ordinary reset.
    """
    layer = layer_with(layers(env), name)
    original, shadowed = layer.reset, "reset" in vars(layer)

    def reset(**given: Any) -> Any:
        layer.reset = original  # The custom start may well call it.
        original(**given)
        return _call_start(layer, name, wanted, rng)

    layer.reset = reset
    try:
        yield
    finally:
        layer.reset = original
        if not shadowed:
            del layer.reset


def _call_start(layer: Any, name: str, wanted: Any, rng: np.random.Generator) -> Any:
    """Call a layer's `reset_anywhere` or `reset_to`, written as Gymnasium's `reset` or as ours."""
    method, given = getattr(layer, name), [] if wanted is None else [wanted]
    if takes(method, len(given)):
        started = method(*given)
        if isinstance(started, tuple) and len(started) == 2 and isinstance(started[1], dict):
            return started
        raise ComponentError(
            f"The `{name}` of {type(layer).__name__} gave {started!r}, not (observation, info)."
        )
    axes = Axes.of(layer.observation_space)
    row = np.zeros(len(axes)) if wanted is None else axes.flatten(wanted)
    method(row, rng)
    return axes.unflatten(row), {}
