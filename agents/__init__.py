"""The agent, its loop and engines, experiments and checkpoints."""

from . import export as readable
from .agent import MonteCarloAgent
from .evaluation import Evaluation
from .experiment import Experiment
from .normalization import normalization_of
from .observations import agent_policy, read_legal
from .tracing import Trace, Update, trace_learning
from .trainer.history import History

__all__ = [
    "Evaluation",
    "Experiment",
    "History",
    "MonteCarloAgent",
    "Trace",
    "Update",
    "agent_policy",
    "normalization_of",
    "read_legal",
    "readable",
    "trace_learning",
]
