"""Writes a policy to a file."""

from pathlib import Path

from ...core import InputError
from ...support.files import atomic_write
from .module import module_source
from .tables import csv_text
from .values import ReadableAgent


def export(agent: ReadableAgent, path: str | Path) -> None:
    """Write an agent's greedy policy to a file, atomically.

    Args:
        agent: A `MonteCarloAgent`.
        path: Ends in .py, for a module that needs only the standard library, or in .csv, for the
            policy table.

    Raises:
        InputError: For another suffix, or if a component or a wrapper cannot be exported.
    """
    path = Path(path)
    writers = {".py": module_source, ".csv": csv_text}
    if path.suffix.lower() not in writers:
        raise InputError(f"Cannot export to {path}: end its name in .py or in .csv.")
    text = writers[path.suffix.lower()](agent)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(text.encode())
