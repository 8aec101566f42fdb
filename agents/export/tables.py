"""The policy as a table: a DataFrame, CSV text or HTML. pandas is imported only when needed."""

import csv
import html
import io
import json
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core import Floats, InputError, Ints
from ...core.components import display_name
from ...envs.gymnasium.normalization import Normalization
from ...support.tabular.parsing import escape_text, is_number
from ...support.text import plain, short, short_range
from ..normalization import normalization_of
from .cells import in_own_units, landmarks_of, ranges_of, visited
from .decisions import Decisions, decisions_at, decisions_in
from .naming import axis_columns, names
from .values import ReadableAgent, has_own_cells
from .verdicts import lack_of_basis

if TYPE_CHECKING:
    from pandas import DataFrame

Columns = dict[str, Any]
SHOWN = 20
"""The number of rows in a notebook's display of an agent."""


def policy_table(agent: ReadableAgent) -> "DataFrame":
    """List the policy: where, what to do there, and how sure that is.

    Args:
        agent: A `MonteCarloAgent`.

    Returns:
        A row for each visited state or cell. `attrs["note"]` holds what a reader should know of
        this table, or nothing.
    """
    try:
        return _table(agent, normalization_of(agent.env))[0]
    except InputError as error:
        note = f"Observations are as the wrappers show them. {error}"
        return _table(agent, Normalization(), note)[0]


def csv_text(agent: ReadableAgent) -> str:
    """The table with every digit. Under masks, a further column ranks the actions of each row."""
    import pandas as pd

    def entry(value: object) -> str:
        if isinstance(value, str):
            return escape_text(value)
        if isinstance(value, pd.Interval):
            return f"[{plain(value.left)}, {plain(value.right)})"
        return "" if pd.isna(value) is True else json.dumps(plain(value))  # pyright: ignore[reportCallIssue, reportArgumentType]

    (table, decisions), text = _table(agent, normalization_of(agent.env)), io.StringIO()
    columns = [[entry(name), *map(entry, table[name])] for name in table]
    if agent.settings.masks:
        columns.append(["ranking", *map(json.dumps, _rankings(decisions))])
    called = names(agent)
    needs_labels = agent.settings.masks or any(map(is_number, called.actions))
    if len(table) and called.labelled and needs_labels:  # To match a log that holds only labels.
        pairs = [[plain(agent.actions.nth(n)), label] for n, label in enumerate(called.actions)]
        columns.append(["all_actions", json.dumps(pairs), *[""] * (len(table) - 1)])
    csv.writer(text).writerows(zip(*columns, strict=True))
    return text.getvalue()


def _rows(agent: ReadableAgent, normalization: Normalization) -> tuple[Columns, Decisions, str]:
    """The columns that say where each row of the table is, the decisions there, and a note."""
    cells = visited(agent)
    if (ranges := ranges_of(agent, cells)) is not None:
        order = np.lexsort(ranges[:, ::-1, 0].T)
        low, high = ranges[order].transpose(2, 0, 1)
        columns = _axis_columns(agent, in_own_units(ranges[order], normalization))
        points = np.where(low == high, low, np.nan)
        return columns, decisions_in(agent, cells[order], points), ""
    if (points := landmarks_of(agent)) is not None:
        points = points[decisions_at(agent, points).known]
        columns, own = {"landmark": np.arange(1, len(points) + 1)}, normalization.undo(points)
        columns |= _axis_columns(agent, np.stack([own, own], axis=-1))
        note = "Each row is the policy at one of many possible points."
        note += " Its visits are the steps that were taken near there." * agent.task.linear
        return columns, decisions_at(agent, points), note
    note = f"The discretizer {display_name(agent.discretizer)} does not say what its cells hold."
    if not has_own_cells(agent):
        note += " Each row is one cell's opinion; the agent acts on a mean of several."
    return {"cell": cells}, decisions_in(agent, cells), note


def _table(
    agent: ReadableAgent, normalization: Normalization, remark: str = ""
) -> tuple["DataFrame", Decisions]:
    """The policy table, with a remark at the end of its note, and the decisions that it lists."""
    import pandas as pd

    columns, decisions, note = _rows(agent, normalization)
    top, (second, second_values) = decisions.state_values, _runners_up(decisions)
    columns |= _action_columns(agent, "action", decisions.actions) | {"value": top}
    columns |= _action_columns(agent, "runner_up", second) | {"gap": top - second_values}
    columns["visits"] = decisions.visits.round().astype(np.int64)
    frame, reason = pd.DataFrame(columns | {"verdict": decisions.verdicts}), lack_of_basis(agent)
    doubt = reason and f"There is no basis for calling an action sure: {reason}."
    frame.attrs["note"] = " ".join(filter(None, [note, doubt, remark]))
    return frame, decisions


def _runners_up(decisions: Decisions) -> tuple[Ints, Floats]:
    """For each row, the second best action and its value; -1 and NaN if there is none."""
    others = decisions.scores.copy()
    others[np.arange(len(others)), decisions.actions] = -np.inf
    exists = np.isfinite(values := others.max(axis=1))
    return np.where(exists, others.argmax(axis=1), -1), np.where(exists, values, np.nan)


def _rankings(decisions: Decisions) -> list[list[object]]:
    """For each row, the actions that have a value, the best first. `act` takes the first legal."""
    agent, values = decisions.agent, decisions.usable_values
    elements = [plain(agent.actions.nth(number)) for number in range(agent.actions.count)]
    orders = np.argsort(-values, axis=1, kind="stable").tolist()
    lengths = np.isfinite(values).sum(axis=1).tolist()
    return [[elements[a] for a in order[:n]] for order, n in zip(orders, lengths, strict=True)]


def _axis_columns(agent: ReadableAgent, ranges: Floats) -> Columns:
    """For each axis, a column of intervals or, if every range is one value, of numbers."""
    import pandas as pd

    columns = {}
    for axis, name in enumerate(axis_columns(agent)):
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


def _action_columns(agent: ReadableAgent, column: str, numbers: Ints) -> Columns:
    """A column of actions, and one of their labels if they have any. -1 stands for none."""
    import pandas as pd

    columns: Columns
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
    """Prepare a policy table for display.

    Args:
        table: Rows of `policy_table`.

    Returns:
        The same as short strings, unescaped, with labels in place of actions.
    """
    import pandas as pd

    def text(entry: Any) -> str:
        if isinstance(entry, pd.Interval):
            return short_range(entry.left, entry.right)
        return "" if pd.isna(entry) is True else short(entry)

    labels = {"action_name": "action", "runner_up_name": "runner_up"}
    if "action_name" in table:
        table = table.drop(columns=list(labels.values())).rename(columns=labels)
    return pd.DataFrame({name: list(map(text, table[name])) for name in table}, index=table.index)


def as_html(agent: ReadableAgent) -> str:
    """What a notebook shows for an agent.

    Args:
        agent: A `MonteCarloAgent`.

    Returns:
        HTML with its components and its most visited states.
    """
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
