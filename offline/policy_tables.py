"""A policy as a table: typed by hand, exported by an agent, or proposed by `improve`."""

import json
import re
import warnings
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from ..core import InputError
from ..core.arrays import Bools, Ints
from . import entries
from .entries import key, plain_name
from .log import Log, is_text
from .numbering import combined
from .sheets import Sheet

ANY = "*"
RANGE = re.compile(r"\[([^,]+),([^,]+)\)")

Answer = dict[Hashable, float]
UNKNOWN: Answer = {...: 1.0}


def read_policy(log: Log, source: Any) -> Iterator[Answer]:
    """The probabilities in each of the log's situations.

    A row holds an observation and then an `action`, perhaps with its `probability`; or else a
    probability under each action's name. An entry of the observation is a value, a range
    `[low, high)`, or `*`. Of the rows that fit, those with the fewest `*` count.
    """
    sheet = Sheet.read(source, [*log.columns, "action"])
    names = _observation_columns(log, sheet)
    columns = [_entries(sheet, name) for name in names]
    rules, patterns = combined([codes for codes, _ in columns], len(sheet.frame))
    answers = _answers(log, sheet, rules)
    stars, tests = np.zeros(len(patterns), np.int64), []
    for axis, (_, texts) in enumerate(columns):
        stars += np.array([text == ANY for text in texts])[patterns[:, axis]]
        tests.append(_fits(log, axis, sheet, names[axis], texts))

    chosen = np.full(len(log.codes), -1)
    first_rows = np.unique(rules, return_index=True)[1]
    for situations, fitting in _match(log, tests, patterns):
        best = fitting[stars[fitting] == stars[fitting].min()]
        if other := next((rule for rule in best if answers[rule] != answers[best[0]]), None):
            rows = sorted(sheet.frame.index[first_rows[[best[0], other]]].tolist())
            raise InputError(f"{sheet.title}: rows {rows} disagree at {log.name(situations[0])}.")
        chosen[situations] = best[0]
    if len(missing := np.flatnonzero(chosen < 0)):
        gap = (
            f"{sheet.title} has no row for {len(missing):,} of the log's {len(chosen):,} "
            f"observations, such as {log.name(missing[0])}."
        )
        # An agent's own table, which has verdicts, lists only the states that the agent has met.
        if len(missing) == len(chosen) or not sheet.has("verdict"):
            raise InputError(f"{gap} A row with {ANY} in each column of them would cover the rest.")
        warnings.warn(f"{gap} The interval allows for any action there.", stacklevel=4)
    return (answers[rule] if rule >= 0 else UNKNOWN for rule in chosen)


def _observation_columns(log: Log, sheet: Sheet) -> list[str]:
    """Those with the log's names; or else, in their order, those before `action`."""
    header = list(map(plain_name, sheet.header))
    if header[0] in ("landmark", "cell") and header[0] not in map(plain_name, log.columns):
        raise InputError(
            f"{sheet.title} shows samples or cells of a policy, not what it does at each "
            "observation. Give the run's folder, or the agent, as the policy."
        )
    names = [
        next(filter(sheet.has, (f"{name}_observed", axis_name)), name)
        for name, axis_name in zip(log.columns, log.axis_names, strict=True)
    ]
    before = sheet.header[: header.index("action")] if "action" in header else []
    if not all(map(sheet.has, names)):
        named = any(map(sheet.has, names))
        return before if len(before) == len(names) and not named else names
    return names


def _entries(sheet: Sheet, name: str) -> tuple[Ints, list[str]]:
    codes, texts = sheet.texts(name)
    blank = np.array([not text for text in texts])[codes]
    sheet.refuse(blank, name, f"the entry is missing. For any value, write {ANY}")
    return codes, texts


def _fits(log: Log, axis: int, sheet: Sheet, name: str, texts: list[str]) -> Ints:
    """For each distinct entry, the run of the log's labels that it fits, as (first, beyond)."""
    labels, runs = log.labels[axis], np.zeros((len(texts), 2), np.int64)
    if is_text(labels) and name == log.axis_names[axis]:  # The table of an agent of this log.
        labels = np.arange(len(labels))
    values, codes = sheet.parsed(name)
    places = {key(x): place for place, x in enumerate(labels)} if is_text(labels) else {}
    spellings = {entries.spelling(x): x for x in places if isinstance(x, str)}
    for entry, (text, value) in enumerate(zip(texts, values, strict=True)):
        found, problem = key(text), None
        if text == ANY:
            runs[entry] = 0, len(labels)
        elif found in places:
            runs[entry] = places[found], places[found] + 1
        elif places:
            if usual := spellings.get(entries.spelling(text)):
                problem = f"{{}} is written {usual!r} in the log"
            else:
                warnings.warn(f"{sheet.title}: the log has no {name} {text!r}.", stacklevel=5)
        elif np.isfinite(value := found if text.isalpha() and found in (0, 1) else value):
            slack = 1e-7 * abs(value) if value % 1 else 0  # One side may have been float32.
            runs[entry] = (
                labels.searchsorted(value - slack),
                labels.searchsorted(value + slack, "right"),
            )
        elif ends := _range(text):
            runs[entry] = labels.searchsorted(ends)
        else:
            problem = f"a number, a range such as [0, 5) or {ANY} is needed, not {{}}"
        if problem:
            sheet.refuse(codes == entry, name, problem)
    return runs


def _range(text: str) -> list[float] | None:
    if not (found := RANGE.fullmatch(text)):
        return None
    low, high = entries.numbers([end.strip() for end in found.groups()], ".")
    return [low, high] if low < high else None


def _match(log: Log, runs: list[Ints], patterns: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Groups of situations, each with the patterns that fit them, found by halving the groups."""
    spans = [runs[axis][patterns[:, axis]] for axis in range(len(runs))]
    boxes = np.stack(spans, axis=1) if spans else np.zeros((1, 0, 2), np.int64)
    pending = [(np.arange(len(log.codes)), np.arange(len(patterns)))]
    while pending:
        situations, fitting = pending.pop()
        codes, low, high = log.codes[situations, : len(runs)], *boxes[fitting].transpose(2, 0, 1)
        least, most = codes.min(axis=0), codes.max(axis=0)
        touching: Bools = ((low <= most) & (high > least) & (low < high)).all(axis=1)
        partly = ((low > least) | (high <= most))[touching]
        if partly.any():
            axis = partly.sum(axis=0).argmax()
            borders = np.append(low[touching, axis], high[touching, axis])
            borders = np.sort(borders[(borders > least[axis]) & (borders <= most[axis])])
            below = codes[:, axis] < borders[len(borders) // 2]
            pending += [(situations[half], fitting[touching]) for half in (below, ~below)]
        elif touching.any():
            yield situations, fitting[touching]


def _answers(log: Log, sheet: Sheet, rules: Ints) -> list[Answer]:
    """For each distinct observation of the table."""
    answers: list[Answer] = [{} for _ in range(rules.max() + 1)]
    if not sheet.has("action") and any(sheet.has(str(action)) for action in log.actions):
        columns = {key(it): sheet.numbers(str(it), 0) for it in log.actions if sheet.has(str(it))}
        rows = [
            dict(zip(columns, row, strict=True))
            for row in np.transpose([*columns.values()]).tolist()
        ]
        name, adding = next(filter(sheet.has, map(str, log.actions))), False
    else:
        worded = any(isinstance(key(action), str) for action in log.actions)
        name = "action_name" if worded and sheet.has("action_name") else "action"
        codes, texts = sheet.texts(name)
        sheet.refuse(np.array([not text for text in texts])[codes], name, "the action is missing")
        numbers = sheet.parsed(name)[0]
        actions = [
            _action(t) if np.isnan(x) else key(x) for t, x in zip(texts, numbers, strict=True)
        ]
        adding = sheet.has("probability")
        chances = sheet.numbers("probability") if adding else np.ones(len(rules))
        rows = [{actions[code]: p} for code, p in zip(codes, chances.tolist(), strict=True)]
    for place, (rule, row) in enumerate(zip(rules.tolist(), rows, strict=True)):
        if answers[rule] not in ({}, row) and not (adding and row.keys().isdisjoint(answers[rule])):
            raise sheet.fault(place, name, "an earlier row says otherwise for this observation")
        answers[rule] |= row
    return answers


def _action(text: str) -> Hashable:
    try:
        return key(json.loads(text) if text[0] in "[{" else text)
    except ValueError:
        return key(text)
