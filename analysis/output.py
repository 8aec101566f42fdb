"""Writes results for other programs to read: text, JSON and CSV files, each atomically."""

import csv
import io
import json
import platform
import shlex
import subprocess
import sys
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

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


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV file without escaping. No heading or cell may hold a user's text."""
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        writer = csv.writer(text)
        writer.writerow(header)
        writer.writerows(rows)
        text.detach()


def write_table(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV file, escaping text so that no spreadsheet reads it as a formula."""
    cells = ([escape_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    write_csv(path, map(escape_text, header), cells)


def quoted(path: Path) -> str:
    """A path as an argument in this system's shell."""
    return subprocess.list2cmdline([path]) if sys.platform == "win32" else shlex.quote(str(path))
