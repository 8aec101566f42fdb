"""Blackjack's charts, and where an agent has been."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.ticker import MaxNLocator

from ...agents import MonteCarloAgent, export
from ...core import InputError
from ...core.capabilities import layout_of
from .canvas import axes_or_new
from .episodes import subject


def is_blackjack(agent: MonteCarloAgent) -> bool:
    axes = agent.task.axes
    fits = axes.countable and axes.shape == (32, 11, 2) and not axes.low.any()
    return fits and agent.task.actions == 2


def plot_blackjack(agent: MonteCarloAgent, ax: Any = None) -> Any:
    """The policy and the values, with and without a usable ace. Returns a 2 by 2 array of axes."""
    if not is_blackjack(agent):
        raise InputError(f"{subject(agent)} does not have Blackjack's observations and actions.")
    outer = axes_or_new(ax)
    panels = outer.get_subplotspec().subgridspec(2, 2).subplots(sharex=True, sharey=True)
    outer.remove()
    layout = {"origin": "lower", "extent": (0.5, 10.5, 10.5, 21.5), "aspect": "auto"}
    colours = ListedColormap(["#f0d58c", "#4a7fb5"])
    cards, sums = np.arange(1.0, 11), np.arange(11.0, 22)
    for (left, right), ace in zip(panels, (1, 0), strict=True):
        shown = export.ValueMap.of(agent, [1, 0], cards, sums, np.array([0.0, 0, ace]))
        left.imshow(np.ma.masked_less(shown.actions, 0), colours, vmin=0, vmax=1, **layout)
        right.imshow(shown.values, "RdYlGn", vmin=-1, vmax=1, **layout)
        left.set(ylabel=f"Sum, {'usable' if ace else 'no usable'} ace", yticks=range(11, 22, 2))
    for panel, heading in zip(panels.T, ("Stick (yellow) or hit (blue)", "Value"), strict=True):
        panel[0].set_title(heading)
        panel[1].set_xticks(range(1, 11), ["A", *range(2, 11)])
        panel[1].set_xlabel("Dealer shows")
    panels[0, 1].figure.colorbar(panels[0, 1].images[0], ax=panels[:, 1])
    return panels


def plot_visits(agent: MonteCarloAgent, ax: Any = None) -> Any:
    """How many episodes visited each cell: on the grid if there is one, else in rank order."""
    ax, visits = axes_or_new(ax), agent.table.visits
    if (grid := layout_of(agent.env)) is not None:
        states = agent.task.axes.low + np.arange(grid.cells.size)[:, None]
        there = np.array([visits[agent.cells_of_row(state)].mean() for state in states])
        image = ax.imshow(there.reshape(grid.cells.shape), norm=LogNorm(1, max(visits.max(), 2)))
        ax.figure.colorbar(image, ax=ax, label="Episodes that visited it")
        ax.set(xticks=[], yticks=[])
    else:
        ranked = np.sort(visits[visits > 0])[::-1]
        ax.plot(np.arange(1, len(ranked) + 1), ranked)
        ax.set(xlabel="Cell, by rank", ylabel="Episodes that visited it")
        ax.set(ylim=(0.8, 1.5 * max(visits.max(), 2)), yscale="log")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_title(f"{np.count_nonzero(visits):,} of {len(visits):,} cells visited")
    return ax
