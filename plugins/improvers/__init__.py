"""The built-in improvers, which turn action values into a policy."""

from .epsilon import EpisodicEpsilon, EpsilonGreedy, Greedy, Optimistic, Sticky
from .fixed import Fixed
from .regional import Regional
from .scores import UCB, Softmax
from .shares import epsilon_greedy
from .thompson import Thompson

__all__ = [
    "UCB",
    "EpisodicEpsilon",
    "EpsilonGreedy",
    "Fixed",
    "Greedy",
    "Optimistic",
    "Regional",
    "Softmax",
    "Sticky",
    "Thompson",
    "epsilon_greedy",
]
