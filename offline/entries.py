"""What the text in a table's entries stands for: a number, a flag or a label."""

import datetime
import math
import re
import unicodedata
from collections.abc import Hashable
from numbers import Real

import numpy as np

from ..analysis.output import spreadsheet_text
from ..core.arrays import Floats, Ints

EXACT = 2**53
"""A float holds every whole number below this."""
FLAGS = {"true": 1, "yes": 1, "t": 1, "y": 1, "false": 0, "no": 0, "f": 0, "n": 0, "": 0}
MISSING = re.compile(r"(?i)n/?a|nan|null|-?inf(inity)?|#.*|\\N")
UNCLEAR = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}%?")
"""One and a quarter, or more than a thousand."""
_WRITTEN = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)([{mark}]\d*)?([eE].+)?%?")
    for mark, other in (".,", ",.")
}


def tidy(text: str) -> str:
    """Without spaces around it, or the mark that keeps a spreadsheet from running it."""
    text = text.strip()
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    return text[1:].strip() if text[:1] == "'" and re.match(r"'\s*[-=+@']", text) else text


def plain_name(name: object) -> str:
    """A column's name, whatever its capitals and spaces."""
    return "_".join(tidy(str(name)).casefold().split())


def guarded(text: str) -> str:
    """With the mark that `tidy` takes off, where it is needed."""
    return f"'{text}" if text.lstrip().startswith("'") else spreadsheet_text(text)


def decimal_mark(texts: list[str]) -> str | None:
    """The mark that a file's numbers use, if those that can be read in one way only agree."""
    if not any("," in text for text in texts):
        return "."
    marks = set()
    for text in texts:
        fits = [mark for mark in ".," if not math.isnan(_number(text.strip(), mark))]
        marks.update(fits if len(fits) == 1 else ())
    return marks.pop() if len(marks) == 1 else None


def numbers(texts: list[str], mark: str) -> Floats:
    """NaN for what is no number."""
    if mark == "." and not any("_" in text for text in texts):
        try:
            return np.array(texts, float)
        except ValueError:
            pass
    return np.array([_number(text, mark) for text in texts])


def _number(text: str, mark: str) -> float:
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if not _WRITTEN[mark].fullmatch(text):
        return math.nan
    bare = re.sub(rf"[^-+\deE{mark}]", "", text) if "e" not in text.lower() else text
    try:
        return float(bare.replace(mark, ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan


def flag(text: str) -> int:
    """1, 0, or -1 for neither."""
    return FLAGS.get(text.casefold(), {0: 0, 1: 1}.get(_number(text, "."), -1))  # pyright: ignore


def whole_if_so(values: np.ndarray) -> np.ndarray:
    whole = values.dtype.kind == "f" and (abs(values) < EXACT).all() and not (values % 1).any()
    return values.astype(np.int64) if whole else values


def typed(texts: list[str], parsed: Floats) -> np.ndarray:
    """Numbers if all are, and none is too long to be told from its neighbours; flags; or text."""
    if (abs(parsed) < EXACT).all():
        return whole_if_so(parsed)
    if all(text.casefold() in ("true", "false") for text in texts):
        return np.array([text.casefold() == "true" for text in texts])
    return np.array(texts, object)


def spelling(text: str) -> str:
    """What is left of a label when the ways of mistyping it are taken out."""
    return re.sub(r"[\x00-\x1f]|\.$", "", unicodedata.normalize("NFKC", text).casefold())


def slip(texts: list[str], parsed: Floats, codes: Ints) -> tuple[int, str] | None:
    """A label that is a gap among numbers, or another one mistyped, and what to say of it."""
    words = [place for place in range(len(texts)) if not math.isfinite(parsed[place])]
    if words and len(words) < len(texts) and all(MISSING.fullmatch(texts[i]) for i in words):
        return words[0], "a number is needed, not {}"
    met: dict[str, str] = {}
    for place in np.argsort(-np.bincount(codes, minlength=len(texts)), kind="stable").tolist():
        if (usual := met.setdefault(spelling(texts[place]), texts[place])) != texts[place]:
            return place, f"{{}} is written {usual!r} elsewhere. Spell it in one way"
    return None


def key(label: object) -> Hashable:
    """Equal for the same label or action, however it was stored: 2, 2.0, "2" or array([2])."""
    if isinstance(label, dict):
        label = [label[name] for name in sorted(label, key=str)]
    if isinstance(label, np.ndarray | np.generic):
        label = label.ravel().tolist()
    if isinstance(label, list | tuple):
        parts = [key(part) for part in label]
        flat = tuple(x for part in parts for x in (part if isinstance(part, tuple) else [part]))
        return flat[0] if len(flat) == 1 else flat
    if isinstance(label, str):
        text = tidy(label)
        if abs(number := _number(text, ".")) < EXACT:
            return key(number)
        return {"true": 1, "false": 0}.get(text.casefold(), text)
    if isinstance(label, int):
        return int(label)
    if isinstance(label, Real) and math.isfinite(label):
        # A level of a continuous action may have been through float32.
        return int(float(label)) if label % 1 == 0 else float(np.float32(float(label)))
    return str(label) if isinstance(label, datetime.date) else label
