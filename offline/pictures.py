"""The estimates, with their intervals."""

import math
import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes

from ..analysis.plots.canvas import axes_or_new

Row = tuple[str, float, float | None, float | None]
"""A name, a value, and the ends of its interval if it has one."""


def plot_intervals(
    rows: Sequence[Row], mark: tuple[str, float], title: str, label: str, ax: Axes | None
) -> Axes:
    """The first row stands out. An arrow shows what runs off the picture."""
    axes = axes_or_new(ax)
    near = [x for x in (mark[1], *rows[0][1:]) if x is not None and math.isfinite(x)]
    span = max(near) - min(near) or abs(near[0]) or 1
    # One wild estimate must not squeeze the others into a point.
    near += [x for row in rows for x in row[1:] if x is not None and abs(x - near[0]) < 3 * span]
    left, right = min(near) - 0.15 * span, max(near) + 0.15 * span
    for y, (_, value, low, high) in enumerate(rows):
        style = {"color": "C0" if y == 0 else "0.45", "clip_on": False}
        points = [value]
        if low is not None and high is not None:
            axes.plot([max(low, left), min(high, right)], [y, y], lw=1.5 if y else 3, **style)
            points += [end for end in (low, high) if not left <= end <= right]
        for x in points:
            shape = "<" if x < left else ">" if x > right else "o"
            axes.plot(min(max(x, left), right), y, shape, markersize=6 if y else 9, **style)
    axes.axvline(mark[1], color="C1", linestyle="--", label=mark[0])
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set(xlim=(left, right), ylim=(len(rows) - 0.3, -1.1), xlabel=label)
    axes.set_title(textwrap.fill(title, 70), fontsize="medium")
    axes.legend(loc="upper right", framealpha=1)
    return axes
