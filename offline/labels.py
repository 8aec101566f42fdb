"""Finds an action, or a value of an observation, among a log's, however it was stored."""

import datetime
import math
from collections.abc import Hashable, Iterable, Mapping
from numbers import Real

import numpy as np

from ..support.tabular.columns import MAX_EXACT
from ..support.tabular.parsing import clean_text, parse_number


def is_text(labels: np.ndarray) -> bool:
    """Whether a column's labels are names, such as words, dates or long ids, and no quantities."""
    return labels.dtype.kind not in "biuf"


def as_hashable(label: object) -> Hashable:
    """Returns a label as a plain value, or as a flat tuple if it has several parts."""
    if isinstance(label, Mapping):
        label = [label[name] for name in sorted(label, key=str)]
    if isinstance(label, np.ndarray | np.generic):
        label = label.ravel().tolist()
    if isinstance(label, list | tuple):
        parts = map(as_hashable, label)
        flat = tuple(x for part in parts for x in (part if isinstance(part, tuple) else [part]))
        return flat[0] if len(flat) == 1 else flat
    as_text = isinstance(label, str | datetime.date) or not isinstance(label, Hashable)
    return clean_text(str(label)) if as_text else label


def by_value(label: Hashable) -> Hashable:
    """Returns a plain label in a form that is equal for 2, 2.0 and "2", and for True and "true"."""
    if isinstance(label, tuple):
        return tuple(map(by_value, label))
    if isinstance(label, str):
        if label.isdecimal() or label.lower() in ("true", "false"):
            return int(label) if label.isdecimal() else label.lower() == "true"
        number = math.nan if label.isalpha() else parse_number(label)
        return by_value(number) if abs(number) < MAX_EXACT else label
    if isinstance(label, Real) and math.isfinite(label) and label % 1:
        return float(np.float32(float(label)))  # A level of a Box action may have been float32.
    return label


class LabelIndex:
    """Finds a label's index in a list. Text equals text only as written: 7.1 is not 7.10."""

    def __init__(self, labels: Iterable[object]) -> None:
        self.labels = list(map(as_hashable, labels))
        self._exact = {label: place for place, label in enumerate(self.labels)}
        self._by_value: dict[Hashable, int] = {}
        for place, label in enumerate(map(by_value, self.labels)):
            self._by_value[label] = -1 if label in self._by_value else place

    def find(self, label: object) -> int:
        """Returns the label's index, or -1."""
        if (place := self._exact.get(label := as_hashable(label))) is not None:
            return place
        place = self._by_value.get(by_value(label), -1)
        both_text = place >= 0 and isinstance(label, str) and isinstance(self.labels[place], str)
        return -1 if both_text else place
