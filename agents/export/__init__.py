"""An agent's policy in its user's terms: as a table, as a map, and as a module of its own."""

from .exporting import export
from .maps import ValueMap, value_map
from .naming import Names, names
from .places import describe
from .table import as_html, as_text, policy_table

__all__ = [
    "Names",
    "ValueMap",
    "as_html",
    "as_text",
    "describe",
    "export",
    "names",
    "policy_table",
    "value_map",
]
