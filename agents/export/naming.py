"""Names for axes and actions."""

from collections.abc import Sequence

import attrs
import numpy as np
from gymnasium import spaces

from ...core import Axes
from ...support.tabular.parsing import normalize_name
from ...support.text import distinct, short
from ..observations import own_axes, players_of
from .values import ReadableAgent

RESERVED_COLUMNS = (
    *("cell", "landmark", "action", "action_name", "value", "runner_up", "runner_up_name"),
    *("gap", "visits", "verdict", "ranking", "all_actions"),
    *("episode", "step", "probability", "reward", "terminated", "truncated", "legal_actions"),
)
"""The column names that policy tables and logs use. An axis is renamed to avoid them in both."""


@attrs.frozen
class Names:
    """What an agent's axes and actions are called, in the user's own text, unescaped.

    Attributes:
        axes: One for each axis of a flattened observation. No two are the same.
        actions: By action number: its label, or else the action itself as text.
        labelled: Whether the actions have labels.
        player_axis: In a game, the axis that says who is to move.
        players: In a game, the players' names, by their value on that axis.
    """

    axes: list[str]
    actions: list[str]
    labelled: bool
    player_axis: int | None
    players: dict[float, str]

    def value(self, axis: int, number: float) -> str:
        """A value on an axis as short text: a player's name, or else the number."""
        return (self.players if axis == self.player_axis else {}).get(number) or short(number)


def names(agent: ReadableAgent) -> Names:
    """Name an agent's axes and actions.

    Args:
        agent: A `MonteCarloAgent`.

    Returns:
        Its `axis_names` and `action_names`, or its environment's, or else names from its spaces.
    """
    actions, settings = agent.actions, agent.settings
    declared = settings.action_names or getattr(agent.env, "action_names", ())
    labels = _fitting(declared, actions.count)
    axis, players = getattr(agent.task.kind, "player_axis", None), {}
    if axis is not None:
        seats = enumerate(players_of(agent.env) or range(2))
        players = {float(agent.task.axes.low[axis]) + seat: str(name) for seat, name in seats}
    return Names(
        axis_names(agent.task.axes, agent.env, settings.axis_names),
        labels or [short(actions.nth(number)) for number in range(actions.count)],
        bool(labels),
        axis,
        players,
    )


def axis_names(axes: Axes, env: object, given: Sequence[str] | None = None) -> list[str]:
    """Name the axes of a flattened observation.

    Args:
        axes: The axes of the environment's observations.
        env: An `Environment`, or None.
        given: The user's names, if any.

    Returns:
        A different name for each: as given, or the environment's, or else from a Dict's keys.
    """
    declared = _fitting(given or getattr(env, "axis_names", ()), len(axes))
    seat = ["player"] if players_of(env) else []
    return distinct(declared or _from_keys(own_axes(axes, env)) + seat)


def axis_columns(agent: ReadableAgent) -> list[str]:
    """Name the columns that hold an observation, in a policy table and in a log.

    Args:
        agent: A `MonteCarloAgent`.

    Returns:
        The axes' names, with "_observed" added to any that is reserved, ignoring case.
    """
    wanted = axis_names(agent.task.axes, agent.env, agent.settings.axis_names)
    clashing = [x for x in wanted if normalize_name(x) in RESERVED_COLUMNS]
    return distinct(wanted, clashing, "_observed")


def _fitting(declared: object, count: int) -> list[str]:
    """The declared names if there are `count` of them, or else an empty list."""
    fits = isinstance(declared, list | tuple) and len(declared) == count
    return list(map(str, declared)) if fits else []  # pyright: ignore[reportArgumentType]


def _from_keys(axes: Axes) -> list[str]:
    """Default axis names: from a Dict's keys, or else "state" or "axis_0", "axis_1" and so on."""
    found = []
    for path, space in axes.parts:
        shape = space.shape or ()
        for index in np.ndindex(shape):
            where = f"[{','.join(map(str, index))}]" if np.prod(shape) > 1 else ""
            keyed = isinstance(axes.space, spaces.Dict) or any(isinstance(k, str) for k in path)
            unnamed = "state" if len(axes) == 1 else f"axis_{len(found)}"
            found.append(".".join(map(str, path)) + where if keyed else unnamed)
    return found
