"""What a worker needs in order to see the user's modules as the caller does."""

import os
import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import attrs
import numpy as np

from .. import sources
from .shipping import digest, pack, unpack


@attrs.frozen
class Surroundings:
    folder: str
    path: list[str]
    values: dict[str, bytes]
    """By module, the plain data and script's functions that the caller may have assigned to it."""
    stamps: dict[str, str]
    edited: set[str]
    """Modules of which the caller holds an older version. A worker goes by their files."""

    @classmethod
    def here(cls) -> "Surroundings":
        edited, path = sources.edited(), [os.path.abspath(entry) for entry in sys.path]
        own = {name: m for name, m in sources.own_modules().items() if name not in edited}
        values = {name: _values(module) for name, module in own.items()}
        stamps = {name: digest(held) for name, held in values.items()}
        packed = {name: pack(held) for name, held in values.items()}
        return cls(os.getcwd(), path, packed, stamps, edited)

    def enter(self) -> set[str]:
        """Returns the user's modules that this process has, whose values are now the caller's."""
        if os.path.isdir(self.folder):
            os.chdir(self.folder)
        sys.path += [entry for entry in self.path if entry not in sys.path]
        own = sources.own_modules()
        for name in own.keys() & self.values.keys():
            holders = dict(_holders(own[name]))
            for (where, key), value in unpack(self.values[name]).items():
                if (holder := holders.get(where)) is not None:
                    _assign(holder, key, value)
        return set(own)


def _assign(holder: Any, key: str, value: Any) -> None:
    if key not in vars(holder) or digest(vars(holder)[key]) != digest(value):
        (setattr if isinstance(holder, type) else object.__setattr__)(holder, key, value)


def _values(module: ModuleType) -> dict[tuple[str, str], Any]:
    return {
        (where, key): value
        for where, holder in _holders(module)
        for key, value in vars(holder).items()
        if (not key.startswith("_") and _is_plain(value)) or _is_patch(value)
    }


def _is_patch(value: Any) -> bool:
    return type(value) is FunctionType and value.__module__ == "__main__"


def _holders(module: ModuleType) -> Iterator[tuple[str, Any]]:
    """The module, its classes, and its instances of them, such as a table of settings."""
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
