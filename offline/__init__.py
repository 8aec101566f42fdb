"""Off-policy evaluation and safe policy improvement, from a log of past decisions."""

from .evaluation import evaluate_policy
from .improvement import improve
from .log import Log
from .proposed_policy import TablePolicy
from .reading import read_log
from .results import Estimate, Improvement, MethodEstimate
from .writing import write_log

__all__ = [
    "Estimate",
    "Improvement",
    "Log",
    "MethodEstimate",
    "TablePolicy",
    "evaluate_policy",
    "improve",
    "read_log",
    "write_log",
]
