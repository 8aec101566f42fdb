"""The built-in discretizers, estimators, improvers and schedules."""

from .discretizers.adaptive import Adaptive
from .discretizers.bins import Quantile, Uniform
from .discretizers.forest import Forest
from .discretizers.fourier import Fourier
from .discretizers.identity import Identity
from .discretizers.ramps import Ramps
from .discretizers.seen import Seen
from .discretizers.tiles import Tiles
from .estimators.auto import Auto
from .estimators.discounting import DiscountingAware
from .estimators.experience import Experience
from .estimators.guarded import Guarded
from .estimators.importance import Ordinary, PerDecision, Weighted
from .estimators.lambda_return import LambdaReturn
from .estimators.least_squares import LeastSquares
from .estimators.monte_carlo import EveryEntry, EveryVisit, FirstVisit
from .estimators.planning import Planning
from .estimators.td import TD, ExpectedSarsa, NStep, QLearning, Sarsa
from .improvers.bonus import GreedyWithBonus
from .improvers.epsilon import (
    EpisodicEpsilon,
    EpsilonGreedy,
    Greedy,
    Optimistic,
    Sticky,
    epsilon_greedy,
)
from .improvers.fixed import Fixed
from .improvers.regional import Regional
from .improvers.softmax import Softmax
from .improvers.thompson import Thompson
from .improvers.ucb import UCB
from .improvers.uncertain import Uncertain
from .schedules import Constant, Decay, Exponential, Linear, scheduled, to_schedule

__all__ = [
    "TD",
    "UCB",
    "Adaptive",
    "Auto",
    "Constant",
    "Decay",
    "DiscountingAware",
    "EpisodicEpsilon",
    "EpsilonGreedy",
    "EveryEntry",
    "EveryVisit",
    "ExpectedSarsa",
    "Experience",
    "Exponential",
    "FirstVisit",
    "Fixed",
    "Forest",
    "Fourier",
    "Greedy",
    "GreedyWithBonus",
    "Guarded",
    "Identity",
    "LambdaReturn",
    "LeastSquares",
    "Linear",
    "NStep",
    "Optimistic",
    "Ordinary",
    "PerDecision",
    "Planning",
    "QLearning",
    "Quantile",
    "Ramps",
    "Regional",
    "Sarsa",
    "Seen",
    "Softmax",
    "Sticky",
    "Thompson",
    "Tiles",
    "Uncertain",
    "Uniform",
    "Weighted",
    "epsilon_greedy",
    "scheduled",
    "to_schedule",
]
