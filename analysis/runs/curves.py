"""A run's learning curve, as a table and a picture."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...agents import History, MonteCarloAgent
from .. import output
from . import snapshots

GAMES = 200
"""For each point of a game's curve: half from each seat."""


def write(agent: MonteCarloAgent, folder: Path) -> None:
    """Write curve.csv and curve.png."""
    from .. import plots

    table, picture = folder / "curve.csv", folder / "curve.png"
    if agent.task.two_player:
        rows = game_outcomes(agent, folder)
        output.write_table(table, rows[0], (row.values() for row in rows))
        plots.save(plots.plot_outcomes, rows, picture)
        return
    header = ("episode", "return", "length", "truncated", "epsilon", "steps", "per_step")
    output.write_csv(table, header, _rows(agent.history))
    plot = (
        functools.partial(plots.plot_curve, per_step=True)
        if agent.task.continuing
        else plots.plot_curve
    )
    plots.save(plot, agent.history, picture)


def game_outcomes(agent: MonteCarloAgent, folder: Path) -> list[dict[str, Any]]:
    """Wins, draws and losses from each seat against a random player, as training went."""

    def rows(episodes: int, player: MonteCarloAgent) -> list[dict[str, Any]]:
        outcomes = player.evaluate(GAMES).outcomes or {}
        return [{"episodes": episodes, "seat": seat, **counts} for seat, counts in outcomes.items()]

    earlier = [row for snapshot in snapshots.replay(agent, folder) for row in rows(*snapshot)]
    return earlier + rows(agent.episodes, agent)


def _rows(history: History) -> Iterator[tuple[float, ...]]:
    """A block at a time, so that a long history is never held as Python's numbers."""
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
