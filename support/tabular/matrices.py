"""The numbers of a model in a CSV file: a matrix, or columns under a header."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.spaces.arrays import Floats
from . import parsing
from .columns import DataColumn
from .csv_files import CsvFile


def read_columns(
    path: Path, find_columns: Callable[[list[str]], dict[str, int]]
) -> dict[str, Floats]:
    """Reads the columns of numbers that stand under a known header.

    Args:
        path: a CSV file.
        find_columns: maps names to places in a line, if it is the header; else returns nothing.

    Returns:
        The columns under those names, or nothing if the file has no such header.

    Raises:
        InputError: the file cannot be read, or an entry is no number.
    """
    file = CsvFile(path, lambda cells: len(find_columns(cells)))
    if not (positions := find_columns(file.header)):
        return {}
    cells = _filled_rows(file)
    cells = cells[(cells.iloc[:, : len(file.header)] != file.header).any(axis=1)]
    return dict(zip(positions, _parse(file, cells[[*positions.values()]]).T, strict=True))


def read_matrix(path: Path) -> Floats:
    """Reads a matrix, without its titles, header or labels down the side. One column is a vector.

    Raises:
        InputError: the file cannot be read, or an entry is no number.
    """
    file = CsvFile(path, lambda cells: 0)
    cells = _filled_rows(file)
    cells = cells.loc[:, (cells.to_numpy() != "").any(axis=0)]
    rows = cells.to_numpy()
    top = next((i for i, row in enumerate(rows) if _is_data(row.tolist())), None)
    if top is None:
        raise InputError(f"There are no rows of numbers in {path}.")
    kept = np.arange(len(rows)) >= top
    for heading in rows[:top]:  # Files that were joined repeat their header.
        kept &= (rows != heading).any(axis=1)
    width = 1 + int(np.flatnonzero((rows[kept] != "").any(axis=0))[-1])
    if top and (rows[top - 1, 1 : width + 1] != "").sum() == width > 1:
        width += 1  # The header names a column that has no entries, which is refused below.
    body: pd.DataFrame = cells.drop(index=cells.index[~kept], columns=cells.columns[width:])
    headers = [row[:width] for row in rows[:top] if width > 1 and row[1:width].any()]
    counters = [i for row in headers for i, name in enumerate(row) if _is_index_heading(name, i)]
    if width > 1 and all(map(_is_word, body.iloc[:, 0])):
        body = body.iloc[:, 1:]
    elif counters:
        counter = body.columns[counters[0]]
        if (np.diff(_parse(file, body[[counter]])[:, 0]) != 1).any():
            raise InputError(f"Column {counters[0] + 1} of {path} must count the rows in order.")
        body = body.drop(columns=counter)
    matrix = _parse(file, body)
    return matrix[:, 0] if matrix.shape[1] == 1 else matrix


def _filled_rows(file: CsvFile) -> pd.DataFrame:
    """The cleaned cells of the lines that are neither blank nor a comment."""
    cells = file.cells()
    codes, texts = pd.factorize(cells.to_numpy().ravel())
    texts = np.array(parsing.clean_texts(texts.tolist()), object)
    codes = codes.reshape(cells.shape)
    comments = np.array([bool(re.match(r"#(\s|$|[a-z])", text)) for text in texts], bool)
    kept = (texts != "")[codes].any(axis=1) & ~comments[codes[:, 0]]
    return pd.DataFrame(texts[codes[kept]], cells.index[kept], dtype=object)


def _parse(file: CsvFile, cells: pd.DataFrame) -> Floats:
    """The cells' numbers, among which may be NaN and infinity."""

    def name_cell(place: Any) -> str:
        row, column = divmod(place, cells.shape[1])
        return f"{cells.index[row]}, column {cells.columns[column] + 1}"

    entries = pd.Series(cells.to_numpy().ravel(), dtype=object)
    column = DataColumn(str(file.path), "", "number", entries, file.separator, name_cell)
    texts = column.texts()
    decimal = file.decimal or parsing.find_decimal(texts.values, file.path)
    numbers = attrs.evolve(column, decimal=decimal).parse(texts)
    wrong = np.isnan(numbers) & [text.lower() != "nan" for text in texts.values]
    column.refuse(wrong[texts.codes], "a plain number, such as 0.25 or 1000, is needed, not {}")
    return numbers[texts.codes].reshape(cells.shape)


def _is_index_heading(heading: str, place: int) -> bool:
    """Whether a column under this heading holds the rows' numbers."""
    return heading.lower() in ("state", "index", "unnamed: 0") or (place, heading) == (0, "")


def _is_word(cell: str) -> bool:
    return cell[:1].isalpha() and not parsing.is_number(cell) and cell.lower() != "nan"


def _is_data(cells: list[str]) -> bool:
    """Whether a row is the matrix's first, and not a title or a header.

    One number is enough, so that a slip in the first row does not make a header of it. But a header
    may number its columns, as pandas does.
    """
    counted = any(cells[1:] == [str(n + i) for i in range(len(cells) - 1)] for n in (0, 1))
    if _is_index_heading(cells[0], 0) and (counted or cells[0]):
        return False
    return any(parsing.is_number(cell) or cell.lower() == "nan" for cell in cells)
