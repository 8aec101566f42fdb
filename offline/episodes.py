"""Sorts a table's rows into episodes, and finds how each one ended."""

import attrs
import numpy as np
import pandas as pd

from ..core import InputError
from ..core.arrays import Bools, Ints
from .numbering import numbered
from .sheets import Sheet

MAX_STEPS = 100_000


@attrs.frozen(eq=False)
class Episodes:
    """In the order of their names, so that the order of the rows changes no result."""

    order: Ints | None
    """The rows, episode after episode; None if they stand so already."""
    lengths: Ints
    last_rows: Ints
    truncated: Bools
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        sheet: Sheet,
        episode: str | None,
        step: str | None,
        terminated: str | None,
        truncated: str | None,
    ) -> "Episodes":
        flags = {name: sheet.flags(name) for name in (terminated, truncated) if name}
        owners = _owners(sheet, episode, list(flags.values()))
        times = _times(sheet, step) if step else None
        order = _order(owners, times)
        if order is not None:
            owners, times = owners[order], None if times is None else times[order]
        last = np.append(owners[1:] != owners[:-1], True)
        ends = np.flatnonzero(last)
        lengths = np.diff(ends, prepend=-1)
        if lengths.max() > MAX_STEPS:
            raise InputError(
                f"{sheet.title} has an episode of {lengths.max():,} steps, and the limit is "
                f"{MAX_STEPS:,}. Is {episode!r} the column that tells the episodes apart?"
            )

        def row(place: int | np.integer) -> int:
            return int(place if order is None else order[place])

        notes = []
        if step and times is not None:
            odd = np.flatnonzero((times[1:] != times[:-1] + 1) & ~last[:-1]) + 1
            if len(repeated := odd[times[odd] == times[odd - 1]]):
                raise sheet.fault(row(repeated[0]), step, "its episode has the step {} already")
            if 0 < len(odd) < (len(last) - len(ends)) / 2:
                notes.append(
                    f"The steps skip a number {len(odd):,} times, first at row "
                    f"{sheet.frame.index[row(odd[0])]}. If rows are missing, so are rewards."
                )
        for name, raised in flags.items():
            if (early := (raised if order is None else raised[order]) & ~last).any():
                problem = "this row comes after its episode's end"
                raise sheet.fault(row(early.argmax() + 1), name, problem)
        last_rows = ends if order is None else order[ends]
        if terminated:
            cut = ~flags[terminated][last_rows]
        else:
            cut = flags[truncated][last_rows] if truncated else np.zeros(len(ends), bool)
        return cls(order, lengths, last_rows, cut, tuple(notes))

    def arranged(self, column: np.ndarray) -> np.ndarray:
        return column if self.order is None else column[self.order]


def _owners(sheet: Sheet, name: str | None, flags: list[Bools]) -> Ints:
    if name is None:
        ends = np.any(flags, axis=0) if flags else np.ones(len(sheet.frame), bool)
        return ends.cumsum() - ends
    if not sheet.has(name):
        raise InputError(
            f"{sheet.title} has no column {name!r}, only {sheet.header}. Name the one that tells "
            "the episodes apart. If each row is an episode, give episode=None, or --column episode="
        )
    if (column := sheet.column(name)).dtype == np.int64:
        return column.to_numpy()
    return sheet.labels(name, strict=False)[0]


def _times(sheet: Sheet, name: str) -> np.ndarray:
    if (column := sheet.column(name)).dtype in (np.int64, np.int32):
        return column.to_numpy()
    codes, values = sheet.labels(name, strict=False)
    if values.dtype.kind in "iuf":
        return values[codes]
    dates = pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True)
    if (unread := np.asarray(dates.isna())).any():
        numeric = np.asarray(pd.notna(pd.to_numeric(values, errors="coerce")))
        if numeric.all():
            return np.array(values.tolist(), np.longdouble)[codes]
        problem = "a number, or a date such as 2025-03-31 14:00, is needed, not {}"
        sheet.refuse((~numeric if numeric.any() else unread)[codes], name, problem)
    return dates.tz_localize(None).to_numpy().astype(np.int64)[codes]


def _order(owners: Ints, times: np.ndarray | None) -> Ints | None:
    in_place = owners[1:] >= owners[:-1]
    if times is None:
        return None if in_place.all() else np.argsort(owners, kind="stable")
    if in_place.all() and ((times[1:] >= times[:-1]) | (owners[1:] != owners[:-1])).all():
        return None
    ranks, distinct = numbered(times)
    keys, rows = numbered(owners)[0] * len(distinct) + ranks, len(owners)
    if int(keys.max()) * rows >= 2**62:
        return np.argsort(keys, kind="stable")
    # Sorting numbers is several times quicker than sorting places, so each carries its place.
    return np.sort(keys * rows + np.arange(rows)) % rows
