"""Draws estimates with their intervals. It imports Matplotlib, so import it where it is used."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from ..analysis.plots.canvas import axes_or_new

Figures = Mapping[str, tuple[float, float | None, float | None]]
"""For each name, a value with the low and the high end of its interval, if it has one."""


def plot_intervals(rows: Figures, logged: float, title: str, label: str, ax: Axes | None) -> Axes:
    """Draws the rows, the first in colour, beside a line for the `logged` behaviour.

    An arrow at the edge stands for a figure that lies beyond it.
    """
    axes, figures = axes_or_new(ax), np.array(list(rows.values()), float)
    near = np.append(logged, figures[0, np.isfinite(figures[0])])
    # Figures that differ only by rounding give no scale.
    span = (abs(logged) or 1) if np.allclose(near, logged, rtol=1e-9, atol=0) else np.ptp(near)
    # One wild estimate must not squeeze the others into a point.
    near = np.append(near, figures[abs(figures - logged) < 3 * span])
    left, right = near.min() - 0.15 * span, near.max() + 0.15 * span
    for y, row in enumerate(figures):
        style, shown = {"color": "0.45" if y else "C0", "clip_on": False}, row.clip(left, right)
        axes.plot(shown[1:], [y, y], lw=1.5 if y else 3, **style)
        markers = np.select([row < left, row > right], ["<", ">"], ["o", "none", "none"])
        for x, shape in zip(shown, markers.tolist(), strict=True):
            axes.plot(x, y, marker=shape, markersize=6 if y else 9, **style)
    axes.axvline(logged, color="C1", linestyle="--", label="logged behaviour")
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(xlim=(left, right), ylim=(len(rows) - 0.3, -1.1), xlabel=label)
    axes.set_title(textwrap.fill(title, 70), fontsize="medium")
    axes.legend(loc="upper right", framealpha=1)
    return axes
