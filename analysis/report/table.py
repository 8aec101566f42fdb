"""The policy table, cut to the rows that fit in a page, as page/decisions.js reads it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ...agents import readable
from ...conformance.exact import model_of
from ...core import Floats
from .episodes import Played
from .rendering import rounded, to_json
from .states import States

MAX_ROWS, MAX_CELLS, MAX_BYTES = 20_000, 200_000, 1_500_000
WIDE = 6
"""With more columns for the state, the action and the verdict come before them."""
MAX_ENDINGS = 2000
NEGLIGIBLE = 1e-6
"""A gap below this share of the value is shown as 0."""


def table_of(states: States, table: pd.DataFrame, episodes: list[Played]) -> dict[str, Any]:
    """The data for the page's table: the agent's policy `table`, most visited rows first."""
    agent, axes = states.agent, states.agent.task.axes
    shown = table.sort_values("visits", ascending=False, kind="stable")
    shown = shown.head(min(MAX_ROWS, MAX_CELLS // len(table.columns)))
    where = shown.loc[:, :"action"].drop(columns=["landmark", "action"], errors="ignore")
    text = readable.as_text(shown.loc[:, "action":])
    replies = list(map(agent.actions.number, shown["action"])) if states.board else []
    state = states.columns(where, replies)
    choice = [("best action", text["action"]), ("verdict", text["verdict"])]
    start = len(choice) if len(state) > WIDE else 0
    headings, columns = zip(
        *choice[:start],
        *state.items(),
        *choice[start:],
        ("value", map(rounded, shown["value"])),
        ("runner-up", text["runner_up"]),
        ("gap", map(rounded, shown["gap"] * (shown["gap"] > NEGLIGIBLE * shown["value"].abs()))),
        ("visits", shown["visits"].tolist()),
        strict=True,
    )
    rows = list(zip(*columns, strict=True))
    sizes = np.cumsum([len(to_json(row)) for row in rows])
    places = dict(enumerate(state, start))

    def as_rows(observations: Iterable[Floats]) -> list[dict[int, str]]:
        """Other states, by the table's column numbers; none if its states are not exact."""
        if not (axes.discrete.all() and states.points(where) is not None):
            return []
        found = states.columns(states.frame(observations))
        return [dict(zip(places, x, strict=False)) for x in zip(*found.values(), strict=True)]

    # The page's search finds the nearest row, measuring each real column by its spread.
    spreads = where.select_dtypes(float).std().to_dict()
    return {
        "columns": headings,
        "rows": rows[: max(1, int(sizes.searchsorted(MAX_BYTES)))],
        "state": list(places),
        "spreads": {n: rounded(spreads.get(name, 0)) for n, name in places.items()},
        "corners": as_rows([axes.low, axes.high]),
        "endings": as_rows(_endings(states, episodes)[:MAX_ENDINGS]),
        "total": len(table),
        "sure": None if readable.lack_of_basis(agent) else int((table["verdict"] == "sure").sum()),
        "note": table.attrs["note"],
    }


def _endings(states: States, episodes: list[Played]) -> Floats:
    """The observations on which episodes are known to end."""
    rows = [episode.final for episode in episodes if episode.steps[-1].terminated]
    if (model := model_of(states.agent.env)) is not None:
        rows += list(model.observations[~model.live])
    return np.unique(np.reshape(rows, (-1, len(states.agent.task.axes))), axis=0)
