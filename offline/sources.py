"""Loads the wanted columns of a CSV file, a Parquet file or a DataFrame."""

import csv
import glob
import gzip
import itertools
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from ..core import InputError
from . import entries
from .entries import plain_name

MAX_ROWS = 100_000_000
TITLE_LINES = 100
"""How far down a CSV file its header may stand."""

Wanted = Callable[[str, list[str]], bool]
"""Whether to load a column, from its plain name and those of all."""
Loaded = tuple[str, list[str], pd.DataFrame, str | None]
"""The fields of a `Sheet`."""


def load(source: object, needed: Sequence[str], wanted: Wanted) -> Loaded:
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, wanted)
    if not isinstance(source, str | Path):
        raise InputError(f"Give a path or a pandas DataFrame, not a {type(source).__name__}.")
    if not (path := Path(source)).is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    if path.suffix.lower() in (".parquet", ".pq"):
        return _from_parquet(path, wanted)
    return _from_csv(path, needed, wanted)


def _check_size(title: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{title} has more than {MAX_ROWS:,} rows. Use a sample of its episodes.")


def _places(header: list[str], wanted: Wanted) -> list[int]:
    names = list(map(plain_name, header))
    return [place for place, name in enumerate(names) if wanted(name, names)]


def _from_frame(frame: pd.DataFrame, wanted: Wanted) -> Loaded:
    header = [str(name) for name in frame.columns]
    places = _places(header, wanted)
    _check_size("The DataFrame", len(frame))
    return "The DataFrame", header, frame.iloc[:, places].set_axis(places, axis=1), None


def _from_parquet(path: Path, wanted: Wanted) -> Loaded:
    import duckdb

    try:
        with duckdb.cursor() as connection:
            table = connection.read_parquet(glob.escape(str(path.resolve())))
            _check_size(str(path), len(table))
            places = _places(table.columns, wanted) or [0]
            columns = table.project(", ".join(f"#{place + 1}" for place in places)).fetchnumpy()
            header = table.columns
    except duckdb.Error as error:
        raise InputError(f"Cannot read {path} as Parquet. {error}") from None
    frame = pd.DataFrame(dict(zip(places, columns.values(), strict=True)), copy=False)
    frame.index += 1
    return str(path), header, frame, None


def _from_csv(path: Path, needed: Sequence[str], wanted: Wanted) -> Loaded:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            above, separator, header = _header(list(itertools.islice(file, TITLE_LINES)), needed)
            file.seek(0)
            for _ in range(above + 1):
                file.readline()
            with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
                frame = pd.read_csv(
                    file,
                    sep=separator,
                    names=range(len(header)),
                    index_col=False,
                    dtype=object,
                    keep_default_na=False,
                    na_values=[""],
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    nrows=MAX_ROWS + 1,
                )
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, or Parquet.") from None
    except (OSError, EOFError, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise InputError(
            f"{path} has a row with more entries than its header, or an open quote. Counting from "
            f"below the header: {str(error).strip()}"
        ) from None
    frame.index += above + 2
    _check_size(str(path), len(frame))
    return str(path), header, frame[_places(header, wanted)], separator


def _header(lines: list[str], needed: Sequence[str]) -> tuple[int, str, list[str]]:
    """The first line that names most of the columns: its place, its separator and its names."""
    names = set(map(plain_name, needed))
    readings = [
        (above, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for above, line in enumerate(lines or ["\n"])
        for separator in ",;\t|"
    ]
    above, separator, header = max(
        readings, key=lambda it: (len(names & set(map(plain_name, it[2]))), -it[0], len(it[2]))
    )
    return above, separator, [entries.tidy(name) for name in header] or [""]
