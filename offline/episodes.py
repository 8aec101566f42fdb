"""Sorts a log's rows into episodes, finds how each one ended, and checks that its rows follow."""

from collections.abc import Mapping

import attrs
import numpy as np
import pandas as pd

from ..core import Bools, Floats, InputError, Ints
from ..support.tabular.columns import DataColumn, Factorized, factorize, is_blank
from .labels import LabelIndex, is_text
from .schema import Schema

MAX_STEPS = 100_000


@attrs.frozen(eq=False)
class Episodes:
    """The episodes, sorted by id, so that the order of the table's rows changes no result."""

    order: Ints | None
    """The row indices, episode after episode; None if the rows are already in that order."""
    is_last: Bools
    """Whether each row, in that order, is its episode's last."""
    truncated: Bools
    """Whether each episode was cut short of its end."""
    notes: tuple[str, ...]

    @classmethod
    def read(cls, columns: Mapping[str, DataColumn], schema: Schema) -> "Episodes":
        """Groups and orders the rows. It refuses a repeated step, and a row after the end."""
        flags = _read_flags(columns, schema)
        ids = columns[schema.episode].ids() if schema.episode else _ids(columns, schema, flags)
        times = _read_times(columns[schema.step]) if schema.step else None
        order = _sort_rows(ids, times)
        ids = ids if order is None else ids[order]
        episodes = cls(order, np.append(ids[1:] != ids[:-1], True), np.zeros(0, bool), ())
        if (longest := episodes.lengths.max()) > MAX_STEPS:
            raise InputError(
                f"{columns[schema.reward].title} has an episode of {longest:,} steps, and the "
                f"limit is {MAX_STEPS:,}. Is {schema.episode!r} the column that tells the episodes "
                "apart?"
            )
        notes = ()
        if schema.step and times is not None:
            notes = episodes._check_steps(columns[schema.step], episodes.sort(times))
        for name, raised in flags.items():
            ends = episodes.sort(raised)[1:] if name == schema.first else episodes.sort(raised)[:-1]
            if (early := ends & ~episodes.is_last[:-1]).any():
                row = episodes.row(early.argmax() + 1)
                raise columns[name].error(row, "this row comes after its episode's end")

        last_rows = episodes.last_rows
        at_end = {name: raised[last_rows] for name, raised in flags.items()}
        if schema.terminated:
            truncated = ~at_end[schema.terminated]
        else:
            truncated = at_end[schema.truncated] if schema.truncated else last_rows < 0
            truncated = truncated | ~at_end[schema.done] if schema.done else truncated
        return attrs.evolve(episodes, truncated=truncated, notes=notes)

    @property
    def lengths(self) -> Ints:
        """The steps of each episode."""
        return np.diff(np.flatnonzero(self.is_last), prepend=-1)

    @property
    def last_rows(self) -> Ints:
        """The place in the table of each episode's last row."""
        return np.flatnonzero(self.is_last) if self.order is None else self.order[self.is_last]

    def sort(self, column: np.ndarray) -> np.ndarray:
        """Returns a column of the table, episode after episode."""
        return column if self.order is None else column[self.order]

    def row(self, place: int | np.integer) -> int:
        """Returns the place in the table of a row of a sorted column."""
        return int(place if self.order is None else self.order[place])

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
        before, after = self.sort(before)[1:], self.sort(after)
        places = np.flatnonzero((before != after[:-1]) & ~self.is_last[:-1])
        rows = places if self.order is None else self.order[places]
        # One of the two may have been float32, unless they are whole numbers.
        close = np.isclose(before[places], after[places], 1e-6 * (before.dtype.kind == "f"), 0)
        if len(places := places[~close & ~is_blank(successor.entries.iloc[rows])]):
            following = self.row(places[0] + 1)
            raise successor.error(
                self.row(places[0]),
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
            raise column.error(self.row(repeated[0]), "its episode has the step {} already")
        if not 0 < len(odd) < np.count_nonzero(~self.is_last) / 2:
            return ()
        return (
            f"The steps skip a number {len(odd):,} times, first at row "
            f"{column.row(self.row(odd[0]))}. If rows are missing, so are rewards.",
        )


def _read_flags(columns: Mapping[str, DataColumn], schema: Schema) -> dict[str, Bools]:
    arguments = dict.fromkeys([schema.terminated, schema.done, schema.first], "terminated")
    return {
        name: columns[name].flags(f". If it does not end episodes, give {argument}=None")
        for name, argument in (arguments | {schema.truncated: "truncated"}).items()
        if name
    }


def _ids(columns: Mapping[str, DataColumn], schema: Schema, flags: dict[str, Bools]) -> Ints:
    """Numbers the episodes of a log without ids, by its flags. With none, each row is one."""
    reward = columns[schema.reward]
    if flags:
        ends = [np.roll(it, -1) if name == schema.first else it for name, it in flags.items()]
        is_last = np.any(ends, axis=0)
        return is_last.cumsum() - is_last
    if schema.next_observation:
        raise InputError(
            f"{reward.title} has {[*schema.next_observation.values()]}, so a row seems to be a "
            "step of a longer episode. Name the column that ends one, with terminated=. If each "
            "row is a whole episode, give next_prefix=None, or --column next_prefix="
        )
    return np.arange(len(reward))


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


def _sort_rows(ids: np.ndarray, times: np.ndarray | None) -> Ints | None:
    """Returns the row indices by episode and then by time, or None if already in that order."""
    in_order = (ids[1:] >= ids[:-1]).all()
    if in_order and (times is None or ((times[1:] >= times[:-1]) | (ids[1:] != ids[:-1])).all()):
        return None
    keys, rows = factorize(ids).codes, len(ids)
    if times is not None:
        ranks, distinct = factorize(times)
        keys = keys * len(distinct) + ranks
    if int(keys.max()) * rows >= 2**62:
        return np.argsort(keys, kind="stable")
    # `sort` is several times quicker than `argsort`, so each key carries its row's index.
    return np.sort(keys * rows + np.arange(rows)) % rows
