"""Small rules that a person can read, found and compared by rollouts on common random numbers.

`comparing`, `fitting` and `finding` hold the three calls. `arguments` gives them a `simulator`, in
which `trials` hands out seeds and counts steps. `search` races and tunes candidates, and `running`
scores the winner. A found rule is a `tree`. `rule_search` gets it by `distilling` a teacher or
`growing` a smaller one, then `tuning` and `simplifying`. `printing` writes the lines that run.
"""

from .comparing import compare
from .comparison import Comparison
from .finding import find_rule
from .fitting import fit_rule
from .intervals import Score
from .rule import Rule

__all__ = ["Comparison", "Rule", "Score", "compare", "find_rule", "fit_rule"]
