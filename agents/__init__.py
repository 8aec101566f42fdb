"""The agent, its loop and engines, experiments and checkpoints."""

from .agent import MonteCarloAgent
from .control.history import History
from .experiment import Experiment

__all__ = ["Experiment", "History", "MonteCarloAgent"]
