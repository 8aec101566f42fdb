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
    """The data for the page's table: the agent's policy `table`, most visited rows first."""
    if not len(table):
        return None
    most_visited = table.sort_values("visits", ascending=False, kind="stable")
    most_visited = most_visited.head(min(MAX_ROWS, MAX_CELLS // len(table.columns)))
    text = export.as_text(most_visited.drop(columns="landmark", errors="ignore"))
    names = list(text.columns)
    state_columns = {
        name: list(text[name]) for name in without_masks(names[: names.index("action")])
    }
    # The page's search finds the nearest row, measuring each real column by its spread.
    spreads = {
        k: rounded(most_visited[k].std())
        for k in state_columns
        if most_visited[k].dtype.kind == "f"
    }
    if len(state_columns) == 1 and most_visited[next(iter(state_columns))].dtype.kind == "i":
        described = state_descriptions(agent, most_visited[next(iter(state_columns))].tolist())
        parts = described[0] if described else {}
        state_columns = {
            key: [str(each[key]) for each in described] for key in parts
        } | state_columns
    action_columns = [(HEADINGS.get(key, key), list(text[key])) for key in ("action", "verdict")]
    first = (
        [*action_columns, *state_columns.items()]
        if len(state_columns) > WIDE
        else [*state_columns.items(), *action_columns]
    )
    rest = [
        (
            HEADINGS.get(key, key),
            list(map(FIGURES[key], most_visited[key]) if key in FIGURES else text[key]),
        )
        for key in ("value", "runner_up", "gap", "visits")
    ]
    headings, columns = zip(*first, *rest, strict=True)
    rows = list(zip(*columns, strict=True))
    sizes = np.cumsum([len(to_json(row)) for row in rows])
    rows = rows[: max(1, int(sizes.searchsorted(MAX_BYTES)))]
    start = len(action_columns) if len(state_columns) > WIDE else 0
    return {
        "columns": headings,
        "rows": rows,
        "state": list(range(start, start + len(state_columns))),
        "spreads": {start + i: spreads.get(name, 0) for i, name in enumerate(state_columns)},
        "total": len(table),
        "sure": None if export.lack_of_basis(agent) else int((table["verdict"] == "sure").sum()),
        "note": table.attrs["note"],
    }
