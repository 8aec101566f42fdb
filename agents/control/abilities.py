"""Fills in the optional methods that a component lacks, so that the loop never has to ask."""

import math
from typing import Any

import attrs

from ...core import Choice, Environment, compilable
from ...core.components import is_compilable
from ..runtime.compiler import Callback


def nothing(first: Any, second: Any) -> None:
    pass


def unreported(choice: Choice) -> float:
    return math.nan


def ability(component: object, name: str, otherwise: Any = nothing) -> Any:
    return getattr(component, name, otherwise)


@compilable
@attrs.frozen(eq=False)
class World:
    """An environment's methods. Those of a plain one are called back from the compiled loop."""

    reset: Any
    step: Any
    reset_anywhere: Any
    reset_to: Any
    legal_actions: Any

    @classmethod
    def of(cls, env: Environment, wanted: set[str]) -> "World":
        """Abilities that are not `wanted` are left out, which spares compiling them."""
        methods = dict.fromkeys(attrs.fields_dict(cls), nothing)
        for name in {"reset", "step", *wanted}:
            methods[name] = method = getattr(env, name)
            if not is_compilable(env):
                methods[name] = callback = Callback(method)
                callback.returns = (float, bool, bool) if name == "step" else ()
        return cls(**methods)
