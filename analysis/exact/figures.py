"""The exact figures of a summary."""

from ...agents import MonteCarloAgent
from .solver import exact_return, model_of, policy_value, solve


def exact_figures(agent: MonteCarloAgent) -> dict[str, float]:
    model, settings = model_of(agent.env), agent.settings
    if model is None:
        return {}
    limit = settings.max_steps
    optimal = solve(model, horizon=limit, masks=settings.masks).expected_return
    exact = {"exact_return": exact_return(agent), "optimal_return": optimal}
    if settings.gamma < 1:
        perfect = solve(model, settings.gamma, masks=settings.masks).policy
        reachable = policy_value(model, perfect, horizon=limit).expected_return
        exact["discount_gap"] = max(0.0, round(optimal - reachable, 12))
    return exact
