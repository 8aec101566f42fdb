"""Keeps a study's finished runs, and gives one back only if nothing that made it has changed."""

import functools
import json
from collections.abc import Mapping
from pathlib import Path

import attrs

from ...core import InputError
from ...core.files import read_text
from .. import output, sources
from .plans import Outcome, Plan
from .serving import Answer
from .shipping import digest
from .surroundings import Surroundings


def fingerprint(plan: Plan) -> str:
    """Of what is sent to a worker. What the worker then imports or reads is stamped afterwards."""
    experiment = attrs.evolve(plan.experiment, engine="auto")
    for key, file in experiment.files(plan.registry):
        experiment = experiment.changed({key: sources.file_stamp(str(file))})
    text = json.dumps(experiment.table(), sort_keys=True, default=digest)
    named = [entry.item for entry in plan.registry.entries if entry.name in text]
    scoring, version = (plan.greedy_episodes, plan.scorings), output.versions()["montecontrol"]
    return digest([text, named, plan.gym_spec, scoring, version])


class Store:
    def __init__(self, folder: Path, surroundings: Surroundings) -> None:
        self.folder = folder
        self._stamps = {
            "files": functools.cache(sources.file_stamp),
            "packages": functools.cache(sources.package_stamp),
            "values": surroundings.stamps.get,
        }
        folder.mkdir(exist_ok=True)

    def keep(self, key: str, answer: Answer) -> None:
        outcome, files, modules, packages = answer
        used = {
            "files": files,
            "packages": {m: self._stamps["packages"](m) for m in sorted(packages)},
            "values": {m: self._stamps["values"](m) for m in sorted(modules)},
        }
        file = self.folder / f"{key}-{outcome.seed}.json"
        output.write_json(file, attrs.asdict(outcome) | {"used": used}, indent=None)

    def kept(self, key: str, variant: str, seed: int) -> Outcome | None:
        if not (file := self.folder / f"{key}-{seed}.json").exists():
            return None
        try:
            record = json.loads(read_text(file))
            same = self._unchanged(record.pop("used"))
            return Outcome(**record | {"variant": variant}) if same else None
        except (ValueError, TypeError, KeyError, AttributeError):
            raise InputError(f"{file} is damaged. Delete it to repeat that run.") from None

    def _unchanged(self, used: Mapping[str, Mapping[str, str | None]]) -> bool:
        return all(
            stamp(name) == then
            for kind, stamp in self._stamps.items()
            for name, then in used[kind].items()
        )
