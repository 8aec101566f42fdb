"""Exact values, for any environment with a known model."""

from .chains import UnboundedError
from .greedy import (
    bounded_optimum,
    bounded_return,
    bounded_scorer,
    bounded_suboptimal_states,
    exact_figures,
    exact_return,
    greedy_numbers,
    greedy_policy,
    suboptimal_states,
)
from .models import model_of
from .solver import Optimum, Solution, policy_value, solve

__all__ = [
    "Optimum",
    "Solution",
    "UnboundedError",
    "bounded_optimum",
    "bounded_return",
    "bounded_scorer",
    "bounded_suboptimal_states",
    "exact_figures",
    "exact_return",
    "greedy_numbers",
    "greedy_policy",
    "model_of",
    "policy_value",
    "solve",
    "suboptimal_states",
]
