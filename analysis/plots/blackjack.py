"""Blackjack's policy and values, laid out as in Sutton & Barto's figure 5.2."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from numpy.typing import NDArray

from ...agents import MonteCarloAgent, readable
from ...core import InputError
from .canvas import axes_or_new, env_name, panels_in


def is_blackjack(agent: MonteCarloAgent) -> bool:
    """Whether the agent's spaces are those of Blackjack."""
    axes = agent.task.axes
    fits = axes.countable and axes.shape == (32, 11, 2) and not axes.low.any()
    return fits and agent.task.actions == 2


def plot_blackjack(agent: MonteCarloAgent, ax: Axes | None = None) -> NDArray[Any]:
    """Draw the policy and the values, with and without a usable ace.

    Args:
        agent: an agent with Blackjack's observations and actions.
        ax: where to draw. By default, in a new figure.

    Returns:
        A 2 by 2 array of axes.

    Raises:
        InputError: if the agent's spaces are not Blackjack's.
    """
    if not is_blackjack(agent):
        raise InputError(f"{env_name(agent)} does not have Blackjack's observations and actions.")
    panels = np.asarray(panels_in(axes_or_new(ax), 2, 2).subplots(sharex=True, sharey=True))
    layout = {"origin": "lower", "extent": (0.5, 10.5, 10.5, 21.5), "aspect": "auto"}
    colours = ListedColormap(["#f0d58c", "#4a7fb5"])
    cards, sums = np.arange(1.0, 11), np.arange(11.0, 22)
    for (left, right), ace in zip(panels, (1, 0), strict=True):
        shown = readable.ValueMap.of(agent, [1, 0], cards, sums, np.array([0.0, 0, ace]))
        left.imshow(np.ma.masked_less(shown.actions, 0), colours, vmin=0, vmax=1, **layout)
        right.imshow(shown.values, "RdYlGn", vmin=-1, vmax=1, **layout)
        left.set(ylabel=f"Sum, {'usable' if ace else 'no usable'} ace", yticks=range(11, 22, 2))
    for panel, heading in zip(panels.T, ("Stick (yellow) or hit (blue)", "Value"), strict=True):
        panel[0].set_title(heading)
        panel[1].set_xticks(range(1, 11), ["A", *range(2, 11)])
        panel[1].set_xlabel("Dealer shows")
    panels[0, 1].figure.colorbar(panels[0, 1].images[0], ax=panels[:, 1])
    return panels
