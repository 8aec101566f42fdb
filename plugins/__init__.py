"""The built-in discretizers, estimators, improvers and schedules."""

from .discretizers.adaptive import Adaptive
from .discretizers.bins import Quantile, Uniform
from .discretizers.identity import Identity
from .estimators.importance import Ordinary, PerDecision, Weighted
from .estimators.means import EveryEntry, EveryVisit, FirstVisit
from .improvers.epsilon import EpisodicEpsilon, EpsilonGreedy, Greedy, Optimistic, Sticky
from .improvers.fixed import Fixed
from .improvers.scores import UCB, Softmax
from .improvers.shares import epsilon_greedy
from .schedules import Constant, Decay, Exponential, Linear, scheduled

__all__ = [
    "UCB",
    "Adaptive",
    "Constant",
    "Decay",
    "EpisodicEpsilon",
    "EpsilonGreedy",
    "EveryEntry",
    "EveryVisit",
    "Exponential",
    "FirstVisit",
    "Fixed",
    "Greedy",
    "Identity",
    "Linear",
    "Optimistic",
    "Ordinary",
    "PerDecision",
    "Quantile",
    "Softmax",
    "Sticky",
    "Uniform",
    "Weighted",
    "epsilon_greedy",
    "scheduled",
]
