"""Writes a policy to a file."""

from pathlib import Path

from ...core import InputError
from ...support import outputs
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
        InputError: For another suffix, if a file that is no such export would be replaced, or if
            a component or a wrapper cannot be exported.
    """
    path = Path(path)
    writers = {".py": (outputs.MODULE, module_source), ".csv": (outputs.POLICY_TABLE, csv_text)}
    if path.suffix.lower() not in writers:
        raise InputError(f"Cannot export to {path}: end its name in .py or in .csv.")
    kind, as_text = writers[path.suffix.lower()]
    text = as_text(agent)
    path.parent.mkdir(parents=True, exist_ok=True)
    kind.write_text(path, text)
