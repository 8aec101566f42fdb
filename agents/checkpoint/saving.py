"""An agent as a checkpoint."""

from pathlib import Path
from typing import Any

import attrs

from ...core.capabilities import obeys_masks, time_limit
from ...core.components import display_name
from ..trainer.components import AgentComponents
from ..trainer.trainer import Trainer
from . import archive, environment, spaces
from .components import digest, recipe_of
from .state import Encoder

TABLE = ("values", "counts", "weights", "visits", "variances")


def save(trainer: Trainer, path: str | Path) -> None:
    parts, encoder = trainer.components, Encoder()
    settings = attrs.asdict(parts.settings, recurse=False)
    own = [spaces.plain(parts.env.observation_space), spaces.plain(parts.env.action_space)]
    manifest: dict[str, Any] = {
        "settings": {k: v for k, v in settings.items() if k not in environment.EXTRAS},
        "usual": {"max_steps": time_limit(parts.env), "masks": obeys_masks(parts.env)},
        "spaces": outline(parts),
        "env": environment.describe(parts, encoder) if parts.has_env else None,
        "own_spaces": None if parts.has_env else encoder.encode(own, "the spaces"),
        "table": {name: encoder.encode(getattr(parts.table, name), name) for name in TABLE},
        "columns": {k: encoder.encode(v, k) for k, v in parts.task.columns.items()},
        "trainer": encoder.encode(trainer.get_state(), "the trainer"),
        "age": parts.age,
    }
    earlier: dict[str, Any] = {}
    for kind, component in parts.learners.items():
        began = parts.digests[kind] if kind in parts.digests else digest(parts.originals[kind])
        manifest[kind] = recipe_of(component, parts.registry, encoder, earlier) | {
            "began_as": began,
            # The table's arrays and the earlier components are saved where they belong.
            "state": encoder.encode(
                component,
                display_name(component),
                (*parts.task.columns.values(), *earlier.values()),
            ),
        }
        earlier[kind] = component
    archive.write(path, manifest, encoder.arrays)


def outline(parts: AgentComponents) -> list[Any]:
    axes = parts.task.axes
    return [parts.task.actions, axes.low.tolist(), axes.high.tolist()]
