"""Tabular Monte Carlo control as a plugin framework.

These short imports load on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.4.0"
__all__ = ["MonteCarloAgent", "Trajectory", "compare", "find_rule", "fit_rule", "register"]

if TYPE_CHECKING:
    from .agents import MonteCarloAgent
    from .core import Trajectory, register
    from .rules import compare, find_rule, fit_rule
else:
    _HOMES = {
        "MonteCarloAgent": "agents",
        "Trajectory": "core",
        "register": "core",
        "compare": "rules",
        "find_rule": "rules",
        "fit_rule": "rules",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
