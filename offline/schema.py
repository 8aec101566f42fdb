"""Decides from a log's header which column plays which role."""

import re
from collections.abc import Mapping, Sequence

from ..core import InputError, one_of
from ..support.tabular.columns import ColumnType
from ..support.tabular.parsing import normalize_name
from ..support.tabular.reader import TableReader

OBSERVATION = re.compile(r"(observation|state|axis)(_\d+)?")
ACTION = re.compile(r"action(_\d+)?")
USUAL_NAMES = {
    "step": "step",
    "probability": "probability",
    "legal": "legal_actions",
    "action_name": "action_name",
    "terminated": "terminated terminateds terminal terminals termination terminations is_terminal",
    "truncated": "truncated truncateds truncation truncations timeout timeouts timelimit.truncated",
    "done": "done dones is_last",
    "first": "is_first episode_start episode_starts",
}
"""For each optional role, its default name and then those that other libraries give it. `done` is
true on an episode's last row, whether it was terminated or truncated, and `first` on its first."""
FLAGS = ("terminated", "done", "first", "truncated")
"""The roles that mark where episodes begin and end."""

Roles = Mapping[str, str | None]
"""For each role, the name of its column, or None to leave it unread."""


class Schema:
    """The names of a log's columns, from the arguments of `read_log` and the table's header.

    Attributes:
        observation, action: the columns of each.
        next_observation: for each column of the observation that has one, the column of its value
            after the step.
        roles: the column of "reward", and those of "episode" and `USUAL_NAMES` that the log has.
    """

    def __init__(
        self,
        table: TableReader,
        observation: list[str] | None,
        action: list[str],
        given: Roles,
        prefix: str | None,
    ) -> None:
        if action == ["action"] and not table.has("action"):
            action = [name for name in table.names if ACTION.fullmatch(name)] or action
        for name in [*action, given["reward"]]:
            table.position(str(name))
        if given["episode"] and not table.has(given["episode"]):
            raise InputError(
                f"{table.title} has no column {given['episode']!r}, only {table.header}. Name the "
                "one that tells the episodes apart. If each row is an episode, give episode=None, "
                "or --column episode="
            )
        taken = {normalize_name(name) for name in [*action, *given.values()] if name}

        def has_next(name: str) -> bool:
            return bool(prefix) and table.has(f"{prefix}{name}")

        if observation is None:
            others = [name for name in table.names if name and name not in taken]
            observation = [name for name in others if OBSERVATION.fullmatch(name) or has_next(name)]
            if not observation:
                raise InputError(
                    f"Say which columns of {table.title} make the observation, with observation= "
                    f"or --observation. It has {others}."
                )
        self.observation, self.action = observation, action
        self.next_observation = {name: f"{prefix}{name}" for name in observation if has_next(name)}
        self.roles = _find_roles(table, given, taken.union(map(normalize_name, observation)))
        if self.next_observation and self.roles.keys().isdisjoint(["episode", *FLAGS]):
            raise InputError(
                f"{table.title} has {[*self.next_observation.values()]}, so a row seems to be a "
                "step of a longer episode. Name the column that ends one, with terminated=. If "
                "each row is a whole episode, give next_prefix=None, or --column next_prefix="
            )

    def column_types(self, declared: Mapping[str, ColumnType]) -> dict[str, ColumnType]:
        """The columns to load, with the types that the user has `declared` or else their roles'."""
        labels = [*self.observation, *self.action]
        usual: dict[ColumnType, Sequence[str | None]] = {
            "text": [self.roles.get(role) for role in ("episode", *FLAGS, "legal", "action_name")],
            "label": [self.roles.get("step"), *labels],
            "number": [self.roles.get("probability"), self.roles["reward"]],
        }
        types: dict[str, ColumnType] = {n: kind for kind in usual for n in usual[kind] if n}
        own_names = {normalize_name(name): name for name in labels}
        if not isinstance(declared, Mapping):
            raise InputError(
                f'types must be a dictionary, such as {{"code": "text"}}, not {declared}.'
            )
        for name, kind in declared.items():
            own = own_names[one_of("observation or action column", normalize_name(name), own_names)]
            types[own] = one_of("type of column", kind, ("number", "text", "vector"))
        types.update((after, types[name]) for name, after in self.next_observation.items())
        return types


def _find_roles(table: TableReader, given: Roles, taken: set[str]) -> dict[str, str]:
    """Returns the `given` columns, with a usual name for each default one that the table lacks."""
    free = set(table.names) - taken
    roles = {role: name for role, name in given.items() if name}
    defaults = [role for role, names in USUAL_NAMES.items() if roles.get(role) == names.split()[0]]
    sought = [role for role in defaults if not table.has(roles[role])]
    # These two have no argument of their own, so terminated= overrules them.
    sought += ["done", "first"] if given["terminated"] == "terminated" else []
    for role in [*sought, "action_name"]:
        roles.pop(role, None)
        found = [name for name in USUAL_NAMES[role].split() if name in free]
        if len(found) > 1:
            argument = "truncated" if role == "truncated" else "terminated"
            raise InputError(
                f"{table.title} has the columns {found}, which seem to mean the same. Say which "
                f"counts, with {argument}={found[0]!r} or --column {argument}={found[0]}."
            )
        if found:
            roles[role] = found[0]
    if normalize_name(roles.get("terminated")) in USUAL_NAMES["done"].split():
        roles["done"] = roles.pop("terminated")
    masks = free & {"action_mask", "action_masks"}
    if masks and given["legal"] and "legal" not in roles:
        raise InputError(
            f"{table.title} has a column {min(masks)!r}, which does not say what action each flag "
            "is for. List them in a column legal_actions, as in hold|discount, or do without: give "
            "legal=None, or --column legal="
        )
    return roles
