"""Records an experiment in an output folder, so that it can be run again from there."""

import hashlib
import itertools
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import tomli_w

from ...agents import Experiment, MonteCarloAgent
from ...core import InputError, Registry
from ...core.files import atomic_write, read_text
from .. import output, sources

DATA, CODE = "data", "code.json"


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
            with file.open("rb") as data, atomic_write(copy) as written:
                shutil.copyfileobj(data, written)
        experiment = experiment.changed({key: relative.as_posix()})
    return experiment


def record_code(folder: Path, episodes: int) -> None:
    """Note the user's modules with which training goes on from here. They may have been mended."""
    modules = {
        name: sources.file_stamp(vars(m)["__file__"]) for name, m in sources.own_modules().items()
    }
    stretches = [stretch for stretch in _stretches(folder) if stretch["from_episode"] < episodes]
    known = stretches[-1]["modules"] if stretches else {}
    if modules.items() - known.items():
        stretches.append({"from_episode": episodes, "modules": known | modules})
    if stretches:
        output.write_json(folder / CODE, stretches)


def code_changes(folder: Path) -> Iterator[str]:
    for old, new in itertools.pairwise(_stretches(folder)):
        if names := [name for name, was in old["modules"].items() if new["modules"][name] != was]:
            after = new["from_episode"]
            yield f"The code of {' and '.join(names)} changed after {after:,} episodes."


def _stretches(folder: Path) -> list[dict[str, Any]]:
    try:
        return json.loads(read_text(folder / CODE)) if (folder / CODE).exists() else []
    except ValueError:
        raise InputError(f"{folder / CODE} is damaged. Delete it to go on.") from None


def as_toml(table: dict[str, Any]) -> str:
    try:
        return tomli_w.dumps(table | {"versions": output.versions()})
    except (TypeError, ValueError):
        raise InputError(
            "A folder's record needs every component and wrapper as a spec, and plain options. "
            "Register objects under a name, keep arrays in .npy files, and give start_from a path."
        ) from None
