"""From whatever a user calls an environment, to an `Environment`."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from ..core import InputError, Registry, default_registry
from ..core.components import display_name, duplicate
from ..core.kinds import require
from ..core.registry.specs import Spec, is_spec, parse_spec
from .copying import CopyError, uncopyable
from .gymnasium.adapter import OLD_API, GymEnv
from .gymnasium.optional_methods import takes
from .gymnasium.wrappers import GymnasiumEnv, allow_local_modules, listed

# Each stock id that has a twin: the twin, and the class and options that the id is registered with.
TWINS: dict[str, tuple[dict[str, Any], str, dict[str, Any]]] = {
    "CartPole-v0": ({"name": "cartpole"}, "CartPoleEnv", {}),
    "CartPole-v1": ({"name": "cartpole"}, "CartPoleEnv", {}),
    "MountainCar-v0": ({"name": "mountain-car"}, "MountainCarEnv", {}),
    "Acrobot-v1": ({"name": "acrobot"}, "AcrobotEnv", {}),
    "Pendulum-v1": ({"name": "pendulum"}, "PendulumEnv", {}),
    "Blackjack-v1": ({"name": "blackjack"}, "BlackjackEnv", {"sab": True, "natural": False}),
    "FrozenLake-v1": ({"name": "frozen-lake"}, "FrozenLakeEnv", {"map_name": "4x4"}),
    "FrozenLake8x8-v1": (
        {"name": "frozen-lake", "size": "8x8"},
        "FrozenLakeEnv",
        {"map_name": "8x8"},
    ),
    "Taxi-v4": ({"name": "taxi"}, "TaxiEnv", {}),
    "CliffWalking-v1": ({"name": "cliff-walking"}, "CliffWalkingEnv", {}),
}


def twin_of(env: Any) -> dict[str, Any] | None:
    """The spec of the native twin that stands in for `env`: only a stock id with no options."""
    name, options = parse_spec(env) if is_spec(env) else ("", {})
    stock = gymnasium.registry.get(name)
    if options or name not in TWINS or stock is None:
        return None
    twin, cls, kwargs = TWINS[name]
    module, _, entry = str(stock.entry_point).partition(":")
    unchanged = stock.kwargs == kwargs and not stock.additional_wrappers
    if not (unchanged and module.startswith("gymnasium.envs.") and entry == cls):
        return None
    return twin | {"max_steps": stock.max_episode_steps}


def make_env(
    env: Any,
    registry: Registry | None = None,
    max_steps: int | None = None,
    reset_options: Mapping[str, Any] | None = None,
    wrappers: Any = None,
) -> Any:
    """An `Environment` of the caller's own.

    Args:
        env: a registered name, a Gymnasium id, a `gymnasium.Env` or an `Environment`.
        registry: where names are looked up.
        max_steps: replaces a Gymnasium id's time limit.
        reset_options: given to each `reset` of a Gymnasium environment.
        wrappers: put around a Gymnasium environment, the first innermost. Each is a class, a
            function of an environment, or a spec: one of Gymnasium's names, or `module:Class`.
    """
    registry = registry or default_registry()
    if not isinstance(reset_options, Mapping | None):
        raise InputError(f"reset_options must be a dictionary, not {reset_options!r}.")
    if isinstance(env, GymEnv):
        return env.with_options(reset_options, wrappers)
    if isinstance(env, gymnasium.Env):
        return GymEnv(env, reset_options, wrappers)
    if isinstance(env, gymnasium.vector.VectorEnv):
        raise InputError("A vector environment is not supported. Pass one gymnasium.Env.")
    plain = not (reset_options or listed(wrappers))
    if not is_spec(env) or registry.has("environment", parse_spec(env)[0]):
        native = registry.build("environment", env) if is_spec(env) else _native(env)
        if not plain:
            raise InputError(
                f"reset_options and wrappers are for Gymnasium's environments, and {display_name(native)} "
                "is a native one. Give a Gymnasium id, such as 'CartPole-v1', or a gymnasium.Env."
            )
        return native
    if plain and (twin := twin_of(env)):
        return registry.build("environment", twin)
    return GymEnv(_made(env, registry, max_steps), reset_options, wrappers, owned=True)


def _native(env: Any) -> Any:
    require("environment", env)
    if not takes(env.step, 3):
        raise InputError(
            f"{display_name(env)} is neither a gymnasium.Env nor an Environment, whose step takes "
            f"(action, observation, rng). Derive it from gymnasium.Env. {OLD_API}"
        )
    try:
        return duplicate(env)
    except TypeError as error:
        names = ", ".join(name for _, name in uncopyable(env)) or "state"
        raise CopyError(
            f"An agent steps its own copy of {display_name(env)}, whose {names} cannot be copied: {error}."
        ) from None


def _made(spec: Spec, registry: Registry, max_steps: int | None) -> GymnasiumEnv:
    name, options = parse_spec(spec)
    if registry.has("recipe", name):
        raise InputError(f"{name!r} is a recipe. Use MonteCarloAgent.from_recipe({name!r}).")
    known = [*registry.names("environment"), *gymnasium.registry]
    if name not in known and (":" not in name or name.partition(":")[0] in known):
        raise registry.unknown("environment", name, known)
    if ":" in name:
        allow_local_modules()
    limit: dict[str, Any] = {} if max_steps is None else {"max_episode_steps": max_steps}
    try:
        return gymnasium.make(name, **(options | limit))
    except Exception as error:
        # Gymnasium's own message names the cause: a missing module, id, package or option.
        advice = f" {OLD_API}" if "gymnasium.Env" in str(error) else ""
        raise InputError(
            f"Cannot make {name!r}: {type(error).__name__}: {error}{advice}"
        ) from error
