"""A run's learning curve, as a table and a picture."""

import functools
import json
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...agents import History, MonteCarloAgent
from ...support.files import read_text
from .. import output
from . import snapshots

GAMES = 200
"""How many games are played for each point of a game's curve: half as each player."""
COLUMNS = ("episodes", "seat", "wins", "draws", "losses")


def write(agent: MonteCarloAgent, folder: Path, unit: Literal["episodes", "steps"]) -> None:
    """Write curve.csv, and curve.png with `unit` along its x axis."""
    from .. import plots

    if agent.task.kind.players > 1:
        rows = game_outcomes(agent, folder)
        output.write_table(folder / "curve.csv", COLUMNS, rows)
        plots.save(plots.plot_outcomes, rows, folder / "curve.png")
    else:
        output.write_csv(folder / "curve.csv", _history_rows(agent.history))
        plots.save(functools.partial(plots.plot_curve, by=unit), agent, folder / "curve.png")


def record_outcomes(agent: MonteCarloAgent, folder: Path) -> None:
    """Save the agent's present results against a random player, as a point of its curve."""
    output.write_json(folder / snapshots.FOLDER / f"{agent.episodes}.json", _outcomes_now(agent))


def game_outcomes(agent: MonteCarloAgent, folder: Path) -> list[dict[str, Any]]:
    """The recorded points of a game's curve, and one for the agent as it is."""
    rows = []
    for _, file in snapshots.earlier_files(agent, folder, ".json"):
        try:
            rows += [{key: row[key] for key in COLUMNS} for row in json.loads(read_text(file))]
        except (ValueError, TypeError, KeyError):
            warnings.warn(f"{file} is damaged, and is left out.", stacklevel=2)
    return rows + _outcomes_now(agent)


def _outcomes_now(agent: MonteCarloAgent) -> list[dict[str, Any]]:
    outcomes = agent.evaluate(GAMES).outcomes or {}
    return [{"episodes": agent.episodes, "seat": seat, **each} for seat, each in outcomes.items()]


def _history_rows(history: History) -> Iterator[Sequence[object]]:
    """The headings of curve.csv, and then a row for each episode of training."""
    yield "episode", "return", "length", "truncated", "epsilon", "steps", "per_step"
    returns, lengths, epsilon = history.returns, history.lengths, history.epsilon.astype(float)
    columns = np.arange(len(history)), returns, lengths, history.truncated * 1, epsilon.round(7)
    columns += lengths.cumsum(dtype=np.int64), returns / lengths
    yield from zip(*(column.data for column in columns), strict=True)  # Python's own numbers.
