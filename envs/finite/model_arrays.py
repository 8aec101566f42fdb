"""Loads the transitions or rewards of a model: an array, sparse matrices, a table or a file."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...core import Floats, InputError, Ints, integers
from ...core.errors import numbers
from ...support.array_files import is_csv, read_array

AXES: tuple[str, ...] = ("state", "action", "next")
COLUMN_NAMES = {
    "state": "state s from fromstate currentstate idstatefrom",
    "action": "action a idaction",
    "next": "next nextstate s' snext to tostate idstateto",
    "probability": "probability probabilities prob p chance",
    "reward": "reward rewards r",
    "terminated": "terminated terminal terminals terminations isterminal done dones ends",
}

Sizes = dict[str, int]
"""The length of each axis of an array, in the order of the axes."""
Table = dict[str, Any]
"""Columns, under the keys of `COLUMN_NAMES`."""
ModelArray = Floats | dict[str, Any]
"""An array; a sparse one, as its `shape`, flat `places` and `values`; or the columns of a table
with a row for each transition. A checkpoint can hold each."""


def load_model_array(name: str, value: Any, shared: bool = False) -> ModelArray:
    """Converts the option `name` to a form that a checkpoint can hold.

    Args:
        name: "transitions" or "rewards".
        value: an array, sparse matrices, a dictionary of columns, or the path of a file.
        shared: whether the file holds the transitions too.

    Raises:
        InputError: the value is none of these.
    """
    if isinstance(value, str | Path):
        path, columns = Path(value), {}
        if is_csv(path):
            from ...support.tabular.matrices import read_columns

            if not (columns := read_columns(path, _find_columns)) and shared:
                raise InputError(f"{path} holds the transitions, and no column of {name}.")
        value = columns or read_array(path, name, shared)
    if isinstance(value, Mapping):
        return _checked_table(name, value)
    if _is_sparse(value):
        return _stack_sparse(name, [value], value.shape)
    listed = isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object)
    if listed and any(map(_is_sparse, value)):
        if len(shapes := {np.shape(matrix) for matrix in value}) > 1:
            raise InputError(f"The matrices of {name} differ in shape: {sorted(shapes)}.")
        return _stack_sparse(name, value, (len(value), *shapes.pop()))
    return numbers(name, value)


def _is_sparse(value: Any) -> bool:
    return hasattr(value, "tocoo")


def _stack_sparse(name: str, matrices: Sequence[Any], shape: tuple[int, ...]) -> ModelArray:
    from scipy import sparse

    stack: Any = sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="coo")
    stack.sum_duplicates()
    places = stack.row.astype(np.int64) * shape[-1] + stack.col
    return {"shape": list(map(int, shape)), "places": places, "values": numbers(name, stack.data)}


def _find_columns(cells: Sequence[str]) -> dict[str, int]:
    """Returns the place of each known column, if these cells are a table's header."""
    words = [re.sub(r"\(.*\)|[^a-z']", "", cell.lower()) for cell in cells]
    meanings = {word: key for key, names in COLUMN_NAMES.items() for word in names.split()}
    found = [(meanings[word], place) for place, word in enumerate(words) if word in meanings]
    places = dict(found)
    if len(places.keys() & AXES) < 2 and not {"next", "reward"} <= places.keys():
        return {}
    if len(places) < len(found):
        raise InputError(f"Two columns of the header {', '.join(cells)} mean the same. Keep one.")
    return places


def _checked_table(name: str, given: Mapping[str, Any]) -> ModelArray:
    if given.keys() == {"shape", "places", "values"}:
        return dict(given)
    places, stored = _find_columns(list(map(str, given))), list(given.values())
    columns: Table = {key: numbers(f"The column {key}", stored[i]) for key, i in places.items()}
    needed = [*AXES, "probability"] if name == "transitions" else ["reward"]
    if missing := [key for key in needed if key not in columns]:
        raise InputError(f"The table of {name} has no column {missing[0]!r}.")
    if {column.shape for column in columns.values()} != {(max(1, columns[needed[0]].size),)}:
        raise InputError(f"The table of {name} needs rows, and as many in each column.")
    for axis in sorted(columns.keys() & AXES):
        columns[axis] = integers(f"The column {axis}", columns[axis])
        if columns[axis].min() < 0:
            raise InputError(f"The table of {name} has a negative state or action. Count from 0.")
    return columns


def is_table(given: ModelArray) -> bool:
    """Whether `given` is a table with a row for each transition, rather than an array."""
    return isinstance(given, dict) and "shape" not in given


def shape_of(given: ModelArray) -> tuple[int, ...]:
    """The shape of a dense or sparse array."""
    return tuple(given["shape"]) if isinstance(given, dict) else given.shape


def nonzero_entries(given: ModelArray) -> tuple[Ints, Floats]:
    """The flat places and the values of the entries that a dense or sparse array has."""
    if isinstance(given, dict):
        return given["places"], given["values"]
    places = np.flatnonzero(given)
    return places, given.ravel()[places]
