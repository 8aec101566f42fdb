"""Numbers the distinct values of long arrays, without sorting them where counting will do."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.arrays import Ints


def numbered(values: np.ndarray) -> tuple[Ints, np.ndarray]:
    """The place of each value among the distinct ones, and those, in order."""
    if values.dtype.kind == "i":
        low, high = int(values.min()), int(values.max())
        if high - low < 4 * len(values):
            # Small numbers serve as places as they are, which saves a copy.
            shift = 0 if 0 <= low <= high - low else low
            places = np.subtract(values, shift, dtype=np.int64) if shift else values
            met = np.zeros(high - shift + 1, bool)
            met[places] = True
            if not met.all():
                places = (met.cumsum() - 1).take(places)
            return places.astype(np.int64, copy=False), np.flatnonzero(met) + shift
    codes, distinct = pd.factorize(values, sort=True)
    return codes, np.asarray(distinct)


def combined(columns: Sequence[Ints], rows: int) -> tuple[Ints, Ints]:
    """The place of each row among the distinct rows of numbered columns, and those, in order."""
    if not columns:
        return np.zeros(rows, np.int64), np.zeros((1, 0), np.int64)
    places, values = columns[0], np.arange(columns[0].max() + 1)[:, None]
    for column in columns[1:]:
        size = int(column.max()) + 1
        places, met = numbered(places * size + column)
        values = np.column_stack([values[met // size], met % size])
    return places, values
