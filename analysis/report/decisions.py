"""The policy table, cut to the rows that fit in a page, as page/decisions.js reads it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents import MonteCarloAgent, export
from .maps import state_descriptions, without_masks
from .rendering import rounded, to_json

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_ROWS, MAX_CELLS, MAX_BYTES = 20_000, 200_000, 1_500_000
WIDE = 6
"""With more columns for the state, the action and the verdict come before them."""
HEADINGS = {"action": "best action", "runner_up": "runner-up"}
FIGURES = {"value": rounded, "gap": rounded, "visits": int}


def decisions(agent: MonteCarloAgent, table: "DataFrame") -> dict[str, Any] | None:
    """The most visited rows of `table`, the agent's policy table, first."""
    if not len(table):
        return None
    most = table.sort_values("visits", ascending=False, kind="stable")
    most = most.head(min(MAX_ROWS, MAX_CELLS // len(table.columns)))
    text = export.as_text(most.drop(columns="landmark", errors="ignore"))
    names = list(text.columns)
    where = {name: list(text[name]) for name in without_masks(names[: names.index("action")])}
    # A row at one point stands for those around it, so a search measures how near it is.
    spreads = {k: rounded(most[k].std()) for k in where if most[k].dtype.kind == "f"}
    if len(where) == 1 and most[next(iter(where))].dtype.kind == "i":
        described = state_descriptions(agent, most[next(iter(where))].tolist())
        parts = described[0] if described else {}
        where = {key: [str(each[key]) for each in described] for key in parts} | where
    what = [(HEADINGS.get(key, key), list(text[key])) for key in ("action", "verdict")]
    first = [*what, *where.items()] if len(where) > WIDE else [*where.items(), *what]
    rest = [
        (
            HEADINGS.get(key, key),
            list(map(FIGURES[key], most[key]) if key in FIGURES else text[key]),
        )
        for key in ("value", "runner_up", "gap", "visits")
    ]
    headings, columns = zip(*first, *rest, strict=True)
    rows = list(zip(*columns, strict=True))
    sizes = np.cumsum([len(to_json(row)) for row in rows])
    rows = rows[: max(1, int(sizes.searchsorted(MAX_BYTES)))]
    start = len(what) if len(where) > WIDE else 0
    return {
        "columns": headings,
        "rows": rows,
        "state": list(range(start, start + len(where))),
        "spreads": {start + i: spreads.get(name, 0) for i, name in enumerate(where)},
        "total": len(table),
        "sure": None if export.lack_of_basis(agent) else int((table["verdict"] == "sure").sum()),
        "note": table.attrs["note"],
    }
