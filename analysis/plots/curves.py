"""Learning curves."""

from typing import Any

import numpy as np

from ...agents import History, MonteCarloAgent
from ..statistics import block_means
from .canvas import axes_or_new


def plot_curve(history: History | MonteCarloAgent, ax: Any = None) -> Any:
    """Training returns by episode, with epsilon on a second axis."""
    history, ax = history if isinstance(history, History) else history.history, axes_or_new(ax)
    ax.set(xlabel="Episode", ylabel="Return", title="Returns while training")
    ax.plot(*block_means(history.returns, 2000), color="C0", alpha=0.25, linewidth=0.6)
    ax.plot(*block_means(history.returns, 60), color="C0")
    if np.isfinite(history.epsilon).any():
        right = ax.twinx()
        right.plot(*block_means(history.epsilon, 200), color="C1", linestyle="--")
        right.set_ylabel("Epsilon, or temperature", color="C1")
        right.set_ylim(bottom=0)
    return ax


def plot_study(results: Any, ax: Any = None) -> Any:
    """Each variant's interquartile mean, in a band that holds the middle half of its seeds."""
    ax, lines = axes_or_new(ax), {}
    for name in filter(results.finished, results.experiments):
        episodes, middle, low, high = results.curve(name)
        [lines[name]] = ax.plot(episodes, middle)
        ax.fill_between(episodes, low, high, color=lines[name].get_color(), alpha=0.2, linewidth=0)
    ax.set(
        xlabel="Episode", ylabel="Return", title="Returns while training: the middle half of seeds"
    )
    # The names are set afterwards, since a legend would read $ as mathematics and hide a _name.
    legend = ax.legend(list(lines.values()), ["name"] * len(lines), fontsize="small")
    for text, name in zip(legend.get_texts(), lines, strict=True):
        text.set(text=name, parse_math=False)
    return ax
