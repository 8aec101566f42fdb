"""Numbers in the text of a .csv file, as spreadsheets, pandas, R and people write them."""

import csv
import io
import re
from collections.abc import Callable

import attrs
import numpy as np

from .arrays import Floats
from .errors import InputError

Row = tuple[int, list[str]]
"""The number of a line, and its cells."""

WORDS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
UNCLEAR = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
"""The mark may stand between thousands."""
GROUPED = re.compile(r"[+-]?\d{1,3}(?P<by>[., '])\d{3}((?P=by)\d{3})*(?!(?P=by))(?P<mark>[.,])\d+")
"""Thousands and decimals both, which leaves no doubt."""
NUMERIC = re.compile(r"[+-]?([.,]?\d[\d.,/ ']*(e[+-]?\d+)?%?|inf|nan)|true|false|yes|no", re.I)


@attrs.frozen
class Sheet:
    """The rows that are not blank, without the columns that are."""

    source: str
    rows: list[Row]
    mark: str | None
    """The decimal mark, if the file shows it."""

    @classmethod
    def of(cls, text: str, source: str) -> "Sheet":
        text = text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")
        lines = [line for line in text.split("\n") if line.strip()]
        common = (s for s in "\t;|, " if 2 * sum(s in x.strip(" ") for x in lines) > len(lines))
        separator = next(common, "\t")
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num} of {source} is not CSV: {error}.") from None
        rows = [(line, cells) for line, cells in rows if any(cells)]
        used = sorted({i for _, cells in rows for i, cell in enumerate(cells) if cell})
        rows = [(line, [cells[i] for i in used if i < len(cells)]) for line, cells in rows]
        plain = filter(NUMERIC.fullmatch, {cell for _, cells in rows for cell in cells})
        marks = {_decimal_mark(cell) for cell in plain} - {None}
        if len(marks) > 1:
            raise InputError(f"{source} has both points and commas as decimal marks. Use points.")
        return cls(source, rows, marks.pop() if marks else "." if separator == "," else None)

    def columns(self, named: Callable[[list[str]], dict[str, int]]) -> dict[str, Floats]:
        """Below the first row in which `named` finds a header, the columns that it picks."""
        for top, (_, header) in enumerate(self.rows[:50]):
            if places := named(header):
                body = [r for r in self.rows[top + 1 :] if r[1] != header and not _remark(r[1])]
                for line, cells in body:
                    if any(cells[len(header) :]):
                        raise InputError(f"Line {line} of {self.source} is longer than the header.")
                return {key: self._column(body, place) for key, place in places.items()}
        return {}

    def matrix(self) -> Floats:
        """The numbers, without titles, a header or labels down the side. One column is a vector."""
        rows = [row for row in self.rows if not _remark(row[1])]
        top = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells)), None)
        if top is None:
            raise InputError(f"There are no rows of numbers in {self.source}.")
        above = [cells for _, cells in rows[:top]]
        body = [row for row in rows[top:] if row[1] not in above]
        places = list(range(max(len(cells) for _, cells in body)))
        headers = [cells for cells in above if len(cells) == len(places) > 1]
        counts = [i for h in headers for i, cell in enumerate(h) if _counts_rows(cell, i)]
        if places[1:] and all(_is_name(cells[0]) for _, cells in body):
            places.remove(0)
        elif counts:
            if (np.diff(self._column(body, counts[0])) != 1).any():
                raise InputError(
                    f"Column {counts[0] + 1} of {self.source} must count the rows in order."
                )
            places.remove(counts[0])
        table = np.column_stack([self._column(body, place) for place in places])
        return table[:, 0] if table.shape[1] == 1 else table

    def _column(self, rows: list[Row], place: int) -> Floats:
        numbers: dict[str, float] = {}
        column = np.zeros(len(rows))
        for i, (line, cells) in enumerate(rows):
            if (cell := cells[place] if place < len(cells) else "") not in numbers:
                try:
                    numbers[cell] = self._number(cell)
                except (ValueError, ZeroDivisionError):
                    found = repr(cell) if cell else "nothing"
                    raise InputError(
                        f"Line {line} of {self.source} has {found} in column {place + 1}, where a "
                        "plain number belongs, such as 0.25 or 1000."
                    ) from None
            column[i] = numbers[cell]
        return column

    def _number(self, cell: str) -> float:
        if cell.lower() in WORDS:
            return WORDS[cell.lower()]
        if cell.endswith("%"):
            return self._number(cell[:-1].strip()) / 100
        if cell.count("/") == 1:
            above, below = cell.split("/")
            return int(above) / int(below)
        if grouped := GROUPED.fullmatch(cell):
            return self._number(cell.replace(grouped["by"], ""))
        other = {".": ",", ",": ".", None: ""}[self.mark]
        if (other in cell) if other else UNCLEAR.fullmatch(cell):
            raise ValueError(cell)
        return float(cell.replace(",", "."))


def _decimal_mark(cell: str) -> str | None:
    if grouped := GROUPED.fullmatch(cell):
        return grouped["mark"]
    marks = re.findall("[.,]", cell)
    return marks[0] if len(marks) == 1 and not UNCLEAR.fullmatch(cell) else None


def _remark(cells: list[str]) -> bool:
    return bool(re.match(r"#(\s|$|[a-z])", cells[0]))


def _counts_rows(heading: str, place: int) -> bool:
    return heading.lower() in ("state", "index", "unnamed: 0") or (place, heading) == (0, "")


def _is_name(cell: str) -> bool:
    return cell[:1].isalpha() and not NUMERIC.fullmatch(cell)


def _is_data(cells: list[str]) -> bool:
    """One number is enough, so that a slip in the first row does not make a header of it. But a
    header may number its columns, as pandas does."""
    counted = any(cells[1:] == [str(n + i) for i in range(len(cells) - 1)] for n in (0, 1))
    if _counts_rows(cells[0], 0) and (counted or cells[0]):
        return False
    return any(map(NUMERIC.fullmatch, cells))
