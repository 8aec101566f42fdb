"""Finds the user's own modules, and reproduces their state in another process."""

import functools
import hashlib
import importlib
import os
import pickle
import runpy
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, Literal

import numpy as np

from ..core.errors import InputError

MIN_SECRET = 8
"""The fewest characters for which an environment variable's value is treated as a secret."""
_first_seen: dict[str, tuple[object, str | None]] = {}
"""By module, its spec and its file's digest when `edited_modules` first met it."""


def import_user_module(name: str, may_be_file: bool = False) -> object:
    """Import a module that the user has named, from the working directory if nowhere else has it.

    Args:
        name: the module's.
        may_be_file: whether a name that ends in .py is the path of a file, which is then run.

    Raises:
        InputError: whatever goes wrong.
    """
    if os.getcwd() not in sys.path:  # A console script starts without it.
        sys.path.append(os.getcwd())
    try:
        if may_be_file and name.endswith(".py"):
            return SimpleNamespace(**runpy.run_path(name))
        return importlib.import_module(name)
    except Exception as error:
        raise InputError(f"Cannot import {name}: {type(error).__name__}: {error}") from error


def process_texts() -> set[str]:
    """The values of the process's environment variables, which may be secrets."""
    return {text for text in os.environ.values() if len(text) >= MIN_SECRET}


def file_digest(path: str | Path) -> str | None:
    """A short hash of a file's contents; None if it cannot be read."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return None


@functools.lru_cache(maxsize=2**14)
def file_origin(file: str) -> Literal["python", "installed", "user"]:
    """Whether a file is part of Python, part of an installed package, or the user's own."""
    path = Path(file)
    if {"site-packages", "dist-packages"} & set(path.parts):
        return "installed"
    # Homebrew reaches the standard library through several links, and Windows keeps part in DLLs.
    homes = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix, "DLLs")
    return "python" if any(path.resolve().is_relative_to(h.resolve()) for h in homes) else "user"


def module_origin(module: object) -> Literal["python", "installed", "user"] | None:
    """The `file_origin` of a module. None if it has no file, or is no module."""
    # Only `vars` is safe: reading an attribute of a lazy module would import it.
    file = vars(module).get("__file__") if issubclass(type(module), ModuleType) else None
    return file_origin(file) if isinstance(file, str) else None


def imported_modules(origin: Literal["installed", "user"]) -> dict[str, ModuleType]:
    """By name, the imported modules of that origin, without montecontrol and the main script."""
    return {
        name: module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in ("montecontrol", "__main__")
        if module_origin(module) == origin and vars(module).get("__name__") == name
    }


def import_locations(package: str) -> list[str]:
    """The file or folders that a new process would import a top-level name from."""
    spec = next(filter(None, (finder.find_spec(package, None) for finder in sys.meta_path)), None)
    return list(spec.submodule_search_locations or filter(None, [spec.origin])) if spec else []


def unimportable_modules() -> set[str]:
    """The user's modules that a new process would not find by their names."""
    return {
        name
        for name, module in imported_modules("user").items()
        if not any(
            Path(vars(module)["__file__"]).resolve().is_relative_to(Path(location).resolve())
            for location in import_locations(name.partition(".")[0])
        )
    }


def edited_modules() -> set[str]:
    """The user's modules whose files have changed while this process held on to the old code."""
    found = set()
    for name, module in imported_modules("user").items():
        spec, now = vars(module).get("__spec__"), file_digest(vars(module)["__file__"])
        if name not in _first_seen or _first_seen[name][0] is not spec:  # Reloading renews it.
            _first_seen[name] = spec, now
        if _first_seen[name][1] != now:
            found.add(name)
    return found


def module_values() -> dict[str, dict[tuple[str, str], object]]:
    """What a script may have assigned to the user's modules, as in `shop.PRICE = 5`.

    That is the plain data under public names, and the script's own functions, by module and then
    by namespace and name. An edited module is left out, so that its new file counts.
    """
    edited = edited_modules()
    return {
        name: {
            (namespace, key): value
            for namespace, owner in _namespaces(module)
            for key, value in vars(owner).items()
            if (not key.startswith("_") and _is_plain(value))
            or (type(value) is FunctionType and value.__module__ == "__main__")
        }
        for name, module in imported_modules("user").items()
        if name not in edited
    }


def assign_module_values(pickled: Mapping[str, bytes]) -> None:
    """Apply another process's `module_values`, pickled by module, to the modules imported here."""
    for name in pickled.keys() & sys.modules.keys():
        owners = dict(_namespaces(sys.modules[name]))
        for (namespace, key), value in pickle.loads(pickled[name]).items():
            owner = owners.get(namespace)
            # An equal value stays, as other objects may share it.
            if owner is not None and not _is_same(vars(owner).get(key, owner), value):
                (setattr if isinstance(owner, type) else object.__setattr__)(owner, key, value)


def _is_same(old: Any, new: Any) -> bool:
    if type(old) is not type(new):
        return False
    if type(old) is dict:
        return _is_same(list(old.items()), list(new.items()))
    if type(old) in (list, tuple):
        return len(old) == len(new) and all(map(_is_same, old, new))
    if type(old) is np.ndarray:
        return old.dtype == new.dtype and np.array_equal(old, new)
    return bool(old == new)


def _namespaces(module: ModuleType) -> Iterator[tuple[str, object]]:
    """The module, its classes, and its instances of them, such as an object of settings."""
    yield "", module
    for name, value in list(vars(module).items()):
        cls = value if issubclass(type(value), type) else type(value)
        if cls.__module__ in (module.__name__, "types") and hasattr(value, "__dict__"):
            yield name, value


def _is_plain(value: Any, depth: int = 8) -> bool:
    if type(value) in (list, tuple, set, frozenset, dict):
        items = value.items() if type(value) is dict else value
        return depth > 0 and all(_is_plain(item, depth - 1) for item in items)
    if type(value) is np.ndarray or issubclass(type(value), np.generic):
        return not value.dtype.hasobject
    return value is None or type(value) in (bool, int, float, str, bytes)
