"""Learning from logs: what a policy is worth, and whether there is a safely better one."""

from .evaluation import evaluate_policy
from .improvement import improve
from .log import Log
from .proposal import TablePolicy
from .reading import read_log
from .results import Estimate, Figure, Improvement
from .writing import write_log

__all__ = [
    "Estimate",
    "Figure",
    "Improvement",
    "Log",
    "TablePolicy",
    "evaluate_policy",
    "improve",
    "read_log",
    "write_log",
]
