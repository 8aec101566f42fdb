"""A user's table, from CSV, Parquet or a DataFrame, with its columns found by name."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..core.arrays import Bools, Floats, Ints
from ..core.errors import InputError, unknown_name_error
from . import entries
from .entries import plain_name
from .numbering import numbered
from .sources import Wanted, load


@attrs.frozen(eq=False, slots=False)
class Sheet:
    """The index of `frame` holds what its owner calls each row."""

    title: str
    header: list[str]
    frame: pd.DataFrame
    """Of the columns that were wanted, by their place in the header."""
    separator: str | None
    """Of a CSV file, whose entries are all text."""

    @classmethod
    def read(cls, source: Any, needed: Sequence[str], wanted: Wanted = lambda *_: True) -> "Sheet":
        """The header is the line that names what is `needed`."""
        sheet = cls(*load(source, needed, wanted))
        frame = sheet.frame
        if frame.shape[1] and (blank := frame[frame.columns[-1]].isna()).any():
            blank &= frame.isna().all(axis=1)
            sheet = attrs.evolve(sheet, frame=frame.loc[~blank])
        if not len(sheet.frame):
            raise InputError(f"{sheet.title} has no rows.")
        return sheet

    def has(self, name: str) -> bool:
        return plain_name(name) in map(plain_name, self.header)

    def column(self, name: str) -> "pd.Series[Any]":
        places = [i for i, given in enumerate(self.header) if plain_name(given) == plain_name(name)]
        if not places:
            raise InputError(
                f"{self.title}: {unknown_name_error('column', name, filter(None, self.header))}"
            )
        if len(places) > 1:
            raise InputError(f"{self.title} has {len(places)} columns called {name!r}.")
        return self.frame[places[0]]

    def fault(self, place: int, name: str, problem: str) -> InputError:
        """The error for one entry, which `{}` in `problem` stands for."""
        entry = self.column(name).iloc[place : place + 1].tolist()[0]
        problem = problem.replace("{}", "a blank" if pd.isna(entry) is True else repr(entry))
        return InputError(
            f"{self.title}, row {self.frame.index[place]}, column {name!r}: {problem}."
        )

    def refuse(self, where: Bools, name: str, problem: str) -> None:
        if where.any():
            raise self.fault(int(where.argmax()), name, problem)

    def numbers(self, name: str, blank: float = np.nan) -> Floats:
        if (column := self.column(name)).dtype.kind in "biuf":
            found = column.to_numpy(float)
        else:
            values, codes = self.parsed(name)
            found = values[codes]
        if not np.isfinite(found).all():
            found = np.where(column.isna(), blank, found)
            self.refuse(~np.isfinite(found), name, "a finite number is needed, not {}")
        return found

    def flags(self, name: str) -> Bools:
        """A blank is false."""
        if (column := self.column(name)).dtype == bool:
            return column.to_numpy()
        codes, texts = self.texts(name)
        found = np.array([entries.flag(text) for text in texts], np.int8)[codes]
        self.refuse(found < 0, name, "true or false, or 1 or 0, is needed, not {}")
        return found == 1

    def texts(self, name: str) -> tuple[Ints, list[str]]:
        """The distinct entries as text, and which of them each row holds."""
        if not pd.api.types.is_scalar((column := self.column(name)).iloc[0]):
            raise self.fault(0, name, "give each part of {} a column of its own")
        codes, values = pd.factorize(column)
        texts = [entries.tidy(str(value)) for value in values.tolist()]
        merged, texts = pd.factorize(np.array([*texts, ""] if (codes < 0).any() else texts, object))
        return merged[codes], texts.tolist()

    def labels(self, name: str, strict: bool = True) -> tuple[Ints, np.ndarray]:
        """The distinct entries in order, as numbers if all are, and which each row holds.

        With `strict`, text in a CSV file that differs only in its capitals is taken for a slip.
        """
        column = self.column(name)
        if column.dtype.kind in "biufM" and not column.hasnans:
            codes, values = numbered(column.to_numpy())
            if values.dtype.kind == "f" and np.isinf(values).any():
                self.refuse(np.isinf(values)[codes], name, "a finite number is needed, not {}")
            return codes, entries.whole_if_so(values)
        codes, texts = self.texts(name)
        if "" in texts:
            self.refuse(np.array([not text for text in texts])[codes], name, "the entry is missing")
        numbers, typed = self._parse(name, codes, texts), self.separator is None
        as_text = typed and isinstance(column.iloc[0], str)
        values = np.array(texts, object) if as_text else entries.typed(texts, numbers)
        strict = strict and not typed and values.dtype == object
        if strict and (slip := entries.slip(texts, numbers, codes)):
            self.refuse(codes == slip[0], name, slip[1])
        merged, values = numbered(values)
        return merged[codes], values

    def parsed(self, name: str) -> tuple[Floats, Ints]:
        """Each of `texts` as a number or NaN, and which each row holds."""
        codes, texts = self.texts(name)
        return self._parse(name, codes, texts), codes

    def _parse(self, name: str, codes: Ints, texts: list[str]) -> Floats:
        if self._decimal_mark is None:
            unclear = np.array([bool(entries.UNCLEAR.fullmatch(text)) for text in texts])
            advice = "Save the numbers without marks between thousands, or with decimal points"
            self.refuse(unclear[codes], name, f"the comma in {{}} may be a decimal one. {advice}")
        return entries.numbers(texts, self._decimal_mark or ".")

    @cached_property
    def _decimal_mark(self) -> str | None:
        if self.separator is None:
            return None
        texts = [text for key in self.frame for text in self.frame[key].dropna().unique()]
        return entries.decimal_mark(texts) or ("." if self.separator == "," else None)
