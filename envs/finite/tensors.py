"""Numbers by state, action and next state, however they are given. Only those not 0 are kept."""

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ...core import InputError
from ...core.arrays import Floats, Ints
from ...core.files import read_array
from ...core.model import integers
from ...core.sheets import Sheet
from ...core.validation import numbers

AXES: tuple[str, ...] = ("state", "action", "next")
HEADINGS = {
    "state": "state s from fromstate currentstate idstatefrom",
    "action": "action a idaction",
    "next": "next nextstate s' snext to tostate idstateto",
    "probability": "probability prob p chance",
    "reward": "reward rewards r",
    "terminated": "terminated terminal done ends",
}

Plain = Floats | dict[str, Any]
"""An array; a sparse one, as its `shape`, flat `places` and `values`; or the columns of a table
with a row for each transition. A checkpoint can hold each."""


def plain(name: str, value: Any, shared: bool = False) -> Plain:
    """`value` may be a path. The file is `shared` if it holds the transitions too."""
    if isinstance(value, str | Path):
        path, value = value, read_array(value, name, shared)
        if isinstance(value, Sheet):
            if not (columns := value.columns(_headings)) and shared:
                raise InputError(f"{path} holds the transitions, and no column of {name}.")
            value = columns or value.matrix()
    if isinstance(value, Mapping):
        return _columns(name, value)
    if _is_sparse(value):
        return _sparse(name, [value], value.shape)
    listed = isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object)
    if listed and any(map(_is_sparse, value)):
        if len(shapes := {np.shape(matrix) for matrix in value}) > 1:
            raise InputError(f"The matrices of {name} differ in shape: {sorted(shapes)}.")
        return _sparse(name, value, (len(value), *shapes.pop()))
    return numbers(name, value)


def _is_sparse(value: Any) -> bool:
    return hasattr(value, "tocoo")


def _sparse(name: str, matrices: Sequence[Any], shape: tuple[int, ...]) -> Plain:
    from scipy import sparse

    stack: Any = sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="coo")
    stack.sum_duplicates()
    places = stack.row.astype(np.int64) * shape[-1] + stack.col
    return {"shape": list(map(int, shape)), "places": places, "values": numbers(name, stack.data)}


def _headings(cells: Sequence[str]) -> dict[str, int]:
    """Where the columns are, if this is the header of a table of transitions."""
    words = [re.sub(r"\(.*\)|[^a-z']", "", cell.lower()) for cell in cells]
    found = [
        (key, i) for key in HEADINGS for i, w in enumerate(words) if w in HEADINGS[key].split()
    ]
    places = dict(found)
    if len(places.keys() & AXES) < 2 and not {"next", "reward"} <= places.keys():
        return {}
    if len(places) < len(found):
        raise InputError(f"Two columns of the header {', '.join(cells)} mean the same. Keep one.")
    return places


def _columns(name: str, given: Mapping[str, Any]) -> Plain:
    if given.keys() == {"shape", "places", "values"}:
        return dict(given)
    keys = list(given)
    places = _headings(list(map(str, keys)))
    columns = {key: numbers(f"The column {key}", given[keys[i]]) for key, i in places.items()}
    needed = [*AXES, "probability"] if name == "transitions" else ["reward"]
    if missing := [key for key in needed if key not in columns]:
        raise InputError(f"The table of {name} has no column {missing[0]!r}.")
    if {column.shape for column in columns.values()} != {(max(1, columns[needed[0]].size),)}:
        raise InputError(f"The table of {name} needs rows, and as many in each column.")
    indices = {
        axis: integers(f"The column {axis}", columns[axis]) for axis in AXES if axis in places
    }
    if any(index.min() < 0 for index in indices.values()):
        raise InputError(f"The table of {name} has a negative state or action. Count from 0.")
    return columns | indices


def is_table(given: Plain) -> bool:
    return isinstance(given, dict) and "shape" not in given


def shape_of(given: Plain) -> tuple[int, ...]:
    return tuple(given["shape"]) if isinstance(given, dict) else given.shape


@attrs.frozen(eq=False)
class Entries:
    """Numbers, each with its index on some of the axes."""

    sizes: dict[str, int]
    indices: dict[str, Ints]
    values: Floats

    @classmethod
    def of_array(cls, given: Plain, sizes: dict[str, int]) -> "Entries":
        """`sizes` names the axes in order. It may cut the array's own axes differently."""
        if isinstance(given, dict):
            places, values = given["places"], given["values"]
        else:
            places = np.flatnonzero(given)
            values = given.ravel()[places]
        indices = np.unravel_index(places, tuple(sizes.values())) if sizes else ()
        return cls(sizes, dict(zip(sizes, indices, strict=True)), values)

    @classmethod
    def of_table(cls, columns: Any, column: str, sizes: Mapping[str, int]) -> "Entries":
        indices = {axis: columns[axis] for axis in AXES if axis in columns}
        for axis, index in indices.items():
            if index.max() >= sizes[axis]:
                raise InputError(f"A {column} has the {axis} {index.max()}, which does not exist.")
        return cls({axis: sizes[axis] for axis in indices}, indices, columns[column])

    def at(self, other: "Entries") -> Floats:
        """Its number for each of the other's entries; 0 where it has none."""
        keys, wanted = self._keys(self), self._keys(other)
        order = np.argsort(keys)
        keys, values = np.append(keys[order], math.prod(self.sizes.values())), self.values[order]
        if (twice := (keys[1:-1] == keys[:-2]) & (values[1:] != values[:-1])).any():
            row = order[twice.argmax()]
            where = ", ".join(f"{axis} {index[row]}" for axis, index in self.indices.items())
            raise InputError(f"There are two rewards for {where}.")
        found = np.searchsorted(keys, wanted)
        return np.where(keys[found] == wanted, np.append(values, 0)[found], 0)

    def _keys(self, entries: "Entries") -> Ints:
        keys = np.zeros(len(entries.values), np.int64)
        for axis, size in self.sizes.items():
            keys = keys * size + entries.indices[axis]
        return keys
