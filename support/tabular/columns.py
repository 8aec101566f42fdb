"""One loaded column of a user's table, read as numbers, flags, labels or ids."""

import itertools
import re
import unicodedata
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.spaces.arrays import Bools, Floats, Ints
from . import parsing

ColumnType = Literal["number", "text", "label", "vector"]
"""A "label" column is read as numbers if that merges no two labels, and otherwise as text. A
"vector" column holds lists that were written as text, such as "[1, 0]"."""

LISTS = list | tuple | np.ndarray
MAX_EXACT = 2**53
"""A float holds every whole number below this."""
MAX_LABELS = 32
"""A column of fractions with more distinct values than this holds measurements."""
NOT_ONE_VALUE = "one value is needed, not {}. Give each part a column or a row"
AMBIGUOUS = (
    "the mark in {} may be a decimal one or stand between thousands. Say which: start the file "
    'with a line "decimal=," or "decimal=." or, for a log, give decimal= or --decimal'
)
_MISSING = re.compile(r"(?i)n/?a|nan|null|-?inf(inity)?|#.*|\\N")


class Factorized(NamedTuple):
    """A column as its distinct values: row i holds `values[codes[i]]`."""

    codes: Ints
    values: np.ndarray


def factorize(values: np.ndarray) -> Factorized:
    """Like `numpy.unique` with its inverse, but counts where the values are small integers."""
    if values.dtype.kind == "i":
        low, high = int(values.min()), int(values.max())
        if high - low < 4 * len(values) + 256:
            # Small numbers serve as codes as they are, which saves a copy.
            shift = 0 if 0 <= low <= high - low else low
            codes = np.subtract(values, shift, dtype=np.int64) if shift else values
            present = np.zeros(high - shift + 1, bool)
            present[codes] = True
            if not present.all():
                codes = (present.cumsum() - 1).take(codes)
            return Factorized(codes.astype(np.int64, copy=False), np.flatnonzero(present) + shift)
    # Hashing is quicker than sorting unless most values are distinct.
    if values.dtype != object and len(np.unique(sample := values[:1000])) > 0.9 * len(sample):
        return Factorized(*np.unique(values, return_inverse=True)[::-1])
    codes, distinct = pd.factorize(values, sort=True)
    return Factorized(codes, np.asarray(distinct))


def factorize_rows(columns: Sequence[Ints], rows: int) -> Factorized:
    """Factorizes the rows of several columns of codes. The values have a column for each."""
    if not columns:
        return Factorized(np.zeros(rows, np.int64), np.zeros((1, 0), np.int64))
    codes = columns[0].astype(np.int64, copy=False)
    for column in columns[1:]:
        if codes.max() + 1 < rows:
            codes = factorize(codes * (int(column.max()) + 1) + column).codes
    examples = np.zeros(codes.max() + 1, np.int64)
    examples[codes] = np.arange(rows)
    return Factorized(codes, np.column_stack([column[examples] for column in columns]))


def as_integers_if_whole(values: np.ndarray) -> np.ndarray:
    """Returns floats as integers if that loses nothing, and any other array as it is."""
    if values.dtype.kind != "f" or (values != values.round()).any():
        return values
    return values.astype(np.int64) if (abs(values) < MAX_EXACT).all() else values


def is_blank(values: "pd.Series[Any]") -> Bools:
    """Whether each entry is missing or empty."""
    if values.dtype.kind == "S":  # A column that was loaded only to see whether it is blank.
        return values.to_numpy() == b""
    blank = values.isna().to_numpy()
    return blank | values.isin([""]).to_numpy() if values.dtype.kind == "O" else blank


def find_merged(texts: Sequence[str], numbers: Floats) -> tuple[int, int] | None:
    """Returns the places of two texts, such as 7.1 and 7.10, that differ only as labels."""
    first: dict[float, int] = {}
    for place in np.flatnonzero(pd.Index(numbers).duplicated(keep=False)).tolist():
        other = first.setdefault(numbers[place], place)
        if _digits(texts[other]) != _digits(texts[place]):
            return other, place
    return None


def _digits(text: str) -> str:
    """Equal for 1000, 1,000 and 1000.0, which programs write for one number."""
    return re.sub(r"[.,]0$|\W", "", unicodedata.normalize("NFKC", text))


@attrs.frozen(eq=False)
class DataColumn:
    """A column as it was stored. Each way to read it refuses a bad entry by row and column."""

    title: str
    """The table's name in messages."""
    name: str
    """Empty if the entries come from several columns, which `row_name` then tells apart."""
    type: ColumnType
    entries: "pd.Series[Any]"
    """The raw entries. The index holds the rows' numbers in the file."""
    separator: str | None = None
    """The CSV file's separator. None for a source whose entries have types."""
    row_name: Callable[[Hashable], object] = str
    """Turns an entry of the index into what messages call the row."""
    decimal: str | None = None
    """The table's decimal mark, if it is declared or its columns of numbers show it."""

    def __len__(self) -> int:
        return len(self.entries)

    def row(self, place: int | np.integer) -> object:
        """The name in messages of the row at this position."""
        return self.row_name(self.entries.index[int(place)])

    def entry(self, place: int | np.integer) -> str:
        """An entry, as messages show it."""
        entries = self.entries.iloc[place : place + 1]
        return "a blank" if is_blank(entries)[0] else repr(entries.tolist()[0])

    def error(self, place: int | np.integer, problem: str) -> InputError:
        """The error for one entry, which the first `{}` in `problem` stands for."""
        problem = problem.replace("{}", self.entry(place), 1)
        column = f", column {self.name!r}" if self.name else ""
        return InputError(f"{self.title}, row {self.row(place)}{column}: {problem}.")

    def refuse(self, where: Bools, problem: str) -> None:
        """Raises the `error` for the first row at which `where` is true, if there is one."""
        if where.any():
            raise self.error(where.argmax(), problem)

    def select(self, rows: Ints) -> "DataColumn":
        """The same column, with only the rows at these places."""
        return attrs.evolve(self, entries=self.entries.iloc[rows])

    def texts(self) -> Factorized:
        """The entries as written, in no particular order. A blank is the empty text."""
        entries = self.entries
        if self.separator is None and entries.dtype.kind == "O":
            self._refuse_containers()
        if isinstance(entries.dtype, pd.CategoricalDtype):
            codes, used = factorize(entries.cat.codes.to_numpy())
            distinct = np.append(entries.cat.categories.to_numpy(object), "")[used].tolist()
        else:
            codes, found = pd.factorize(entries)
            distinct = [*found.tolist(), ""] if (codes < 0).any() else found.tolist()
        texts = parsing.clean_texts(list(map(str, distinct)))
        if texts == distinct and texts.count("") < 2 and codes.min() >= 0:
            return Factorized(codes, np.array(texts, object))
        merged, texts = pd.factorize(np.array(texts, object))
        return Factorized(merged[codes], texts)

    def filled_texts(self, advice: str = "") -> Factorized:
        """Like `texts`, but refuses a blank. `advice` ends that error."""
        texts = self.texts()
        if (blank := texts.values == "").any():
            self.refuse(blank[texts.codes], f"the entry is missing{advice}")
        return texts

    def parts(self) -> list["DataColumn"]:
        """For a column of lists, a flat column for each place in them. Else the column itself."""
        if (parts := self._split()) is None:
            return [self]
        return [attrs.evolve(part, name=f"{self.name}_{i}") for i, part in enumerate(parts)]

    def parse(self, texts: Factorized) -> Floats:
        """The number that each of the distinct `texts` stands for, or NaN.

        Raises:
            InputError: a number can be read in two ways.
        """
        if (decimal := self._decimal(written := texts.values.tolist())) is None:
            doubts = [parsing.is_ambiguous(text, self.separator or ",") for text in written]
            self.refuse(np.take(doubts, texts.codes), AMBIGUOUS)
        return parsing.parse_numbers(written, decimal or ".")

    def numbers_or_nan(self) -> Floats:
        """Each row's number; NaN where it has none."""
        if self.entries.dtype.kind in "biuf":
            return self.entries.to_numpy(float, na_value=np.nan)
        return self.parse(texts := self.texts())[texts.codes]

    def numbers(self, blank: float = np.nan) -> Floats:
        """Each row's number, which must be finite. A blank raises, unless `blank` is given."""
        if not np.isfinite(numbers := self.numbers_or_nan()).all():
            numbers = np.where(is_blank(self.entries), blank, numbers)
            self.refuse(~np.isfinite(numbers), "a finite number is needed, not {}")
        return numbers

    def flags(self, advice: str = "") -> Bools:
        """Whether each row is true. A blank is false. `advice` ends the error for other entries."""
        if self.entries.dtype == bool:
            return self.entries.to_numpy()
        codes, texts = self.texts()
        values = np.array([parsing.parse_flag(text, self.decimal or ".") for text in texts])
        wrong = (values != 0) & (values != 1)
        self.refuse(wrong[codes], f"true or false, or 1 or 0, is needed, not {{}}{advice}")
        return (values == 1)[codes]

    def ids(self) -> np.ndarray:
        """A number for each row, equal only for the same id, and in the ids' own order."""
        entries = self.entries
        if entries.dtype.kind in "iuf" and not entries.hasnans:
            ids = entries.to_numpy()
            if ids.dtype.kind == "f":
                problem = "{} is too long for a float, so ids may have merged. Load them as text"
                self.refuse(~(np.spacing(abs(ids)) <= 1), problem)
            return ids
        codes, texts = self.filled_texts()
        written, decimal = texts.tolist(), self.decimal or "."
        keys: list[Any] = written
        if np.isfinite(parsing.parse_number(min(written), decimal)):
            numbers = parsing.parse_numbers(written, decimal)
            if np.isfinite(numbers).all() and not find_merged(written, numbers):
                return numbers[codes]
            keys = list(zip(np.nan_to_num(numbers, nan=np.inf).tolist(), written, strict=True))
        ranks = np.empty(len(keys), np.int64)
        ranks[sorted(range(len(keys)), key=keys.__getitem__)] = np.arange(len(keys))
        return ranks[codes]

    def labels(self, check_spelling: bool = True) -> Factorized:
        """The distinct entries in order: numbers, flags or text, by the column's `type`.

        Args:
            check_spelling: whether to refuse, in a CSV file, one label in two spellings.
        """
        entries = self.entries
        if self.type == "number":
            codes, values = factorize(self.numbers())
        elif self.type == "label" and entries.dtype.kind in "biufM" and not entries.hasnans:
            codes, values = factorize(entries.to_numpy())
            if values.dtype.kind == "f":
                self.refuse(np.isinf(values)[codes], "a finite number is needed, not {}")
            elif values.dtype.kind == "M":
                values = pd.Index(values).to_numpy(object)
            elif values.dtype.kind in "iu" and abs(values.astype(float)).max() >= MAX_EXACT:
                # They are ids, which would merge as floats. In a CSV file they stay as written.
                values = (values.astype(str) if self.separator else values).astype(object)
        else:
            texts = self.filled_texts()
            if self.type == "label" and all(map(parsing.VECTOR.fullmatch, texts.values)):
                raise self.error(0, f"{{}} may be a label or a vector. {self._ask('vector')}")
            typed_text = self.separator is None and isinstance(entries.iloc[0], str)
            as_text = self.type == "text" or typed_text
            merged, values = factorize(texts.values if as_text else self._infer_labels(texts))
            if check_spelling and not as_text and self.separator and values.dtype == object:
                self._check_spelling(texts)
            codes = merged[texts.codes]
        return Factorized(codes, as_integers_if_whole(values))

    def _ask(self, kind: ColumnType) -> str:
        return (
            f'Say which is meant: types={{"{self.name}": "{kind}"}} or "text", or '
            f"--type {self.name}={kind}"
        )

    def _decimal(self, texts: list[str]) -> str | None:
        """The table's decimal mark or else, unless commas separate the cells, this column's."""
        if self.decimal or self.separator in (None, ","):
            return self.decimal
        return min(parsing.decimal_marks(texts), default=None)

    def _split(self) -> list["DataColumn"] | None:
        entries, kind = self.entries, "label" if self.type == "vector" else self.type
        if isinstance(entries.iloc[0], LISTS):
            rows = [x if isinstance(x, LISTS) and np.iterable(x) else [x] for x in entries]
        elif self.type == "vector":
            codes, texts = self.texts()
            self.refuse(np.array(["{" in text for text in texts])[codes], NOT_ONE_VALUE)
            rows = map(list(map(parsing.parse_vector, texts)).__getitem__, codes)
        else:
            return None
        columns = (
            attrs.evolve(self, type=kind, entries=pd.Series(it, entries.index), separator=None)
            for it in itertools.zip_longest(*rows)
        )
        return [part for column in columns for part in column.parts()] or None

    def _refuse_containers(self) -> None:
        if pd.api.types.infer_dtype(self.entries).startswith(("mixed", "unknown")):
            scalar = self.entries.map(pd.api.types.is_scalar).to_numpy(bool)
            self.refuse(~scalar, NOT_ONE_VALUE)

    def _infer_labels(self, texts: Factorized) -> np.ndarray:
        """The distinct texts as flags or as numbers, if all are and none merge; else as text."""
        written = texts.values.tolist()
        if all(text.lower() in ("true", "false") for text in written):
            return np.array([text.lower() == "true" for text in written])
        # As a label, 3/4 may be a date and "no" a country.
        if not all("/" not in t and not t.isalpha() and parsing.is_number(t) for t in written):
            return texts.values
        if not (abs(numbers := self.parse(texts)) < MAX_EXACT).all():
            return texts.values
        if not (pair := find_merged(written, numbers)):
            return numbers
        doubt = f"{{}} and {written[pair[0]]!r} are one number but two labels"
        error = self.error((texts.codes == pair[1]).argmax(), f"{doubt}. {self._ask('number')}")
        if len(written) > MAX_LABELS:
            raise error
        warnings.warn(f"{error} They are kept as text.", stacklevel=5)
        return texts.values

    def _check_spelling(self, texts: Factorized) -> None:
        """Raises for a missing value or word among numbers, or for two spellings of one label."""
        codes, written = texts.codes, texts.values.tolist()
        advice = f'. If it is meant so, give types={{"{self.name}": "text"}}'
        numbers = parsing.parse_numbers(written, self._decimal(written) or ".")
        words = ~np.isfinite(numbers)
        gaps = all(map(_MISSING.fullmatch, texts.values[words])) and not words.all()
        has_decimals = any(
            x % 1 and "/" not in t
            for x, t in zip(numbers[~words], texts.values[~words], strict=True)
        )
        if gaps or (has_decimals and words.mean() < 0.5):
            self.refuse(words[codes], f"a number is needed, not {{}}{advice}")
        spellings: dict[str, str] = {}
        for code in np.argsort(-np.bincount(codes), kind="stable").tolist():
            usual = spellings.setdefault(parsing.normalize_spelling(written[code]), written[code])
            if usual != written[code]:
                problem = f"{{}} is written {usual!r} elsewhere. Spell it in one way{advice}"
                self.refuse(codes == code, problem)


Columns = dict[str, DataColumn]
"""Loaded columns, by name."""
