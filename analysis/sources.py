"""The user's own modules and files: which a run used, and whether they are still the same."""

import functools
import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

OURS = "montecontrol"
_first_seen: dict[str, tuple[object, str | None]] = {}


def modules() -> Iterator[tuple[str, ModuleType, str]]:
    """Each imported module that has a file, but Python's, ours and the script, with that file."""
    for name, module in list(sys.modules.items()):
        held = vars(module) if issubclass(type(module), ModuleType) else {}
        file, top = held.get("__file__"), name.partition(".")[0]
        named = held.get("__name__") == name and top not in (OURS, "__main__")
        if named and isinstance(file, str) and _origin(file) != "python":
            yield name, module, file


def own_modules() -> dict[str, ModuleType]:
    """Those that were not installed."""
    return {name: module for name, module, file in modules() if _origin(file) == "user"}


def edited() -> set[str]:
    """The user's modules whose files have changed while this process held on to the old ones."""
    found = set()
    for name, module in own_modules().items():
        spec, now = vars(module).get("__spec__"), file_stamp(vars(module)["__file__"])
        if name not in _first_seen or _first_seen[name][0] is not spec:  # Reloading renews it.
            _first_seen[name] = spec, now
        if _first_seen[name][1] != now:
            found.add(name)
    return found


def unreachable() -> list[str]:
    """The user's modules that a new process would not find by their names."""
    return [
        name
        for name, module in own_modules().items()
        if not any(
            Path(vars(module)["__file__"]).resolve().is_relative_to(Path(place).resolve())
            for place in _places(name.partition(".")[0])
        )
    ]


def file_stamp(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return None


def package_stamp(name: str) -> str:
    """Where a top-level name leads; if it was installed, the sizes and dates of its code."""
    facts: list[Any] = []
    for place in _places(name):
        if _origin(place) != "installed":
            facts.append(_from_here(place))
        else:
            files = [Path(place)] if os.path.isfile(place) else sorted(Path(place).rglob("*.py"))
            facts += [(stat.st_size, stat.st_mtime_ns) for stat in map(os.stat, files)]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


class Witness:
    """Notes each of the user's files as this process first used it. It cannot be switched off."""

    def __init__(self) -> None:
        self._read: dict[str, str | None] = {}
        self._written: set[str] = set()
        sys.addaudithook(self._hear)

    def files(self) -> dict[str, str | None]:
        """What the process also wrote is its output, and is left out."""
        for module in own_modules().values():
            self._note(_from_here(vars(module)["__file__"]))
        return {path: stamp for path, stamp in self._read.items() if path not in self._written}

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(arguments[0], int) or _for_us(sys._getframe(1)):
            return
        path = os.fsdecode(arguments[0])
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._written.add(_from_here(path))
        elif _is_data(path):
            self._note(_from_here(path))

    def _note(self, path: str) -> None:
        if path not in self._read:
            self._read[path] = file_stamp(path)


def _is_data(path: str) -> bool:
    """The system's own files, which never read the same twice, have no size."""
    own = _origin(path) == "user" and not path.endswith(".pyc")
    return own and os.path.isfile(path) and os.path.getsize(path) > 0


def _for_us(frame: FrameType | None) -> bool:
    """Whether a file is being opened for montecontrol or its compiler, as their caches are."""
    while frame:
        top = str(frame.f_globals.get("__name__")).partition(".")[0]
        if top not in sys.stdlib_module_names and top not in ("numpy", "scipy", "filelock"):
            return top in (OURS, "numba", "llvmlite")
        frame = frame.f_back
    return True


@functools.lru_cache(maxsize=2**14)
def _origin(file: str) -> str:
    path = Path(file)
    if {"site-packages", "dist-packages"} & set(path.parts):
        return "installed"
    return "python" if path.is_relative_to(sysconfig.get_path("stdlib")) else "user"


def _places(name: str) -> list[str]:
    """The file or the folders that a new import of a top-level name would use. It runs nothing."""
    specs: Iterator[ModuleSpec | None] = (f.find_spec(name, None) for f in sys.meta_path)
    spec = next(filter(None, specs), None)
    return list(spec.submodule_search_locations or filter(None, [spec.origin])) if spec else []


def _from_here(file: str) -> str:
    """Relative where it can be, so that a copy of a project is checked against its own files."""
    path = Path(os.path.abspath(file))
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()
