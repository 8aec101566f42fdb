"""How good an agent is, as plain data."""

import math
from collections.abc import Mapping
from typing import Any

import gymnasium

from ...agents import Evaluation, MonteCarloAgent, readable
from ...conformance.exact import exact_figures, greedy_policy, model_of
from ...core import display_name, integer, parse_spec
from ...core.capabilities import has
from ...envs import CopyError
from . import baselines, diagnosis

SCORING_STEPS = 20_000
"""What a summary may take in the environment, unless training took more."""
MAX_PRINTED_STATES = 5000


def summarize(
    agent: MonteCarloAgent,
    episodes: int | None = None,
    seed: int | None = None,
    steps: int | None = None,
) -> dict[str, Any]:
    """Score an agent's greedy policy, beside simple baselines and any exact figures.

    The baselines are acting at random and the best constant action. All play on a copy of the
    environment, and "scoring_steps" says how many steps they took.

    Args:
        agent: the agent to score, which is not changed.
        episodes: how many greedy episodes, or periods of a task that never ends, to play. By
            default 100, or as many as fit in half of `steps`.
        seed: for the greedy episodes and the baselines. By default, the agent's own.
        steps: the most that may be taken in the environment, unless `episodes` need more. By
            default 20,000, or as many as training took.

    Returns:
        Plain data, whose keys docs/reference/cli.md lists.

    Raises:
        InputError: if `episodes`, `seed` or `steps` is not valid.
    """
    history, engine, notes = agent.history, agent.engine, _component_notes(agent)
    steps = max(SCORING_STEPS, agent.steps) if steps is None else integer("steps", steps)
    asked = (100, steps // 2) if episodes is None else (episodes, None)
    try:
        greedy = None if agent.env is None else agent.evaluate(asked[0], seed, steps=asked[1])
    except CopyError as error:
        greedy, notes = None, [*notes, f"The greedy policy was not scored. {error}"]
    if greedy is not None and not greedy:
        notes.append(
            f"The greedy policy was not scored, since no {agent.task.kind.entry} was over within "
            f"{greedy.spent:,} steps. Ask for a number of episodes to allow more."
        )
    exact = {} if agent.env is None else exact_figures(agent)
    name = "no environment" if agent.env is None else display_name(agent.env)
    name = parse_spec(agent.env_spec)[0] if agent.env_spec else name
    return {
        **_baseline_figures(agent, greedy, exact, agent.seed if seed is None else seed, steps),
        "env": name,
        "native_twin": name in gymnasium.registry and not hasattr(agent.env, "adapted"),
        "discretizer": display_name(agent.discretizer),
        "estimator": display_name(agent.estimator),
        "improver": display_name(agent.improver),
        "seed": agent.seed,
        "gamma": agent.settings.gamma,
        "max_steps": agent.settings.max_steps,
        "continuing": agent.task.continuing,
        "episodes": agent.episodes,
        "steps": agent.steps,
        "truncated_episodes": int(history.truncated.sum()),
        "capped_episodes": int(history.capped.sum()),
        "engine": "compiled" if engine.compiled else "python",
        "train_seconds": engine.seconds,
        "steps_per_second": engine.steps / engine.seconds if engine.seconds else None,
        "compile_seconds": engine.compile_seconds,
        **_greedy_figures(agent, greedy),
        "notes": [*notes, *diagnosis.notes(agent, greedy)],
        **exact,
    }


def notes_of(summary: Mapping[str, Any]) -> list[str]:
    """A summary's notes for a reader, without those that its warning has said."""
    notes = *summary["notes"], summary.get("exact_note", "")
    return [note for note in notes if note not in (summary["warning"] or "")]


def format_policy(agent: MonteCarloAgent) -> str | None:
    """The greedy policy as text, if the environment can draw it."""
    env, drawer = agent.env, agent.env
    if env is None or not has(drawer, "format_policy"):
        return None
    if (model := model_of(env)) is None or model.states > MAX_PRINTED_STATES:
        return None
    return drawer.format_policy(greedy_policy(agent, numbered=True))


def _greedy_figures(agent: MonteCarloAgent, greedy: Evaluation | None) -> dict[str, Any]:
    error = greedy.standard_error if greedy else math.nan
    error = None if math.isnan(error) else error
    period = agent.task.max_steps if agent.task.continuing else None
    return {
        "score": float(baselines.episode_scores(agent, greedy).mean()) if greedy else None,
        "greedy_episodes": len(greedy or ()),
        "greedy_return": greedy.mean if greedy else None,
        "greedy_standard_error": error,
        "greedy_truncated": int(greedy.truncated.sum()) if greedy else 0,
        "greedy_capped": int(greedy.capped.sum()) if greedy else 0,
        "per_step": greedy.per_step if greedy else None,
        "per_step_standard_error": error / period if period and error is not None else None,
        "own_return": greedy.own_mean if greedy else None,
        "outcomes": greedy.outcomes if greedy else None,
    }


def _baseline_figures(
    agent: MonteCarloAgent, greedy: Evaluation | None, exact: dict[str, Any], seed: int, steps: int
) -> dict[str, Any]:
    if not greedy:
        unknown = dict.fromkeys(("warning", "random_score", "constant_score", "constant_action"))
        return unknown | {"scoring_steps": getattr(greedy, "spent", 0)}
    # If the step cap cut episodes, the exact return is for longer ones than the baselines play.
    exact_return = None if greedy.capped.any() else exact.get("exact_return")
    left = max(steps - greedy.spent, steps // 2)
    found = baselines.measure(agent, greedy, exact_return, seed, left)
    best, action = exact.get("optimal_return", math.nan), found.constant_action
    optimal = exact_return is not None and math.isclose(exact_return, best, abs_tol=1e-12)
    return {
        "warning": None if optimal else diagnosis.warning(agent, greedy, found),
        "random_score": found.random.mean if found.random else None,
        "constant_score": found.constant.mean if found.constant else None,
        "constant_action": None if action is None else readable.names(agent).actions[action],
        "scoring_steps": greedy.spent + found.spent,
    }


def _component_notes(agent: MonteCarloAgent) -> list[str]:
    components = {id(each): each for each in (agent.discretizer, agent.estimator, agent.improver)}
    reporting = [each for each in components.values() if has(each, "report")]
    notes = [line for each in reporting for line in each.report(agent.table)]
    return notes + agent.actions.describe()
