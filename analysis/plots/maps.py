"""The policy and its values over two axes of the observations."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PatchCollection
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from ...agents import MonteCarloAgent, export
from ...agents.export.places import ranges_of, visited
from .canvas import VALUE_COLOURS, axes_or_new, caption

KEYS = 12
"""The most actions that a legend lists. Beyond that, a bar gives their colours."""


def plot_slice(
    agent: MonteCarloAgent,
    axes: Sequence[int | str] | None = None,
    at: Any = None,
    limits: Any = None,
    ax: Any = None,
) -> Any:
    """The greedy action over two axes, by name or number, the others held as in `at`.

    By default the axes are the two that sway the policy most, `at` is a typical observation, and
    `limits`, a (low, high) for each of the two, span where the agent goes. Cells are outlined if
    they are boxes. What is left white was never tried.
    """
    return draw_actions(agent, export.value_map(agent, axes, at, limits), axes_or_new(ax))


def plot_values(
    agent: MonteCarloAgent,
    axes: Sequence[int | str] | None = None,
    at: Any = None,
    limits: Any = None,
    ax: Any = None,
) -> Any:
    """The greedy action's value over two axes. The arguments are those of `plot_slice`."""
    return draw_values(agent, export.value_map(agent, axes, at, limits), axes_or_new(ax))


def draw_actions(agent: MonteCarloAgent, shown: export.ValueMap, ax: Any) -> Any:
    called, count = export.names(agent), agent.actions.count
    labels = [caption(name, 24) for name in called.actions]
    colours = colormaps["tab10"] if count <= 10 else colormaps["turbo"].resampled(count)
    actions = np.where(shown.actions < 0, np.nan, shown.actions)
    look = {"cmap": colours, "vmin": -0.5, "vmax": colours.N - 0.5, "alpha": 0.75}
    image = _draw(agent, shown, actions, ax, "Greedy action", **look)
    _outline(agent, shown, ax, np.reshape(image.get_extent(), (2, 2)))
    used = np.unique(shown.actions[shown.actions >= 0]).tolist()
    if len(used) > KEYS:
        ticks = used[:: -(-len(used) // KEYS)]
        bar = ax.figure.colorbar(image, ax=ax, label="Action")
        bar.set_ticks(ticks, labels=[labels[action] for action in ticks])
    elif used:
        keys = [Patch(color=colours(action), alpha=0.75) for action in used]
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        legend = ax.legend(keys, ["name"] * len(keys), title="Action", **place)
        for text, action in zip(legend.get_texts(), used, strict=True):
            text.set_text(labels[action])  # Given at once, a _name would be hidden.
    return ax


def draw_values(agent: MonteCarloAgent, shown: export.ValueMap, ax: Any) -> Any:
    image = _draw(agent, shown, shown.values, ax, "Value of the greedy action", cmap=VALUE_COLOURS)
    ax.figure.colorbar(image, ax=ax, label="Value")
    return ax


def _draw(
    agent: MonteCarloAgent, shown: export.ValueMap, data: Any, ax: Any, title: str, **look: Any
) -> Any:
    """Each pixel is centred on the point that it shows."""
    extent, names = [], export.names(agent).axes
    for ticks in (shown.x, shown.y):
        half = np.ptp(ticks) / (len(ticks) - 1) / 2 if len(ticks) > 1 else 0.5
        extent += [ticks[0] - half, ticks[-1] + half]
    layout = {"origin": "lower", "extent": extent, "aspect": "auto", "interpolation": "nearest"}
    image = ax.imshow(data, **layout, **look)
    for side, axis in zip((ax.xaxis, ax.yaxis), shown.axes, strict=False):
        side.set_label_text(caption(names[axis]))
        if agent.task.axes.discrete[axis]:
            side.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if len(shown.axes) == 1:
        ax.set_yticks([])
    if shown.held:
        lines = textwrap.wrap(f"at {shown.held}", 70, max_lines=3, placeholder=" …")
        above = {"xycoords": "axes fraction", "textcoords": "offset points", "xytext": (0, 4)}
        small = {"ha": "center", "va": "bottom", "size": 8, "color": "0.3"}
        ax.annotate("\n".join(caption(line, 70) for line in lines), (0.5, 1), **above, **small)
        ax.set_title(title, pad=9 + 10 * len(lines))
    else:
        ax.set_title(title)
    return image


def _outline(agent: MonteCarloAgent, shown: export.ValueMap, ax: Any, extent: Any) -> None:
    if (ranges := ranges_of(agent, visited(agent))) is None or len(shown.axes) < 2:
        return
    low, high = ranges[..., 0], ranges[..., 1]
    if not (low < high).any():
        return
    holds = (low == shown.at) | ((low <= shown.at) & (shown.at < high))
    holds[:, shown.axes] = True
    # A whole number's pixel reaches half a unit to either side.
    high += (low == high) & agent.task.axes.discrete
    ranges -= 0.5 * agent.task.axes.discrete[:, None]
    cut = ranges[holds.all(axis=1)][:, shown.axes].clip(extent[:, :1], extent[:, 1:])
    frames = [Rectangle((x[0], y[0]), x[1] - x[0], y[1] - y[0]) for x, y in cut]
    look = {"facecolor": "none", "edgecolor": "black", "linewidth": 0.3}
    ax.add_collection(PatchCollection(frames, **look), autolim=False)
