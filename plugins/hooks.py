"""The names of the built-in components."""

from ..core import hookimpl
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
)
from .schedules import Constant, Decay, Exponential, Linear


@hookimpl
def register_discretizers() -> dict[str, type]:
    return {"identity": Identity, "uniform": Uniform, "quantile": Quantile, "adaptive": Adaptive}


@hookimpl
def register_estimators() -> dict[str, type]:
    return {
        "first-visit": FirstVisit,
        "every-visit": EveryVisit,
        "every-entry": EveryEntry,
        "ordinary": Ordinary,
        "weighted": Weighted,
        "per-decision": PerDecision,
    }


@hookimpl
def register_improvers() -> dict[str, type]:
    return {
        "greedy": Greedy,
        "epsilon-greedy": EpsilonGreedy,
        "optimistic": Optimistic,
        "sticky": Sticky,
        "episodic-epsilon": EpisodicEpsilon,
        "softmax": Softmax,
        "ucb": UCB,
        "fixed": Fixed,
    }


@hookimpl
def register_schedules() -> dict[str, type]:
    return {"constant": Constant, "linear": Linear, "exponential": Exponential, "decay": Decay}
