"""The policy table, cut to the rows that fit in a page."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents import readable
from .rendering import rounded

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_ROWS, MAX_CELLS, MAX_BYTES = 20_000, 200_000, 1_500_000
HEADINGS = {"action": "best action", "runner_up": "runner-up"}
FIGURES = {"value": rounded, "gap": rounded, "visits": int}


def decisions(table: "DataFrame") -> dict[str, Any] | None:
    """As page/table.js reads it, the most visited rows first."""
    if not len(table):
        return None
    most = table.sort_values("visits", ascending=False, kind="stable")
    most = most[: min(MAX_ROWS, MAX_CELLS // len(table.columns))]
    text = readable.as_text(most)
    columns = [map(FIGURES[name], most[name]) if name in FIGURES else text[name] for name in text]
    rows = list(zip(*columns, strict=True))
    sizes = np.cumsum([len(json.dumps(row)) for row in rows])
    rows = rows[: max(1, int(sizes.searchsorted(MAX_BYTES)))]
    note = "The gap is how far the best action leads the runner-up. " + table.attrs["note"]
    if len(rows) < len(table):
        note += (
            f" These are the {len(rows):,} most visited of {len(table):,} rows; "
            "montecontrol export writes them all to a CSV file."
        )
    names = list(text.columns)
    return {
        "columns": [HEADINGS.get(name, name) for name in names],
        "rows": rows,
        "axes": names.index("action"),
        "verdict": names.index("verdict"),
        "verdicts": list(text["verdict"][: len(rows)].value_counts().index),
        "example": f"{names[0].split()[-1] if names[0].split() else 'visits'}={rows[0][0].split()[0]}",
        "note": note,
    }
