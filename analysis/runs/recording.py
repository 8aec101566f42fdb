"""Records an experiment in an output folder, so that it can be run again from there."""

import hashlib
from pathlib import Path
from typing import Any

import attrs
import tomli_w

from ...agents import Experiment, MonteCarloAgent
from ...core import InputError, Registry
from ...core.files import replacing
from .. import output


def resolved(experiment: Experiment, agent: MonteCarloAgent) -> Experiment:
    """With the defaults and the seed that its agent got."""
    return Experiment.of(agent.defaults | experiment.table() | attrs.asdict(agent.settings))


def portable(experiment: Experiment, folder: Path, registry: Registry) -> Experiment:
    """Copies the files that it names into the folder, and names the copies."""
    for key, file in list(experiment.files(registry)):
        data = file.read_bytes()
        copy = Path("data", hashlib.sha256(data).hexdigest()[:8], file.name)
        (folder / copy).parent.mkdir(parents=True, exist_ok=True)
        with replacing(folder / copy) as written:
            written.write(data)
        experiment = experiment.changed({key: copy.as_posix()})
    return experiment


def as_toml(table: dict[str, Any]) -> str:
    try:
        return tomli_w.dumps(table | {"versions": output.versions()})
    except TypeError:
        raise InputError(
            "A run in a folder needs every component as a spec. Register objects under a name, "
            "and keep arrays in .npy files."
        ) from None
