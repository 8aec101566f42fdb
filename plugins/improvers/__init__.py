"""The built-in improvers, which turn action values into a policy."""

from .bonus import GreedyWithBonus
from .epsilon import EpisodicEpsilon, EpsilonGreedy, Greedy, Optimistic, Sticky, epsilon_greedy
from .fixed import Fixed
from .regional import Regional
from .softmax import Softmax
from .thompson import Thompson
from .ucb import UCB
from .uncertain import Uncertain

__all__ = [
    "UCB",
    "EpisodicEpsilon",
    "EpsilonGreedy",
    "Fixed",
    "Greedy",
    "GreedyWithBonus",
    "Optimistic",
    "Regional",
    "Softmax",
    "Sticky",
    "Thompson",
    "Uncertain",
    "epsilon_greedy",
]
