"""Rebuilds saved components, and compares them with those passed to `load`.

A component's *recipe* is its class, registered name and constructor options, as JSON.
"""

import contextlib
import hashlib
import json
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from ...core import CheckpointError, InputError, Registry, require
from ...core.components import PROTOCOLS, display_name, duplicate, is_a, options, parameters
from ...core.registry.specs import is_spec, parse_spec
from ..trainer.rule_discretizers import BY_RULE
from .archive import Json
from .decoding import Decoder
from .encoding import Encoder

INSTEAD = "To carry its values over to other settings, use start_from=."


def recipe_of(
    component: object, registry: Registry, encoder: Encoder, earlier: Mapping[str, object] = {}
) -> dict[str, Json]:
    """Record how to construct a component again.

    A component or option that is one of the agent's `earlier` components is saved as a reference.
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


@attrs.frozen
class Rebuilder:
    """Makes the components of one checkpoint again."""

    registry: Registry
    decoder: Decoder
    components: dict[str, Any] = attrs.Factory(dict)
    """By kind, the agent's components so far. A later recipe may refer to one."""

    def rebuild(self, kind: str, recipe: Json) -> Any:
        """Construct a component as its recipe says, with none of its state.

        Raises:
            InputError: If its class is not registered, or an option was not plain data.
        """
        if "same_as" in recipe:
            return self.components[recipe["same_as"]]
        if recipe["class"] in BY_RULE:
            raise InputError(
                "It began from a function, which a file cannot hold. Pass it again, as in "
                "load(path, start_from=rule)."
            )
        argument = "env" if kind == "environment" else kind
        offered = (entry for entry in self.registry.entries if entry.kind == kind)
        entries = [entry for entry in offered if entry.item.__name__ == recipe["class"]]
        named = [e for e in entries if (e.name, e.package) == (recipe["name"], recipe["package"])]
        if len(named or entries) != 1:
            source = f" ({recipe['name']!r}, from {recipe['package']})" if recipe["name"] else ""
            raise InputError(
                f"It needs the {kind} {recipe['class']}{source}, which is missing. Install or "
                f"register that plugin, or pass an object to load, as in {argument}=..."
            )
        given = {}
        for key, option in recipe["options"].items():
            if "kind" in option:
                given[key] = self.rebuild(option["kind"], option)
                continue
            try:
                given[key] = self.decoder.decode(option["value"])
            except CheckpointError:
                raise InputError(
                    f"The option {key!r} of its {kind} was not plain data. Pass {argument}=..."
                ) from None
        return (named or entries)[0].item(**given)

    def component_for(self, kind: str, given: object, saved: Json) -> object:
        """The component `given` to `load`; the saved one if `given` is None or just its name."""
        name, chosen = parse_spec(given) if is_spec(given) else ("", {})
        bare = self.registry.find(kind, name).item.__name__ if name and not chosen else ""
        if given is None or bare == saved.get("class"):
            return self.rebuild(kind, saved)
        component = self.registry.build(kind, given) if is_spec(given) else given
        require(kind, component)
        return component

    def has_other_options(self, kind: str, saved: Json) -> bool:
        """Whether the component passed to `load` has other options, and so starts without state.

        Raises:
            InputError: If the component cannot replace the saved one.
        """
        component = self.components[kind]
        if "same_as" in saved:
            if component is not self.components[saved["same_as"]]:
                raise InputError(f"One object was its {saved['same_as']} and its {kind}. Pass one.")
            return False
        if type(component).__name__ != saved["class"]:
            raise InputError(
                f"Its {kind} is {saved['class']}, not {display_name(component)}. {INSTEAD}"
            )
        if saved["began_as"] and digest(component) == saved["began_as"]:
            return False
        others = _other_options(component, saved, self.decoder)
        if saved["began_as"] and not others:  # Options not kept as attributes may differ.
            others = sorted(parameters(type(component)).keys() - options(component).keys())
        learned = _saved_attributes(saved["state"]) - saved["options"].keys()
        if others and (kind == "discretizer" or learned):
            raise InputError(
                f"Its {kind}, {saved['class']}, was saved with another {' and '.join(others)}, "
                f"and what it holds rests on that. Pass it as it was. {INSTEAD}"
            )
        return bool(others)


def digest(value: object) -> str | None:
    """A hash of the value's whole state. None if part of that state cannot be saved."""
    encoder = Encoder()
    try:
        found = hashlib.sha256(json.dumps(encoder.encode(value, "")).encode())
    except CheckpointError:
        return None
    for array in encoder.arrays:
        found.update(array.tobytes())
    return found.hexdigest()


def _saved_attributes(state: Json) -> set[str]:
    """The attributes of a component whose values the file holds, without leading underscores."""
    # Up to format 3, a state had neither a number nor a class.
    held = state["object"] if "object" in state else state["first"][1]["new"]["attributes"]
    rebuilt = {name for name, data in held.items() if isinstance(data, dict) and "as_built" in data}
    return {name.lstrip("_") for name in held.keys() - rebuilt}


def _other_options(component: object, recipe: Json, decoder: Decoder) -> list[str]:
    """The names of the options in which the component differs from its saved recipe."""
    given, found = options(component), []
    for key, option in recipe.get("options", {}).items():
        value = given.get(key)
        if "same_as" in option:
            continue
        if "kind" in option:
            same = type(value).__name__ == option["class"]
            same = same and not _other_options(value, option, decoder)
        else:
            try:
                saved = decoder.decode(option["value"], duplicate(value))
            except CheckpointError:
                saved = {"as_built": None}
            same = digest(saved) == digest(value) or (
                np.isscalar(value) and np.isscalar(saved) and saved == value
            )
        found += [] if same else [key]
    return found
