"""The names of the built-in components."""

from ..core import hookimpl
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
from .estimators.guarded import Guarded
from .estimators.importance import Ordinary, PerDecision, Weighted
from .estimators.lambda_return import LambdaReturn
from .estimators.least_squares import LeastSquares
from .estimators.monte_carlo import EveryEntry, EveryVisit, FirstVisit
from .estimators.planning import Planning
from .estimators.td import TD, ExpectedSarsa, NStep, QLearning, Sarsa
from .improvers.bonus import GreedyWithBonus
from .improvers.epsilon import EpisodicEpsilon, EpsilonGreedy, Greedy, Optimistic, Sticky
from .improvers.fixed import Fixed
from .improvers.regional import Regional
from .improvers.softmax import Softmax
from .improvers.thompson import Thompson
from .improvers.ucb import UCB
from .improvers.uncertain import Uncertain
from .schedules import Constant, Decay, Exponential, Linear


@hookimpl
def register_discretizers() -> dict[str, type]:
    return {
        "identity": Identity,
        "uniform": Uniform,
        "quantile": Quantile,
        "adaptive": Adaptive,
        "forest": Forest,
        "tiles": Tiles,
        "seen": Seen,
        "ramps": Ramps,
        "fourier": Fourier,
    }


@hookimpl
def register_estimators() -> dict[str, type]:
    return {
        "first-visit": FirstVisit,
        "every-visit": EveryVisit,
        "every-entry": EveryEntry,
        "ordinary": Ordinary,
        "weighted": Weighted,
        "per-decision": PerDecision,
        "discounting-aware": DiscountingAware,
        "lambda-return": LambdaReturn,
        "n-step": NStep,
        "sarsa": Sarsa,
        "q-learning": QLearning,
        "expected-sarsa": ExpectedSarsa,
        "td": TD,
        "planning": Planning,
        "least-squares": LeastSquares,
        "auto": Auto,
        "guarded": Guarded,
    }


@hookimpl
def register_improvers() -> dict[str, type]:
    return {
        "greedy": Greedy,
        "epsilon-greedy": EpsilonGreedy,
        "optimistic": Optimistic,
        "sticky": Sticky,
        "regional": Regional,
        "episodic-epsilon": EpisodicEpsilon,
        "softmax": Softmax,
        "ucb": UCB,
        "thompson": Thompson,
        "uncertain": Uncertain,
        "bonus": GreedyWithBonus,
        "fixed": Fixed,
    }


@hookimpl
def register_schedules() -> dict[str, type]:
    return {"constant": Constant, "linear": Linear, "exponential": Exponential, "decay": Decay}
