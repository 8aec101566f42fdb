"""Where figures are drawn."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ...core.files import replacing

SIZE = (6.4, 4.2)


def axes_or_new(ax: Any) -> Any:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()


def save(plot: Callable[..., Any], subject: Any, path: str | Path) -> None:
    """Draw `plot(subject)` into a PNG file, with no window and no trace in pyplot."""
    figure = Figure(SIZE, layout="constrained")
    plot(subject, ax=figure.add_subplot())
    with replacing(path) as file:
        figure.savefig(file, format="png")
