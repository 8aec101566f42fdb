"""Learning curves."""

import functools
import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ...agents import History, MonteCarloAgent
from ...core import Floats, Ints, one_of
from ..statistics import block_means
from .canvas import BESIDE, SIZE, axes_or_new, caption, panels_in, save

MAX_LINES, MAX_PANELS = 10, 12
"""The most variants in a panel, and the most environments in a figure."""
LOG_SCALE_RATIO = 30
"""Early scores this many times the size of the final ones are drawn on a log scale."""
TITLES = {"episodes": "Returns while training", "steps": "The greedy policy's score"}


def plot_curve(
    history: History | MonteCarloAgent,
    ax: Axes | None = None,
    *,
    by: str = "episodes",
    per_step: bool = False,
) -> Axes:
    """Draw the returns of training, with epsilon on a second axis.

    Args:
        history: a training history, or an agent whose history is drawn.
        ax: where to draw. By default, in a new figure.
        by: what runs along the x axis: "episodes" or "steps".
        per_step: draw the reward per step against steps, as for a continuing task.

    Returns:
        The axes.

    Raises:
        InputError: if `by` is unknown.
    """
    if isinstance(history, MonteCarloAgent):
        history, per_step = history.history, per_step or not history.task.kind.ends
    ax, by_steps = axes_or_new(ax), one_of("value of by", by, TITLES) == "steps" or per_step
    x = history.lengths.cumsum() if by_steps else np.arange(1, len(history) + 1)

    def smoothed(values: ArrayLike, points: int) -> tuple[Ints, Floats]:
        ends, means = block_means(values, points)
        return x[ends - 1], means

    scores = history.returns / history.lengths if per_step else history.returns
    ax.set_xlabel("Environment steps" if by_steps else "Episode")
    ax.set_ylabel("Reward per step" if per_step else "Return")
    ax.set_title(f"{'Reward' if per_step else 'Returns'} while training")
    ax.plot(*smoothed(scores, 2000), color="C0", alpha=0.25, linewidth=0.6)
    ax.plot(*smoothed(scores, 60), color="C0")
    if np.isfinite(history.epsilon).any():
        right = ax.twinx()
        right.plot(*smoothed(history.epsilon, 200), color="C1", linestyle="--")
        right.set_ylabel("Epsilon, or temperature", color="C1")
        right.set_ylim(bottom=0)
    return ax


def plot_outcomes(rows: Sequence[Mapping[str, Any]], ax: Axes | None = None) -> Axes:
    """Draw the shares of games won and lost against a random player, as training went on.

    Args:
        rows: as `Run.outcomes` gives them.
        ax: where to draw. By default, in a new figure.

    Returns:
        The axes.
    """
    ax, kinds = axes_or_new(ax), {"wins": "C2", "draws": "C7", "losses": "C3"}
    for seat, style in zip(dict.fromkeys(row["seat"] for row in rows), ("-", "--"), strict=False):
        own = [row for row in rows if row["seat"] == seat]
        games = np.array([[row[kind] for kind in kinds] for row in own])
        shares = 100 * games / np.maximum(games.sum(axis=1, keepdims=True), 1)
        for (kind, colour), y in zip(kinds.items(), shares.T, strict=True):
            label = f"{kind} as {caption(str(seat), 20)}"
            ax.plot([row["episodes"] for row in own], y, f".{style}", color=colour, label=label)
    ax.set(xlabel="Games of self-play", ylabel="Percent of finished games", ylim=(-3, 103))
    ax.set_xscale("symlog", linthresh=1)
    ax.set_title("Against a random player")
    if rows:
        ax.set_xlim(left=0.8 * min(row["episodes"] for row in rows))
        ax.legend(**BESIDE, fontsize="small")
    return ax


def plot_study(
    results: Any, ax: Axes | None = None, by: str = "episodes", environment: str | None = None
) -> Axes | list[Axes]:
    """Draw a study's ten best variants: the interquartile mean, and the middle half of the seeds.

    Args:
        results: a `StudyResults`.
        ax: where to draw. By default, in a new figure.
        by: "episodes" for the returns of training, or "steps" for the greedy policy's score.
        environment: the only one to draw. By default each gets a panel.

    Returns:
        The axes, or a list of them for several environments.

    Raises:
        InputError: if `by` or `environment` is unknown.
    """
    one_of("value of by", by, TITLES)
    ax, labels = axes_or_new(ax), list(results.environments)[:MAX_PANELS]
    if environment is not None:
        labels = [one_of("environment", environment, results.environments)]
    if len(labels) == 1:
        return _draw_panel(results, ax, by, labels[0], {})
    figure, places, colours = ax.figure, panels_in(ax, *_panel_grid(len(labels))), {}
    axes = {label: figure.add_subplot(places[number]) for number, label in enumerate(labels)}
    return [_draw_panel(results, axes[label], by, label, colours) for label in labels]


def save_study(results: Any, path: Path, by: str) -> None:
    """`plot_study` into a PNG file, which grows with the number of panels."""
    rows, columns = _panel_grid(len(results.environments))
    save(functools.partial(plot_study, by=by), results, path, (columns * SIZE[0], rows * SIZE[1]))


def _panel_grid(count: int) -> tuple[int, int]:
    columns = math.ceil(math.sqrt(min(count, MAX_PANELS)))
    return math.ceil(min(count, MAX_PANELS) / columns), columns


def _draw_panel(results: Any, ax: Axes, by: str, label: str, colours: dict[str, str]) -> Axes:
    """Draw one environment's curves. `colours` keeps each method's colour from panel to panel."""
    rows = {row["variant"]: row for row in results.table if row["runs"]}
    names = [name for name in results.environments[label] if name in rows]
    best = sorted(names, key=lambda name: -rows[name]["iqm"])[:MAX_LINES]
    several, lines = len(results.environments) > 1, []
    for name in filter(best.__contains__, names):
        x, middle, low, high = results.greedy_curve(name) if by == "steps" else results.curve(name)
        name = rows[name]["method"] if several else name
        colour = colours.setdefault(name, f"C{len(colours) % MAX_LINES}")
        lines += ax.plot(x, middle, color=colour, label=textwrap.fill(name, 60, max_lines=2))
        ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    # The first scores may be so far off that all the later ones would lie on one line.
    size = max((abs(rows[name]["iqm"]) for name in best), default=0)
    if 0 < LOG_SCALE_RATIO * size < max(map(abs, ax.get_ylim())):
        ax.set_yscale("symlog", linthresh=10 ** math.ceil(math.log10(size)))
        ax.yaxis.set_major_formatter("{x:,g}")
        ax.autoscale(axis="y")
    by_steps = by == "steps" or any(map(results.by_steps, names))
    per_step = any(results.experiments[name].continuing for name in names)
    measure = "Reward per step" if per_step else "Greedy score" if by == "steps" else "Return"
    ax.set(xlabel="Environment steps" if by_steps else "Episode", ylabel=measure)
    ax.set_title(label if several else f"{TITLES[by]}: the middle half of seeds", parse_math=False)
    for text in ax.legend(handles=lines, fontsize="small").get_texts():
        text.set_parse_math(False)
    return ax
