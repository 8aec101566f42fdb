"""Writes an agent as a checkpoint."""

from pathlib import Path

import attrs

from ...core.capabilities import obeys_masks, time_limit
from ...core.components import display_name
from ...support.spaces import to_data
from ..trainer.components import AgentComponents
from ..trainer.trainer import Trainer
from . import archive, spaces
from .archive import Json
from .components import digest, recipe_of
from .encoding import Encoder
from .env_recipe import ENV_SETTINGS, env_recipe
from .env_saving import save_state
from .state_encoding import ComponentEncoder

TABLE_FIELDS = ("values", "counts", "weights", "visits", "variances")


def save(trainer: Trainer, path: str | Path) -> None:
    """Write everything that the agent needs to resume training to one file.

    Raises:
        CheckpointError: If a component holds something that cannot be saved, or the file would be
            too large.
    """
    components, encoder = trainer.components, Encoder()
    env, settings = components.env, attrs.asdict(components.settings, recurse=False)
    manifest: dict[str, Json] = {
        "settings": {key: value for key, value in settings.items() if key not in ENV_SETTINGS},
        "usual": {"max_steps": time_limit(env), "masks": obeys_masks(env)},
        "spaces": spaces.outline(components.task),
        "env": None,
        "table": {k: encoder.encode(getattr(components.table, k), k) for k in TABLE_FIELDS},
        "columns": {k: encoder.encode(v, k) for k, v in components.task.columns.items()},
        "trainer": encoder.encode(trainer.get_state(), "the trainer"),
        "age": components.age,
        "named": components.named,
    }
    if components.has_env:
        manifest["env"] = env_recipe(components, encoder)
        manifest["env_state"] = save_state(components, encoder, trainer.in_episode)
    else:
        own = [to_data(env.observation_space), to_data(env.action_space)]
        manifest["own_spaces"] = encoder.encode(own, "the spaces")
    archive.write(path, manifest | _component_records(components, encoder), encoder.arrays)


def _component_records(components: AgentComponents, encoder: Encoder) -> dict[str, Json]:
    records: dict[str, Json] = {}
    earlier: dict[str, object] = {}
    for kind, component in components.learners.items():
        known, title = components.digests, display_name(component)
        saved_elsewhere = {*map(id, components.task.columns.values()), *map(id, earlier.values())}
        records[kind] = recipe_of(component, components.registry, encoder, earlier) | {
            "began_as": known[kind] if kind in known else digest(components.originals[kind]),
            "state": ComponentEncoder(encoder, saved_elsewhere).encode(component, (title,)),
        }
        earlier[kind] = component
    return records
