"""Learning curves."""

import math
import textwrap
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ...agents import History, MonteCarloAgent
from ...core.arrays import Floats, Ints
from ...core.validation import one_of
from ..statistics import block_means
from .canvas import axes_or_new, save

LINES, PANELS, DWARFED = 10, 12, 30
LABELS = {
    "episodes": ("Episode", "Return", "Returns while training"),
    "steps": ("Environment steps", "Greedy score", "The greedy policy's score"),
}


def plot_curve(history: History | MonteCarloAgent, ax: Any = None) -> Any:
    """Training returns by episode, with epsilon on a second axis."""
    history, ax = history if isinstance(history, History) else history.history, axes_or_new(ax)
    ax.set(xlabel="Episode", ylabel="Return", title="Returns while training")
    ax.plot(*block_means(history.returns, 2000), color="C0", alpha=0.25, linewidth=0.6)
    ax.plot(*block_means(history.returns, 60), color="C0")
    if np.isfinite(history.epsilon).any():
        right = ax.twinx()
        right.plot(*block_means(history.epsilon, 200), color="C1", linestyle="--")
        right.set_ylabel("Epsilon, or temperature", color="C1")
        right.set_ylim(bottom=0)
    return ax


class Compared(Protocol):
    """What `plot_study` reads of a study's results."""

    @property
    def environments(self) -> dict[str, list[str]]: ...
    @property
    def table(self) -> list[dict[str, Any]]: ...
    @property
    def columns(self) -> dict[str, dict[str, Any]]: ...
    def curve(self, variant: str) -> tuple[Ints, Floats, Floats, Floats]: ...
    def greedy_curve(self, variant: str) -> tuple[Ints, Floats, Floats, Floats]: ...


def plot_study(
    results: Compared, ax: Any = None, by: str = "episodes", environment: str | None = None
) -> Any:
    """The ten best variants: the interquartile mean, in a band with the middle half of the seeds.

    `by` is "episodes" for the training returns, or "steps" for the greedy score. Several
    environments get a panel each, and their axes come as a list, unless `environment` names one.
    """
    one_of("value of by", by, LABELS)
    ax, labels = axes_or_new(ax), list(results.environments)[:PANELS]
    if environment is not None:
        labels = [one_of("environment", environment, results.environments)]
    if len(labels) == 1:
        return _panel(results, ax, by, labels[0], {})
    rows, columns = _panels(len(labels))
    figure, places, colours = ax.figure, ax.get_subplotspec().subgridspec(rows, columns), {}
    ax.remove()
    axes = [figure.add_subplot(places[number]) for number in range(len(labels))]
    return [_panel(results, a, by, label, colours) for a, label in zip(axes, labels, strict=True)]


def save_study(results: Compared, path: Path, by: str) -> None:
    rows, columns = _panels(len(results.environments))

    def plot(results: Compared, ax: Any) -> None:
        width, height = ax.figure.get_size_inches()
        ax.figure.set_size_inches(columns * width, rows * height)
        plot_study(results, ax, by)

    save(plot, results, path)


def _panels(count: int) -> tuple[int, int]:
    columns = math.ceil(math.sqrt(min(count, PANELS)))
    return math.ceil(min(count, PANELS) / columns), columns


def _panel(results: Compared, ax: Any, by: str, label: str, colours: dict[str, str]) -> Any:
    scores = {row["variant"]: row["iqm"] for row in results.table if row["runs"]}
    names = [name for name in results.environments[label] if name in scores]
    best, lines = set(sorted(names, key=lambda name: -scores[name])[:LINES]), []
    several = len(results.environments) > 1
    for name in filter(best.__contains__, names):
        x, middle, low, high = results.greedy_curve(name) if by == "steps" else results.curve(name)
        name = results.columns[name]["method"] if several else name
        colour = colours.setdefault(name, f"C{len(colours) % LINES}")
        lines.append((*ax.plot(x, middle, color=colour), textwrap.fill(name, 60, max_lines=2)))
        ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    # The first scores may be so far off that all the later ones would lie on one line.
    size = max((abs(scores[name]) for name in best), default=0)
    if 0 < DWARFED * size < max(map(abs, ax.get_ylim())):
        ax.set_yscale("symlog", linthresh=10 ** math.ceil(math.log10(size)))
        ax.yaxis.set_major_formatter("{x:,g}")
        ax.autoscale(axis="y")
    xlabel, ylabel, heading = LABELS[by]
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.set_title(label if several else f"{heading}: the middle half of seeds", parse_math=False)
    # The names are set afterwards, since a legend would read $ as mathematics and hide a _name.
    legend = ax.legend([line for line, _ in lines], ["name"] * len(lines), fontsize="small")
    for text, (_, name) in zip(legend.get_texts(), lines, strict=True):
        text.set(text=name, parse_math=False)
    return ax
