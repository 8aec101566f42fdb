"""The policy as a file."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from ...core import InputError
from ...core.files import atomic_write
from .module import module_source
from .naming import plain
from .subject import Subject
from .table import policy_table


def export(agent: Subject, path: str | Path) -> None:
    """Write a module that needs only the standard library (.py), or the policy table (.csv)."""
    path = Path(path)
    writers = {".py": module_source, ".csv": _csv}
    if path.suffix.lower() not in writers:
        raise InputError(f"Cannot export to {path}: end its name in .py or in .csv.")
    text = writers[path.suffix.lower()](agent)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(text.encode())


def _csv(agent: Subject) -> str:
    import pandas as pd

    def entry(value: Any) -> Any:
        if isinstance(value, str):
            # The mark keeps a spreadsheet from running a formula. A reader takes one off.
            return f"'{value}" if value.lstrip().startswith(tuple("=+-@'")) else value
        if isinstance(value, pd.Interval):
            return f"[{plain(value.left)}, {plain(value.right)})"
        return "" if pd.isna(value) is True else json.dumps(plain(value))

    table, text = policy_table(agent), io.StringIO()
    columns = [[entry(name), *map(entry, table[name])] for name in table]
    csv.writer(text).writerows(zip(*columns, strict=True))
    return text.getvalue()
