"""Reads an agent's policy: as decisions, a table, a map over two axes, or a standalone module."""

from .cells import ranges_of, visited
from .decisions import Decisions, decisions_at
from .files import export
from .module import reader_source
from .naming import Names, axis_columns, axis_names, names
from .tables import as_html, as_text, policy_table
from .value_maps import ValueMap, value_map
from .values import has_own_cells
from .verdicts import VERDICTS, lack_of_basis

__all__ = [
    "VERDICTS",
    "Decisions",
    "Names",
    "ValueMap",
    "as_html",
    "as_text",
    "axis_columns",
    "axis_names",
    "decisions_at",
    "export",
    "has_own_cells",
    "lack_of_basis",
    "names",
    "policy_table",
    "ranges_of",
    "reader_source",
    "value_map",
    "visited",
]
