"""Makes an `Environment` from a name, a Gymnasium environment or a PettingZoo game."""

import re
import sys
from collections.abc import Collection, Mapping
from typing import Any, Protocol

import gymnasium

from ..core import Environment, InputError, Registry, default_registry, require
from ..core.components import display_name, duplicate
from ..core.registry.specs import Spec, is_spec, parse_spec
from ..support.user_modules import import_user_module
from .copying import CopyError, uncopyable
from .gymnasium.adapter import OLD_API, GymEnv
from .gymnasium.optional_methods import takes
from .gymnasium.wrappers import GymnasiumEnv, Wrappers, listed
from .pettingzoo import GameEnv


class AECGame(Protocol):
    """Lets a type checker recognise a PettingZoo `AECEnv`, without importing PettingZoo."""

    def observe(self, agent: Any, /) -> object: ...


EnvLike = Spec | Environment | GymnasiumEnv | AECGame
"""Whatever `make_env` takes."""

GAME_ID = re.compile(r"(?:\w+/)?(\w+)[-_]v(\d+)")

# A *twin* is our own port of one of Gymnasium's environments, which plays alike and compiles.
# For each id that has one: the twin, and the class and options that the id is registered with.
TWINS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "CartPole-v0": ("cartpole", "CartPoleEnv", {}),
    "CartPole-v1": ("cartpole", "CartPoleEnv", {}),
    "MountainCar-v0": ("mountain-car", "MountainCarEnv", {}),
    "Acrobot-v1": ("acrobot", "AcrobotEnv", {}),
    "Pendulum-v1": ("pendulum", "PendulumEnv", {}),
    "Blackjack-v1": ("blackjack", "BlackjackEnv", {"sab": True, "natural": False}),
    "FrozenLake-v1": ("frozen-lake", "FrozenLakeEnv", {"map_name": "4x4"}),
    "FrozenLake8x8-v1": ('frozen-lake:size="8x8"', "FrozenLakeEnv", {"map_name": "8x8"}),
    "Taxi-v4": ("taxi", "TaxiEnv", {}),
    "CliffWalking-v1": ("cliff-walking", "CliffWalkingEnv", {}),
}


def twin_of(env: object) -> dict[str, Any] | None:
    """The spec of the native port that replaces `env`. None unless `env` is a bare stock id."""
    name, options = parse_spec(env) if is_spec(env) else ("", {})
    stock = gymnasium.registry.get(name)
    if options or name not in TWINS or stock is None:
        return None
    twin, cls, kwargs = TWINS[name]
    module, _, entry = str(stock.entry_point).partition(":")
    unchanged = stock.kwargs == kwargs and not stock.additional_wrappers
    if not (unchanged and module.startswith("gymnasium.envs.") and entry == cls):
        return None
    twin, options = parse_spec(twin)
    return {"name": twin, **options, "max_steps": stock.max_episode_steps}


def make_env(
    env: EnvLike,
    registry: Registry | None = None,
    max_steps: int | None = None,
    reset_options: Mapping[str, Any] | None = None,
    wrappers: Wrappers = None,
    *,
    continuing: bool = False,
) -> Environment:
    """Make the `Environment` that an agent would step.

    Args:
        env: A registered name, a Gymnasium or PettingZoo id, or `module:name` for an id that the
            module registers or a class or function that it defines; each may have options. Or a
            `gymnasium.Env` or a PettingZoo `AECEnv`, which is stepped as it is, or an
            `Environment`, which is copied.
        registry: Where names are looked up.
        max_steps: Replaces a Gymnasium id's time limit.
        reset_options: Given to each `reset` of a Gymnasium environment or a game.
        wrappers: Put around a Gymnasium environment, the first innermost. Each is a class, a
            function of an environment, or a spec: one of Gymnasium's names, or `module:Class`.
        continuing: Whether the task never ends, so that no `TimeLimit` is to truncate it. If the
            result's `step` still says `truncated`, the environment needs a reset.

    Returns:
        The environment. A stock id with no options or wrappers gives its native twin, if any.

    Raises:
        InputError: If it cannot be found or made, or an argument does not apply to it.
    """
    registry = registry or default_registry()
    if not isinstance(reset_options, Mapping | None):
        raise InputError(f"reset_options must be a dictionary, not {reset_options!r}.")
    plain, made = not (reset_options or listed(wrappers)), env
    if is_spec(env):
        if registry.has("environment", parse_spec(env)[0]):
            return _require_plain(registry.build("environment", env), plain)
        if plain and (twin := twin_of(env)):
            return registry.build("environment", twin)
        made = _from_name(env, registry, None if continuing else max_steps)
    if isinstance(made, GymEnv):
        return made.with_options(reset_options, wrappers, continuing)
    if isinstance(made, gymnasium.Env):
        return GymEnv(made, reset_options, wrappers, owned=made is not env, continuing=continuing)
    if isinstance(made, gymnasium.vector.VectorEnv):
        raise InputError("A vector environment is not supported. Pass one gymnasium.Env.")
    if isinstance(made, GameEnv) or _is_game(made):
        return _adapt_game(made, reset_options, wrappers, owned=made is not env)
    return _require_plain(_copy_native(made), plain)


def is_registered(name: str | None) -> bool:
    """Whether Gymnasium or PettingZoo knows an id, so that making it imports no user's module."""
    return name is not None and (name in gymnasium.registry or _game_id(name) is not None)


def require_known(what: str, name: str, kinds: Collection[str], registry: Registry) -> None:
    """Raise unless `name` is registered, is an id of Gymnasium or PettingZoo, or names a module.

    Args:
        what: What the message calls it.
        name: The name in a spec.
        kinds: The kinds under which the registry may have it.
        registry: Where names are looked up.

    Raises:
        InputError: With the nearest name that is known.
    """
    if is_registered(name) or any(registry.has(kind, name) for kind in kinds):
        return
    if "_v" in name and GAME_ID.fullmatch(name):
        raise InputError(
            f"Unknown game {name!r}. pettingzoo.pprint_registry() lists them, after "
            "pip install 'montecontrol[games]'."
        )
    known = [*(each for kind in kinds for each in registry.names(kind)), *gymnasium.registry]
    if ":" not in name or name.partition(":")[0] in known:
        raise registry.unknown(what, name, known)


def _require_plain(native: Environment, plain: bool) -> Environment:
    """Return a native environment. Raise unless `plain`: no wrappers or reset options given."""
    if not plain:
        raise InputError(
            "reset_options and wrappers are for Gymnasium's environments, and "
            f"{display_name(native)} is a native one. Give a Gymnasium id, such as 'CartPole-v1', "
            "or a gymnasium.Env."
        )
    return native


def _copy_native(env: Any) -> Environment:
    require("environment", env)
    if not takes(env.step, 3):
        raise InputError(
            f"{display_name(env)} is neither a gymnasium.Env nor an Environment, whose step takes "
            f"(action, observation, rng). Derive it from gymnasium.Env. {OLD_API}"
        )
    try:
        return duplicate(env)
    except TypeError as error:
        names = ", ".join(name.partition(".")[2] for name, _ in uncopyable(env)) or "state"
        raise CopyError(
            f"An agent steps its own copy of {display_name(env)}, whose {names} cannot be copied: "
            f"{error}."
        ) from None


def _is_game(env: object) -> bool:
    """Whether `env` is a PettingZoo environment. If so, PettingZoo is already imported."""
    pettingzoo = sys.modules.get("pettingzoo")
    return pettingzoo is not None and isinstance(env, pettingzoo.AECEnv | pettingzoo.ParallelEnv)


def _adapt_game(
    game: Any, reset_options: Mapping[str, Any] | None, wrappers: Wrappers, owned: bool
) -> GameEnv:
    if listed(wrappers):
        raise InputError("wrappers are for Gymnasium's environments. Pass a game already wrapped.")
    if isinstance(game, GameEnv):
        game, reset_options = game.game, reset_options or game.reset_options
    return GameEnv(game, reset_options, owned=owned)


def _game_id(name: str) -> str | None:
    """PettingZoo's id for a name such as "tictactoe_v3", which may leave out the namespace."""
    if not (match := GAME_ID.fullmatch(name)):
        return None
    try:
        from pettingzoo import aec_registry
    except ImportError:
        return None
    wanted = [f"{match[1]}{mark}v{match[2]}" for mark in "-_"]
    namespace = name[: match.start(1)]
    fitting = (x for x in aec_registry if x.startswith(namespace) and x.split("/")[-1] in wanted)
    return next(fitting, None)


def _from_name(spec: Spec, registry: Registry, max_steps: int | None) -> object:
    """Make the object that a Gymnasium id, a PettingZoo id or a `module:name` refers to."""
    name, options = parse_spec(spec)
    if registry.has("recipe", name):
        raise InputError(f"{name!r} is a recipe. Use MonteCarloAgent.from_recipe({name!r}).")
    require_known("environment", name, ["environment"], registry)
    module, _, attribute = name.rpartition(":")
    factory = getattr(import_user_module(module), attribute, None) if module else None
    try:
        if callable(factory) and attribute not in {x.name for x in gymnasium.registry.values()}:
            return factory(**options)
        if attribute not in gymnasium.registry and (game := _game_id(attribute)):
            return sys.modules["pettingzoo"].make("aec", game, **options)
        limit: dict[str, Any] = {} if max_steps is None else {"max_episode_steps": max_steps}
        return gymnasium.make(name, **(options | limit))
    except Exception as error:
        # The library's own message names the cause: a missing module, id, package or option.
        advice = f" {OLD_API}" if "gymnasium.Env" in str(error) else ""
        raise InputError(
            f"Cannot make {name!r}: {type(error).__name__}: {error}{advice}"
        ) from error
