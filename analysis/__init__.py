"""Exact values, prediction, runs in folders, and studies. The figures are in `analysis.plots`."""

from .chains import UnboundedError
from .exact import (
    Optimum,
    Solution,
    exact_return,
    greedy_policy,
    model_of,
    policy_value,
    solve,
    suboptimal_states,
)
from .prediction import Prediction, predict
from .runs import Run
from .study import Study
from .study_results import StudyResults
from .summary import summarize

__all__ = [
    "Optimum",
    "Prediction",
    "Run",
    "Solution",
    "Study",
    "StudyResults",
    "UnboundedError",
    "exact_return",
    "greedy_policy",
    "model_of",
    "policy_value",
    "predict",
    "solve",
    "suboptimal_states",
    "summarize",
]
