"""A run's learning curve, as a table and a picture."""

import functools
import json
import warnings
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...agents import MonteCarloAgent
from ...support.files import atomic_write, read_text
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
        _write_history(agent, folder / "curve.csv")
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


def _write_history(agent: MonteCarloAgent, path: Path) -> None:
    """Write a row for each episode of training."""
    import pandas as pd

    history = agent.history
    table = pd.DataFrame({"return": history.returns, "length": history.lengths})
    table["truncated"] = history.truncated.astype(np.int8)
    table["epsilon"] = history.epsilon.astype(float).round(7)
    table["steps"] = history.lengths.cumsum(dtype=np.int64)
    table["per_step"] = history.returns / history.lengths
    with atomic_write(path) as file:
        table.to_csv(file, index_label="episode", na_rep="nan", lineterminator="\r\n")
