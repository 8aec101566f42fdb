"""Reads a checkpoint as an agent."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...core import Axes, CheckpointError, InputError, Registry, default_registry
from ...core.capabilities import has
from ...core.components import display_name, duplicate
from ...support.files import MALFORMED
from ...support.spaces import from_data
from ..recipes.settings import Settings
from ..trainer.components import COMPONENT_KINDS, AgentComponents, SpacesOnly
from ..trainer.enlarging import enlarged, is_roomier
from ..trainer.rule_discretizers import BY_RULE
from ..trainer.rule_start import require_same_rule
from ..trainer.trainer import Trainer
from . import archive, migrations, spaces
from .archive import Json
from .components import INSTEAD, Rebuilder
from .decoding import Decoder
from .env_loading import other_configuration, restore_state
from .env_recipe import ENV_SETTINGS, env_arguments, is_as_saved
from .saving import TABLE_FIELDS

ATTEMPTS = 8
"""How often to construct the environment in search of the saved configuration. A constructor that
draws from only a few values may have seemed deterministic when saving."""

Arguments = Mapping[str, Any]
"""Those of `MonteCarloAgent.load`, with None for any that was not passed."""


def load(path: str | Path, given: Arguments, registry: Registry | None) -> Trainer:
    """Make the saved agent's trainer again.

    Args:
        path: The checkpoint.
        given: The arguments of `MonteCarloAgent.load`, with None for those that were not passed.
        registry: Where names are looked up, if not in the default one.

    Raises:
        CheckpointError: If the file cannot be read, or does not fit what was given.
    """
    manifest, arrays = archive.read(path)
    try:
        migrations.update(manifest, arrays)
        rebuilder = Rebuilder(registry or default_registry(), Decoder(arrays))
        return _trainer(manifest, {**given, "registry": registry}, rebuilder)
    except InputError as error:
        raise CheckpointError(f"Cannot load {path}. {error}") from None
    except MALFORMED as error:
        raise CheckpointError(f"Cannot load {path}. It is malformed: {error!r}") from error


def _trainer(manifest: Json, given: Arguments, rebuilder: Rebuilder) -> Trainer:
    discretizer, roomier = _discretizers(given, manifest["discretizer"], rebuilder)
    given = {**given, "discretizer": discretizer}
    decoder, unchanged = rebuilder.decoder, []
    for kind in COMPONENT_KINDS:
        rebuilder.components[kind] = rebuilder.component_for(kind, given[kind], manifest[kind])
        if given[kind] is None or not rebuilder.has_other_options(kind, manifest[kind]):
            unchanged.append(kind)
    components, obstacles = _components(manifest, given, rebuilder)
    for kind in unchanged:
        component = components.learners[kind]
        Decoder(decoder.arrays).decode(manifest[kind]["state"], component, display_name(component))
        components.digests[kind] = manifest[kind]["began_as"]
    _fill_table(components, manifest, decoder)
    components.age = int(manifest["age"])
    unusual = (kind for kind, spec in components.defaults.items() if spec != components.usual[kind])
    components.named = list(manifest.get("named", unusual))  # Format 3 did not say.
    migrations.update_opening(manifest, components)
    if given["start_from"]:
        require_same_rule(given["start_from"], components)
    trainer = Trainer.of(enlarged(components, roomier) if roomier else components)
    trainer.set_state(decoder.decode(manifest["trainer"]))
    if trainer.in_episode and obstacles != []:
        trainer.runner.abandon_episode()
        if obstacles:
            warnings.warn(
                f"The episode that was under way cannot go on, because of "
                f"{', '.join(dict.fromkeys(obstacles[:5]))}. Training will begin with a reset.",
                stacklevel=4,
            )
    return trainer


def _discretizers(given: Arguments, saved: Json, rebuilder: Rebuilder) -> tuple[object, object]:
    """The one to load with, or None for the saved one; and a roomier one to change to, if any."""
    passed, rule = given["discretizer"], given["start_from"]
    if rule and saved["class"] in BY_RULE:
        return BY_RULE[saved["class"]](rule), None
    new = passed and rebuilder.component_for("discretizer", passed, saved)
    can_enlarge = has(new, "enlarge_from") and saved["name"]
    if can_enlarge and is_roomier(new, rebuilder.rebuild("discretizer", saved)):
        return None, duplicate(new)
    return passed, None


def _components(
    manifest: Json, given: Arguments, rebuilder: Rebuilder
) -> tuple[AgentComponents, list[str] | None]:
    """New components with the saved environment, and `restore_state`'s result if it was called."""
    decoder, learners = rebuilder.decoder, rebuilder.components
    settings = manifest["settings"] | ({"engine": given["engine"]} if given["engine"] else {})
    spec = manifest["env"] and decoder.decode(manifest["env"]["spec"])
    if not (is_remade := is_as_saved(given["env"], spec)):
        # Settings that were the old environment's defaults become the new environment's.
        settings |= {k: None for k, usual in manifest["usual"].items() if settings[k] == usual}

    def build() -> AgentComponents:
        made = _env_arguments(manifest, given, rebuilder)
        env = made.pop("env")
        built = AgentComponents.of(env, learners, Settings(**settings | made), given["registry"])
        if spaces.outline(built.task) != manifest["spaces"]:
            raise InputError(
                f"It was trained on other spaces than those of {display_name(built.env)}."
            )
        return built

    components = build()
    if not manifest["env"]:
        return components, None
    obstacles = None
    if given["env_state"]:
        record = migrations.env_state(manifest, components, decoder, is_remade)
        for _ in range(ATTEMPTS - 1 if is_remade and components.env_spec else 0):
            if not other_configuration(record, components.env):
                break
            components = build()
        obstacles = restore_state(record, components, decoder, is_remade)
    components.env_spec = spec if is_remade else components.env_spec
    return components, obstacles


def _env_arguments(manifest: Json, given: Arguments, rebuilder: Rebuilder) -> dict[str, Any]:
    if manifest["env"]:
        return env_arguments(manifest["env"], given, rebuilder)
    observed, acted = map(from_data, rebuilder.decoder.decode(manifest["own_spaces"]))
    spaces.mark_unbounded(observed, manifest["spaces"])
    axes = Axes.of(observed)
    # Any sample will do: what components learned from the original is in their saved state.
    alone = SpacesOnly(observed, acted, [axes.unflatten(np.clip(0.0, axes.low, axes.high))])
    env = alone if given["env"] is None else given["env"]
    return {key: given[key] for key in ENV_SETTINGS} | {"env": env}


def _fill_table(components: AgentComponents, manifest: Json, decoder: Decoder) -> None:
    columns = components.task.columns
    if manifest["columns"].keys() != columns.keys():
        raise InputError(
            f"It has the columns {sorted(manifest['columns'])}, and its components declare "
            f"{sorted(columns)}. {INSTEAD}"
        )
    held = [(getattr(components.table, name), manifest["table"][name]) for name in TABLE_FIELDS]
    held += [(array, manifest["columns"][name]) for name, array in columns.items()]
    if any(decoder.decode(saved, array) is not array for array, saved in held):
        raise InputError("Its table does not have the size that its components ask for.")
