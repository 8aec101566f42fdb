"""An agent's policy in its user's terms: as a table, as a map, and as a module of its own."""

from .files import export
from .naming import Names, axis_columns, axis_names, names
from .places import describe
from .tables import as_html, as_text, policy_table
from .value_maps import ValueMap, value_map
from .verdicts import VERDICTS, lack_of_basis, verdicts_at

__all__ = [
    "VERDICTS",
    "Names",
    "ValueMap",
    "as_html",
    "as_text",
    "axis_columns",
    "axis_names",
    "describe",
    "export",
    "lack_of_basis",
    "names",
    "policy_table",
    "value_map",
    "verdicts_at",
]
