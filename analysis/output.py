"""Writes results for other programs to read: text, JSON and CSV files, each atomically."""

import csv
import io
import itertools
import json
import platform
import shlex
import subprocess
import sys
from collections.abc import Collection, Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..support.files import atomic_write
from ..support.tabular.parsing import escape_text


def versions() -> dict[str, str]:
    """The versions of Python and of the packages on which results depend."""
    packages = ("montecontrol", "numpy", "numba", "gymnasium")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def write_json(path: Path, data: object, indent: int | None = 2) -> None:
    write_text(path, json.dumps(data, indent=indent, default=repr) + "\n")


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """Write rows as they come, without escaping. No cell may hold a user's text."""
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        csv.writer(text).writerows(rows)
        text.detach()


def write_table(path: Path, header: Collection[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Write the `header` keys of each row as CSV. No spreadsheet will read a cell as a formula."""
    lines = itertools.chain([header], (map(row.get, header) for row in rows))
    write_csv(path, ([escape_text(x) if isinstance(x, str) else x for x in line] for line in lines))


def quoted(path: Path) -> str:
    """A path as an argument in this system's shell."""
    return subprocess.list2cmdline([path]) if sys.platform == "win32" else shlex.quote(str(path))
