"""Where figures are drawn."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ...core.files import atomic_write

SIZE = (6.4, 4.2)
VALUE_COLOURS = "viridis"


def axes_or_new(ax: Any) -> Any:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()


def save(plot: Callable[..., Any], subject: Any, path: str | Path) -> None:
    """Draw `plot(subject)` into a PNG file, with no window and no trace in pyplot."""
    figure = Figure(SIZE, layout="constrained")
    plot(subject, ax=figure.add_subplot())
    with atomic_write(path) as file:
        figure.savefig(file, format="png")


def caption(text: str, most: int = 40) -> str:
    """A user's text, on one short line that Matplotlib will not read as mathematics."""
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    return (line if len(line) <= most else line[: most - 1] + "…").replace("$", r"\$")
