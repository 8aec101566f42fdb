"""Learning curves, as page/curve.js reads them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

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
    limits = readable_range([*means, *([] if best is None else [best])])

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
    x, kinds = sorted({row["episodes"] for row in outcomes}), ("wins", "losses", "draws")
    if len(x) < 2:
        return None
    counts = np.zeros((len(x), len(kinds) + 1))
    for row in outcomes:
        counts[x.index(row["episodes"])] += [row.get(kind, 0) for kind in (*kinds, "unfinished")]
    shares = (100 * counts / counts.sum(axis=1, keepdims=True)).round(1).T.tolist()
    return {
        "lines": [
            {"name": kind.capitalize(), "x": x, "y": y}
            for kind, y in zip(kinds, shares, strict=False)
        ],
        "levels": [],
        "range": [-3, 103],
        "across": "Games of self-play",
        "up": "Percent of games",
        "note": "How it did against a random player, from both sides, as training went on.",
    }


def readable_range(values: ArrayLike) -> list[float] | None:
    """Limits for a chart whose few lowest values would flatten the rest; otherwise None."""
    values = np.asarray(values, float)
    if not len(values := values[np.isfinite(values)]):
        return None
    low, middle, top = np.quantile(values, [0.2, 0.5, 1], method="higher").tolist()
    span = max(top - low, abs(middle))
    return [low - span, top + span / 10] if values.min() < low - 3 * span < low else None
