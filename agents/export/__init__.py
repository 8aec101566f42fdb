"""Exports an agent's policy as a table, a two-dimensional map, or a standalone Python module."""

from .cells import describe, ranges_of, visited
from .files import export
from .naming import Names, axis_columns, axis_names, distinct, names, short
from .tables import as_html, as_text, policy_table
from .value_maps import ValueMap, value_map
from .values import overlaps, read_values
from .verdicts import VERDICTS, lack_of_basis, scores, verdicts_at

__all__ = [
    "VERDICTS",
    "Names",
    "ValueMap",
    "as_html",
    "as_text",
    "axis_columns",
    "axis_names",
    "describe",
    "distinct",
    "export",
    "lack_of_basis",
    "names",
    "overlaps",
    "policy_table",
    "ranges_of",
    "read_values",
    "scores",
    "short",
    "value_map",
    "verdicts_at",
    "visited",
]
