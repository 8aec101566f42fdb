"""Exact values, prediction, runs, studies and reports. The figures are in `analysis.plots`."""

from ..conformance.exact import (
    Optimum,
    Solution,
    UnboundedError,
    exact_return,
    greedy_policy,
    model_of,
    policy_value,
    solve,
    suboptimal_states,
)
from .prediction import Prediction, predict
from .report import write_report
from .runs import Run, summarize
from .studies import Study, StudyResults, Tuning, TuningResults

__all__ = [
    "Optimum",
    "Prediction",
    "Run",
    "Solution",
    "Study",
    "StudyResults",
    "Tuning",
    "TuningResults",
    "UnboundedError",
    "exact_return",
    "greedy_policy",
    "model_of",
    "policy_value",
    "predict",
    "solve",
    "suboptimal_states",
    "summarize",
    "write_report",
]
