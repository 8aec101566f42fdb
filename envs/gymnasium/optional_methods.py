"""What a Gymnasium environment offers beside `reset` and `step`, such as a model or a start."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...core import Axes, ComponentError, Model
from ...core.grid import FLOOR, GOAL, PIT, START, Grid
from ..finite.blackjack import blackjack_model
from ..finite.toy_text import lake_grid, table_model
from .wrappers import GymnasiumEnv, exposed, layers


def takes(method: Callable[..., object], count: int) -> bool:
    """Whether it can be called with that many arguments."""
    try:
        inspect.signature(method).bind(*range(count))
    except TypeError:
        return False
    return True


def offering(stack: list[Any], name: str) -> Any:
    """The outermost layer that has such a method, or None. A function that it holds is its own."""
    for layer in stack:
        found = getattr(layer, name, None)
        if inspect.ismethod(found) or (inspect.isfunction(found) and name not in vars(layer)):
            return layer
    return None


def behaves_as(env: object, stock: type[GymnasiumEnv]) -> bool:
    """Whether it runs the very `reset` and `step` of one of Gymnasium's classes."""
    return all(
        getattr(getattr(env, name), "__func__", None) is getattr(stock, name)
        for name in ("reset", "step")
    )


def model(env: GymnasiumEnv, has_options: bool) -> Model | None:
    """Its own `model()`, or that of Gymnasium's code. Another `P` may not be what is stepped."""
    from gymnasium.envs import toy_text

    stack = exposed(env)
    if (layer := offering(stack, "model")) is not None and takes(layer.model, 0):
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


def mask(env: GymnasiumEnv, shape: tuple[int, ...]) -> Any:
    """Its `action_masks()`, which by sb3-contrib's rule joins the axes' masks end to end."""
    given = env.get_wrapper_attr("action_masks")()
    joined = len(shape) > 1 and len(given) == sum(shape) and all(map(np.isscalar, given))
    return np.split(np.asarray(given), np.cumsum(shape[:-1])) if joined else given


def layout(env: GymnasiumEnv) -> Grid | None:
    """Its own `grid_layout()`, or the map of a lake or a cliff."""
    from gymnasium.envs import toy_text

    stack = exposed(env)
    if (layer := offering(stack, "grid_layout")) is not None:
        return layer.grid_layout()
    inner = stack[-1]
    if behaves_as(inner, toy_text.FrozenLakeEnv):
        return lake_grid(inner.desc)
    if behaves_as(inner, toy_text.CliffWalkingEnv):
        cells = np.where(inner._cliff, PIT, FLOOR)
        cells.flat[[inner.start_state_index, -1]] = START, GOAL
        return Grid(cells, "^>v<")
    return None


@contextlib.contextmanager
def starting(env: GymnasiumEnv, name: str, wanted: Any, rng: np.random.Generator) -> Iterator[None]:
    """Make a layer's own start follow its `reset`, so that the wrappers see it as the reset's."""
    layer = offering(layers(env), name)
    usual, shadowed = layer.reset, "reset" in vars(layer)

    def reset(**given: Any) -> Any:
        layer.reset = usual  # Its own start may well call it.
        usual(**given)
        return _start(layer, name, wanted, rng)

    layer.reset = reset
    try:
        yield
    finally:
        layer.reset = usual
        if not shadowed:
            del layer.reset


def _start(layer: Any, name: str, wanted: Any, rng: np.random.Generator) -> Any:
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
