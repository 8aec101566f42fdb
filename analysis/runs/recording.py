"""Records an experiment in an output folder, so that it can be run again from there."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

import attrs
import tomli_w

from ...agents import Experiment, MonteCarloAgent
from ...core import InputError, Registry
from ...core.files import replacing
from .. import output

DATA = "data"


def resolved(experiment: Experiment, agent: MonteCarloAgent) -> Experiment:
    """With the defaults and the seed that its agent got."""
    settings = attrs.asdict(agent.settings, recurse=False)
    return Experiment.of(agent.defaults | experiment.table() | settings)


def copy_of(file: Path) -> Path:
    """Where in a folder a file's copy goes. The place tells what it held."""
    with file.open("rb") as data:
        return Path(DATA, hashlib.file_digest(data, "sha256").hexdigest()[:8], file.name)


def portable(experiment: Experiment, folder: Path, registry: Registry) -> Experiment:
    """Copies the files that it names into the folder, and names the copies."""
    for key, file in list(experiment.files(registry)):
        copy = folder / (relative := copy_of(file))
        if not (copy.is_file() and copy_of(copy) == relative):
            copy.parent.mkdir(parents=True, exist_ok=True)
            with file.open("rb") as data, replacing(copy) as written:
                shutil.copyfileobj(data, written)
        experiment = experiment.changed({key: relative.as_posix()})
    return experiment


def as_toml(table: dict[str, Any]) -> str:
    try:
        return tomli_w.dumps(table | {"versions": output.versions()})
    except (TypeError, ValueError):
        raise InputError(
            "A folder's record needs every component and wrapper as a spec, and plain options. "
            "Register objects under a name, keep arrays in .npy files, and give start_from a path."
        ) from None
