"""Exact values, for any environment with a known model. docs/guides/analysis.md shows their use.

`solve` and `policy_value` take an environment; `exact_return`, `greedy_policy` and
`suboptimal_states` take an agent. All take as long as they need. `ExactScorer` and `exact_figures`
give up after a few seconds, which suits summaries and pictures.
"""

from .chains import UnboundedError
from .greedy import ExactScorer, exact_figures, exact_return, greedy_policy, suboptimal_states
from .models import model_of
from .solver import Optimum, Solution, policy_value, solve

__all__ = [
    "ExactScorer",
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
