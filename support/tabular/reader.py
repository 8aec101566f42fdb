"""Opens a DataFrame, or a file of CSV, Parquet or JSON lines, and loads its columns by name."""

import contextlib
import importlib.util
import itertools
import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ...core.errors import InputError, unknown_name_error
from ..files import open_text
from . import parsing
from .columns import Columns, ColumnType, DataColumn, is_blank
from .csv_files import MAX_ROWS, CsvFile, Loaded


def open_table(source: object, names: Iterable[object]) -> "TableReader":
    """Returns the reader for a DataFrame, or for the path of a file: Parquet, JSON lines or CSV.

    A CSV file's header is the line that has most of the `names` or else the first filled line.

    Raises:
        InputError: the source is neither, or its header cannot be read.
    """
    if isinstance(source, pd.DataFrame):
        return open_frame("The DataFrame", source)
    if not isinstance(source, str | Path):
        raise InputError(f"Give a path or a pandas DataFrame, not a {type(source).__name__}.")
    if not (path := Path(source)).is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    if path.suffix.lower() in (".parquet", ".pq"):
        return _open_parquet(path)
    if path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson")):
        return open_frame(f"The JSON file {path}", _read_json_lines(path))
    known = set(map(parsing.normalize_name, names))
    file = CsvFile(path, lambda row: any(row) + len(known & set(map(parsing.normalize_name, row))))
    return TableReader(str(path), file.header, file.load, file.separator)


@attrs.frozen(eq=False, slots=False)
class TableReader:
    """A table whose header is known. Capitals and spaces in a column's name do not matter."""

    title: str
    """The table's name in messages."""
    header: list[str]
    load: Callable[[Mapping[int, ColumnType], str | None], Loaded]
    """From the types of the wanted columns, by place, and the decimal mark that the user gave."""
    separator: str | None = None
    row_name: Callable[[Hashable], object] = str

    @cached_property
    def names(self) -> list[str]:
        """The header, with each name normalized."""
        return list(map(parsing.normalize_name, self.header))

    def has(self, name: str) -> bool:
        """Whether the table has a column of this name."""
        return parsing.normalize_name(name) in self.names

    def position(self, name: str) -> int:
        """Returns a column's place in the header, which must name it exactly once."""
        if not (count := self.names.count(key := parsing.normalize_name(name))):
            error = unknown_name_error("column", name, filter(None, self.header))
            raise InputError(f"{self.title}: {error}")
        if count > 1:
            raise InputError(f"{self.title} has {count} columns called {name!r}.")
        return self.names.index(key)

    def read(self, types: Mapping[str, ColumnType], decimal: str | None = None) -> Columns:
        """Loads some columns, without the rows in which all of them are blank.

        Args:
            types: the columns to load, each with what it holds.
            decimal: the decimal mark. By default, the one that the "number" columns show.

        Raises:
            InputError: a column is missing, the file is damaged, or it has no rows or too many.
        """
        positions = {name: self.position(name) for name in types}
        frame, decimal = self.load({positions[name]: types[name] for name in types}, decimal)
        _check_size(self.title, len(frame))
        blank = np.ones(len(frame), bool)
        for position in reversed(frame.columns):
            if not (blank := blank & is_blank(frame[position])).any():
                break
        if blank.all():
            raise InputError(f"{self.title} has no rows.")
        if blank.any():
            frame = frame.loc[~blank].infer_objects()
        make = partial(DataColumn, self.title, separator=self.separator, row_name=self.row_name)
        columns = {name: make(name, kind, frame[positions[name]]) for name, kind in types.items()}
        if decimal is None:
            numbers = [c for c in columns.values() if c.type == "number"]
            texts = (c.texts().values for c in numbers if c.entries.dtype.kind == "O")
            decimal = parsing.find_decimal(itertools.chain.from_iterable(texts), self.title)
        return {name: attrs.evolve(column, decimal=decimal) for name, column in columns.items()}


def open_frame(title: str, frame: pd.DataFrame) -> TableReader:
    """Returns the reader for a DataFrame, which messages call `title`."""

    def load(types: Mapping[int, ColumnType], decimal: str | None) -> Loaded:
        columns = {position: frame.iloc[:, position] for position in types}
        for position, column in columns.items():
            if isinstance(column.dtype, pd.ArrowDtype):
                columns[position] = _from_arrow(column).set_axis(frame.index)
        return pd.DataFrame(columns, copy=False), decimal

    return TableReader(title, list(map(str, frame.columns)), load)


def require_pyarrow(path: str | Path) -> None:
    """Raises an `InputError` that names the extra, unless Parquet can be read and written."""
    if not importlib.util.find_spec("pyarrow"):
        raise InputError(f"{path} is Parquet, which needs pyarrow: install the parquet extra.")


def _check_size(title: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{title} has more than {MAX_ROWS:,} rows. Use a sample of its episodes.")


def _from_arrow(column: Any) -> "pd.Series[Any]":
    """By default pandas makes floats of integers with a gap, and long ids would merge."""
    import pyarrow

    return pyarrow.table([column], ["entries"])[0].to_pandas(integer_object_nulls=True)


def _open_parquet(path: Path) -> TableReader:
    require_pyarrow(path)
    from pyarrow import ArrowException, parquet

    @contextlib.contextmanager
    def opened() -> Iterator[Any]:
        try:
            with path.open("rb") as file:
                yield parquet.ParquetFile(file)
        except (ArrowException, OSError) as error:
            raise InputError(f"Cannot read {path} as Parquet. {error}") from None

    def load(types: Mapping[int, ColumnType], decimal: str | None) -> Loaded:
        with opened() as file:
            table = file.read([header[position] for position in types])
        frame = pd.DataFrame({p: _from_arrow(table[header[p]]) for p in types}, copy=False)
        frame.index += 1
        return frame, decimal

    with opened() as file:
        _check_size(str(path), file.metadata.num_rows)
        return TableReader(str(path), header := file.schema_arrow.names, load)


def _read_json_lines(path: Path) -> pd.DataFrame:
    """A line is a row or, if all its values are lists, several. Nested names are joined by dots."""
    rows, line_numbers = [], []
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            try:
                record = json.loads(line) if line.strip() else {}
                values = list(record.values())
                batch = all(type(value) is list for value in values)
                parts = zip(*values, strict=True) if batch else [values]
                rows += (dict(zip(record, part, strict=True)) for part in parts)
            except (ValueError, AttributeError, RecursionError):
                raise InputError(
                    f"Line {number} of {path} is not a JSON object that holds a row, or lists of "
                    'equal length. From pandas, save with to_json(orient="records", lines=True).'
                ) from None
            line_numbers += [number] * (len(rows) - len(line_numbers))
            _check_size(str(path), len(rows))
    return pd.json_normalize(rows).set_axis(line_numbers)
