"""Matplotlib figures. Each function draws on `ax`, or on a new figure, and returns its axes."""

from .canvas import save
from .curves import plot_curve, plot_study
from .episodes import write_gif
from .gallery import show
from .grids import plot_grid, plot_routes
from .maps import plot_slice, plot_values
from .policies import plot_blackjack, plot_visits

__all__ = [
    "plot_blackjack",
    "plot_curve",
    "plot_grid",
    "plot_routes",
    "plot_slice",
    "plot_study",
    "plot_values",
    "plot_visits",
    "save",
    "show",
    "write_gif",
]
