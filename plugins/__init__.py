"""The built-in discretizers, estimators, improvers and schedules."""

from .adaptive import Adaptive
from .bins import Quantile, Uniform
from .estimators import EveryEntry, EveryVisit, FirstVisit
from .identity import Identity
from .importance import Ordinary, PerDecision, Weighted
from .improvers import (
    UCB,
    EpisodicEpsilon,
    EpsilonGreedy,
    Fixed,
    Greedy,
    Optimistic,
    Softmax,
    Sticky,
    epsilon_greedy,
)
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
