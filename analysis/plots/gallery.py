"""Every picture that applies to an agent."""

import functools
import warnings
from collections.abc import Callable
from pathlib import Path

from ...agents import MonteCarloAgent, readable
from ...core import InputError
from ...core.capabilities import has, layout_of
from .blackjack import is_blackjack, plot_blackjack
from .canvas import save
from .curves import plot_curve
from .gif import write_gif
from .grids import plot_grid, plot_routes, plot_visits
from .slices import draw_actions, draw_values


def show(agent: MonteCarloAgent, folder: str | Path) -> list[Path]:
    """Write every picture that applies to an agent. A GIF that cannot be made is a warning.

    Args:
        agent: the agent to draw, which is not changed.
        folder: where the files go. Earlier pictures there are replaced.

    Returns:
        The paths of the files.
    """
    plots: dict[str, Callable[..., object]] = {"curve": plot_curve, "visits": plot_visits}
    if agent.task.kind.players > 1:  # The returns of self-play say nothing; see `plot_outcomes`.
        del plots["curve"]
    if layout_of(agent.env) is not None:
        plots["grid"] = plot_grid
    elif is_blackjack(agent):
        plots["blackjack"] = plot_blackjack
    else:
        shown = readable.value_map(agent)
        plots["slice"] = functools.partial(draw_actions, value_map=shown)
        plots["values"] = functools.partial(draw_values, value_map=shown)
    if has(agent.env, "route"):
        plots["routes"] = plot_routes
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, f"{name}.png") for name in plots]
    for plot, path in zip(plots.values(), paths, strict=True):
        save(plot, agent, path)
    if has(agent.env, "render"):
        try:
            paths.append(write_gif(agent, Path(folder, "greedy.gif")))
        except InputError as error:
            warnings.warn(f"No GIF. {error}", stacklevel=2)
    return paths
