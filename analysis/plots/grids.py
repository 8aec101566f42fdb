"""Pictures of environments that say how they are laid out."""

from typing import Any

import numpy as np
from matplotlib.collections import PatchCollection
from matplotlib.patches import Rectangle

from ...agents import MonteCarloAgent, export
from ...core import InputError
from ...core.capabilities import HasRoutes, implements, layout_of
from ...core.grid import COLOURS, MARKS, MOVES, START, WALL
from ...core.validation import integer
from ..exact import bounded_suboptimal_states, greedy_numbers, model_of
from .canvas import VALUE_COLOURS, axes_or_new
from .episodes import greedy_episode, stage, subject

MARKED = 50 * 50  # A grid with more cells has no room for letters.
ROUTE_STEPS = 200


def has_routes(agent: MonteCarloAgent) -> bool:
    return implements(agent.env, HasRoutes)


def plot_grid(agent: MonteCarloAgent, ax: Any = None) -> Any:
    """A grid's greedy arrows over its values. Cells that are not optimal are framed in red."""
    if (grid := layout_of(agent.env)) is None:
        raise InputError(f"{subject(agent)} is not a grid: it has no `grid_layout`.")
    ax, cells, width = axes_or_new(ax), grid.cells.ravel(), grid.cells.shape[1]
    states = agent.task.axes.low[0] + np.arange(len(cells))
    shown = export.ValueMap.of(agent, [0], states, np.zeros(1), np.zeros(1))
    image = ax.imshow(shown.values.reshape(-1, width), VALUE_COLOURS)
    ax.figure.colorbar(image, ax=ax, label="Value")
    row, column = np.divmod(np.arange(len(cells)), width)
    floor, known = ~np.isin(cells, list(MARKS)), model_of(agent.env) is not None
    actions = greedy_numbers(agent) if known else shown.actions[0].clip(0)
    down, right = np.array([MOVES[grid.arrows[a]] for a in actions])[floor].T
    style = {"color": "white", "edgecolor": "black", "linewidth": 0.5, "width": 0.08, "units": "x"}
    ax.quiver(column[floor], row[floor], right, -down, pivot="mid", scale=1.7, **style)
    suboptimal = bounded_suboptimal_states(agent) if known else None
    wrong = [] if suboptimal is None else [state for state in suboptimal if floor[state]]
    for framed, half, look in (
        (np.flatnonzero(cells == WALL), 0.5, {"facecolor": "0.25"}),
        (wrong, 0.45, {"facecolor": "none", "edgecolor": "red", "linewidth": 2}),
    ):
        squares = [Rectangle((column[s] - half, row[s] - half), 2 * half, 2 * half) for s in framed]
        ax.add_collection(PatchCollection(squares, match_original=False, **look))
    for state in np.flatnonzero(~floor & (cells != WALL) & (len(cells) <= MARKED)):
        ax.text(column[state], row[state], MARKS[cells[state]], ha="center", va="center", size=14)
    verdict = f"{len(wrong):,} suboptimal, in red" if wrong else "optimal in every cell"
    judged = f": {verdict} (gamma {agent.task.gamma:g})" * (suboptimal is not None)
    ax.set(xticks=[], yticks=[], title=f"Greedy policy{judged}")
    return ax


def plot_routes(agent: MonteCarloAgent, episodes: int = 5, ax: Any = None) -> Any:
    """Greedy episodes on a floor plan such as the racetrack's, with a dot for each step."""
    if not implements(track := agent.env, HasRoutes):
        raise InputError(f"{subject(agent)} has no `floor_plan` and `route` to draw on.")
    episodes, ax, plan = integer("episodes", episodes, 1), axes_or_new(ax), track.floor_plan()
    pixels = np.full((*plan.shape, 3), 245, np.uint8)
    for symbol, colour in (COLOURS | {START: (240, 200, 120)}).items():
        pixels[plan == symbol] = colour
    ax.imshow(pixels)
    rng = np.random.default_rng(agent.seed)
    with stage(agent) as env:
        for _ in range(episodes):
            rows = np.array(list(greedy_episode(agent, env, rng, ROUTE_STEPS)))
            down, right = track.route(rows).T
            ax.plot(right, down, "o-", markersize=3, linewidth=1, label=f"{len(rows) - 1} steps")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set(xticks=[], yticks=[], title="Greedy episodes")
    return ax
