"""The environment's part of a checkpoint: how to make it again, and what it remembers."""

from collections.abc import Mapping
from typing import Any

import gymnasium

from ...core import InputError, Registry
from ...core.components import display_name
from ...core.registry.specs import is_spec, parse_spec
from ...envs import make_env
from ...envs.gymnasium.contents import look_at
from ...envs.gymnasium.wrappers import listed, modules_named
from . import memory
from .components import rebuild, recipe_of
from .state import Decoder, Encoder

EXTRAS = ("wrappers", "reset_options")


def describe(agent: Any, encoder: Encoder) -> dict[str, Any]:
    """The record. Whatever the environment holds, there is one: only a load can be refused."""
    env, registry = agent.env, agent.registry
    record = {"class": type(env).__name__, "name": None}
    if registry.entry_of(env):
        record = recipe_of(env, registry, encoder)
    named = look_at(agent.env_spec).plain
    record |= {
        "title": display_name(env),
        "spec": encoder.encode(agent.env_spec, "env") if named else None,
    }
    extras = listed(agent.settings.wrappers), agent.settings.reset_options
    for key, value in zip(EXTRAS, extras, strict=True):
        value = value or getattr(env, key, None) if hasattr(env, "adapted") else None
        record[key] = {"value": encoder.encode(value or None, key)} if look_at(value).plain else {}
    return record | memory.remember(agent, encoder, remade=bool(record["spec"] or record["name"]))


def arguments(
    record: Any, given: Mapping[str, Any], registry: Registry, decoder: Decoder
) -> dict[str, Any]:
    """The agent's `env`, `wrappers` and `reset_options`: as `given`, or else as saved."""
    made = {key: given.get(key) for key in EXTRAS}
    for key in EXTRAS:
        if made[key] is None and record.get(key) == {} and not hasattr(given.get("env"), "adapted"):
            raise InputError(f"Its {key} were not plain data. Pass them as {key}=.")
        if made[key] is None and record.get(key):
            made[key] = decoder.decode(record[key]["value"])
    trusted = modules_named(given.get("wrappers"))
    if is_spec(given.get("env")):
        trusted |= modules_named(given["env"])
    if modules := modules_named(made["wrappers"]) - trusted:
        raise InputError(
            f"Its wrappers, {made['wrappers']}, come from {' and '.join(sorted(modules))}, and a "
            "checkpoint imports nothing. Pass wrappers=, or --wrapper on the command line."
        )
    return made | {"env": _env(record, given.get("env"), any(made.values()), registry, decoder)}


def pour(record: Any, agent: Any, given: Mapping[str, Any], decoder: Decoder) -> None:
    """Give the new agent's environment what the saved one remembered, if it is the same one."""
    spec, passed = decoder.decode(record["spec"]), given.get("env")
    as_saved = passed is None or _names(passed, spec)
    agent.env_spec = spec if as_saved else passed if is_spec(passed) else None

    def again() -> Any:
        made = arguments(record, given, agent.registry, decoder)
        return make_env(registry=agent.registry, max_steps=agent.settings.max_steps, **made)

    if not given.get("env_state", True):
        return
    if "layers" in record:
        memory.recall(record, agent, decoder, again if as_saved else None)
    elif type(agent.env).__name__ == record["class"] and not hasattr(agent.env, "adapted"):
        memory.recall_version_1(record["state"]["object"], agent, decoder, as_saved)


def _names(given: Any, spec: Any) -> bool:
    """Whether the user only says again what the file says, as a `module:Id` needs."""
    if not (spec and is_spec(given)):
        return False
    name, chosen = parse_spec(given)
    same_options = look_at(chosen).digest == look_at(parse_spec(spec)[1]).digest
    return name == parse_spec(spec)[0] and (given == name or same_options)


def _env(record: Any, given: Any, wrapped: bool, registry: Registry, decoder: Decoder) -> Any:
    spec = decoder.decode(record["spec"])
    name = spec and parse_spec(spec)[0]
    if given is not None:
        return spec if _names(given, spec) else given
    # An id that Gymnasium knows already; a `module:Id` would import what the file names.
    if name in gymnasium.registry and (wrapped or not record["name"]):
        return spec
    if record["name"]:
        return rebuild("environment", record, registry, decoder)
    raise InputError(
        f"It was trained on {name or record['title']}, which cannot be made from a checkpoint. "
        "Pass it as env=, or with --env on the command line."
    )
