"""The page of a study: a ranking and curves for each environment, and their aggregate."""

import functools
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from ...core import TaskKind
from ...support.files import reading_record
from ..folders import TUNING
from ..studies import StudyResults
from ..studies.results import Curve
from .rendering import Header, counted, dotted, figure, interval, render, rounded

Row = dict[str, Any]

MAX_POINTS = 60_000
"""The most points in all the curves together. Beyond that each curve is thinned."""
ENOUGH_SEEDS = 5
"""With fewer, a bootstrap interval is much too narrow to call a lead clear."""
MAX_FAILURES_SHOWN = 20


def study_page(results: StudyResults, folder: Path | None) -> str:
    """The whole page. `folder` is where the results were read from, if they were."""
    methods = list(dict.fromkeys(columns["method"] for columns in results.columns.values()))
    boards = [_leaderboard(results, label, methods) for label in results.environments]
    if results.aggregate:
        overall = {"title": "All environments", "measure": "Normalised score", "normalised": True}
        boards.insert(0, overall | {"rows": _ranked(results.aggregate, methods)})
    dump = functools.partial(json.dumps, indent=2, ensure_ascii=False, default=repr)
    return render(
        "study.html",
        dotted(*results.environments, folder.resolve().name if folder else "study"),
        _header(results, boards, folder),
        scales=results.scales,
        differences=results.differences,
        failures=results.failures[:MAX_FAILURES_SHOWN],
        facts={"Versions": ", ".join(f"{k} {v}" for k, v in results.versions.items())},
        files={name: dump(each.table()) for name, each in results.experiments.items()},
        data={"boards": boards},
    )


def _leaderboard(results: StudyResults, label: str, methods: list[str]) -> Row:
    """The ranking and the curves of one environment, as page/boards.js reads them."""
    points = max(10, MAX_POINTS // (2 * len(results.table)))
    rows = _ranked([row for row in results.table if row["environment"] == label], methods)
    names = [row["variant"] for row in rows]
    for name, row in zip(names, rows, strict=True):
        row["scores"] = list(map(rounded, results.scores(name)))
        row["greedy"] = _curve(results.greedy_curve(name), points)
        row["training"] = _curve(results.curve(name), points)
        row["beats_first"] = row.pop("beats").get(names[0])
    kind = TaskKind.of(continuing=results.experiments[names[0]].continuing)
    return {
        "title": label,
        "rows": rows,
        "thresholds": sorted({row["threshold"] for row in rows} - {None}),
        "normalised": False,
        "measure": kind.score_name.capitalize(),
        "by_steps": any(map(results.by_steps, names)),
    }


def _ranked(rows: list[Row], methods: list[str]) -> list[Row]:
    """Copies of the rows, best first, with their method's `number` and a `rank` that ties share."""
    scores = [row["iqm"] for row in rows if row["runs"]]
    rows = [row | {"number": methods.index(row["method"]), "rank": None} for row in rows]
    for row in rows:
        if (ours := row["iqm"]) is not None:
            row["rank"] = 1 + sum(x > ours and not math.isclose(x, ours) for x in scores)
    return sorted(rows, key=lambda row: row["rank"] or math.inf)


def _curve(columns: Curve, points: int) -> dict[str, list[float | None]] | None:
    if not (length := len(columns[0])):
        return None
    kept = np.unique(np.linspace(0, length - 1, points).round().astype(int))
    names = ("x", "y", "low", "high")
    return {k: list(map(rounded, column[kept])) for k, column in zip(names, columns, strict=True)}


def _header(results: StudyResults, boards: list[Row], folder: Path | None) -> Header:
    best = [row for row in boards[0]["rows"] if row["runs"]]
    figures = [(row["method"], figure(row["iqm"], 4), _spread(row)) for row in best[:3]]
    if len(boards) > 1 and not results.aggregate:
        words, figures = ("No variant finished on every environment.", "Each is ranked below."), []
    elif folder and (folder / TUNING.record).is_file():
        words = _tuning_verdict(folder / TUNING.record)
    else:
        seeds = min((row["runs"] for row in results.table if row["runs"]), default=0)
        words = _verdict(best, boards[0]["measure"].lower(), seeds)
    warnings = []
    if failed := len(results.failures):
        warnings.append(f"{counted(failed, 'run')} failed, and the scores leave out what failed.")
    if capped := sum(row["capped"] or 0 for row in results.table):
        warnings.append(f"{counted(capped, 'episode')} had to be cut: no time limit is declared.")
    return Header(*words, figures, warnings)


def _verdict(ranked: list[Row], score: str, seeds: int) -> tuple[str, str]:
    """A headline and its reason, which claim no more than so many `seeds` show."""
    if not ranked:
        return "No run finished.", "The errors are below."
    best, *others = ranked
    if not others:
        basis = f"That is the interquartile mean over {counted(best['runs'], 'run')}."
        return f"The {score} is {figure(best['iqm'], 4)}.", basis
    if all(row["rank"] == 1 for row in others):
        return "The variants are level.", f"Each has a {score} of {figure(best['iqm'], 4)}."
    if tied := [row["method"] for row in others if row["rank"] == 1]:
        rivals = tied[0] if len(tied) == 1 else f"{len(tied):,} others"
        return "There is a tie for first place.", f"{best['method']} is level with {rivals}."
    lead = f"{best['method']} has the highest {score}"
    if seeds < ENOUGH_SEEDS:
        few = f"{counted(seeds, 'seed')} cannot tell that from luck. Run {ENOUGH_SEEDS} or more"
        return "There are too few seeds to name a winner.", f"{lead}, but {few}."
    if close := [row["method"] for row in others if row["iqm_high"] >= best["iqm_low"]]:
        rivals = f"that of {close[0]}" if len(close) == 1 else f"those of {len(close):,} others"
        return "No variant is clearly best.", f"{lead}, but its 95% interval meets {rivals}."
    return f"{best['method']} is clearly best.", f"{lead}, and its 95% interval is above the rest."


def _tuning_verdict(file: Path) -> tuple[str, str]:
    """A tuning's own seed-by-seed test, which is sharper than two intervals."""
    with reading_record(file, "Run the search again.") as record:
        headline = "improved the score" if record["improved"] else "found no clear gain"
        if record["gain"] is None:
            return f"Tuning {headline}.", "No trial could be shown to beat the starting settings."
        winner = ", ".join(f"{key}={value}" for key, value in record["winner"].items())
        gain = f"{figure(record['gain'], 4)} ({interval(record['gain_low'], record['gain_high'])})"
    return f"Tuning {headline}.", f"The search chose {winner}. On unseen seeds, that gains {gain}."


def _spread(row: Row) -> str:
    low, high = row["iqm_low"], row["iqm_high"]
    return f"From {counted(row['runs'], 'run')}" if low is None else interval(low, high)
