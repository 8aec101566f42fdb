"""Matplotlib figures. Each function draws on `ax`, or on a new figure, and returns its axes."""

from .canvas import save
from .curves import plot_curve, plot_study
from .gallery import show, write_gif
from .policies import plot_blackjack, plot_grid, plot_slice, plot_visits

__all__ = [
    "plot_blackjack",
    "plot_curve",
    "plot_grid",
    "plot_slice",
    "plot_study",
    "plot_visits",
    "save",
    "show",
    "write_gif",
]
