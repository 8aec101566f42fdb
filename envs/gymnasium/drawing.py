"""A copy of a Gymnasium environment that is made to draw itself."""

import inspect
from typing import Any

from ..copying import copy_env, is_rebuilt
from .standins import FILES, Uncopied, is_window
from .wrappers import GymnasiumEnv, layers, stateless

MODE = "rgb_array"


def drawable(env: GymnasiumEnv) -> tuple[GymnasiumEnv, bool]:
    """The copy, and whether it was constructed, so that it needs closing."""
    made = copy_env(env)
    inner = layers(made)[-1]
    if inner.render_mode == MODE or MODE not in inner.metadata.get("render_modes", ()):
        return made, False
    # A constructor may prepare a canvas for one mode only. The copy gets what it would have made.
    writes = any(isinstance(held, FILES) for held in vars(env.unwrapped).values())
    fresh = None if writes else _constructed(inner)  # It might start a log file afresh.
    for name, value in vars(fresh).items() if fresh else ():
        held = vars(inner).get(name)
        if held is None or is_window(held) or isinstance(held, Uncopied):
            vars(inner)[name] = value
    inner.render_mode = MODE
    return made, fresh is not None and not stateless(inner) and env.render_mode is None


def _constructed(inner: Any) -> GymnasiumEnv | None:
    """Another of its class, in that mode, if the arguments are known."""
    if is_rebuilt(inner):
        given, named = inner._ezpickle_args, inner._ezpickle_kwargs
    elif inner.spec is not None:
        given, named = (), inner.spec.kwargs
    else:
        return None
    try:
        signature = inspect.signature(type(inner))
        call = signature.bind(*given, **named)
        if "render_mode" in signature.parameters:
            call.arguments["render_mode"] = MODE
        else:
            call = signature.bind(*given, **named | {"render_mode": MODE})
    except TypeError:
        return None
    return type(inner)(*call.args, **call.kwargs)
