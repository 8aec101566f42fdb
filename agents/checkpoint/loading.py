"""A checkpoint as an agent."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...core import Axes, CheckpointError, InputError, Registry, default_registry
from ...core.components import display_name, options, parameters
from ...core.kinds import require
from ...core.registry.specs import is_spec, parse_spec
from ..recipes.settings import Settings
from ..trainer.components import COMPONENT_KINDS, AgentComponents, SpacesOnly
from ..trainer.trainer import Trainer
from . import archive, environment, migrations, spaces
from .components import digest, other_options, rebuild
from .saving import TABLE, outline
from .state import Decoder

INSTEAD = "To carry its values over to other settings, use start_from=."


def load(path: str | Path, given: Mapping[str, Any], registry: Registry | None) -> Trainer:
    """`given` holds the arguments of `MonteCarloAgent.load`, None where they were not passed."""
    manifest, arrays = archive.read(path)
    try:
        migrations.update(manifest, arrays)
        return _life(manifest, Decoder(arrays), given, registry)
    except InputError as error:
        raise CheckpointError(f"Cannot load {path}. {error}") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise CheckpointError(
            f"Cannot load {path}. Its contents are malformed: {error!r}"
        ) from error


def _life(
    manifest: Any, decoder: Decoder, given: Mapping[str, Any], own: Registry | None
) -> Trainer:
    registry, components, changed = own or default_registry(), {}, set()
    for kind in COMPONENT_KINDS:
        if given[kind] is None:
            components[kind] = rebuild(kind, manifest[kind], registry, decoder, components)
            continue
        components[kind] = _passed(kind, given[kind], manifest[kind], registry, decoder, components)
        if _is_changed(kind, components, manifest[kind], decoder):
            changed.add(kind)
    made = _environment(manifest, decoder, given, registry)
    settings = manifest["settings"] | ({"engine": given["engine"]} if given["engine"] else {})
    if given["env"] is not None:  # Where the old environment decided, the new one does.
        settings |= {
            key: None for key, usual in manifest["usual"].items() if settings[key] == usual
        }
    env = made.pop("env")
    parts = AgentComponents.of(env, components, Settings(**settings | made), own)
    if outline(parts) != manifest["spaces"]:
        raise InputError(f"It was trained on other spaces than those of {display_name(parts.env)}.")
    if manifest["env"]:
        environment.pour(manifest["env"], parts, given, decoder)
    for kind, component in parts.learners.items():
        if kind not in changed:
            decoder.decode(manifest[kind]["state"], component)
            parts.digests[kind] = manifest[kind]["began_as"]
    _fill(parts, manifest, decoder)
    parts.age = int(manifest["age"])
    migrations.finish(manifest, parts)
    trainer = Trainer.of(parts)
    trainer.set_state(decoder.decode(manifest["trainer"]))
    return trainer


def _environment(
    manifest: Any, decoder: Decoder, given: Mapping[str, Any], registry: Registry
) -> dict[str, Any]:
    if manifest["env"]:
        return environment.arguments(manifest["env"], given, registry, decoder)
    observed, acted = map(spaces.space_of, decoder.decode(manifest["own_spaces"]))
    axes = Axes.of(observed)
    # Whatever a component made of its sample is in its state, so any will do.
    alone = SpacesOnly(observed, acted, [axes.unflatten(np.clip(0.0, axes.low, axes.high))])
    extras = {key: given[key] for key in environment.EXTRAS}
    return extras | {"env": alone if given["env"] is None else given["env"]}


def _passed(
    kind: str, given: Any, saved: Any, registry: Registry, decoder: Decoder, earlier: dict[str, Any]
) -> Any:
    name, chosen = parse_spec(given) if is_spec(given) else ("", {})
    if name and not chosen and registry.find(kind, name).item.__name__ == saved.get("class"):
        return rebuild(kind, saved, registry, decoder, earlier)  # A bare name says only the class.
    component = registry.build(kind, given) if is_spec(given) else given
    require(kind, component)
    return component


def _is_changed(kind: str, components: dict[str, Any], saved: Any, decoder: Decoder) -> bool:
    """Whether the component that was passed is another than the saved one, and may replace it."""
    component = components[kind]
    if "same_as" in saved:
        if component is not components[saved["same_as"]]:
            raise InputError(f"One object was its {saved['same_as']} and its {kind}. Pass one.")
        return False
    if type(component).__name__ != saved["class"]:
        raise InputError(
            f"Its {kind} is {saved['class']}, not {display_name(component)}. {INSTEAD}"
        )
    if saved["began_as"] and digest(component) == saved["began_as"]:
        return False
    others = other_options(component, saved, decoder)
    if saved["began_as"] and not others:  # Options that it does not keep by name may differ.
        others = sorted(parameters(type(component)).keys() - options(component).keys())
    state = {k.lstrip("_") for k, v in saved["state"]["object"].items() if v != {"as_built": None}}
    if others and (kind == "discretizer" or state - saved["options"].keys()):
        raise InputError(
            f"Its {kind}, {saved['class']}, was saved with another {' and '.join(others)}, and "
            f"what it holds rests on that. Pass it as it was. {INSTEAD}"
        )
    return bool(others)


def _fill(parts: AgentComponents, manifest: Any, decoder: Decoder) -> None:
    if manifest["columns"].keys() != parts.task.columns.keys():
        raise InputError(
            f"It has the columns {sorted(manifest['columns'])}, and its components declare "
            f"{sorted(parts.task.columns)}. {INSTEAD}"
        )
    held = [(getattr(parts.table, name), manifest["table"][name]) for name in TABLE]
    held += [(array, manifest["columns"][name]) for name, array in parts.task.columns.items()]
    if any(decoder.decode(saved, array) is not array for array, saved in held):
        raise InputError("Its table does not have the size that its components ask for.")
