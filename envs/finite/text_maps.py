"""Reads the map of a grid or a track, as people type it and spreadsheets save it."""

import csv
import os
import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core import InputError, one_of
from ...core.capabilities.grid import FLOOR, GOAL, LEGEND, PIT
from ...support.files import read_text
from ...support.tabular.parsing import DECLARATION

SYMBOLS = {word: symbol for symbol, word in LEGEND.items()}
SYMBOLS |= {"hole": PIT, "track": FLOOR, "finish": GOAL}


def legend_option(name: str, value: Any) -> dict[str, str]:
    """Converts the option `legend` to a dictionary from the user's letters to kinds of cell."""
    if not isinstance(value, Mapping):
        raise InputError(f'{name} must be a table, such as {{F = "floor"}}, not {value!r}.')
    legend = {}
    for key, meaning in value.items():
        letters, word = (meaning, key) if key in SYMBOLS else (key, meaning)
        if key not in SYMBOLS and len(str(key)) != 1:
            raise InputError(f"Each key of {name} must be one letter, not {key!r}.")
        word = one_of("kind of cell", LEGEND.get(str(word), word), SYMBOLS)
        legend |= dict.fromkeys(_join_cells(letters), word)
    return legend


def read_map(
    given: str | Path | Sequence[Any], legend: Mapping[str, str] | None, kinds: Collection[str]
) -> tuple[list[str], NDArray[np.str_]]:
    """Reads a map.

    Args:
        given: the text, its rows, or the path of a file.
        legend: the kind of cell that each of the user's own letters stands for.
        kinds: the built-in symbols that this map may have.

    Returns:
        The rows in the user's letters, and the cells `[row, column]` in the built-in symbols.

    Raises:
        InputError: a letter has no meaning, the rows differ in length, or there is no goal.
    """
    symbols = {kind: kind for kind in kinds}
    for letter, word in (legend or {}).items():
        if SYMBOLS[word] not in kinds:
            raise InputError(f"legend makes {letter!r} a {word}, which this map cannot have.")
        symbols[letter] = SYMBOLS[word]
    text, source = _load_text(given, symbols)
    if not (rows := _split_rows(text, symbols)):
        raise InputError(f"There are no rows in {source}.")
    width = len(next(iter(rows.values())))
    for count, row in rows.items():
        if unknown := set(row) - set(symbols):
            letter = min(unknown, key=row.index)
            known = ", ".join(f"{key} {LEGEND[symbol]}" for key, symbol in symbols.items())
            example = '{F = "floor", H = "pit"}' if PIT in kinds else '{F = "goal"}'
            raise InputError(
                f"Line {count} of {source} has {letter!r}. Use only: {known}; or say what it means "
                f"in the option legend, as in legend = {example}."
            )
        if len(row) != width:
            raise InputError(
                f"Line {count} of {source} has {len(row)} cells, but the first row has {width}."
            )
    translated = "".join(rows.values()).translate(str.maketrans(symbols))
    if GOAL not in translated:
        raise InputError(f"There is no goal, {GOAL}, in {source}.")
    return list(rows.values()), np.array(list(translated)).reshape(len(rows), width)


def _join_cells(row: Any) -> str:
    if isinstance(row, bytes):
        return row.decode()
    return "".join(map(_join_cells, row)) if np.ndim(row) else str(row)


def _load_text(given: Any, letters: Collection[str]) -> tuple[str, str]:
    """Returns the map's text, and what messages call it."""
    if isinstance(given, list | tuple | np.ndarray):
        return "\n".join(map(_join_cells, given)), "the map"
    if not isinstance(given, str | Path):
        raise InputError(f"map must be text, a list of rows or the path of a file, not {given!r}.")
    if isinstance(given, str):
        named = os.path.isfile(given) or re.search(r"[/\\]|[a-z]{2}", given)
        if "\n" in given or set(given) <= set(letters) or not named:
            return given, "the map"
    return read_text(given), str(given)


def _split_rows(text: str, letters: Mapping[str, str]) -> dict[int, str]:
    """Returns the rows by their line numbers, without margins or what separates the cells."""
    if " " in letters:
        rows = {count: line for count, line in enumerate(text.splitlines(), 1) if line}
        # Editors drop the spaces at the end of a line.
        width = max(map(len, rows.values()), default=0)
        return {count: row.ljust(width) for count, row in rows.items()}
    lines = textwrap.dedent("\n".join(line.rstrip() for line in text.splitlines())).split("\n")
    lines = ["" if DECLARATION.fullmatch(line) else line for line in lines]
    # In a map that draws no floor, a space may be meant for it.
    spaced = any(letters.get(letter) == FLOOR for letter in set(text))
    for separator in ",;\t" + " " * spaced:
        if separator in text and separator not in letters:
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            cells = [[cell.strip() for cell in row] for row in rows]
            joined = ["".join(row) for row in cells]
            if all([*line] == row[: len(line)] for line, row in zip(joined, cells, strict=True)):
                lines = joined
                break
    return {count: line for count, line in enumerate(lines, 1) if line}
