"""Reads a policy from a table: typed by its user, exported by an agent, or made by `improve`."""

import itertools
import json
import re
import warnings
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core import Bools, InputError, Ints
from ..support.tabular.columns import (
    Columns,
    ColumnType,
    DataColumn,
    Factorized,
    factorize_rows,
    is_blank,
)
from ..support.tabular.parsing import normalize_name, normalize_spelling, parse_numbers
from ..support.tabular.reader import TableReader, open_table
from .labels import LabelIndex, as_hashable, is_text
from .log import Log
from .matching import UNKNOWN_ACTION, match_actions, match_columns

WILDCARD = "*"
RANGE = re.compile(r"\[([^,]+),([^,]+)\)")
ACTION_COLUMNS = ("action", "action_name", "runner_up", "runner_up_name", "all_actions", "ranking")

Distribution = dict[Hashable, float]


def read_policy_table(log: Log, source: str | Path | pd.DataFrame) -> list[Distribution]:
    """Returns the table's probabilities in each of the log's contexts.

    A row holds an observation and then an `action`, perhaps with its `probability`; or else a
    probability under each action's name. An entry of the observation is a value, a range
    `[low, high)`, or `*`. The rows with the same entries make a *rule*. Of the rules that fit a
    context, that with the fewest `*` counts.
    """
    if isinstance(source, pd.DataFrame):
        source = source.map(_as_file_entry)
    table = open_table(source, [*log.columns, *log.axis_names, "action"])
    names = _observation_columns(log, table)
    others = set(table.names) - set(map(normalize_name, names))
    types: dict[str, ColumnType] = dict.fromkeys(names, "text")
    columns = table.read({**types, **_action_columns(log, others)})
    observed, rows = [columns.pop(name) for name in names], len(next(iter(columns.values())))
    entries = [column.filled_texts(f". For any value, write {WILDCARD}") for column in observed]
    rules = factorize_rows([texts.codes for texts in entries], rows).codes
    first_rows = np.unique(rules, return_index=True)[1]
    labels = _match_names(log, columns)
    distributions = _read_distributions(log, columns, labels, rules)
    chosen = _choose_rules(log, [column.select(first_rows) for column in observed], distributions)
    _report_gaps(log, table, np.flatnonzero(chosen < 0))

    unknown: Distribution = {UNKNOWN_ACTION: 1.0}
    answers = [distributions[rule] if rule >= 0 else unknown for rule in chosen.tolist()]
    if log.masks is not None and "ranking" in columns and table.has("verdict"):
        # Where its action is illegal, an agent goes down its ranking, and then through the rest.
        rankings = _read_json(columns["ranking"].select(first_rows), list)
        rest = [*labels.values(), *log.action_index.labels]
        for context in np.flatnonzero(chosen >= 0):
            ranked = (labels.get(it, it) for it in map(as_hashable, rankings[chosen[context]]))
            options = itertools.chain(answers[context], ranked, rest)
            legal = (it for it in options if log.masks[context, log.action_index.find(it)])
            answers[context] = {next(legal, UNKNOWN_ACTION): 1.0}
    return answers


def _as_file_entry(entry: object) -> object:
    """Returns an entry as a file would hold it: an action of several parts becomes JSON."""
    return entry if pd.api.types.is_scalar(entry) else json.dumps(as_hashable(entry))


def _choose_rules(log: Log, observed: list[DataColumn], distributions: list[Distribution]) -> Ints:
    """Returns the rule that counts in each context, or -1. The columns have a row for each rule."""
    wildcards = np.zeros(len(distributions), np.int64)
    boxes = np.zeros((len(distributions), len(observed), 2), np.int64)
    for axis, column in enumerate(observed):
        texts = column.texts()
        wildcards += (texts.values == WILDCARD)[texts.codes]
        boxes[:, axis] = _label_ranges(log, axis, column, texts)[texts.codes]
    chosen = np.full(len(log.codes), -1)
    for contexts, fitting in _match_boxes(log.codes[:, : len(observed)], boxes):
        best, *equals = fitting[wildcards[fitting] == wildcards[fitting].min()]
        if rivals := [rule for rule in equals if distributions[rule] != distributions[best]]:
            rows = sorted(observed[0].entries.index[[best, rivals[0]]].tolist())
            where = log.describe(contexts[0])
            raise InputError(f"{observed[0].title}: rows {rows} disagree at {where}.")
        chosen[contexts] = best
    return chosen


def _observation_columns(log: Log, table: TableReader) -> list[str]:
    """The table's observation columns: those named as in the log, or else those before `action`."""
    first = next(iter(table.names), None)
    if first in ("landmark", "cell") and first not in map(normalize_name, log.columns):
        raise InputError(
            f"{table.title} shows samples or cells of a policy, not what it does at each "
            "observation. Give the run's folder, or the agent, as the policy."
        )
    found = [match_columns(names, table.header) for names in (log.axis_names, log.columns)]
    places = [place if place >= 0 else other for place, other in zip(*found, strict=True)]
    if set(places) == {-1} and table.has("action") and table.position("action") == len(places):
        return table.header[: len(places)]
    pairs = zip(log.columns, places, strict=True)
    return [name if place < 0 else table.header[place] for name, place in pairs]


def _action_columns(log: Log, present: set[str]) -> dict[str, ColumnType]:
    """The columns that say what to do: one for each action's probability, or those of actions."""
    named = [str(action) for action in log.actions if normalize_name(action) in present]
    if named and "action" not in present:
        return dict.fromkeys(named, "number")
    types: dict[str, ColumnType] = {name: "text" for name in ACTION_COLUMNS if name in present}
    if "probability" in present:
        types["probability"] = "number"
    return {**types, "action": "text"}


def _label_ranges(log: Log, axis: int, column: DataColumn, texts: Factorized) -> Ints:
    """For each distinct entry, the run of the log's labels that it fits, as (first, beyond)."""
    labels, runs = log.labels[axis], np.zeros((len(texts.values), 2), np.int64)
    if is_text(labels) and normalize_name(column.name) == normalize_name(log.axis_names[axis]):
        labels = np.arange(len(labels))  # An agent of this log knows text by its number.
    index = LabelIndex(labels if is_text(labels) else ())
    spellings = {normalize_spelling(str(label)): label for label in index.labels}
    numbers = np.zeros(len(runs)) if is_text(labels) else column.parse(texts)
    for code, (text, number) in enumerate(zip(texts.values, numbers, strict=True)):
        if text == WILDCARD:
            runs[code] = 0, len(labels)
        elif is_text(labels):
            if (place := index.find(text)) >= 0:
                runs[code] = place, place + 1
            elif usual := spellings.get(normalize_spelling(text)):
                column.refuse(texts.codes == code, f"{{}} is written {usual!r} in the log")
            else:
                message = f"{column.title}: the log has no {column.name} {text!r}."
                warnings.warn(message, stacklevel=5)
        elif np.isfinite(number):
            slack = 1e-7 * abs(number) if number % 1 else 0  # One side may have been float32.
            runs[code, 0] = labels.searchsorted(number - slack)
            runs[code, 1] = labels.searchsorted(number + slack, "right")
        else:
            found = RANGE.fullmatch(text)
            low, high = parse_numbers([it.strip() for it in found.groups()]) if found else (0, 0)
            if not low < high:
                problem = f"a number, a range such as [0, 5) or {WILDCARD} is needed, not {{}}"
                column.refuse(texts.codes == code, problem)
            runs[code] = labels.searchsorted([low, high])
    return runs


def _match_boxes(points: Ints, boxes: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Yields groups of points, each with the boxes `[box, axis, (first, beyond)]` that hold it.

    It halves the groups until no box cuts through one, which is far less work than every pair.
    """
    pending = [(np.arange(len(points)), np.arange(len(boxes)))]
    while pending:
        group, candidates = pending.pop()
        codes, (low, high) = points[group], boxes[candidates].transpose(2, 0, 1)
        least, most = codes.min(axis=0), codes.max(axis=0)
        touching: Bools = ((low <= most) & (high > least) & (low < high)).all(axis=1)
        cutting = ((low > least) | (high <= most))[touching]
        if cutting.any():
            axis = cutting.sum(axis=0).argmax()
            borders = np.append(low[touching, axis], high[touching, axis])
            borders = np.sort(borders[(borders > least[axis]) & (borders <= most[axis])])
            below = codes[:, axis] < borders[len(borders) // 2]
            pending += [(group[half], candidates[touching]) for half in (below, ~below)]
        elif touching.any():
            yield group, candidates[touching]


def _report_gaps(log: Log, table: TableReader, missing: Ints) -> None:
    if not len(missing):
        return
    gap = (
        f"{table.title} has no row for {len(missing):,} of the log's {len(log.codes):,} "
        f"observations, such as {log.describe(missing[0])}."
    )
    # An agent's own table, which has verdicts, lists only the states that the agent has met.
    if len(missing) == len(log.codes) or not table.has("verdict"):
        raise InputError(
            f"{gap} A row with {WILDCARD} in each column of them would cover the rest."
        )
    warnings.warn(f"{gap} The interval allows for any action there.", stacklevel=5)


def _read_distributions(
    log: Log, columns: Columns, labels: dict[Hashable, Hashable], rules: Ints
) -> list[Distribution]:
    """Returns the probabilities of each rule. `labels` turns the table's actions into the log's."""
    if "action" in columns:
        column, one_row_each = columns["action"], "probability" in columns
        column.refuse(is_blank(column.entries), "the action is missing")
        actions = [labels.get(action, action) for action in _elements(log, columns, "action")]
        given = columns["probability"].numbers() if one_row_each else np.ones(len(rules))
        rows = [{action: p} for action, p in zip(actions, given.tolist(), strict=True)]
    else:
        actions = [as_hashable(action) for action in log.actions if str(action) in columns]
        matrix = np.transpose([column.numbers(blank=0) for column in columns.values()])
        rows = [dict(zip(actions, row, strict=True)) for row in matrix.tolist()]
        column, one_row_each = next(iter(columns.values())), False
    distributions: list[Distribution] = [{} for _ in range(rules.max() + 1)]
    for place, (rule, row) in enumerate(zip(rules.tolist(), rows, strict=True)):
        earlier = distributions[rule]
        if earlier not in ({}, row) and not (one_row_each and row.keys().isdisjoint(earlier)):
            raise column.error(place, "an earlier row says otherwise for this observation")
        earlier |= row
    return distributions


def _match_names(log: Log, columns: Columns) -> dict[Hashable, Hashable]:
    """Returns how the log writes each action that the table gives a name, in the agent's order."""
    names: dict[Hashable, str] = {}
    for role in ("action", "runner_up"):
        if role in columns and f"{role}_name" in columns:
            codes, texts = columns[f"{role}_name"].texts()
            names |= zip(_elements(log, columns, role), texts[codes], strict=True)
    names.pop(UNKNOWN_ACTION, None)
    if "all_actions" in columns:
        listed = _read_json(columns["all_actions"], lambda it: {as_hashable(a): n for a, n in it})
        names = max(listed, key=len) or names  # Only one row has the list.
    labels = match_actions(log, [*names], [*names.values()]) if names else []
    return dict(zip(names, labels, strict=True))


def _elements(log: Log, columns: Columns, role: str) -> list[Hashable]:
    """Returns each row's action: text, a number, or the parts of a list or dictionary in JSON."""
    texts, logged = columns[role].texts(), log.action_index.labels
    numbers = np.full(len(texts.values), np.nan)
    if "action_name" in columns or not any(isinstance(action, str) for action in logged):
        numbers = columns[role].parse(texts)

    def parse(text: str, number: float) -> Hashable:
        if np.isfinite(number) and abs(number) < 2**53:
            return number if number % 1 else int(number)
        try:
            return as_hashable(json.loads(text)) if text[0] in "[{" else text
        except (ValueError, IndexError):
            return text or UNKNOWN_ACTION

    distinct = list(map(parse, texts.values, numbers.tolist()))
    return [distinct[code] for code in texts.codes.tolist()]


def _read_json(column: DataColumn, convert: Callable[[list[Any]], Any]) -> list[Any]:
    """Returns what `convert` makes of the list that each row holds. A blank is an empty list."""
    (codes, texts), found = column.texts(), []
    for code, text in enumerate(texts):
        try:
            found.append(convert(json.loads(text or "[]")))
        except (TypeError, ValueError):
            column.refuse(codes == code, "a list as `export` writes it is needed, not {}")
    return [found[code] for code in codes.tolist()]
