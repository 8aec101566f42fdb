"""The agent, its loop and engines, experiments and checkpoints."""

from . import export as readable
from .agent import MonteCarloAgent
from .experiment import Experiment
from .trainer.history import History

__all__ = ["Experiment", "History", "MonteCarloAgent", "readable"]
