"""How to construct a saved component again, and whether one that is passed is the same."""

import contextlib
import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core import CheckpointError, InputError, Registry
from ...core.components import duplicate, options
from ...core.kinds import PROTOCOLS, is_a
from .state import AS_BUILT, Decoder, Encoder


def recipe_of(
    component: Any, registry: Registry, encoder: Encoder, earlier: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """How to construct the component again, if its class is registered then.

    It may be, or hold, one of the agent's `earlier` components.
    """
    if same := [kind for kind, other in earlier.items() if other is component]:
        return {"same_as": same[0]}
    entry, given = registry.entry_of(component), {}
    for key, value in options(component).items():
        if kinds := [kind for kind in PROTOCOLS if is_a(kind, value)]:
            given[key] = {"kind": kinds[0]} | recipe_of(value, registry, encoder, earlier)
        else:
            with contextlib.suppress(CheckpointError):
                given[key] = {"value": encoder.encode(value, key)}
    name, package = (entry.name, entry.package) if entry else (None, None)
    return {"class": type(component).__name__, "name": name, "package": package, "options": given}


def rebuild(
    kind: str, recipe: Any, registry: Registry, decoder: Decoder, earlier: Mapping[str, Any] = {}
) -> Any:
    if "same_as" in recipe:
        return earlier[recipe["same_as"]]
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
            given[key] = rebuild(option["kind"], option, registry, decoder, earlier)
            continue
        try:
            given[key] = decoder.decode(option["value"])
        except CheckpointError:
            raise InputError(
                f"The option {key!r} of its {kind} was not plain data. Pass {argument}=..."
            ) from None
    return (named or entries)[0].item(**given)


def digest(value: object) -> str | None:
    """Of all that it holds; None if some of that cannot be saved."""
    encoder = Encoder()
    try:
        found = hashlib.sha256(json.dumps(encoder.encode(value, "")).encode())
    except CheckpointError:
        return None
    for array in encoder.arrays:
        found.update(array.tobytes())
    return found.hexdigest()


def other_options(component: object, recipe: Any, decoder: Decoder) -> list[str]:
    """The names of the options in which the component differs from its saved recipe."""
    given, found = options(component), []
    for key, option in recipe.get("options", {}).items():
        value = given.get(key)
        if "same_as" in option:
            continue
        if "kind" in option:
            same = type(value).__name__ == option["class"]
            same = same and not other_options(value, option, decoder)
        else:
            try:
                saved = decoder.decode(option["value"], duplicate(value))
            except CheckpointError:
                saved = AS_BUILT
            same = digest(saved) == digest(value) or (
                np.isscalar(value) and np.isscalar(saved) and saved == value
            )
        found += [] if same else [key]
    return found
