"""Finds the separator and the header of a CSV file, and loads its cells as they were written."""

import csv
import itertools
import re
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ..files import open_text
from . import parsing
from .columns import ColumnType, find_merged, is_blank

MAX_ROWS = 100_000_000
TITLE_LINES = 100
"""How far down a CSV file its header may stand."""
SAMPLE_ROWS = 5000
"""The number of rows of a CSV file that are sampled to choose the quickest way to load it."""
MAX_CATEGORIES = 50
"""With more distinct values than this in those rows, whole numbers are loaded as bytes."""
MAX_FRACTIONS = 500
"""With more distinct values than this, fractions are measurements, which pandas may parse."""
SEPARATORS = "\t;,| "
"""In order of preference."""
_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,18}")
"""An integer with no leading zero, so that different texts have different values."""
OPTIONS: dict[str, Any] = {
    "dtype": object,
    "nrows": MAX_ROWS + 1,
    "index_col": False,
    "keep_default_na": False,
    "skipinitialspace": True,
    "skip_blank_lines": False,
}
"""For `pandas.read_csv`."""
if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
    # Otherwise these versions round floats, and miss a row that is too long at a chunk's start.
    OPTIONS |= {"float_precision": "round_trip", "low_memory": False}

Loaded = tuple[pd.DataFrame, str | None]
"""Some columns, labelled by their places in the header, and the decimal mark if it is known."""
CountNames = Callable[[list[str]], int]
"""Says how many cells of a line are names that the table's header would have."""


class CsvFile:
    """Text with separated cells. Its first lines may declare `sep=;` or `decimal=,`.

    The header is the first line with the most names that `count_names` knows. Without any such
    line it is empty, and the separator is one that most lines have.

    Attributes:
        skipped: the number of lines above the first row of data: declarations, titles, the header.
        width: the most cells on any of the first lines.
        decimal: the decimal mark, if the file declares one.
    """

    def __init__(self, path: Path, count_names: CountNames) -> None:
        with open_text(path) as file:
            lines = list(itertools.islice(file, TITLE_LINES))
            found = list(itertools.takewhile(bool, map(parsing.DECLARATION.fullmatch, lines)))
            declared = {k: v for it in found if it for k, v in it.groupdict().items() if v}
            lines = lines[len(found) :] or [""]
            filled = [line.strip(" \n") for line in lines if line.strip()]
            usual = [s for s in SEPARATORS if 2 * sum(s in line for line in filled) > len(filled)]
            # Spaces separate only if nothing else does, or a title could pass for a header.
            separators = dict.fromkeys(declared.get("sep") or [*usual[:1], *SEPARATORS.strip(" ")])
            rows = {s: _split(lines, s) for s in separators}
        scores = {(s, i): count_names(row) for s in rows for i, row in rows[s].items()}
        self.separator, line = best = max(scores, key=scores.__getitem__)
        self.header = rows[self.separator][line] if scores[best] else []
        self.width = max(1, *(len(row) for end, row in rows[self.separator].items() if end >= line))
        self.skipped = len(found) + (line if self.header else 0)
        self.path, self.decimal = path, declared.get("decimal")

    def cells(self, **options: Any) -> pd.DataFrame:
        """Returns a row for every line below the header, blank or not, indexed by line number.

        The cells stay text, unless `options`, which are those of `pandas.read_csv`, say otherwise.
        """
        strict = warnings.catch_warnings(action="error", category=pd.errors.ParserWarning)
        with open_text(self.path) as file, strict:
            for _ in range(self.skipped):
                file.readline()
            options = OPTIONS | options
            try:
                frame = pd.read_csv(file, sep=self.separator, names=range(self.width), **options)
            except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
                raise InputError(
                    f"{self.path} has a row with more entries than its header, or an open quote. "
                    f"Counting from below the header: {str(error).strip()}"
                ) from None
        frame.index += self.skipped + 1
        for position in range(len(self.header) or self.width, self.width):
            if not (blank := is_blank(frame[position])).all():
                line = frame.index[int(blank.argmin())]
                raise InputError(f"Line {line} of {self.path} has more entries than its header.")
        return frame

    def load(self, types: Mapping[int, ColumnType], decimal: str | None) -> Loaded:
        """Loads text as categories, which keep it as written at the speed of numbers.

        That is slow for a column of many values, so where the first rows show plain numbers it is
        loaded as numbers. If a later entry is no such number, the file is loaded again as text.
        """
        decimal, sample = decimal or self.decimal, self.cells(nrows=SAMPLE_ROWS)
        if len(sample) < SAMPLE_ROWS:
            return sample[list(types)], decimal
        distinct = {p: [text for text in sample[p].unique() if text] for p in types}
        numbers = (text for p in types if types[p] == "number" for text in distinct[p])
        decimal = decimal or parsing.find_decimal(numbers, self.path)
        varied = [p for p in types if len(distinct[p]) > MAX_CATEGORIES]
        integers = [p for p in varied if all(map(_PLAIN_INTEGER.fullmatch, distinct[p]))]
        many = [p for p in varied if len(distinct[p]) > MAX_FRACTIONS]
        measured = [p for p in many if p not in integers and types[p] != "text"]
        shown = parsing.decimal_marks(text for p in measured for text in distinct[p][:100])
        mark = decimal or ("." if self.separator == "," else min(shown, default=""))
        fractions = [p for p in measured if mark and _are_plain_fractions(distinct[p], mark)]

        # Every column is loaded, because with `usecols` pandas accepts a row that is too long.
        as_text: dict[int, Any] = dict.fromkeys(range(self.width), "S1")
        as_text |= {p: object if p in many else "category" for p in types}
        quick = as_text | dict.fromkeys(integers, "S20") | dict.fromkeys(fractions, float)
        try:
            blanks = {p: [""] for p in fractions}
            frame = self.cells(dtype=quick, decimal=mark or ".", na_values=blanks)
            parsed = {p: _parse_integers(frame[p]) if p in integers else frame[p] for p in types}
            return pd.DataFrame(parsed, frame.index, copy=False), decimal
        except ValueError:  # If the file itself is at fault, this raises the same error again.
            return self.cells(dtype=as_text)[list(types)], decimal


def _split(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The cells of each row, by the number of its last line. A quoted cell may span lines."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return {reader.line_num: list(map(parsing.clean_text, row)) for row in reader}  # noqa: B035


def _are_plain_fractions(texts: list[str], mark: str) -> bool:
    """Whether all are short enough for a float, have no marks but `mark`, and none merge."""
    plain = re.compile(rf"-?(0|[1-9]\d{{0,14}})([{mark}]\d+)?([eE][-+]?\d+)?")
    if not all(map(plain.fullmatch, texts)):
        return False
    return not find_merged(texts, np.array([text.replace(mark, ".") for text in texts], float))


def _parse_integers(column: "pd.Series[Any]") -> Any:
    """Turns bytes into integers. Unless all are blank or a `_PLAIN_INTEGER`, raises ValueError.

    pandas would make one number of the ids 7 and 007, and NumPy's conversion is four times slower.
    """
    texts = np.ascontiguousarray(column, "S20")
    longest = int(np.strings.str_len(texts).max())
    digits = texts.view(np.uint8).reshape(len(texts), -1)[:, : max(longest, 2)].T.copy()
    present, values = digits != 0, np.zeros(len(texts), np.uint64)
    digits -= ord("0")
    digits *= present
    for digit, factor in zip(digits, present * np.uint8(9) + np.uint8(1), strict=True):
        values *= factor
        values += digit
    padded = (digits[0] == 0) & present[1]
    if longest > 19 or digits.max() > 9 or padded.any() or values.max() >= 2**63:
        raise ValueError("not plain integers")
    values = values.view(np.int64)
    return values if present[0].all() else pd.arrays.IntegerArray(values, ~present[0])
