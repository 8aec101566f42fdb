"""A run's learning curve, as a table and a picture."""

import functools
import json
import warnings
from collections.abc import Iterator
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

    table, picture = folder / "curve.csv", folder / "curve.png"
    if agent.task.kind.players > 1:
        rows = game_outcomes(agent, folder)
        output.write_table(table, COLUMNS, (map(row.get, COLUMNS) for row in rows))
        plots.save(plots.plot_outcomes, rows, picture)
        return
    header = ("episode", "return", "length", "truncated", "epsilon", "steps", "per_step")
    output.write_csv(table, header, _rows(agent.history))
    plot = functools.partial(plots.plot_curve, by=unit, per_step=not agent.task.kind.ends)
    plots.save(plot, agent.history, picture)


def record_outcomes(agent: MonteCarloAgent, folder: Path) -> None:
    """Save the agent's present results against a random player, as a point of its curve."""
    (folder / snapshots.FOLDER).mkdir(exist_ok=True)
    output.write_json(folder / snapshots.FOLDER / f"{agent.episodes}.json", _outcomes_now(agent))


def game_outcomes(agent: MonteCarloAgent, folder: Path) -> list[dict[str, Any]]:
    """The recorded points of a game's curve, and one for the agent as it is."""
    rows = []
    for episodes in snapshots.MILESTONES:
        file = folder / snapshots.FOLDER / f"{episodes}.json"
        if episodes < agent.episodes and file.is_file():
            try:
                rows += [{key: row[key] for key in COLUMNS} for row in json.loads(read_text(file))]
            except (ValueError, TypeError, KeyError):
                warnings.warn(f"{file} is damaged, and is left out.", stacklevel=2)
    return rows + _outcomes_now(agent)


def _outcomes_now(agent: MonteCarloAgent) -> list[dict[str, Any]]:
    outcomes = agent.evaluate(GAMES).outcomes or {}
    return [{"episodes": agent.episodes, "seat": seat, **each} for seat, each in outcomes.items()]


def _rows(history: History) -> Iterator[tuple[float, ...]]:
    """The rows of curve.csv. They are converted a block at a time, to bound the memory used."""
    steps = 0
    for first in range(0, len(history), 2**16):
        block = history[first : first + 2**16]
        columns = (
            np.arange(first, first + len(block)),
            block.returns,
            block.lengths,
            block.truncated * 1,
            block.epsilon.astype(float).round(7),
            steps + block.lengths.cumsum(dtype=np.int64),
            block.returns / block.lengths,
        )
        steps += block.steps
        yield from zip(*(column.tolist() for column in columns), strict=True)
