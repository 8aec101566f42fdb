"""The policy and its values over two axes of the observations."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ...agents import MonteCarloAgent, readable
from ...core import Element, Floats
from .canvas import BESIDE, VALUE_COLOURS, axes_or_new, caption, draw_boxes

MAX_LEGEND_ENTRIES = 12
"""The most actions that a legend lists. Beyond that, a bar gives their colours."""
PIXELS: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
SUBTITLE: dict[str, Any] = {"ha": "center", "va": "bottom", "size": 8, "color": "0.3"}
Extent = tuple[float, float, float, float]


def plot_slice(
    agent: MonteCarloAgent,
    axes: Sequence[int | str] | None = None,
    at: Element = None,
    limits: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the greedy action over two axes, and outline box-shaped cells. White is untried.

    Args:
        agent: any agent. With masks, the best action that has been tried is shown.
        axes: two axes, by name or number. By default the two that affect the policy most.
        at: an observation, at whose values the other axes are held. By default a typical one.
        limits: a (low, high) for each of the two axes. By default, the range that was visited.
        ax: where to draw. By default, in a new figure.

    Returns:
        The axes.

    Raises:
        InputError: if an argument does not fit the observation space.
    """
    return draw_actions(agent, readable.value_map(agent, axes, at, limits), axes_or_new(ax))


def plot_values(
    agent: MonteCarloAgent,
    axes: Sequence[int | str] | None = None,
    at: Element = None,
    limits: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the greedy action's value over two axes.

    Args:
        agent, axes, at, limits, ax: as for `plot_slice`.

    Returns:
        The axes.

    Raises:
        InputError: if an argument does not fit the observation space.
    """
    return draw_values(agent, readable.value_map(agent, axes, at, limits), axes_or_new(ax))


def draw_actions(agent: MonteCarloAgent, value_map: readable.ValueMap, ax: Axes) -> Axes:
    names, count = readable.names(agent), agent.actions.count
    labels = [caption(name, 24) for name in names.actions]
    colours = colormaps["tab10"] if count <= 10 else colormaps["turbo"].resampled(count)
    actions = np.where(value_map.actions < 0, np.nan, value_map.actions)
    extent = _lay_out(agent, value_map, ax, "Greedy action")
    scale = Normalize(-0.5, colours.N - 0.5)
    image = ax.imshow(actions, colours, scale, alpha=0.75, extent=extent, **PIXELS)
    _outline_cells(agent, value_map, ax, np.reshape(extent, (2, 2)))
    used = np.unique(value_map.actions[value_map.actions >= 0]).tolist()
    if len(used) > MAX_LEGEND_ENTRIES:
        ticks = used[:: -(-len(used) // MAX_LEGEND_ENTRIES)]
        bar = ax.figure.colorbar(image, ax=ax, label="Action")
        bar.set_ticks(ticks, labels=[labels[action] for action in ticks])
    elif used:
        keys = [Patch(color=colours(action), alpha=0.75) for action in used]
        ax.legend(keys, [labels[action] for action in used], title="Action", **BESIDE)
    return ax


def draw_values(agent: MonteCarloAgent, value_map: readable.ValueMap, ax: Axes) -> Axes:
    extent = _lay_out(agent, value_map, ax, "Value of the greedy action")
    image = ax.imshow(value_map.values, VALUE_COLOURS, extent=extent, **PIXELS)
    ax.figure.colorbar(image, ax=ax, label="Value")
    return ax


def _lay_out(agent: MonteCarloAgent, value_map: readable.ValueMap, ax: Axes, title: str) -> Extent:
    """Label the axes. Returns the extent of an image whose pixels are centred on the ticks."""
    extent, names = [], readable.names(agent).axes
    for ticks in (value_map.x, value_map.y):
        half = np.ptp(ticks) / (len(ticks) - 1) / 2 if len(ticks) > 1 else 0.5
        extent += [ticks[0] - half, ticks[-1] + half]
    for side, axis in zip((ax.xaxis, ax.yaxis), value_map.axes, strict=False):
        side.set_label_text(caption(names[axis]))
        if agent.task.axes.discrete[axis]:
            side.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if len(value_map.axes) == 1:
        ax.set_yticks([])
    held = value_map.held and f"at {value_map.held}"
    lines = [caption(line, 70) for line in textwrap.wrap(held, 70, max_lines=3, placeholder=" …")]
    ax.text(0.5, 1.01, "\n".join(lines), transform=ax.transAxes, **SUBTITLE)
    ax.set_title(title, pad=6 + 11 * len(lines))
    return tuple(extent)


def _outline_cells(
    agent: MonteCarloAgent, value_map: readable.ValueMap, ax: Axes, extent: Floats
) -> None:
    """Frame each cell that the slice passes through."""
    ranges = readable.ranges_of(agent, readable.visited(agent))
    if ranges is None or len(value_map.axes) < 2:
        return
    low, high = ranges[..., 0], ranges[..., 1]
    if not (low < high).any():
        return
    holds = (low == value_map.at) | ((low <= value_map.at) & (value_map.at < high))
    holds[:, value_map.axes] = True
    # A whole number's pixel reaches half a unit to either side.
    high += (low == high) & agent.task.axes.discrete
    ranges -= 0.5 * agent.task.axes.discrete[:, None]
    cut = ranges[holds.all(axis=1)][:, value_map.axes].clip(extent[:, :1], extent[:, 1:])
    draw_boxes(ax, cut[..., 0], cut[..., 1], facecolor="none", edgecolor="black", linewidth=0.3)
