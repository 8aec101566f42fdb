"""Every picture that applies to an agent."""

import functools
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...agents import MonteCarloAgent, export
from ...core import InputError
from ...core.capabilities import Renders, implements, layout_of
from .canvas import save
from .curves import plot_curve
from .episodes import write_gif
from .grids import has_routes, plot_grid, plot_routes
from .maps import draw_actions, draw_values
from .policies import is_blackjack, plot_blackjack, plot_visits


def show(agent: MonteCarloAgent, folder: str | Path) -> list[Path]:
    """Write the pictures into `folder`, and return their paths. A GIF that fails is a warning."""
    plots: dict[str, Callable[..., Any]] = {"curve": plot_curve, "visits": plot_visits}
    if layout_of(agent.env) is not None:
        plots["grid"] = plot_grid
    elif is_blackjack(agent):
        plots["blackjack"] = plot_blackjack
    else:
        shown = export.value_map(agent)
        plots["slice"] = functools.partial(draw_actions, shown=shown)
        plots["values"] = functools.partial(draw_values, shown=shown)
    if has_routes(agent):
        plots["routes"] = plot_routes
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths = [Path(folder, f"{name}.png") for name in plots]
    for plot, path in zip(plots.values(), paths, strict=True):
        save(plot, agent, path)
    if implements(agent.env, Renders):
        try:
            paths.append(write_gif(agent, Path(folder, "greedy.gif")))
        except InputError as error:
            warnings.warn(f"No GIF. {error}", stacklevel=2)
    return paths
