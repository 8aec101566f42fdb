"""The agent, its loop and engines, experiments and checkpoints."""

from .agent import MonteCarloAgent
from .history import History

__all__ = ["History", "MonteCarloAgent"]
