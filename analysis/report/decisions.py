"""The policy table, cut to the rows that fit in a page."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents import export
from .rendering import rounded, to_json

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_ROWS, MAX_CELLS, MAX_BYTES = 20_000, 200_000, 1_500_000
HEADINGS = {"action": "best action", "runner_up": "runner-up"}
KEY = (
    "The gap is how far the best action leads the runner-up. A decision is sure if its lead is "
    "beyond the noise in the returns, and hardly tried if some action has too few of them."
)
FIGURES = {"value": rounded, "gap": rounded, "visits": int}


def decisions(table: "DataFrame") -> dict[str, Any] | None:
    """As page/table.js reads it, the most visited rows first."""
    if not len(table):
        return None
    most = table.sort_values("visits", ascending=False, kind="stable")
    most = most.head(min(MAX_ROWS, MAX_CELLS // len(table.columns)))
    text = export.as_text(most)
    names = [name for name in text.columns if name != "verdict"]
    axes = names.index("action")
    names.insert(axes + 1, "verdict")
    columns = [map(FIGURES[name], most[name]) if name in FIGURES else text[name] for name in names]
    rows = list(zip(*columns, strict=True))
    sizes = np.cumsum([len(to_json(row)) for row in rows])
    rows = rows[: max(1, int(sizes.searchsorted(MAX_BYTES)))]
    notes = [KEY, table.attrs["note"]]
    if len(rows) < len(table):
        notes.append(
            f"These are the {len(rows):,} most visited of {len(table):,} rows; "
            "montecontrol export writes them all to a CSV file."
        )
    return {
        "columns": [HEADINGS.get(name, name) for name in names],
        "rows": rows,
        "axes": axes,
        "verdicts": list(dict.fromkeys(row[axes + 1] for row in rows)),
        "note": " ".join(notes),
    }
