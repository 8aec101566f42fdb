"""Sorts a log's rows into episodes, finds how each one ended, and checks that its rows follow."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..core import Bools, Floats, InputError, Ints
from ..support.tabular.columns import DataColumn, Factorized, factorize, is_blank
from .labels import LabelIndex, is_text
from .schema import FLAGS

MAX_STEPS = 100_000


class Episodes:
    """The episodes, sorted by id, so that the order of the table's rows changes no result.

    Args:
        roles: the table's column for each role that it has, as in `Schema.roles`.

    Attributes:
        order: indexes a column of the table, to give its entries episode after episode.
        is_last: whether each row, in that order, is its episode's last.
        lengths: the number of steps in each episode.
        truncated: whether each episode was cut short of its end.
        notes: caveats for any estimate from these episodes.

    Raises:
        InputError: an episode is too long, repeats a step, or has a row after its end.
    """

    def __init__(self, roles: Mapping[str, DataColumn]) -> None:
        flags = {role: _read_flag(role, roles[role]) for role in FLAGS if role in roles}
        count = len(roles["reward"])
        ids = roles["episode"].ids() if "episode" in roles else _ids_from_flags(flags, count)
        times = _read_times(roles["step"]) if "step" in roles else None
        self.order = _sort_rows(ids, times)
        self._rows: Any = pd.RangeIndex(count)[self.order]  # The table's row for each sorted one.
        ids = ids[self.order]
        self.is_last = np.append(ids[1:] != ids[:-1], True)
        self.lengths = np.diff(np.flatnonzero(self.is_last), prepend=-1)
        if (longest := self.lengths.max()) > MAX_STEPS:
            raise InputError(
                f"{roles['reward'].title} has an episode of {longest:,} steps, and the limit is "
                f"{MAX_STEPS:,}. Does episode= name the column that tells the episodes apart?"
            )
        self.notes = () if times is None else self._check_steps(roles["step"], times[self.order])
        for role, raised in flags.items():
            ends = raised[self.order][1:] if role == "first" else raised[self.order][:-1]
            if (early := ends & ~self.is_last[:-1]).any():
                row = self._rows[early.argmax() + 1]
                raise roles[role].error(row, "this row comes after its episode's end")

        at_end = {role: raised[self.order][self.is_last] for role, raised in flags.items()}
        ended = at_end.get("done", np.ones(len(self.lengths), bool))
        self.truncated = ~at_end.get("terminated", ended & ~at_end.get("truncated", np.False_))

    def read_next(self, column: DataColumn, successor: DataColumn, labels: Factorized) -> Floats:
        """Checks that each next value is the next row's own, and returns each episode's final one.

        Text stands as its place among the column's `labels`. A blank passes, and gives NaN.
        """
        if is_text(labels.values):
            (codes, texts), index = successor.texts(), LabelIndex(labels.values)
            before = labels.codes
            after = np.array([index.find(text) if text else np.nan for text in texts])[codes]
        else:
            before, after = labels.values[labels.codes], successor.numbers_or_nan()
        before, after = before[self.order][1:], after[self.order]
        places = np.flatnonzero((before != after[:-1]) & ~self.is_last[:-1])
        # One of the two may have been float32, unless they are whole numbers.
        close = np.isclose(before[places], after[places], 1e-6 * (before.dtype.kind == "f"), 0)
        if len(places := places[~close & ~is_blank(successor.entries.iloc[self._rows[places]])]):
            following = self._rows[places[0] + 1]
            raise successor.error(
                self._rows[places[0]],
                f"it is {{}}, but the episode's next row, {column.row(following)}, has "
                f"{column.entry(following)}. If episodes are interleaved, or one starts anew, name "
                "the column that tells them apart with episode=. If the rows do follow each other, "
                "give next_prefix=None, or --column next_prefix=, to leave this column unread",
            )
        return after[self.is_last]

    def _check_steps(self, column: DataColumn, times: np.ndarray) -> tuple[str, ...]:
        """Refuses a repeated step. Returns a note if steps that mostly count up skip a number."""
        odd = np.flatnonzero((times[1:] != times[:-1] + 1) & ~self.is_last[:-1]) + 1
        if len(repeated := odd[times[odd] == times[odd - 1]]):
            raise column.error(self._rows[repeated[0]], "its episode has the step {} already")
        if not 0 < len(odd) < np.count_nonzero(~self.is_last) / 2:
            return ()
        return (
            f"The steps skip a number {len(odd):,} times, first at row "
            f"{column.row(self._rows[odd[0]])}. If rows are missing, so are rewards.",
        )


def _read_flag(role: str, column: DataColumn) -> Bools:
    argument = "truncated" if role == "truncated" else "terminated"
    return column.flags(f". If it does not end episodes, give {argument}=None")


def _ids_from_flags(flags: Mapping[str, Bools], rows: int) -> Ints:
    """Numbers the episodes of a log without ids. With no flags either, each row is one."""
    ends = [np.roll(raised, -1) if role == "first" else raised for role, raised in flags.items()]
    is_last = np.any(ends, axis=0) if ends else np.ones(rows, bool)
    return is_last.cumsum() - is_last


def _read_times(column: DataColumn) -> np.ndarray:
    """Returns numbers that order the steps, from a column of numbers or of dates."""
    entries = column.entries
    if entries.dtype.kind in "imM" and not entries.hasnans:
        return entries.astype(np.int64).to_numpy()
    codes, values = column.labels(check_spelling=False)
    if not is_text(values):
        return values[codes]
    numbers = np.asarray(pd.to_numeric(values, errors="coerce"))
    if (numeric := pd.notna(numbers)).all():
        return numbers[codes]
    dates = pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True)
    if (unread := np.asarray(dates.isna())).any():
        problem = "a number, or a date such as 2025-03-31 14:00, is needed, not {}"
        column.refuse((~numeric if numeric.any() else unread)[codes], problem)
    return dates.tz_localize(None).to_numpy().astype(np.int64)[codes]


def _sort_rows(ids: np.ndarray, times: np.ndarray | None) -> Ints | slice:
    """Returns the rows by episode and then by time; as a slice, if they already stand so."""
    in_order = (ids[1:] >= ids[:-1]).all()
    if in_order and (times is None or ((times[1:] >= times[:-1]) | (ids[1:] != ids[:-1])).all()):
        return slice(None)
    keys, rows = factorize(ids).codes, len(ids)
    if times is not None:
        ranks, distinct = factorize(times)
        keys = keys * len(distinct) + ranks
    if int(keys.max()) * rows >= 2**62:
        return np.argsort(keys, kind="stable")
    # `sort` is several times quicker than `argsort`, so each key carries its row's index.
    return np.sort(keys * rows + np.arange(rows)) % rows
