"""What all the plots share: new axes, saving, and text that is safe to draw."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpecFromSubplotSpec
from matplotlib.patches import Rectangle

from ...agents import MonteCarloAgent
from ...core import Floats, InputError, display_name
from ...support import outputs

Size = tuple[float, float]
SIZE = (6.4, 4.2)
VALUE_COLOURS = "viridis"
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
"""Where a legend goes that must not cover the picture."""


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()


def panels_in(ax: Axes, rows: int, columns: int) -> GridSpecFromSubplotSpec:
    """Replace `ax` with a grid of places for subplots."""
    if (place := ax.get_subplotspec()) is None:
        raise InputError("This plot has several panels, so `ax` must be a subplot.")
    ax.remove()
    return place.subgridspec(rows, columns)


def draw_boxes(ax: Axes, lows: Floats, highs: Floats, **look: Any) -> None:
    """Draw rectangles, each from an (x, y) of `lows` to that of `highs`."""
    boxes = [Rectangle(tuple(low), *(high - low)) for low, high in zip(lows, highs, strict=True)]
    ax.add_collection(PatchCollection(boxes, **look), autolim=False)


def save(plot: Callable[..., object], subject: object, path: str | Path, size: Size = SIZE) -> None:
    """Draw a plot into a PNG file, without opening a window or registering with pyplot.

    Args:
        plot: a function such as `plot_curve`, which takes `ax`.
        subject: the first argument of `plot`.
        path: a name that ends in .png.
        size: the width and the height, in inches.

    Raises:
        InputError: if the name is another, or a file that is no such picture would be replaced.
    """
    figure = Figure(size, layout="constrained")
    plot(subject, ax=figure.add_subplot())
    with outputs.PICTURE.write(path) as file:
        figure.savefig(file, format="png", metadata={"Software": "montecontrol"})


def caption(text: str, max_length: int = 40) -> str:
    """A user's text, on one short line that Matplotlib will not read as mathematics."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    return (line if len(line) <= max_length else line[: max_length - 1] + "…").replace("$", r"\$")


def env_name(agent: MonteCarloAgent) -> str:
    """What a message calls the agent's environment."""
    return "An agent with no environment" if agent.env is None else display_name(agent.env)
