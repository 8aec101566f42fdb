"""An agent as a checkpoint, and back."""

from pathlib import Path
from typing import Any

import attrs

from ...core import CheckpointError, InputError, Registry, default_registry
from ...core.components import attributes, title
from ...core.validation import one_of
from ..agent import MonteCarloAgent
from ..control.history import History
from . import archive, environment
from .components import rebuild, recipe_of
from .state import Decoder, Encoder

LEARNERS = ("discretizer", "estimator", "improver")


def save(agent: MonteCarloAgent, path: str | Path) -> None:
    encoder, registry = Encoder(), agent.registry
    manifest = {
        "settings": attrs.asdict(agent.settings),
        "spaces": _spaces(agent),
        "env": environment.record(agent.env, agent.env_spec, registry, encoder),
        "table": encoder.encode(agent.table, "the table"),
        "history": {k: encoder.encode(v, k) for k, v in attributes(agent.history).items()},
        "streams": encoder.encode([agent.streams.env, agent.streams.policy], "the streams"),
    }
    for kind in LEARNERS:
        component = getattr(agent, kind)
        state = encoder.encode(component, title(component))
        manifest[kind] = recipe_of(component, registry, encoder) | {"state": state}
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
    parts = {k: given.get(k) or rebuild(k, manifest[k], registry, decoder) for k in LEARNERS}
    settings = manifest["settings"] | ({"engine": engine} if engine else {})
    env = environment.remake(manifest["env"], given.get("env"), registry, decoder)
    agent = MonteCarloAgent(env, **parts, **settings, registry=registry)
    if _spaces(agent) != manifest["spaces"]:
        raise InputError(f"It was trained on other spaces than those of {title(agent.env)}.")
    for kind in LEARNERS:
        component, saved = getattr(agent, kind), manifest[kind]
        if type(component).__name__ != saved["class"]:
            raise InputError(f"Its {kind} is {saved['class']}, not {title(component)}.")
        decoder.decode(saved["state"], component)
    agent.env_spec = environment.restore(manifest["env"], agent.env, given.get("env"), decoder)
    before = attributes(agent.table)
    after = attributes(decoder.decode(manifest["table"], agent.table))
    if any(after[name] is not array for name, array in before.items()):
        raise InputError("Its table does not have the size that its discretizer asks for.")
    decoder.decode(manifest["streams"], [agent.streams.env, agent.streams.policy])
    agent._resume(History(**{k: decoder.decode(v) for k, v in manifest["history"].items()}))
    return agent


def _spaces(agent: MonteCarloAgent) -> list[Any]:
    axes = agent.task.axes
    return [agent.task.actions, axes.low.tolist(), axes.high.tolist()]
