"""Matplotlib figures. Each function draws on `ax`, or on a new figure, and returns its axes."""

from .blackjack import plot_blackjack
from .canvas import save
from .curves import plot_curve, plot_outcomes, plot_study
from .gallery import show
from .gif import write_gif
from .grids import plot_grid, plot_routes, plot_visits
from .slices import plot_slice, plot_values

__all__ = [
    "plot_blackjack",
    "plot_curve",
    "plot_grid",
    "plot_outcomes",
    "plot_routes",
    "plot_slice",
    "plot_study",
    "plot_values",
    "plot_visits",
    "save",
    "show",
    "write_gif",
]
