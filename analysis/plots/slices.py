"""The policy and its values over two axes of the observations."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.image import AxesImage
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ...agents import MonteCarloAgent, readable
from ...core import Element, Floats
from .canvas import VALUE_COLOURS, axes_or_new, caption

MAX_LEGEND_ENTRIES = 12
"""The most actions that a legend lists. Beyond that, a bar gives their colours."""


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
    look = {"cmap": colours, "vmin": -0.5, "vmax": colours.N - 0.5, "alpha": 0.75}
    image = _draw(agent, value_map, actions, ax, "Greedy action", **look)
    _outline_cells(agent, value_map, ax, np.reshape(image.get_extent(), (2, 2)))
    used = np.unique(value_map.actions[value_map.actions >= 0]).tolist()
    if len(used) > MAX_LEGEND_ENTRIES:
        ticks = used[:: -(-len(used) // MAX_LEGEND_ENTRIES)]
        bar = ax.figure.colorbar(image, ax=ax, label="Action")
        bar.set_ticks(ticks, labels=[labels[action] for action in ticks])
    elif used:
        keys = [Patch(color=colours(action), alpha=0.75) for action in used]
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        legend = ax.legend(keys, ["name"] * len(keys), title="Action", **place)
        for text, action in zip(legend.get_texts(), used, strict=True):
            text.set_text(labels[action])  # Given at once, a _name would be hidden.
    return ax


def draw_values(agent: MonteCarloAgent, value_map: readable.ValueMap, ax: Axes) -> Axes:
    image = _draw(
        agent, value_map, value_map.values, ax, "Value of the greedy action", cmap=VALUE_COLOURS
    )
    ax.figure.colorbar(image, ax=ax, label="Value")
    return ax


def _draw(
    agent: MonteCarloAgent,
    value_map: readable.ValueMap,
    data: Floats,
    ax: Axes,
    title: str,
    **look: Any,
) -> AxesImage:
    """Draw `data` as an image, with each pixel centred on the point that it shows."""
    extent, names = [], readable.names(agent).axes
    for ticks in (value_map.x, value_map.y):
        half = np.ptp(ticks) / (len(ticks) - 1) / 2 if len(ticks) > 1 else 0.5
        extent += [ticks[0] - half, ticks[-1] + half]
    image = ax.imshow(
        data, origin="lower", extent=tuple(extent), aspect="auto", interpolation="nearest", **look
    )
    for side, axis in zip((ax.xaxis, ax.yaxis), value_map.axes, strict=False):
        side.set_label_text(caption(names[axis]))
        if agent.task.axes.discrete[axis]:
            side.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if len(value_map.axes) == 1:
        ax.set_yticks([])
    lines = textwrap.wrap(
        value_map.held and f"at {value_map.held}", 70, max_lines=3, placeholder=" …"
    )
    held = "\n".join(caption(line, 70) for line in lines)
    ax.text(0.5, 1.01, held, transform=ax.transAxes, ha="center", va="bottom", size=8, color="0.3")
    ax.set_title(title, pad=6 + 11 * len(lines))
    return image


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
    frames = [Rectangle((x[0], y[0]), x[1] - x[0], y[1] - y[0]) for x, y in cut]
    look = {"facecolor": "none", "edgecolor": "black", "linewidth": 0.3}
    ax.add_collection(PatchCollection(frames, **look), autolim=False)
