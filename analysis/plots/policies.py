"""What an agent has learned, and where it has been."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PatchCollection
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator

from ...agents import MonteCarloAgent
from ...core import InputError
from ...core.arrays import Floats
from ...core.components import title
from ...core.validation import whole
from ...envs.finite.grid import MARKS, MOVES, WALL
from ..exact.solver import greedy_policy, suboptimal_states
from .canvas import axes_or_new

PIXELS = 160
MARKED = 50 * 50  # A grid with more cells has no room for letters.


def is_blackjack(agent: MonteCarloAgent) -> bool:
    axes = agent.task.axes
    return axes.countable and axes.shape == (32, 11, 2) and agent.task.actions == 2


def _choices(agent: MonteCarloAgent, rows: Any) -> tuple[Floats, Floats]:
    """The greedy action and its value for each observation; NaN where nothing was tried."""
    rows, mask = np.array(list(rows), float), np.ones(agent.task.actions, bool)
    cells = np.array([agent.cell_of_row(row) for row in rows])
    _, first, which = np.unique(cells, return_index=True, return_inverse=True)
    actions = np.array([agent.greedy_at(row, mask) for row in rows[first]])[which]
    known = np.where(agent.table.counts[cells].any(axis=1), 1, np.nan)
    return actions * known, agent.table.values[cells, actions] * known


def _grid(agent: MonteCarloAgent) -> Any:
    if not hasattr(agent.env, "grid"):
        raise InputError(f"{title(agent.env)} is not a grid.")
    return agent.env.grid


def plot_grid(agent: MonteCarloAgent, ax: Any = None) -> Any:
    """A grid's greedy arrows over its values. Cells that are not optimal are framed in red."""
    grid, ax = _grid(agent), axes_or_new(ax)
    cells, width = grid.cells.ravel(), grid.cells.shape[1]
    _, values = _choices(agent, np.arange(len(cells))[:, None])
    ax.figure.colorbar(ax.imshow(values.reshape(-1, width), "YlGnBu_r"), ax=ax, label="Value")
    row, column = np.divmod(np.arange(len(cells)), width)
    floor = ~np.isin(cells, list(MARKS))
    down, right = np.array([MOVES[grid.arrows[a]] for a in greedy_policy(agent)])[floor].T
    style = {"color": "white", "edgecolor": "black", "linewidth": 0.5, "width": 0.08, "units": "x"}
    ax.quiver(column[floor], row[floor], right, -down, pivot="mid", scale=1.7, **style)
    wrong = [state for state in suboptimal_states(agent) if floor[state]]
    for states, half, look in (
        (np.flatnonzero(cells == WALL), 0.5, {"facecolor": "0.25"}),
        (wrong, 0.45, {"facecolor": "none", "edgecolor": "red", "linewidth": 2}),
    ):
        squares = [Rectangle((column[s] - half, row[s] - half), 2 * half, 2 * half) for s in states]
        ax.add_collection(PatchCollection(squares, match_original=False, **look))
    for state in np.flatnonzero(~floor & (cells != WALL) & (len(cells) <= MARKED)):
        ax.text(column[state], row[state], MARKS[cells[state]], ha="center", va="center", size=14)
    verdict = f"{len(wrong):,} suboptimal, in red" if wrong else "optimal in every cell"
    ax.set(xticks=[], yticks=[], title=f"Greedy policy: {verdict} (gamma {agent.task.gamma:g})")
    return ax


def plot_blackjack(agent: MonteCarloAgent, ax: Any = None) -> Any:
    """The policy and the values, with and without a usable ace. Returns a 2 by 2 array of axes."""
    if not is_blackjack(agent):
        raise InputError(f"{title(agent.env)} does not have Blackjack's observations and actions.")
    outer = axes_or_new(ax)
    panels = outer.get_subplotspec().subgridspec(2, 2).subplots(sharex=True, sharey=True)
    outer.remove()
    layout = {"origin": "lower", "extent": (0.5, 10.5, 10.5, 21.5), "aspect": "auto"}
    colours = ListedColormap(["#f0d58c", "#4a7fb5"])
    for (left, right), ace in zip(panels, (1, 0), strict=True):
        actions, values = _choices(agent, itertools.product(range(11, 22), range(1, 11), [ace]))
        left.imshow(actions.reshape(11, 10), colours, vmin=0, vmax=1, **layout)
        image = right.imshow(values.reshape(11, 10), "RdYlGn", vmin=-1, vmax=1, **layout)
        left.set(ylabel=f"Sum, {'usable' if ace else 'no usable'} ace", yticks=range(11, 22, 2))
    for panel, heading in zip(panels.T, ("Stick (yellow) or hit (blue)", "Value"), strict=True):
        panel[0].set_title(heading)
        panel[1].set_xticks(range(1, 11), ["A", *range(2, 11)])
        panel[1].set_xlabel("Dealer shows")
    right.figure.colorbar(image, ax=panels[:, 1])  # pyright: ignore[reportPossiblyUnboundVariable]
    return panels


def plot_slice(
    agent: MonteCarloAgent,
    axes: Sequence[int] | None = None,
    at: Any = None,
    limits: Any = None,
    ax: Any = None,
) -> Any:
    """The greedy action over two axes, the others held as in the observation `at`.

    By default the axes are the two that sway the policy most, `at` is a typical observation, and
    `limits`, a (low, high) for each of the two, span what the greedy and a random policy meet.
    Adaptive cells are outlined.
    """
    space, ax = agent.task.axes, axes_or_new(ax)
    sample: Any = agent.task.sample
    met = np.vstack([sample(1000), sample(2000, agent.greedy_at)])
    axes = _swaying(agent, met[::5]) if axes is None else axes
    if len(axes) != 2 or axes[0] == axes[1]:
        raise InputError(f"A slice needs two different axes, not {axes}.")
    axes = [whole("An axis", axis, 0, len(space) - 1) for axis in axes]
    fixed = np.quantile(met, 0.5, axis=0, method="lower") if at is None else space.flatten(at)
    ticks, extent = [], []
    for number, axis in enumerate(axes):
        low, high = (met[:, axis].min(), met[:, axis].max()) if limits is None else limits[number]
        if space.discrete[axis]:
            ticks.append(np.unique(np.linspace(low, high, PIXELS).round()))
        else:
            ticks.append(np.linspace(low, high, PIXELS))
        margin = 0.5 * (space.discrete[axis] or low == high)
        extent += [low - margin, high + margin]
    rows = np.tile(fixed, (len(ticks[0]) * len(ticks[1]), 1))
    rows[:, axes] = np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, 2)
    actions = _choices(agent, rows)[0].reshape(len(ticks[1]), -1)
    count = agent.task.actions
    colours = colormaps["tab10"] if count <= 10 else colormaps["turbo"].resampled(count)
    look = {"vmin": -0.5, "vmax": colours.N - 0.5, "interpolation": "nearest", "aspect": "auto"}
    ax.imshow(actions, colours, origin="lower", extent=extent, alpha=0.75, **look)
    if hasattr(agent.discretizer, "boxes"):
        _outline(ax, agent.discretizer.boxes(), axes, fixed, np.reshape(extent, (2, 2)))
    shown = np.unique(actions[np.isfinite(actions)]).astype(int)[:12]
    keys = [Patch(color=colours(a), alpha=0.75, label=f"Action {a}") for a in shown]
    ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set(xlabel=f"Axis {axes[0]}", ylabel=f"Axis {axes[1]}", title="Greedy action")
    return ax


def _swaying(agent: MonteCarloAgent, rows: Floats) -> list[int]:
    """The two axes whose shuffling changes the most actions."""
    usual, changes = _choices(agent, rows)[0], []
    for axis in range(rows.shape[1]):
        shuffled = rows.copy()
        shuffled[:, axis] = np.random.default_rng(0).permutation(rows[:, axis])
        changes.append((abs(_choices(agent, shuffled)[0] - usual) > 0).sum())
    return sorted(np.argsort(changes, kind="stable")[-2:].tolist())


def _outline(ax: Any, boxes: Floats, axes: list[int], fixed: Floats, extent: Floats) -> None:
    holds = (boxes[..., 0] <= fixed) & (fixed < boxes[..., 1])
    holds[:, axes] = True
    cut = boxes[holds.all(axis=1)][:, axes].clip(extent[:, :1], extent[:, 1:])
    frames = [Rectangle((x[0], y[0]), x[1] - x[0], y[1] - y[0]) for x, y in cut]
    look = {"facecolor": "none", "edgecolor": "black", "linewidth": 0.3}
    ax.add_collection(PatchCollection(frames, **look), autolim=False)


def plot_visits(agent: MonteCarloAgent, ax: Any = None) -> Any:
    """How many episodes visited each cell: on the grid if there is one, else in rank order."""
    ax, visits = axes_or_new(ax), agent.table.visits
    if hasattr(agent.env, "grid"):
        shape = agent.env.grid.cells.shape
        cells = [agent.cell(state) for state in range(shape[0] * shape[1])]
        image = ax.imshow(visits[cells].reshape(shape), norm=LogNorm(1, max(visits.max(), 2)))
        ax.figure.colorbar(image, ax=ax, label="Episodes that visited it")
        ax.set(xticks=[], yticks=[])
    else:
        ranked = np.sort(visits[visits > 0])[::-1]
        ax.plot(np.arange(1, len(ranked) + 1), ranked)
        ax.set(xlabel="Cell, by rank", ylabel="Episodes that visited it", ylim=(0.8, None))
        ax.set_yscale("log")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_title(f"{np.count_nonzero(visits):,} of {len(visits):,} cells visited")
    return ax
