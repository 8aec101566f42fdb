"""Learning curves, as page/curve.js reads them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...agents import MonteCarloAgent
from ..statistics import block_means
from .rendering import counted, figure, rounded

POINTS, BLOCK = 80, 5
"""The most points in a curve, and the fewest episodes that a point averages, if it averages."""


def training_curve(agent: MonteCarloAgent, summary: Mapping[str, Any]) -> dict[str, Any] | None:
    """Returns by episode or, in a task that never ends, the reward per step by steps."""
    history, kind = agent.history, agent.task.kind
    if not len(history):
        return None
    scores = kind.scores(history.returns, history.lengths)
    ends, means = block_means(
        scores, POINTS if len(scores) <= POINTS else min(POINTS, len(scores) // BLOCK)
    )
    errors = np.array([b.std() / max(1, len(b) - 1) ** 0.5 for b in np.split(scores, ends[:-1])])
    x = ends if kind.ends else history.lengths.cumsum()[ends - 1]
    columns = {"y": means, "low": means - errors, "high": means + errors}
    line = {name: list(map(rounded, column)) for name, column in columns.items()}
    best = summary.get("optimal_return")
    levels = [] if best is None else [("Best possible", rounded(best))]
    limits = _readable_range([*means, *([] if best is None else [best])])

    note = "While training it also tries other actions, which tends to lower its score."
    if (block := round(x[-1] / len(x))) > 1:
        note += f" A point is the mean of about {counted(block, kind.unit)}."
    if limits:
        note += f" Some lie below the chart, down to {figure(means.min(), 4)}."
    return {
        "lines": [{"name": "While training", "x": x.tolist(), **line}],
        "levels": levels,
        "range": limits,
        "across": f"{kind.unit.capitalize()}s",
        "up": f"Reward per {kind.unit}",
        "note": note,
    }


def game_curve(outcomes: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """How a game's snapshots do against a random player, from `Run.outcomes`."""
    if len({row["episodes"] for row in outcomes}) < 2:
        return None
    counts = pd.DataFrame(outcomes).drop(columns="seat").groupby("episodes").sum()
    shares, x = (100 * counts.div(counts.sum(axis=1), axis=0)).round(1), counts.index.tolist()
    return {
        "lines": [{"name": str(k).capitalize(), "x": x, "y": shares[k].tolist()} for k in shares],
        "levels": [],
        "range": [-3, 103],
        "across": "Games of self-play",
        "up": "Percent of games",
        "note": "How it did against a random player, from both sides, as training went on.",
    }


def _readable_range(values: list[float]) -> list[float] | None:
    """Limits for a chart whose few lowest values would flatten the rest; otherwise None."""
    low, middle, top = np.quantile(values, [0.2, 0.5, 1], method="higher").tolist()
    span = max(top - low, abs(middle))
    return [low - span, top + span / 10] if min(values) < low - 3 * span < low else None
