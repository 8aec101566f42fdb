"""How good an agent is, as plain data."""

import math
from typing import Any

from ...agents import MonteCarloAgent
from ...core.components import title
from ...core.registry.specs import parse_spec
from ...envs.making import twin_of
from ..exact import exact_figures, greedy_policy, model_of


def summarize(
    agent: MonteCarloAgent, episodes: int = 100, seed: int | None = None
) -> dict[str, Any]:
    """Scores `episodes` greedy episodes and, where the model is known, the exact return.

    docs/cli.md lists the keys.
    """
    greedy, history, engine = agent.evaluate(episodes, seed), agent.history, agent.engine
    parts = agent.discretizer, agent.estimator, agent.improver
    summary = {
        "env": parse_spec(agent.env_spec)[0] if agent.env_spec else title(agent.env),
        "native_twin": twin_of(agent.env_spec) is not None,
        "discretizer": title(agent.discretizer),
        "estimator": title(agent.estimator),
        "improver": title(agent.improver),
        "seed": agent.seed,
        "gamma": agent.settings.gamma,
        "max_steps": agent.settings.max_steps,
        "episodes": agent.episodes,
        "steps": history.steps,
        "truncated_episodes": int(history.truncated.sum()),
        "engine": "compiled" if engine.compiled else "python",
        "train_seconds": engine.seconds,
        "steps_per_second": engine.steps / engine.seconds if engine.seconds else None,
        "compile_seconds": engine.compile_seconds,
        "greedy_episodes": episodes,
        "greedy_return": greedy.mean,
        "greedy_standard_error": None if math.isnan(e := greedy.standard_error) else e,
        "greedy_truncated": int(greedy.truncated.sum()),
        "notes": [line for p in parts if hasattr(p, "report") for line in p.report(agent.table)],
    }
    return summary | exact_figures(agent)


def format_policy(agent: MonteCarloAgent) -> str | None:
    """The greedy policy as text, if the environment can draw it."""
    if not hasattr(agent.env, "format_policy") or model_of(agent.env) is None:
        return None
    return agent.env.format_policy(greedy_policy(agent))
