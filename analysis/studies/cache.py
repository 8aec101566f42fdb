"""Caches a study's finished runs. A run is reused only if none of its inputs has changed."""

import functools
import hashlib
import inspect
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

import attrs

from ...support.files import reading_record
from ...support.user_modules import (
    file_digest,
    file_origin,
    import_locations,
    imported_modules,
    module_values,
)
from .. import output
from .jobs import Job, RunResult
from .pickling import digest

Inputs = dict[str, dict[str, str | None]]
"""A run's inputs other than its job: for "files", "packages" and "values", digests by name.

The values are the globals of the user's modules.
"""


def job_digest(job: Job) -> str:
    """A digest of what is sent to a worker. What the worker imports or reads is in `Inputs`."""
    experiment = attrs.evolve(job.experiment, engine="auto")
    for key, file in experiment.files(job.registry):
        experiment = experiment.changed({key: file_digest(file)})
    text = json.dumps(experiment.table(), sort_keys=True, default=digest)
    named = [entry.item for entry in job.registry.entries if entry.name in text]
    scoring, version = (job.greedy_episodes, job.scorings), output.versions()["montecontrol"]
    return digest([text, named, job.gym_spec, scoring, version])


class RunCache:
    """A file for each finished run, named by its job's digest and its seed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._digest_of = {
            "files": functools.cache(file_digest),
            "packages": functools.cache(_package_digest),
            "values": {name: digest(values) for name, values in module_values().items()}.get,
        }
        folder.mkdir(exist_ok=True)

    def put(self, key: str, result: RunResult, used: Inputs) -> None:
        """Save a run. The worker digested the files in `used`; the rest are digested here."""
        used = used | {
            kind: {name: self._digest_of[kind](name) for name in sorted(used[kind])}
            for kind in ("packages", "values")
        }
        file = self.folder / f"{key}-{result.seed}.json"
        output.write_json(file, attrs.asdict(result) | {"used": used}, indent=None)

    def get(self, key: str, variant: str, seed: int) -> RunResult | None:
        """The saved run, or None if there is none or one of its inputs has changed."""
        if not (file := self.folder / f"{key}-{seed}.json").exists():
            return None
        with reading_record(file, "Delete it to repeat that run.") as record:
            used = record.pop("used")
            for kind, digest_of in self._digest_of.items():
                if any(digest_of(name) != old_digest for name, old_digest in used[kind].items()):
                    return None
            return RunResult(**record | {"variant": variant})


class InputRecorder:
    """Notes the user's files as a worker first reads them.

    Only an audit hook sees every `open`, such as that of `np.loadtxt`. A hook cannot be removed,
    so this is for a worker process alone, which ends with its study.
    """

    def __init__(self) -> None:
        self._read: dict[str, str | None] = {}
        self._written: set[str] = set()
        sys.addaudithook(self._on_event)

    def inputs(self) -> Inputs:
        """The inputs so far. A file that the process also wrote is an output, and is left out."""
        own = imported_modules("user")
        for module in own.values():
            self._note(vars(module)["__file__"])
        packages = (name.partition(".")[0] for name in own | imported_modules("installed"))
        files = {path: then for path, then in self._read.items() if path not in self._written}
        return {"files": files, "packages": dict.fromkeys(packages), "values": dict.fromkeys(own)}

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int) or not _is_users_call():
            return
        path = os.fsdecode(arguments[0])
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._written.add(_relative(path))
        # Files such as those in /proc differ at each read. They are known by their size of 0.
        elif os.path.isfile(path) and os.path.getsize(path) and not path.endswith(".pyc"):
            self._note(path)

    def _note(self, path: str) -> None:
        if file_origin(path) == "user" and (path := _relative(path)) not in self._read:
            self._read[path] = file_digest(path)


def _is_users_call() -> bool:
    """False if a file is being opened for montecontrol or its compiler, as their caches are."""
    frame = inspect.currentframe()
    for _ in range(2):  # This function and the hook.
        frame = frame and frame.f_back
    for caller, _ in traceback.walk_stack(frame) if frame else ():
        package = str(caller.f_globals.get("__name__")).partition(".")[0]
        if package not in sys.stdlib_module_names and package not in ("numpy", "scipy", "filelock"):
            return package not in ("montecontrol", "numba", "llvmlite")
    return False


def _package_digest(package: str) -> str:
    """A digest of a package's location or, if it is installed, of its files' sizes and dates."""
    facts: list[object] = []
    for location in map(Path, import_locations(package)):
        if file_origin(str(location)) != "installed":
            facts.append(_relative(str(location)))
        else:
            files = [location] if location.is_file() else sorted(location.rglob("*.py"))
            facts += [(stat.st_size, stat.st_mtime_ns) for stat in map(os.stat, files)]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _relative(file: str) -> str:
    """The path from the working directory, so that a copied project checks its own files."""
    try:
        return Path(os.path.relpath(file)).as_posix()
    except ValueError:  # It is on another drive.
        return os.path.abspath(file)
