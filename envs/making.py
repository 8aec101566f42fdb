"""From whatever a user calls an environment, to an `Environment`."""

import os
import sys
from typing import Any

import gymnasium

from ..core import InputError, Registry, default_registry
from ..core.components import duplicate
from ..core.kinds import require
from ..core.registry.specs import is_spec, parse_spec
from .gym import GymEnv

# Each stock id that has a twin: the twin, and the options that the id is registered with.
TWINS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "CartPole-v0": ({"name": "cartpole"}, {}),
    "CartPole-v1": ({"name": "cartpole"}, {}),
    "MountainCar-v0": ({"name": "mountain-car"}, {}),
    "Acrobot-v1": ({"name": "acrobot"}, {}),
    "Blackjack-v1": ({"name": "blackjack"}, {"sab": True, "natural": False}),
    "FrozenLake-v1": ({"name": "frozen-lake"}, {"map_name": "4x4"}),
    "FrozenLake8x8-v1": ({"name": "frozen-lake", "size": "8x8"}, {"map_name": "8x8"}),
    "Taxi-v4": ({"name": "taxi"}, {}),
    "CliffWalking-v1": ({"name": "cliff-walking"}, {}),
}


def twin_of(env: Any) -> dict[str, Any] | None:
    """The spec of the native twin that stands in for `env`: only a stock id with no options."""
    name, options = parse_spec(env) if is_spec(env) else ("", {})
    stock = gymnasium.registry.get(name)
    if options or name not in TWINS or stock is None:
        return None
    twin, kwargs = TWINS[name]
    unchanged = stock.kwargs == kwargs and not stock.additional_wrappers
    if not (unchanged and str(stock.entry_point).startswith("gymnasium.envs.")):
        return None
    return twin | {"max_steps": stock.max_episode_steps}


def allow_local_modules() -> None:
    """A console script cannot import from the working directory. It goes last, to hide nothing."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())


def make_env(
    env: Any,
    registry: Registry | None = None,
    max_steps: int | None = None,
    reset_options: Any = None,
    wrappers: Any = None,
) -> Any:
    """An `Environment` of the caller's own. `max_steps` replaces a Gymnasium id's time limit."""
    registry = registry or default_registry()
    if isinstance(env, gymnasium.Env):
        return GymEnv(env)
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise InputError("A vector environment is not supported. Pass one gymnasium.Env.")
    if not is_spec(env):
        require("environment", env)
        return duplicate(env)
    name, options = parse_spec(env)
    if registry.has("environment", name):
        return registry.build("environment", env)
    if twin := twin_of(env):
        return registry.build("environment", twin)
    if registry.has("recipe", name):
        raise InputError(f"{name!r} is a recipe. Use MonteCarloAgent.from_recipe({name!r}).")
    known = [*registry.names("environment"), *gymnasium.registry]
    if name not in known and (":" not in name or name.partition(":")[0] in known):
        raise registry.unknown("environment", name, known)
    if ":" in name:
        allow_local_modules()
    limit: dict[str, Any] = {} if max_steps is None else {"max_episode_steps": max_steps}
    try:
        made = gymnasium.make(name, **(options | limit))
    except Exception as error:
        # Gymnasium's own message names the cause: a missing module, id, package or option.
        raise InputError(f"Cannot make {name!r}: {type(error).__name__}: {error}") from error
    return GymEnv(made)
