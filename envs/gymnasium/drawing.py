"""A copy of a Gymnasium environment that renders RGB arrays, whatever the original's mode."""

from typing import Any

from ...core.components import signature
from ..copying import FILES, Placeholder, copy_env, is_rebuilt, is_window
from ..layers import layers, stateless
from .wrappers import GymnasiumEnv

MODE = "rgb_array"


def drawable(env: GymnasiumEnv) -> tuple[GymnasiumEnv, bool]:
    """Copy the environment, and set the copy up for the render mode "rgb_array" if it has one.

    Returns:
        The copy, and whether it has a canvas of its own, so that it needs closing.
    """
    made = copy_env(env)
    inner = layers(made)[-1]
    if inner.render_mode == MODE or MODE not in inner.metadata.get("render_modes", ()):
        return made, False
    # A constructor may prepare a canvas for one mode only. The copy gets what it would have made.
    has_files = any(isinstance(held, FILES) for held in vars(env.unwrapped).values())
    fresh = None if has_files else _construct_for_drawing(inner)  # That might empty a log file.
    for name, value in vars(fresh).items() if fresh else ():
        held = vars(inner).get(name)
        if held is None or is_window(held) or isinstance(held, Placeholder):
            vars(inner)[name] = value
    inner.render_mode = MODE
    return made, fresh is not None and not stateless(inner) and env.render_mode is None


def _construct_for_drawing(inner: Any) -> GymnasiumEnv | None:
    """A new instance of the same class in "rgb_array" mode; None if its arguments are unknown."""
    if is_rebuilt(inner):
        given, named = inner._ezpickle_args, inner._ezpickle_kwargs
    elif inner.spec is not None:
        given, named = (), inner.spec.kwargs
    else:
        return None
    try:
        constructor = signature(type(inner))
        call = constructor.bind(*given, **named)
        if "render_mode" in constructor.parameters:
            call.arguments["render_mode"] = MODE
        else:
            call = constructor.bind(*given, **named | {"render_mode": MODE})
    except TypeError:
        return None
    return type(inner)(*call.args, **call.kwargs)
