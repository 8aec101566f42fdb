"""States in a reader's words. The table, the maps, the lesson and the games all use these."""

from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np
import pandas as pd

from ...agents import MonteCarloAgent, readable
from ...core import Floats
from ...core.capabilities import has, layout_of
from .boards import Board

MAX_NAMED, MAX_SHOWN = 8, 24
"""A state with more parts is written as bare values, and with more still, only their start."""


@attrs.frozen(eq=False)
class States:
    """Puts an agent's observations into words, as a board if its game has one."""

    agent: MonteCarloAgent
    board: Board | None

    def frame(self, rows: Iterable[Floats]) -> pd.DataFrame:
        """Flattened observations, under the headings that the policy table gives them."""
        names = readable.axis_columns(self.agent)
        return pd.DataFrame(np.reshape(list(rows), (-1, len(names))), columns=pd.Index(names))

    def points(self, frame: pd.DataFrame) -> Floats | None:
        """The observations in a policy table; None if it lists ranges, or cells by number."""
        names = readable.axis_columns(self.agent)
        listed = all(name in frame and frame[name].dtype.kind in "if" for name in names)
        return frame[names].to_numpy(float) if listed else None

    def columns(self, frame: pd.DataFrame, actions: Sequence[int] = ()) -> dict[str, list[str]]:
        """Each part of the states in `frame`, as text. A board marks `actions`, if given."""
        text, names = readable.as_text(frame), list(map(str, frame))
        shown = [name for name in names if not name.startswith("action_mask[")] or names
        columns = {name: list(text[name]) for name in shown}
        if (rows := self.points(frame)) is None:
            return columns
        if self.board:
            marked = actions if len(actions) else [-1] * len(rows)
            columns = {"board": list(map(self.board.text, rows, marked))}
        called = readable.names(self.agent)
        if (axis := called.player_axis) is not None:
            columns[names[axis]] = [called.value(axis, seat) for seat in rows[:, axis]]
        described = descriptions(self.agent, rows[:, 0])
        parts = described[0] if described else {}
        return {key: [str(each[key]) for each in described] for key in parts} | columns

    def parts(self, row: Floats, action: int = -1) -> dict[str, str]:
        """One state's parts by name, or under "" where they are too many to name."""
        parts = {key: text for key, [text] in self.columns(self.frame([row]), [action]).items()}
        if len(parts) <= MAX_NAMED:
            return parts
        return {"": " ".join([*parts.values()][:MAX_SHOWN]) + " …" * (len(parts) > MAX_SHOWN)}


def descriptions(agent: MonteCarloAgent, states: Iterable[float]) -> list[Mapping[str, int | str]]:
    """What each of these numbered states stands for, if the environment or its grid says."""
    env, axes = agent.env, agent.task.axes
    if not (len(axes) == 1 and axes.countable):
        return []
    if grid := layout_of(env):
        places = (divmod(int(state - axes.low[0]), grid.cells.shape[1]) for state in states)
        return [{"row": row, "column": column} for row, column in places]
    if not has(env, "describe_state"):
        return []
    described = [env.describe_state(int(state)) for state in states]
    return [each for each in described if each] if all(described) else []
