"""The page of a run, or of an agent."""

from typing import Any

import attrs
import numpy as np

from ...agents import History, MonteCarloAgent, export
from ...core import Trajectory
from ...core.components import display_name, options
from ...core.files import read_text
from ...core.kinds import PROTOCOLS, is_a
from .. import output
from ..runs import Run, summarize
from ..runs.folder import EXPERIMENT
from ..statistics import block_means
from .decisions import decisions
from .episode import lesson_of
from .maps import maps_of
from .rendering import render, rounded
from .verdict import verdict_on

POINTS, BLOCK = 80, 5
"""The most points of the curve; and the fewest episodes to a point, once they are averaged."""


def run_page(subject: Run | MonteCarloAgent, name: str | None, episode: Trajectory | None) -> str:
    run, agent = (subject, subject.agent) if isinstance(subject, Run) else (None, subject)
    lesson = lesson_of(agent, episode)
    summary = summarize(agent)
    table = export.policy_table(agent)
    snapshots = run.snapshots if run else tuple
    data = {
        "curve": _curve(agent.history, summary),
        "map": maps_of(agent, snapshots, "exact_return" in summary) if len(table) else None,
        "table": decisions(table),
    }
    scripts = [f"{part}.js" for part in data if data[part]]
    return render(
        "run.html",
        name=" \N{MIDDLE DOT} ".join(filter(None, [summary["env"], name])),
        verdict=verdict_on(agent, summary, table, run.experiment.episodes if run else 0),
        gamma=agent.settings.gamma,
        overlap=agent.task.overlap,
        lesson=lesson,
        facts=_facts(agent, summary),
        files={EXPERIMENT: read_text(run.folder / EXPERIMENT)} if run else {},
        versions=output.versions(),
        data=data,
        scripts=scripts + ["episode.js"] * (not isinstance(lesson, str)),
    )


def _curve(history: History, summary: dict[str, Any]) -> dict[str, Any] | None:
    if not len(history):
        return None
    points = POINTS if len(history) <= POINTS else min(POINTS, len(history) // BLOCK)
    ends, means = block_means(history.returns, points)
    blocks = np.split(history.returns, ends[:-1])
    errors = np.array([block.std() / max(1, len(block) - 1) ** 0.5 for block in blocks])
    columns = {"y": means, "low": means - errors, "high": means + errors}
    return {name: list(map(rounded, column)) for name, column in columns.items()} | {
        "x": ends.tolist(),
        "block": round(len(history) / len(ends)),
        "best": summary.get("optimal_return"),
    }


def _facts(agent: MonteCarloAgent, summary: dict[str, Any]) -> dict[str, str]:
    facts = {"environment": summary["env"]}
    facts |= {k: _described(getattr(agent, k)) for k in ("discretizer", "estimator", "improver")}
    facts |= {
        key: str(value)[:1000]
        for key, value in attrs.asdict(agent.settings, recurse=False).items()
        if value is not None and not key.endswith("_names")
    }
    return facts


def _described(component: object) -> str:
    """Its name and its plain options; not its arrays."""
    shown = [
        f"{key}={_described(value) if any(is_a(kind, value) for kind in PROTOCOLS) else value}"
        for key, value in options(component).items()
        if isinstance(value, int | float | str) or any(is_a(kind, value) for kind in PROTOCOLS)
    ]
    return display_name(component) + (f"({', '.join(shown)})" if shown else "")
