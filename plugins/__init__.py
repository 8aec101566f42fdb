"""The built-in discretizers, estimators, improvers and schedules."""

from .discretizers.adaptive import Adaptive
from .discretizers.bins import Quantile, Uniform
from .discretizers.forest import Forest
from .discretizers.identity import Identity
from .discretizers.seen import Seen
from .discretizers.tiles import Tiles
from .estimators.discounting import DiscountingAware
from .estimators.importance import Ordinary, PerDecision, Weighted
from .estimators.lambda_return import LambdaReturn
from .estimators.monte_carlo import EveryEntry, EveryVisit, FirstVisit
from .estimators.td import NStep
from .improvers.epsilon import EpisodicEpsilon, EpsilonGreedy, Greedy, Optimistic, Sticky
from .improvers.fixed import Fixed
from .improvers.regional import Regional
from .improvers.scores import UCB, Softmax
from .improvers.shares import epsilon_greedy
from .improvers.thompson import Thompson
from .schedules import Constant, Decay, Exponential, Linear, scheduled

__all__ = [
    "UCB",
    "Adaptive",
    "Constant",
    "Decay",
    "DiscountingAware",
    "EpisodicEpsilon",
    "EpsilonGreedy",
    "EveryEntry",
    "EveryVisit",
    "Exponential",
    "FirstVisit",
    "Fixed",
    "Forest",
    "Greedy",
    "Identity",
    "LambdaReturn",
    "Linear",
    "NStep",
    "Optimistic",
    "Ordinary",
    "PerDecision",
    "Quantile",
    "Regional",
    "Seen",
    "Softmax",
    "Sticky",
    "Thompson",
    "Tiles",
    "Uniform",
    "Weighted",
    "epsilon_greedy",
    "scheduled",
]
