"""The page of a run, or of an agent."""

import contextlib

import attrs
import numpy as np

from ...agents import MonteCarloAgent, readable
from ...core import InputError, Trajectory
from ...core.capabilities import layout_of
from ...envs import CopyError
from ...rules import Rule, find_rule
from ...support.files import read_text
from ..folders import RUN
from ..runs import Run, summarize
from ..runs.summary import SCORING_STEPS
from ..studies.variants import portable_label
from .boards import board_of
from .curve import game_curve, training_curve
from .episodes import Played, play_episodes
from .games import Frame, shown_games
from .header import run_header
from .lesson import lesson_of
from .maps import maps_of, shows_all, trained_for
from .rendering import dotted, render
from .rules import beside_its_agent
from .states import States, descriptions
from .table import table_of

READABLE_ROWS = 100
"""A policy table with more rows is summed up by a rule, unless its states can be drawn whole."""
MIN_RULE_STEPS, MAX_RULE_STEPS = 50_000, 300_000
MAX_GAME_AXES = 5
"""A game with more axes gets no map, since two axes of a board say nothing."""


def run_page(
    subject: Run | MonteCarloAgent, name: str, episode: Trajectory | None, rule_steps: int | None
) -> str:
    """The whole page. The arguments are those of `write_report`."""
    run, agent = (subject, subject.agent) if isinstance(subject, Run) else (None, subject)
    game, table = agent.task.kind.players > 1, agent.policy_table()
    states, episodes, games, spent = _play(agent)
    lesson = lesson_of(states, episode, episodes)
    summary = summarize(agent, steps=max(SCORING_STEPS, agent.steps) - spent)
    header = run_header(agent, summary)
    done, planned, unit = run.progress() if run else (0, 0, "")
    if done < planned:
        header.warnings.append(f"The run is unfinished: it has {done:,} of {planned:,} {unit}.")
    mapped = len(table) and not (game and len(agent.task.axes) > MAX_GAME_AXES)
    snapshots = run.snapshots if run else tuple
    sample = np.array([step.observation for played in episodes for step in played.steps])
    curve = game_curve(run.outcomes() if run else []) if game else training_curve(agent, summary)
    points, players = states.points(table), list(readable.names(agent).players.values())
    data = {
        "map": mapped and maps_of(agent, snapshots, sample, "exact_return" in summary),
        "decisions": len(table) and table_of(states, table, episodes),
        "board": states.board and points is not None and len(table) and players,
        "curve": curve,
        "lesson": not isinstance(lesson, str),
    }
    rule = _small_rule(agent, len(table), rule_steps)
    remarks = isinstance(rule, Rule) and beside_its_agent(rule, agent, points, episodes)
    return render(
        "run.html",
        dotted(summary["env"], name, f"after {trained_for(agent)}"),
        header,
        task=agent.task,
        estimator=summary["estimator"],
        shares_values=not readable.has_own_cells(agent),
        rule=rule,
        rule_leads=not shows_all(agent),
        rule_remarks=remarks,
        lesson=lesson,
        games=games,
        steps_taken=spent + summary["scoring_steps"],
        facts={"environment": summary["env"], **_settings(agent)},
        files={RUN.record: read_text(run.folder / RUN.record)} if run else {},
        data={part: content for part, content in data.items() if content},
    )


def _play(agent: MonteCarloAgent) -> tuple[States, list[Played], dict[str, list[Frame]], int]:
    """What the page learns by playing: words for states, episodes, games to show, and the cost."""
    if agent.env is not None:
        with contextlib.suppress(CopyError), agent.rollout() as rollout:
            episodes = play_episodes(agent, rollout)
            states = States(agent, board_of(agent, episodes))
            drawn = agent.task.kind.players == 1 or states.board
            return states, episodes, {} if drawn else shown_games(states, rollout), rollout.spent
    return States(agent, None), [], {}, 0


def _small_rule(agent: MonteCarloAgent, rows: int, steps: int | None) -> Rule | str | None:
    """A rule that imitates the agent, or why there is none; None where none is wanted."""
    if agent.env is None or agent.task.kind.players > 1 or steps == 0:
        return None
    if steps is None:
        drawn = layout_of(agent.env) or descriptions(agent, agent.task.axes.low[:1])
        exact_states = agent.task.axes.discrete.all() and readable.has_own_cells(agent)
        if not rows or drawn or (exact_states and rows <= READABLE_ROWS):
            return None
        steps = min(max(agent.steps, MIN_RULE_STEPS), MAX_RULE_STEPS, 10 * agent.steps)
    try:
        return find_rule(agent.env, agent, steps=max(1, steps), seed=agent.seed)
    except InputError as error:
        return f"No rule was found. {error} The report's rule_steps sets the steps for this search."


def _settings(agent: MonteCarloAgent) -> dict[str, str]:
    kinds = "discretizer", "estimator", "improver"
    specs = {kind: agent.registry.spec_of(getattr(agent, kind)) for kind in kinds}
    settings = specs | attrs.asdict(agent.settings, recurse=False)
    shown = [key for key in settings if settings[key] is not None and not key.endswith("_names")]
    return {key: portable_label(settings[key])[:1000] for key in shown}
