"""Finds the header of a CSV file, Parquet, JSON lines or a DataFrame, and loads columns by name."""

import contextlib
import csv
import gzip
import itertools
import json
import re
import warnings
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

import attrs
import numpy as np
import pandas as pd

from ...core.errors import InputError, unknown_name_error
from . import parsing
from .columns import ColumnType, DataColumn, find_merged, is_blank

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

CountNames = Callable[[list[str]], int]
"""Says how many cells of a line are names that the table's header would have."""


def count_known(names: Iterable[object]) -> CountNames:
    """Finds the header that has most of these names or, if none has any, the first filled line."""
    known = set(map(parsing.normalize_name, names))
    return lambda cells: any(cells) + len(known.intersection(map(parsing.normalize_name, cells)))


def open_table(source: object, count_names: CountNames) -> "TableReader":
    """Returns the reader for a DataFrame, or for the path of a file: Parquet, JSON lines or CSV.

    Raises:
        InputError: the source is neither, or its header cannot be read.
    """
    if isinstance(source, pd.DataFrame):
        return FrameReader("The DataFrame", list(map(str, source.columns)), source)
    if not isinstance(source, str | Path):
        raise InputError(f"Give a path or a pandas DataFrame, not a {type(source).__name__}.")
    if not (path := Path(source)).is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    if path.suffix.lower() in (".parquet", ".pq"):
        return ParquetReader.open(path)
    if path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson")):
        frame = _read_json_lines(path)
        return FrameReader(f"The JSON file {path}", list(frame.columns), frame)
    return CsvReader.open(path, count_names)


@attrs.frozen(eq=False)
class TableReader:
    """A table whose header is known. Capitals and spaces in a column's name do not matter."""

    title: str
    """The table's name in messages."""
    header: list[str]
    separator: str | None = attrs.field(default=None, kw_only=True)
    row_name: Callable[[Hashable], object] = attrs.field(default=str, kw_only=True)
    names: list[str] = attrs.field(init=False)
    """The header, with each name normalized."""

    @names.default  # pyright: ignore[reportAttributeAccessIssue]
    def _normalize_header(self) -> list[str]:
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

    def read(
        self, types: Mapping[str, ColumnType], decimal: str | None = None
    ) -> dict[str, DataColumn]:
        """Loads some columns, without the rows in which all of them are blank.

        Args:
            types: the columns to load, each with what it holds.
            decimal: the decimal mark. By default, the one that the "number" columns show.

        Raises:
            InputError: a column is missing, the file is damaged, or it has no rows or too many.
        """
        positions = {name: self.position(name) for name in types}
        frame, decimal = self._load({positions[name]: types[name] for name in types}, decimal)
        _check_size(self.title, len(frame))
        blank = np.ones(len(frame), bool)
        for position in reversed(frame.columns):
            if not (blank := blank & is_blank(frame[position])).any():
                break
        if blank.all():
            raise InputError(f"{self.title} has no rows.")
        if blank.any():
            frame = frame.loc[~blank].infer_objects()
        columns = {
            name: DataColumn(self.title, name, kind, frame[positions[name]], self.separator)
            for name, kind in types.items()
        }
        if decimal is None:
            numbers = [c for c in columns.values() if c.type == "number"]
            texts = (c.texts().values for c in numbers if c.entries.dtype.kind == "O")
            decimal = parsing.find_decimal(itertools.chain.from_iterable(texts), self.title)
        more: dict[str, Any] = {"decimal": decimal, "row_name": self.row_name}
        return {name: attrs.evolve(column, **more) for name, column in columns.items()}

    def _load(
        self, types: Mapping[int, ColumnType], decimal: str | None
    ) -> tuple[pd.DataFrame, str | None]:
        """Returns the columns, labelled by position, and the decimal mark if it is known."""
        raise NotImplementedError


def _check_size(title: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{title} has more than {MAX_ROWS:,} rows. Use a sample of its episodes.")


@attrs.frozen(eq=False)
class FrameReader(TableReader):
    """Reads a DataFrame."""

    frame: pd.DataFrame

    def _load(
        self, types: Mapping[int, ColumnType], decimal: str | None
    ) -> tuple[pd.DataFrame, str | None]:
        columns = {position: _without_arrow(self.frame.iloc[:, position]) for position in types}
        return pd.DataFrame(columns, copy=False), decimal


def _without_arrow(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Gives a column that Arrow holds the type that it would get from a Parquet file."""
    if not isinstance(column.dtype, pd.ArrowDtype):
        return column
    import pyarrow

    return pyarrow.array(column).to_pandas(integer_object_nulls=True).set_axis(column.index)


def _read_json_lines(path: Path) -> pd.DataFrame:
    """A line is a row or, if all its values are lists, several. Nested names are joined by dots."""
    rows, line_numbers = [], []
    with _open_text(path) as file:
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


@attrs.frozen(eq=False)
class ParquetReader(TableReader):
    """Reads a Parquet file, with PyArrow."""

    path: Path

    @classmethod
    def open(cls, path: Path) -> "ParquetReader":
        """Reads the header."""
        with _open_parquet(path) as file:
            _check_size(str(path), file.metadata.num_rows)
            return cls(str(path), file.schema_arrow.names, path)

    def _load(
        self, types: Mapping[int, ColumnType], decimal: str | None
    ) -> tuple[pd.DataFrame, str | None]:
        names = [self.header[position] for position in types]
        with _open_parquet(self.path) as file:
            table = file.read(names).select(names)
            # By default pandas makes floats of integers with a gap, and long ids would merge.
            frame = table.to_pandas(
                integer_object_nulls=True, ignore_metadata=True, split_blocks=True
            )
        frame.columns, frame.index = list(types), frame.index + 1
        return frame, decimal


def require_pyarrow(path: str | Path) -> None:
    """Raises an `InputError` that names the extra, unless Parquet can be read and written."""
    try:
        import pyarrow.parquet  # noqa: F401
    except ImportError:
        raise InputError(
            f"{path} is Parquet, which needs pyarrow: install the parquet extra, or use CSV."
        ) from None


@contextlib.contextmanager
def _open_parquet(path: Path) -> Iterator[Any]:
    require_pyarrow(path)
    from pyarrow import ArrowException, parquet

    try:
        with path.open("rb") as file:
            yield parquet.ParquetFile(file)
    except (ArrowException, OSError) as error:
        raise InputError(f"Cannot read {path} as Parquet. {error}") from None


def read_cells(file: TextIO, separator: str, width: int, **options: Any) -> pd.DataFrame:
    """Splits CSV text into `width` columns, with a row for every line, blank or not.

    The cells stay text, unless `options`, which are those of `pandas.read_csv`, say otherwise.
    """
    fixed: dict[str, Any] = {
        "index_col": False,
        "keep_default_na": False,
        "skipinitialspace": True,
        "skip_blank_lines": False,
        "engine": "c",
    }
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        # Otherwise these round floats, and miss a row that is too long at the start of a chunk.
        fixed |= {"float_precision": "round_trip", "low_memory": False}
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
        options = {"dtype": object} | options
        return pd.read_csv(file, sep=separator, names=range(width), **fixed, **options)


@contextlib.contextmanager
def _open_text(path: Path) -> Iterator[TextIO]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except (OSError, EOFError, csv.Error, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}.") from None
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(
            f"{path} has a row with more entries than its header, or an open quote. Counting from "
            f"below the header: {str(error).strip()}"
        ) from None


@attrs.frozen(eq=False)
class CsvReader(TableReader):
    """Reads text with separated cells. Its first lines may declare `sep=;` or `decimal=,`."""

    path: Path
    skipped: int
    """The number of lines above the first row of data: declarations, titles and the header."""
    width: int
    """The most cells on any of the first lines."""
    decimal: str | None
    """The decimal mark, if the file declares one."""

    @classmethod
    def open(cls, path: Path, count_names: CountNames) -> "CsvReader":
        """Finds the separator and the header: the first line with the most known names.

        Without any such line the header is empty, and the separator is one that most lines have.
        """
        with _open_text(path) as file:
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
        separator, line = max(scores, key=scores.__getitem__)
        header = rows[separator][line] if scores[separator, line] else []
        width = max(1, *(len(row) for end, row in rows[separator].items() if end >= line))
        skipped = len(found) + (line if header else 0)
        decimal = declared.get("decimal")
        return cls(str(path), header, path, skipped, width, decimal, separator=separator)

    def cells(self, **options: Any) -> pd.DataFrame:
        """Returns `read_cells` of all below the header, with the line numbers as the index."""
        with _open_text(self.path) as file:
            for _ in range(self.skipped):
                file.readline()
            options = {"nrows": MAX_ROWS + 1} | options
            frame = read_cells(file, self.separator or ",", self.width, **options)
        frame.index += self.skipped + 1
        for position in range(len(self.header) or self.width, self.width):
            if not (blank := is_blank(frame[position])).all():
                line = frame.index[int(blank.argmin())]
                raise InputError(f"Line {line} of {self.title} has more entries than its header.")
        return frame

    def _load(
        self, types: Mapping[int, ColumnType], decimal: str | None
    ) -> tuple[pd.DataFrame, str | None]:
        """Loads text as categories, which keep it as written at the speed of numbers.

        That is slow for a column of many values, so where the first rows show plain numbers it is
        loaded as numbers. If a later entry is no such number, the file is loaded again as text.
        """
        decimal, sample = decimal or self.decimal, self.cells(nrows=SAMPLE_ROWS)
        if len(sample) < SAMPLE_ROWS:
            return sample[list(types)], decimal
        distinct = {p: [text for text in sample[p].unique() if text] for p in types}
        numbers = (text for p in types if types[p] == "number" for text in distinct[p])
        decimal = decimal or parsing.find_decimal(numbers, self.title)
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
        except InputError:
            raise
        except ValueError:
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
