"""Numbers, flags and names in the text of a table, as people and spreadsheets write them."""

import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from ...core.errors import InputError
from ...core.spaces.arrays import Floats

DECLARATION = re.compile(r"\"?(?:sep=(?P<sep>[^\n\"])|decimal=\"?(?P<decimal>[.,]))[\s\",;|]*")
"""A first line such as `sep=;`, which Excel reads too, or `decimal=,`."""
VECTOR = re.compile(r"(?s)(array|tensor)?\(.*\)|\[.*\]|\{.*\}")
"""A list, tuple, array or dictionary, as Python writes it."""
_VECTOR_PART = re.compile(r"""dtype=[\w.]+|[\w.]+\(|(['"])(.*?)\1|([^\s,()\[\]]+)""")
TRUTH_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_FLAG_WORDS = TRUTH_WORDS | {"t": 1.0, "y": 1.0, "f": 0.0, "n": 0.0, "": 0.0}
_FRACTION = re.compile(r"([-+]?\d+) ?/ ?(0*[1-9]\d*)")
_AMBIGUOUS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}([.,])\d{3}\s?%?")
_NUMBER = {
    mark: re.compile(
        r"(?P<whole>[-+]?(?:\d*|[1-9]\d{0,2}"
        rf"(?P<by>[{other} '\u2019])\d{{3}}(?:(?P=by)\d{{3}})*))"
        rf"(?:[{mark}](?P<decimals>\d*))?(?P<exponent>[eE][-+]?\d+)? ?(?P<percent>%?)"
    )
    for mark, other in (".,", ",.")
}


def clean_text(text: str) -> str:
    """Returns a cell's text without surrounding spaces, or the apostrophe of `escape_text`."""
    text = text.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    return text[1:].strip() if text[:1] == "'" and re.match(r"'\s*[-=+@']", text) else text


def clean_texts(texts: Sequence[str]) -> list[str]:
    """Applies `clean_text` to each text."""
    plain = (joined := "".join(texts)).isascii() and "'" not in joined
    return list(map(str.strip if plain else clean_text, texts))


def escape_text(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@'")) else text


def normalize_name(name: object) -> str:
    """Returns a column's name in lower case, with underscores for spaces."""
    return "_".join(clean_text(str(name)).casefold().split())


def normalize_spelling(text: str) -> str:
    """Returns a label without what a typing slip adds: capitals, control codes, a full stop."""
    return re.sub(r"[\x00-\x1f]|\.$", "", unicodedata.normalize("NFKC", text).casefold())


def parse_number(text: str, decimal: str = ".") -> float:
    """Returns the number that a cell holds, or NaN.

    It may have thousands marks or a percent sign, or be a fraction, "inf", or one of `TRUTH_WORDS`.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    try:
        if number := _NUMBER[decimal].fullmatch(text):
            whole = number["whole"].replace(number["by"] or " ", "")
            value = float(f"{whole}.{number['decimals'] or ''}{number['exponent'] or ''}")
            return value / 100 if number["percent"] else value
        if fraction := _FRACTION.fullmatch(text):
            return float(fraction[1]) / float(fraction[2])
        if text.lstrip("+-").lower() in ("inf", "infinity"):
            return float(text)
    except ValueError:  # It has no digits.
        pass
    return TRUTH_WORDS.get(text.lower(), math.nan)


def parse_numbers(texts: Sequence[str], decimal: str = ".") -> Floats:
    """Applies `parse_number` to each text."""
    if decimal == "." and "_" not in "".join(texts):  # Python reads 1_0 as ten.
        try:
            return np.array(texts, float)
        except ValueError:
            pass
    return np.array([parse_number(text, decimal) for text in texts], float)


def parse_flag(text: str, decimal: str = ".") -> float:
    """Returns 1 for true, 0 for false or a blank, and something else for what is neither."""
    return _FLAG_WORDS.get(text.lower(), parse_number(text, decimal))


def parse_vector(text: str) -> list[float | str]:
    """Returns the numbers and quoted texts in a `VECTOR`, flat. Anything else in it is NaN."""
    found = _VECTOR_PART.findall(text)
    return [words if quote else parse_number(bare) for quote, words, bare in found if quote or bare]


def is_number(text: str) -> bool:
    """Whether the text is a number with either decimal mark."""
    return any(not math.isnan(parse_number(text, mark)) for mark in ".,")


def decimal_marks(texts: Iterable[str]) -> dict[str, str]:
    """Maps each decimal mark that some text needs in order to be a number to such a text."""
    marked, found = [text for text in texts if "." in text or "," in text], {}
    for mark, other in (".,", ",."):
        for text in itertools.filterfalse(_NUMBER[other].fullmatch, marked):
            if not math.isnan(parse_number(text, mark)):
                found[mark] = text
                break
    return found


def find_decimal(texts: Iterable[str], title: object) -> str | None:
    """Returns the decimal mark that a table's numbers show, if any does.

    Raises:
        InputError: they show both.
    """
    if len(marks := decimal_marks(texts)) > 1:
        raise InputError(
            f"{title} has both points and commas as decimal marks, as in {marks['.']!r} and "
            f"{marks[',']!r}. Use points."
        )
    return next(iter(marks), None)


def is_ambiguous(text: str, separator: str) -> bool:
    """Whether a number such as 1.250 has two readings, in a table that shows no decimal mark.

    Where commas separate the cells, a point is a decimal one.
    """
    found = _AMBIGUOUS.fullmatch(text)
    return found is not None and (found[1] == "," or separator != ",")
