"""Decides from a log's header which column plays which role."""

import re
from collections.abc import Mapping, Sequence

import attrs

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
"""For each optional role, its default name and then those that other libraries give it."""


@attrs.frozen(kw_only=True)
class Schema:
    """The names of a log's columns. An optional one that the log lacks is None."""

    observation: list[str]
    next_observation: dict[str, str]
    """For each column of the observation that has one, the column of its value after the step."""
    action: list[str]
    reward: str
    episode: str | None
    step: str | None
    probability: str | None
    legal: str | None
    action_name: str | None
    terminated: str | None
    truncated: str | None
    done: str | None
    """True on an episode's last row, whether it was terminated or truncated."""
    first: str | None
    """True on an episode's first row."""

    @classmethod
    def find(
        cls,
        table: TableReader,
        observation: list[str] | None,
        action: list[str],
        reward: str,
        episode: str | None,
        optional: Mapping[str, str | None],
        next_prefix: str | None,
    ) -> "Schema":
        """Completes the arguments of `read_log`. `optional` holds those among `USUAL_NAMES`."""
        if action == ["action"] and not table.has("action"):
            action = [name for name in table.names if ACTION.fullmatch(name)] or action
        for name in [*action, reward]:
            table.position(name)
        if episode and not table.has(episode):
            raise InputError(
                f"{table.title} has no column {episode!r}, only {table.header}. Name the one that "
                "tells the episodes apart. If each row is an episode, give episode=None, or "
                "--column episode="
            )
        taken = {normalize_name(n) for n in [*action, reward, episode, *optional.values()] if n}

        def has_next(name: str) -> bool:
            return bool(next_prefix) and table.has(f"{next_prefix}{name}")

        if observation is None:
            others = [name for name in table.names if name and name not in taken]
            observation = [name for name in others if OBSERVATION.fullmatch(name) or has_next(name)]
            if not observation:
                raise InputError(
                    f"Say which columns of {table.title} make the observation, with observation= "
                    f"or --observation. It has {others}."
                )
        taken.update(map(normalize_name, observation))
        found = {role: _find_column(table, role, name, taken) for role, name in optional.items()}
        found["action_name"] = _find_usual(table, "action_name", taken)
        # These two have no argument of their own, so terminated= overrules them.
        for role in ("done", "first"):
            usual = optional["terminated"] == "terminated"
            found[role] = _find_usual(table, role, taken) if usual else None
        if normalize_name(found["terminated"]) in USUAL_NAMES["done"].split():
            found["done"], found["terminated"] = found["terminated"], None
        if optional["legal"] and not found["legal"]:
            _refuse_unread_masks(table, taken)
        successors = {name: f"{next_prefix}{name}" for name in observation if has_next(name)}
        return cls(
            observation=observation,
            next_observation=successors,
            action=action,
            reward=reward,
            episode=episode,
            **found,
        )

    def column_types(self, declared: Mapping[str, ColumnType]) -> dict[str, ColumnType]:
        """The columns to load, with the types that the user has `declared` or else their roles'."""
        flags = [self.terminated, self.truncated, self.done, self.first]
        labels = [*self.observation, *self.action]
        roles: dict[ColumnType, Sequence[str | None]] = {
            "text": [self.episode, *flags, self.legal, self.action_name],
            "label": [self.step, *labels],
            "number": [self.probability, self.reward],
        }
        types: dict[str, ColumnType] = {n: kind for kind in roles for n in roles[kind] if n}
        own_names = {normalize_name(name): name for name in labels}
        if not isinstance(declared, Mapping):
            raise InputError(
                f'types must be a dictionary, such as {{"code": "text"}}, not {declared}.'
            )
        for name, kind in declared.items():
            own = own_names[one_of("observation or action column", normalize_name(name), own_names)]
            types[own] = one_of("type of column", kind, ("number", "text", "vector"))
        for name, successor in self.next_observation.items():
            types[successor] = types[name]
        return types


def _find_column(table: TableReader, role: str, given: str | None, taken: set[str]) -> str | None:
    """Returns the `given` name or, if that is the default, whichever usual name the table has."""
    if given is None or given != USUAL_NAMES[role].split()[0] or table.has(given):
        return given
    return _find_usual(table, role, taken)


def _find_usual(table: TableReader, role: str, taken: set[str]) -> str | None:
    found = [name for name in USUAL_NAMES[role].split() if table.has(name) and name not in taken]
    if len(found) > 1:
        argument = "truncated" if role == "truncated" else "terminated"
        raise InputError(
            f"{table.title} has the columns {found}, which seem to mean the same. Say which "
            f"counts, with {argument}={found[0]!r} or --column {argument}={found[0]}."
        )
    return next(iter(found), None)


def _refuse_unread_masks(table: TableReader, taken: set[str]) -> None:
    for name in ("action_mask", "action_masks"):
        if table.has(name) and name not in taken:
            raise InputError(
                f"{table.title} has a column {name!r}, which does not say what action each flag is "
                "for. List them in a column legal_actions, as in hold|discount, or do without: "
                "give legal=None, or --column legal="
            )
