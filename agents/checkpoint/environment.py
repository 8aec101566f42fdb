"""The environment's part of a checkpoint."""

from typing import Any

import gymnasium
import numpy as np

from ...core import InputError, Registry
from ...core.components import attributes, options, title
from ...core.registry.specs import is_spec, parse_spec
from .components import rebuild, recipe_of
from .state import Decoder, Encoder


def record(env: Any, env_spec: Any, registry: Registry, encoder: Encoder) -> dict[str, Any]:
    """Of its state, only plain data is kept: what matters is what it remembers between episodes."""
    state, spec = {}, None
    for name, value in attributes(env).items():
        if name.lstrip("_") not in options(env) and _is_plain(value):
            state[name] = encoder.encode(value, name)
    if _is_plain(env_spec):
        spec = encoder.encode(env_spec, "env")
    recipe = {"class": type(env).__name__, "name": None}
    if registry.entry_of(env):
        recipe = recipe_of(env, registry, encoder)
    return recipe | {"title": title(env), "spec": spec, "state": {"object": state}}


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return _is_plain(list(value.items()))
    if isinstance(value, list | tuple | set):
        return all(map(_is_plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return not value.dtype.hasobject
    return isinstance(value, int | float | str | None)


def remake(record: Any, given: Any, registry: Registry, decoder: Decoder) -> Any:
    spec = decoder.decode(record["spec"])
    name = spec and parse_spec(spec)[0]
    if given is not None:
        return spec if isinstance(given, str) and given == name else given
    if record["name"]:
        return rebuild("environment", record, registry, decoder)
    # An id that Gymnasium knows already; a `module:Id` would import what the file names.
    if name in gymnasium.registry:
        return spec
    raise InputError(
        f"It was trained on {name or record['title']}, which cannot be made from a checkpoint. "
        "Pass it as env=, or with --env on the command line."
    )


def restore(record: Any, env: Any, given: Any, decoder: Decoder) -> Any:
    """Pour the saved state into the agent's environment. Returns the spec that names it, if any."""
    if type(env).__name__ == record["class"]:
        decoder.decode(record["state"], env)
    return decoder.decode(record["spec"]) if given is None else given if is_spec(given) else None
