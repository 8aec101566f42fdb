"""The policy as a table. pandas is imported only when one is asked for."""

import html
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.components import display_name
from .naming import distinct, names, short, short_range
from .places import landmarks_of, ranges_of, visited
from .subject import Subject, overlaps, read
from .verdicts import VERDICTS, judge, lack_of_basis, scores

if TYPE_CHECKING:
    from pandas import DataFrame

OWN_COLUMNS = (
    *("cell", "landmark", "action", "action_name", "value"),
    *("runner_up", "runner_up_name", "gap", "visits", "verdict"),
)
SHOWN = 20
"""Rows, in a notebook's display of an agent."""


def policy_table(agent: Subject) -> "DataFrame":
    """A row for each visited state or cell: where it is, what to do there, and how sure that is.

    `attrs["note"]` holds what a reader should know of this table, or nothing.
    """
    import pandas as pd

    table, name, cells, notes = agent.table, display_name(agent.discretizer), visited(agent), []
    ranges = ranges_of(agent, cells)
    if ranges is None and (rows := landmarks_of(agent)) is not None:
        values, counts = read(agent, rows)
        rows, values, counts = (array[counts.any(axis=1)] for array in (rows, values, counts))
        shared = np.array([agent.cells_of_row(row) for row in rows], np.int64)
        visits = table.visits[shared].mean(axis=-1).round() if len(rows) else np.zeros(0)
        cells = shared.ravel() if not overlaps(agent) else None
        where = {"landmark": np.arange(1, len(rows) + 1)}
        where |= _axis_columns(agent, np.stack([rows, rows], axis=-1))
        notes.append(f"Each row is the policy at one point: {name} has no ranges to list.")
    else:
        if ranges is None:
            where = {"cell": cells}
            notes.append(f"The discretizer {name} does not say what its cells hold.")
            if overlaps(agent):
                notes.append("Each row is one cell's opinion; the agent acts on a mean of several.")
        else:
            order = np.lexsort(ranges[:, ::-1, 0].T)
            cells, where = cells[order], _axis_columns(agent, ranges[order])
        values, counts, visits = table.values[cells], table.counts[cells], table.visits[cells]

    ranked, each = scores(agent, values, counts), np.arange(len(values))
    best = ranked.argmax(axis=1)
    top, ranked[each, best] = ranked[each, best], -np.inf
    second = np.where(np.isfinite(ranked).any(axis=1), ranked.argmax(axis=1), -1)
    top[np.isinf(top)] = np.nan
    frame = pd.DataFrame(
        where
        | _action_columns(agent, "action", best)
        | {"value": top}
        | _action_columns(agent, "runner_up", second)
        | {
            "gap": np.where(second < 0, np.nan, top - values[each, second]),
            "visits": visits.astype(np.int64),
            "verdict": np.array(VERDICTS, object)[judge(agent, cells, values, counts, best)],
        }
    )
    if reason := lack_of_basis(agent):
        notes.append(f"There is no basis for calling an action sure: {reason}.")
    frame.attrs["note"] = " ".join(notes)
    return frame


def _axis_columns(agent: Subject, ranges: Floats) -> dict[str, Any]:
    import pandas as pd

    columns = {}
    for axis, name in enumerate(distinct(names(agent).axes, OWN_COLUMNS, "_observed")):
        low, high = ranges[:, axis].T
        discrete = agent.task.axes.discrete[axis]
        whole = discrete and (abs(ranges[:, axis]) < 2**53).all() and not (low % 1).any()
        if (low < high).any():
            high = np.where(low < high, high, low + 1 if discrete else np.nextafter(low, np.inf))
            ends = np.array([low, high], np.int64 if whole else float)
            columns[name] = pd.arrays.IntervalArray.from_arrays(*ends, closed="left")
        else:
            columns[name] = low.astype(np.int64) if whole else low
    return columns


def _action_columns(agent: Subject, column: str, numbers: Ints) -> dict[str, Any]:
    """The number -1 stands for no action."""
    import pandas as pd

    columns: dict[str, Any]
    used, which = np.unique(numbers, return_inverse=True)
    elements = [agent.actions.nth(number) if number >= 0 else None for number in used]
    if isinstance(agent.actions.nth(0), int):
        columns = {column: pd.array(elements, "Int64" if None in elements else "int64")[which]}
    else:
        columns = {column: np.fromiter(elements, object, len(elements))[which]}
    if (called := names(agent)).labelled:
        columns[f"{column}_name"] = np.array([*called.actions, None], object)[numbers]
    return columns


def as_text(table: "DataFrame") -> "DataFrame":
    """Rows of a policy table as short strings, unescaped, with labels in place of actions."""
    import pandas as pd

    def text(entry: Any) -> str:
        if isinstance(entry, pd.Interval):
            return short_range(entry.left, entry.right)
        return "" if pd.isna(entry) is True else short(entry)

    labels = {"action_name": "action", "runner_up_name": "runner_up"}
    if "action_name" in table:
        table = table.drop(columns=list(labels.values())).rename(columns=labels)
    return pd.DataFrame({name: list(map(text, table[name])) for name in table}, index=table.index)


def as_html(agent: Subject) -> str:
    """What a notebook shows for an agent: what it is made of, and its most visited states."""
    table = policy_table(agent)
    tally = ", ".join(f"{n:,} {verdict}" for verdict, n in table["verdict"].value_counts().items())
    shown = as_text(table.nlargest(SHOWN, "visits").sort_index())
    lines = [f"{len(table):,} rows: {tally}." if len(table) else "It has learned nothing yet."]
    lines += [f"These are the {SHOWN} most visited."] * (len(table) > SHOWN)
    # The classes keep a notebook from reading $x$ as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><code>{html.escape(repr(agent))}</code></p>'
        f"<p>{html.escape(' '.join([*lines, table.attrs['note']]).strip())}</p>"
        f"{shown.to_html(index=False, border=0) if len(table) else ''}</div>"
    )
