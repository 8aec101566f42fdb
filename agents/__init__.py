"""The agent, its loop and engines, experiments and checkpoints."""

from .agent import MonteCarloAgent
from .experiment import Experiment
from .runtime.history import History

__all__ = ["Experiment", "History", "MonteCarloAgent"]
