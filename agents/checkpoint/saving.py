"""An agent as a checkpoint, and back."""

import contextlib
from pathlib import Path
from typing import Any

import attrs
import gymnasium
import numpy as np

from ...core import CheckpointError, InputError, Registry, default_registry
from ...core.components import attributes, options, title
from ...core.kinds import PROTOCOLS, is_a
from ...core.specs import parse_spec
from ...core.validation import one_of
from ..agent import MonteCarloAgent
from ..history import History
from . import archive
from .state import Decoder, Encoder

LEARNERS = ("discretizer", "estimator", "improver")


def save(agent: MonteCarloAgent, path: str | Path) -> None:
    encoder, registry = Encoder(), agent.registry
    manifest = {
        "settings": attrs.asdict(agent.settings),
        "spaces": _spaces(agent),
        "env": _env_record(agent, encoder),
        "table": encoder.encode(agent.table, "the table"),
        "history": {k: encoder.encode(v, k) for k, v in attributes(agent.history).items()},
        "streams": encoder.encode([agent.streams.env, agent.streams.policy], "the streams"),
    }
    for kind in LEARNERS:
        component = getattr(agent, kind)
        state = encoder.encode(component, title(component))
        manifest[kind] = _recipe(component, registry, encoder) | {"state": state}
    archive.write(path, manifest, encoder.arrays)


def load(
    path: str | Path, registry: Registry | None = None, engine: str | None = None, **given: Any
) -> MonteCarloAgent:
    for key in given:
        one_of("argument", key, ("env", *LEARNERS))
    manifest, arrays = archive.read(path)
    try:
        return _agent(manifest, Decoder(arrays), registry or default_registry(), engine, given)
    except InputError as error:
        raise CheckpointError(f"Cannot load {path}. {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise CheckpointError(
            f"Cannot load {path}. Its contents are malformed: {error!r}"
        ) from error


def _agent(
    manifest: Any, decoder: Decoder, registry: Registry, engine: str | None, given: dict[str, Any]
) -> MonteCarloAgent:
    parts = {k: given.get(k) or _build(k, manifest[k], registry, decoder) for k in LEARNERS}
    settings = manifest["settings"] | ({"engine": engine} if engine else {})
    env = _env(manifest["env"], given.get("env"), registry, decoder)
    agent = MonteCarloAgent(env, **parts, **settings, registry=registry)
    if _spaces(agent) != manifest["spaces"]:
        raise InputError(f"It was trained on other spaces than those of {title(agent.env)}.")
    for kind in LEARNERS:
        component, saved = getattr(agent, kind), manifest[kind]
        if type(component).__name__ != saved["class"]:
            raise InputError(f"Its {kind} is {saved['class']}, not {title(component)}.")
        decoder.decode(saved["state"], component)
    if type(agent.env).__name__ == manifest["env"]["class"]:
        decoder.decode(manifest["env"]["state"], agent.env)
    before = attributes(agent.table)
    after = attributes(decoder.decode(manifest["table"], agent.table))
    if any(after[name] is not array for name, array in before.items()):
        raise InputError("Its table does not have the size that its discretizer asks for.")
    decoder.decode(manifest["streams"], [agent.streams.env, agent.streams.policy])
    agent._resume(History(**{k: decoder.decode(v) for k, v in manifest["history"].items()}))
    if given.get("env") is None:
        agent.env_spec = decoder.decode(manifest["env"]["spec"])
    return agent


def _spaces(agent: MonteCarloAgent) -> list[Any]:
    axes = agent.task.axes
    return [agent.task.actions, axes.low.tolist(), axes.high.tolist()]


def _recipe(component: Any, registry: Registry, encoder: Encoder) -> dict[str, Any]:
    """How to construct the component again, if its class is registered then."""
    entry, given = registry.entry_of(component), {}
    for key, value in options(component).items():
        if kinds := [kind for kind in PROTOCOLS if is_a(kind, value)]:
            given[key] = {"kind": kinds[0]} | _recipe(value, registry, encoder)
        else:
            with contextlib.suppress(CheckpointError):
                given[key] = {"value": encoder.encode(value, key)}
    name, package = (entry.name, entry.package) if entry else (None, None)
    return {"class": type(component).__name__, "name": name, "package": package, "options": given}


def _build(kind: str, recipe: Any, registry: Registry, decoder: Decoder) -> Any:
    argument = "env" if kind == "environment" else kind
    entries = [e for e in registry.entries if e.kind == kind and e.item.__name__ == recipe["class"]]
    named = [e for e in entries if (e.name, e.package) == (recipe["name"], recipe["package"])]
    if len(named or entries) != 1:
        source = f" ({recipe['name']!r}, from {recipe['package']})" if recipe["name"] else ""
        raise InputError(
            f"It needs the {kind} {recipe['class']}{source}, which is missing. Install or register "
            f"that plugin, or pass an object to load, as in {argument}=..."
        )
    given = {}
    for key, option in recipe["options"].items():
        if "kind" in option:
            given[key] = _build(option["kind"], option, registry, decoder)
            continue
        try:
            given[key] = decoder.decode(option["value"])
        except CheckpointError:
            raise InputError(
                f"The option {key!r} of its {kind} was not plain data. Pass {argument}=..."
            ) from None
    return (named or entries)[0].item(**given)


def _env_record(agent: MonteCarloAgent, encoder: Encoder) -> dict[str, Any]:
    """Of its state, only plain data is kept: what matters is what it remembers between episodes."""
    env, state, spec = agent.env, {}, None
    for name, value in attributes(env).items():
        if name.lstrip("_") not in options(env) and _is_plain(value):
            state[name] = encoder.encode(value, name)
    if _is_plain(agent.env_spec):
        spec = encoder.encode(agent.env_spec, "env")
    recipe = {"class": type(env).__name__, "name": None}
    if agent.registry.entry_of(env):
        recipe = _recipe(env, agent.registry, encoder)
    return recipe | {"title": title(env), "spec": spec, "state": {"object": state}}


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return _is_plain(list(value.items()))
    if isinstance(value, list | tuple | set):
        return all(map(_is_plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return not value.dtype.hasobject
    return isinstance(value, int | float | str | None)


def _env(record: Any, given: Any, registry: Registry, decoder: Decoder) -> Any:
    spec = decoder.decode(record["spec"])
    name = spec and parse_spec(spec)[0]
    if given is not None:
        return spec if isinstance(given, str) and given == name else given
    if record["name"]:
        return _build("environment", record, registry, decoder)
    # An id that Gymnasium knows already; a `module:Id` would import what the file names.
    if name in gymnasium.registry:
        return spec
    raise InputError(
        f"It was trained on {name or record['title']}, which cannot be made from a checkpoint. "
        "Pass it as env=, or with --env on the command line."
    )
