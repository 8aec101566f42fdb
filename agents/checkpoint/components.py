"""How to construct a saved component again."""

import contextlib
from typing import Any

from ...core import CheckpointError, InputError, Registry
from ...core.components import options
from ...core.kinds import PROTOCOLS, is_a
from .state import Decoder, Encoder


def recipe_of(component: Any, registry: Registry, encoder: Encoder) -> dict[str, Any]:
    """How to construct the component again, if its class is registered then."""
    entry, given = registry.entry_of(component), {}
    for key, value in options(component).items():
        if kinds := [kind for kind in PROTOCOLS if is_a(kind, value)]:
            given[key] = {"kind": kinds[0]} | recipe_of(value, registry, encoder)
        else:
            with contextlib.suppress(CheckpointError):
                given[key] = {"value": encoder.encode(value, key)}
    name, package = (entry.name, entry.package) if entry else (None, None)
    return {"class": type(component).__name__, "name": name, "package": package, "options": given}


def rebuild(kind: str, recipe: Any, registry: Registry, decoder: Decoder) -> Any:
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
            given[key] = rebuild(option["kind"], option, registry, decoder)
            continue
        try:
            given[key] = decoder.decode(option["value"])
        except CheckpointError:
            raise InputError(
                f"The option {key!r} of its {kind} was not plain data. Pass {argument}=..."
            ) from None
    return (named or entries)[0].item(**given)
