"""Matches the axes and actions of an agent, or of its exported table, to those of a log."""

import re
from collections.abc import Hashable, Sequence

from ..core import InputError
from ..support.tabular.parsing import normalize_name
from .labels import as_hashable, by_value
from .log import Log

UNKNOWN_ACTION: Hashable = object()
"""Stands for any action that does not occur in the log."""


def match_columns(wanted: Sequence[str], present: Sequence[str]) -> list[int]:
    """Returns the place of each wanted name among those present, or -1.

    Files add `_observed` to an axis whose name they need for something else, such as `step`.
    """
    names = list(map(normalize_name, present))
    stems = [re.sub("(_observed)+$", "", name) for name in names]
    wanted_names = list(map(normalize_name, wanted))

    def find(name: str) -> int:
        if f"{name}_observed" in names and f"{name}_observed" not in wanted_names:
            return names.index(f"{name}_observed")
        if name in names:
            return names.index(name)
        stem = re.sub("(_observed)+$", "", name)
        return stems.index(stem) if stem in stems else -1

    return list(map(find, wanted_names))


def match_actions(
    log: Log, elements: Sequence[object], names: Sequence[str] | None
) -> list[Hashable]:
    """Returns each of an agent's actions as the log would write it: as its element or its name.

    A column action_name in the log settles it. Otherwise the form that more of the log's actions
    have counts.

    Raises:
        InputError: the names are numbers, and both forms fit equally well.
    """
    labels, index = list(map(as_hashable, elements)), log.action_index
    if names is None:
        return labels
    names = list(map(str, map(as_hashable, names)))
    if names == list(map(str, index.labels)):  # As `Log.agent` names them.
        return list(index.labels)
    if not log.action_names.keys().isdisjoint(names):
        named = {name: index.labels[place] for name, place in log.action_names.items()}
        # An action that was never taken has no name in the log, but may be among the legal ones.
        free = [
            label if index.find(label) not in log.action_names.values() else UNKNOWN_ACTION
            for label in labels
        ]
        return [named.get(name, label) for name, label in zip(names, free, strict=True)]
    by_element, by_name = list(map(index.find, labels)), list(map(index.find, names))
    lead = by_element.count(-1) - by_name.count(-1)
    if lead == 0 and by_element != by_name:
        raise InputError(
            f"The log's actions {list(log.actions)} may be the policy's own, {labels}, or their "
            f"names, {names}. Say which: list them all with actions=, or give the log a column "
            "action_name."
        )
    in_words = all(isinstance(by_value(label), str) for label in index.labels)
    return list(names) if lead > 0 or in_words else labels
