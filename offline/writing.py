"""Writes episodes as a log."""

import json
from typing import Any

from ..analysis.output import spreadsheet_text


def entry(value: Any) -> Any:
    """As it is written in a CSV file."""
    if isinstance(value, tuple):
        return json.dumps(value)
    return spreadsheet_text(value) if isinstance(value, str) else value
