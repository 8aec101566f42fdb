"""The page of a run, or of an agent."""

import attrs

from ...agents import MonteCarloAgent, export
from ...core import InputError, Trajectory
from ...core.capabilities import layout_of
from ...core.components import display_name, options
from ...core.kinds import PROTOCOLS, is_a
from ...envs.copying import CopyError
from ...rules import Rule, find_rule
from ...support.files import read_text
from ..folders import RUN
from ..runs import Run, summarize
from .curve import game_curve, training_curve
from .decisions import decisions
from .header import run_header
from .lesson import lesson_of
from .maps import maps_of, state_descriptions, trained_for
from .rendering import dotted, render
from .rules import loss_in_words

READABLE_ROWS = 100
"""A policy table with more rows is summed up by a rule, unless its states can be drawn whole."""
MIN_RULE_STEPS, MAX_RULE_STEPS = 50_000, 300_000
MAX_GAME_AXES = 5
"""A game with more axes gets no map, since two axes of a board say nothing."""


def run_page(
    subject: Run | MonteCarloAgent,
    name: str | None,
    episode: Trajectory | None,
    rule_steps: int | None,
) -> str:
    """The whole page. The arguments are those of `write_report`."""
    run, agent = (subject, subject.agent) if isinstance(subject, Run) else (None, subject)
    lesson, summary, table = lesson_of(agent, episode), summarize(agent), export.policy_table(agent)
    header, game = run_header(agent, summary), agent.task.two_player
    done, planned, unit = run.progress() if run else (0, 0, "")
    if done < planned:
        header.warnings.append(f"The run is unfinished: it has {done:,} of {planned:,} {unit}.")
    mapped = len(table) and not (game and len(agent.task.axes) > MAX_GAME_AXES)
    snapshots = run.snapshots if run else tuple
    data = {
        "map": maps_of(agent, snapshots, "exact_return" in summary) if mapped else None,
        "decisions": decisions(agent, table),
        "curve": game_curve(run.outcomes() if run else [])
        if game
        else training_curve(agent, summary),
        "lesson": not isinstance(lesson, str),
    }
    rule = _small_rule(agent, len(table), rule_steps)
    against = rule.against_teacher if isinstance(rule, Rule) else None
    return render(
        "run.html",
        dotted(summary["env"], name, f"after {trained_for(agent)}"),
        header,
        task=agent.task,
        rule=rule,
        rule_loss=loss_in_words(against, "the agent") if against else "",
        lesson=lesson,
        facts={"environment": summary["env"], **_settings(agent)},
        files={RUN.record: read_text(run.folder / RUN.record)} if run else {},
        data={part: content for part, content in data.items() if content},
    )


def _small_rule(agent: MonteCarloAgent, rows: int, steps: int | None) -> Rule | str | None:
    """A rule that imitates the agent, or why there is none; None where none is wanted."""
    if agent.env is None or agent.task.two_player or steps == 0:
        return None
    if steps is None:
        drawn = layout_of(agent.env) or state_descriptions(agent, agent.task.axes.low[:1])
        exact_states = agent.task.axes.discrete.all() and export.has_own_cells(agent)
        if not rows or drawn or (exact_states and rows <= READABLE_ROWS):
            return None
        steps = min(max(agent.steps, MIN_RULE_STEPS), MAX_RULE_STEPS, 10 * agent.steps)
    try:
        return find_rule(agent.env, agent, steps=max(1, steps), seed=agent.seed)
    except (InputError, CopyError) as error:
        return f"No rule was found. {error} The report's rule_steps sets the steps for this search."


def _settings(agent: MonteCarloAgent) -> dict[str, str]:
    components = {
        k: _described(getattr(agent, k)) for k in ("discretizer", "estimator", "improver")
    }
    return components | {
        key: str(value)[:1000]
        for key, value in attrs.asdict(agent.settings, recurse=False).items()
        if value is not None and not key.endswith("_names")
    }


def _described(component: object) -> str:
    """Its name and its plain options; not its arrays."""
    shown = [
        f"{key}={_described(value) if any(is_a(kind, value) for kind in PROTOCOLS) else value}"
        for key, value in options(component).items()
        if isinstance(value, int | float | str) or any(is_a(kind, value) for kind in PROTOCOLS)
    ]
    return display_name(component) + (f"({', '.join(shown)})" if shown else "")
