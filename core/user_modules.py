"""Tells the user's own modules from Python's and from installed packages."""

import functools
import sys
import sysconfig
from pathlib import Path
from types import ModuleType
from typing import Literal


@functools.lru_cache(maxsize=2**14)
def file_origin(file: str) -> Literal["python", "installed", "user"]:
    """Whether a file is part of Python, part of an installed package, or the user's own."""
    path = Path(file)
    if {"site-packages", "dist-packages"} & set(path.parts):
        return "installed"
    return "python" if path.is_relative_to(sysconfig.get_path("stdlib")) else "user"


def imported_modules(origin: Literal["installed", "user"]) -> dict[str, ModuleType]:
    """By name, the imported modules of that origin, without montecontrol and the main script."""
    found = {}
    for name, module in list(sys.modules.items()):
        # Only `vars` is safe: reading an attribute of a lazy module would import it.
        names = vars(module) if issubclass(type(module), ModuleType) else {}
        file, package = names.get("__file__"), name.partition(".")[0]
        counts = names.get("__name__") == name and package not in ("montecontrol", "__main__")
        if counts and isinstance(file, str) and file_origin(file) == origin:
            found[name] = module
    return found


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
