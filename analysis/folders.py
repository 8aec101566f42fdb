"""Claims the output folder of a run, a study or a tuning, and records an experiment in it.

Files are replaced only by a repeat or an extension of whatever wrote them, and a lock admits one
process at a time.
"""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import tomli_w

from ..agents import Experiment, MonteCarloAgent
from ..core import InputError, Registry
from ..core.capabilities import declared
from ..support.files import CHECKPOINT_NAME, atomic_write, reading_record, remove_partial_files
from ..support.user_modules import file_digest
from . import output

DATA = "data"
"""The subfolder for copies of the files that an experiment names."""
CLAIM = ".claim.json"
"""Lists the settings of the study or tuning that a folder is for."""
TABLES = ("runs.csv", "variants.csv", "comparisons.csv", "aggregate.csv")
"""A study's tables that are never read back. Beside a user's file NAME, ours is study-NAME."""
CURVES = ("curves.csv", "curves.png", "greedy.csv", "greedy.png")


class FolderLayout(NamedTuple):
    """The names of the files that a run, a study or a tuning writes in its folder."""

    record: str
    """The file that marks a folder as being of this kind."""
    results: tuple[str, ...]
    """Removed when work starts, so that old results cannot pass for new ones."""
    others: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.record, *self.results, *self.others


RUN = FolderLayout(
    record="experiment.toml",
    results=("summary.json", "curve.csv", "curve.png"),
    others=(CHECKPOINT_NAME, ".experiment.toml", "code.json", "snapshots"),
)
STUDY = FolderLayout("study.json", ("study.json", "resolved.toml", *TABLES, *CURVES))
TUNING = FolderLayout("tuning.json", ("tuning.json", "best.toml", "trials.csv", *STUDY.results))


@contextlib.contextmanager
def claim(
    folder: Path, layout: FolderLayout, settings: Collection[str] = (), legacy: Collection[str] = ()
) -> Iterator[None]:
    """Take a folder for a run, a study or a tuning: hold its lock, and clear its old results.

    Args:
        folder: made if need be.
        layout: the files that will be written.
        settings: one string for each setting. A folder is reused only if every setting recorded
            there is among these.
        legacy: the settings of the work in a folder of an earlier release, which has no `CLAIM`.

    Raises:
        InputError: if any other file would be replaced, or another process has the lock.
    """

    def check() -> list[str]:
        """Raise unless the folder may be taken. Returns the user's files with a table's name."""
        with reading_record(folder / CLAIM) as lines:
            recorded = set(map(str, lines or legacy))
        if other := min(recorded.difference(settings), default=None):
            raise InputError(f"{folder} holds other work, which had {other}. Use another folder.")
        ours = layout.names if recorded else ()
        names = (RUN.record, TUNING.record, STUDY.record, *layout.names)
        taken = [name for name in names if name not in ours and os.path.lexists(folder / name)]
        for name in (f"study-{name}" if name in TABLES else name for name in taken):
            if os.path.lexists(folder / name):
                resume = f", or finish that run with: montecontrol resume {output.quoted(folder)}"
                advice = resume if name == RUN.record else "."
                raise InputError(f"{folder} already holds {name}. Choose another folder{advice}")
        return taken

    check()  # Before the lock too, so that a refusal leaves no file behind.
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder, layout):
        for name in check():
            (folder / f".keep-{name}").touch()
        if settings:
            output.write_json(folder / CLAIM, sorted(settings))
        clear_results(folder, layout)
        yield


@contextlib.contextmanager
def locked(folder: Path, layout: FolderLayout) -> Iterator[None]:
    """Be the only writer in a folder, and remove what a killed writer left half written.

    Raises:
        InputError: if another process has the lock, or a write would follow a link.
    """
    import filelock

    copies = f"{DATA}/{'[0-9a-f]' * 8}"
    inside = [result_file(folder, name) for name in (*layout.names, CLAIM, ".lock")]
    for pattern in ("snapshots/*", "runs/*-*.json", copies, f"{copies}/*"):
        inside += folder.glob(pattern)
    if link := next((path for path in inside if path.is_symlink()), None):
        raise InputError(f"{link} is a link, and writing it would change a file elsewhere.")
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another process is working in {folder}.") from None
    with lock:
        for place in (folder, folder / "snapshots", folder / "runs", *folder.glob(copies)):
            remove_partial_files(place)
        yield


def clear_results(folder: Path, layout: FolderLayout) -> None:
    for name in layout.results:
        result_file(folder, name).unlink(missing_ok=True)


def result_file(folder: Path, name: str) -> Path:
    """The path of a result in a claimed folder: study-NAME if the user has a file called NAME."""
    return folder / (f"study-{name}" if (folder / f".keep-{name}").exists() else name)


def resolved(experiment: Experiment, agent: MonteCarloAgent) -> Experiment:
    """The experiment with the defaults and the seed that its agent got."""
    settings = attrs.asdict(agent.settings, recurse=False)
    defaults = agent.defaults
    if declared(agent.estimator, "hands_over"):  # It may change the others as it goes.
        defaults = {"estimator": defaults["estimator"]}
    return Experiment.of(defaults | experiment.table() | settings)


def copy_path(file: Path) -> Path:
    """Where a file's copy goes within a folder. The path holds a hash of its contents."""
    return Path(DATA, (file_digest(file) or "")[:8], file.name)


def portable_table(given: Experiment, folder: Path, registry: Registry | None) -> dict[str, Any]:
    """Copy an experiment's files into a folder. Returns its keys, naming the copies relatively."""
    copies = {}
    for key, file in given.files(registry):
        copies[key] = copy_path(file).as_posix()
        if file_digest(copy := folder / copies[key]) != file_digest(file):
            copy.parent.mkdir(parents=True, exist_ok=True)
            with file.open("rb") as data, atomic_write(copy) as written:
                shutil.copyfileobj(data, written)
    return given.changed(copies).table()


def as_toml(table: Mapping[str, Any]) -> str:
    """An experiment's keys and the software's versions, as the text of a file.

    Raises:
        InputError: if a value is an object that TOML cannot hold.
    """
    try:
        return tomli_w.dumps({**table, "versions": output.versions()})
    except (TypeError, ValueError):
        raise InputError(
            "A folder's record needs every component and wrapper as a spec, and plain options. "
            "Register objects under a name, keep arrays in .npy files, and give start_from a path."
        ) from None
