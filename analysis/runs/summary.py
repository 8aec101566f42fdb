"""How good an agent is, as plain data."""

import math
from typing import Any

from ...agents import MonteCarloAgent
from ...core.capabilities import FormatsPolicy, Reports, implements
from ...core.components import display_name
from ...core.registry.specs import parse_spec
from ...envs.gymnasium.standins import CopyError
from ...envs.making import twin_of
from ..exact import exact_figures, greedy_numbers, model_of
from .diagnosis import diagnose

MOST_SHOWN = 5000
"""States, in a policy that is printed."""


def summarize(
    agent: MonteCarloAgent, episodes: int = 100, seed: int | None = None
) -> dict[str, Any]:
    """Scores `episodes` greedy episodes and, where the model is known, the exact return.

    docs/cli.md lists the keys.
    """
    history, engine, notes = agent.history, agent.engine, _reports(agent)
    try:
        greedy = None if agent.env is None else agent.evaluate(episodes, seed)
    except CopyError as error:
        greedy, notes = None, [*notes, f"The greedy policy was not scored. {error}"]
    error = greedy.standard_error if greedy else math.nan
    name = "no environment" if agent.env is None else display_name(agent.env)
    wrapped = agent.settings.wrappers or agent.settings.reset_options
    summary = {
        "env": parse_spec(agent.env_spec)[0] if agent.env_spec else name,
        "native_twin": not wrapped and twin_of(agent.env_spec) is not None,
        "discretizer": display_name(agent.discretizer),
        "estimator": display_name(agent.estimator),
        "improver": display_name(agent.improver),
        "seed": agent.seed,
        "gamma": agent.settings.gamma,
        "max_steps": agent.settings.max_steps,
        "episodes": agent.episodes,
        "steps": history.steps,
        "truncated_episodes": int(history.truncated.sum()),
        "capped_episodes": int(history.capped.sum()),
        "engine": "compiled" if engine.compiled else "python",
        "train_seconds": engine.seconds,
        "steps_per_second": engine.steps / engine.seconds if engine.seconds else None,
        "compile_seconds": engine.compile_seconds,
        "greedy_episodes": len(greedy or ()),
        "greedy_return": greedy.mean if greedy else None,
        "greedy_standard_error": None if math.isnan(error) else error,
        "greedy_truncated": int(greedy.truncated.sum()) if greedy else 0,
        "greedy_capped": int(greedy.capped.sum()) if greedy else 0,
        "notes": [*notes, *diagnose(agent, greedy)],
    }
    return summary if agent.env is None else summary | exact_figures(agent)


def _reports(agent: MonteCarloAgent) -> list[str]:
    parts = {id(part): part for part in (agent.discretizer, agent.estimator, agent.improver)}
    lines = [
        x for part in parts.values() if implements(part, Reports) for x in part.report(agent.table)
    ]
    if (actions := agent.actions).continuous:
        levels = max(
            n for n, whole in zip(actions.shape, actions.axes.discrete, strict=True) if not whole
        )
        lines.append(
            f"Each continuous axis of the actions has {levels:,} levels, which makes "
            f"{actions.count:,} actions. action_levels sets that."
        )
    return lines


def format_policy(agent: MonteCarloAgent) -> str | None:
    """The greedy policy as text, if the environment can draw it."""
    if not implements(env := agent.env, FormatsPolicy) or (model := model_of(agent.env)) is None:
        return None
    return env.format_policy(greedy_numbers(agent)) if model.states <= MOST_SHOWN else None
