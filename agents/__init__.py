"""The agent, its loop and engines, experiments and checkpoints."""

from . import export as readable
from .agent import MonteCarloAgent
from .evaluation import Evaluation
from .experiment import Experiment
from .tracing import Trace, Update, trace_learning
from .trainer.history import History

__all__ = [
    "Evaluation",
    "Experiment",
    "History",
    "MonteCarloAgent",
    "Trace",
    "Update",
    "readable",
    "trace_learning",
]
