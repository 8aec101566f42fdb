"""Pictures on the layout of an environment: its policy, its routes, and where it has been."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, to_rgb
from matplotlib.ticker import MaxNLocator

from ...agents import MonteCarloAgent, readable
from ...conformance.exact import ExactScorer
from ...core import Grid, InputError, integer
from ...core.capabilities import has, layout_of
from .canvas import BESIDE, VALUE_COLOURS, axes_or_new, draw_boxes, env_name
from .gif import greedy_episode

MAX_LETTERED_CELLS = 50 * 50  # A grid with more cells has no room for letters.
ROUTE_STEPS = 200
ARROWS: dict[str, Any] = {"width": 0.08, "color": "white", "edgecolor": "black", "linewidth": 0.5}
MARKS = {"goal": "*", "pit": "X"}
COLOURS = {"floor": "0.96", "start": "#f0c878", "goal": "#5ab464", "pit": "#c8463c", "wall": "0.25"}


def plot_grid(agent: MonteCarloAgent, ax: Axes | None = None) -> Axes:
    """Draw a grid's greedy arrows over its values, and frame suboptimal cells if they are known.

    Args:
        agent: its environment must have a `grid_layout`.
        ax: where to draw. By default, in a new figure.

    Returns:
        The axes.

    Raises:
        InputError: if the environment is not a grid.
    """
    if (grid := layout_of(agent.env)) is None:
        raise InputError(f"{env_name(agent)} is not a grid: it has no `grid_layout`.")
    ax, cells, width = axes_or_new(ax), grid.kinds.ravel(), grid.cells.shape[1]
    rows = grid.observations(agent.task.axes).reshape(len(cells), -1)
    decisions = readable.decisions_at(agent, rows)
    image = ax.imshow(decisions.state_values.reshape(-1, width), VALUE_COLOURS)
    ax.figure.colorbar(image, ax=ax, label="Value")
    places = np.transpose(np.divmod(np.arange(len(cells)), width)[::-1])  # Each cell's (x, y).
    floor = np.isin(cells, ["floor", "start"])
    down, right = grid.moves[decisions.actions[floor]].T
    ax.quiver(*places[floor].T, right, -down, pivot="mid", scale=1.7, units="x", **ARROWS)
    suboptimal = ExactScorer(agent).suboptimal_states()
    wrong = [] if suboptimal is None else [state for state in suboptimal if floor[state]]
    walls, framed = places[cells == "wall"], places[wrong]
    draw_boxes(ax, walls - 0.5, walls + 0.5, facecolor=COLOURS["wall"])
    draw_boxes(ax, framed - 0.45, framed + 0.45, facecolor="none", edgecolor="red", linewidth=2)
    for state in np.flatnonzero(np.isin(cells, list(MARKS)) & (len(cells) <= MAX_LETTERED_CELLS)):
        x, y = places[state]
        ax.text(x, y, MARKS[cells[state]], ha="center", va="center", size=14)
    verdict = f"{len(wrong):,} suboptimal, in red" if wrong else "optimal in every cell"
    judged = f": {verdict} (gamma {agent.task.gamma:g})" * (suboptimal is not None)
    ax.set(xticks=[], yticks=[], title=f"Greedy policy{judged}")
    return ax


def plot_routes(agent: MonteCarloAgent, episodes: int = 5, ax: Axes | None = None) -> Axes:
    """Draw greedy episodes on a floor plan such as the racetrack's, up to 200 steps of each.

    Args:
        agent: its environment must have `floor_plan` and `route`.
        episodes: how many to draw.
        ax: where to draw. By default, in a new figure.

    Returns:
        The axes.

    Raises:
        InputError: if the environment lacks those methods.
    """
    if not has(track := agent.env, "route"):
        raise InputError(f"{env_name(agent)} has no `floor_plan` and `route` to draw on.")
    episodes, ax = integer("episodes", episodes, 1), axes_or_new(ax)
    kinds = Grid(track.floor_plan(), "").kinds
    ax.imshow([[to_rgb(COLOURS[kind]) for kind in row] for row in kinds])
    with agent.rollout() as rollout:
        for _ in range(episodes):
            rows = np.array(list(greedy_episode(agent, rollout, ROUTE_STEPS)))
            down, right = track.route(rows).T
            ax.plot(right, down, "o-", markersize=3, linewidth=1, label=f"{len(rows) - 1} steps")
    ax.legend(**BESIDE)
    ax.set(xticks=[], yticks=[], title="Greedy episodes")
    return ax


def plot_visits(agent: MonteCarloAgent, ax: Axes | None = None) -> Axes:
    """Draw how many episodes visited each cell: on the grid if there is one, else in rank order.

    With features there are no cells, so it draws the visits that the policy table lists.

    Args:
        agent: any agent.
        ax: where to draw. By default, in a new figure.

    Returns:
        The axes.
    """
    ax, table = axes_or_new(ax), agent.table
    visits = table.visits if agent.task.kind.ends else table.counts.sum(axis=1)
    label = f"{agent.task.kind.unit.capitalize()}s that visited it"
    title = f"{np.count_nonzero(visits):,} of {len(visits):,} cells visited"
    if agent.task.linear:
        visits, label = agent.policy_table()["visits"].to_numpy(), "Steps taken near it"
        title = f"Visits to the {len(visits):,} points of the policy table"
    if (grid := layout_of(agent.env)) is not None:
        states = grid.observations(agent.task.axes).reshape(grid.cells.size, -1)
        there = readable.decisions_at(agent, states).visits
        image = ax.imshow(there.reshape(grid.cells.shape), norm=LogNorm(1, visits.max(initial=2)))
        ax.figure.colorbar(image, ax=ax, label=label)
        ax.set(xticks=[], yticks=[])
    else:
        ranked = np.sort(visits[visits > 0])[::-1]
        ax.plot(np.arange(1, len(ranked) + 1), ranked)
        ax.set(xlabel="Rank", ylabel=label)
        ax.set(ylim=(0.8, 1.5 * visits.max(initial=2)), yscale="log")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_title(title)
    return ax
