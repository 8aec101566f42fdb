"""Exact values, for any environment with a known model."""

from .chains import UnboundedError
from .figures import exact_figures
from .solver import (
    Optimum,
    Solution,
    exact_return,
    greedy_policy,
    model_of,
    policy_value,
    solve,
    suboptimal_states,
)

__all__ = [
    "Optimum",
    "Solution",
    "UnboundedError",
    "exact_figures",
    "exact_return",
    "greedy_policy",
    "model_of",
    "policy_value",
    "solve",
    "suboptimal_states",
]
