"""Exact values, prediction, runs in folders, and studies. The figures are in `analysis.plots`."""

from .exact.chains import UnboundedError
from .exact.solver import (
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
from .runs.folder import Run
from .runs.summary import summarize
from .studies.results import StudyResults
from .studies.study import Study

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
