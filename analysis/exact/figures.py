"""Exact figures for summaries, studies and pictures, each within a budget of work."""

from collections.abc import Callable
from typing import TypeVar

from ...agents import MonteCarloAgent
from ...core import InputError
from ...core.arrays import Ints
from .budget import Budget, OverBudget
from .judge import Judge
from .solver import model_of

T = TypeVar("T")

MAX_OUTCOMES = 2_000_000
"""A model with more is not solved unless `solve` or the like is called for it."""
OPERATIONS = 2_000_000_000
"""For each figure: a few seconds."""


def exact_figures(agent: MonteCarloAgent) -> dict[str, float | str]:
    """Those of `exact_return`, `optimal_return` and `discount_gap` that the budget allows.

    `exact_note` says which were left out, and which the cap on episodes decided.
    """
    try:
        model = model_of(agent.env)
    except InputError as error:
        return {"exact_note": f"No exact figures. {error}"}
    if model is None:
        return {}
    if len(model.pairs) > MAX_OUTCOMES:
        return {
            "exact_note": f"No exact figures: the model has {len(model.pairs):,} outcomes, and the "
            f"budget is {MAX_OUTCOMES:,}. `exact_return` and `solve` have no budget."
        }
    wanted = {"exact_return": Judge.greedy_return, "optimal_return": Judge.optimal_return}
    if agent.task.gamma < 1:
        wanted["discount_gap"] = Judge.perfect_return
    figures: dict[str, float] = {}
    cuts: dict[int, list[str]] = {}
    for key, figure in wanted.items():
        if key == "discount_gap" and "optimal_return" not in figures:
            break
        judge = Judge.of(agent, model, Budget(OPERATIONS))
        if (value := _attempt(judge, figure)) is not None:
            figures[key] = value
            cuts.setdefault(judge.cut, []).append(key)
    if "discount_gap" in figures:
        gap = figures["optimal_return"] - figures["discount_gap"]
        figures["discount_gap"] = max(0.0, round(gap, 12))
    notes = [
        f"A cap of {steps:,} steps decided {_listed(keys)}: with no time limit, rewards can go on "
        "for ever."
        for steps, keys in cuts.items()
        if steps
    ]
    if left_out := [key for key in wanted if key not in figures]:
        notes.append(
            f"Left out, past the budget of {OPERATIONS:,} operations: {_listed(left_out)}. "
            "`exact_return` and `solve` have no budget."
        )
    return {**figures, **({"exact_note": " ".join(notes)} if notes else {})}


def bounded_return(agent: MonteCarloAgent) -> float | None:
    """The summary's `exact_return`; None with no model, or past the budget."""
    return _attempt(_judge(agent), Judge.greedy_return)


def bounded_scorer(agent: MonteCarloAgent) -> Callable[[float], tuple[float, bool] | None]:
    """Gives the same as the agent learns, within a share of the budget, and whether it was cut."""
    judge = _judge(agent)

    def score(share: float) -> tuple[float, bool] | None:
        if judge:
            judge.dynamics.budget.left = share * OPERATIONS
        return _attempt(judge, lambda judge: (judge.greedy_return(), judge.cut > 0))

    return score


def bounded_optimum(agent: MonteCarloAgent) -> float | None:
    """The summary's `optimal_return`; None with no model, or past the budget."""
    return _attempt(_judge(agent), Judge.optimal_return)


def bounded_suboptimal_states(agent: MonteCarloAgent) -> Ints | None:
    """`suboptimal_states`; None with no model, or past the budget."""
    return _attempt(_judge(agent), Judge.suboptimal_states)


def _judge(agent: MonteCarloAgent) -> Judge | None:
    model = model_of(agent.env)
    if model is None or len(model.pairs) > MAX_OUTCOMES:
        return None
    return Judge.of(agent, model, Budget(OPERATIONS))


def _attempt(judge: Judge | None, figure: Callable[[Judge], T]) -> T | None:
    try:
        return figure(judge) if judge else None
    except OverBudget:
        return None


def _listed(keys: list[str]) -> str:
    return " and ".join(f"the {key.replace('_', ' ')}" for key in keys)
