"""The page of a study: a ranking and curves for each environment, and their aggregate."""

import json
import math
from pathlib import Path
from typing import Any

import attrs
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
        rows = [row | {"number": methods.index(row["method"])} for row in results.aggregate]
        overall = {"title": "All environments", "measure": "Normalised score", "normalised": True}
        boards.insert(0, overall | {"rows": _ranked(rows)})
    return render(
        "study.html",
        dotted(*results.environments, folder.resolve().name if folder else "study"),
        _with_tuning_verdict(_header(results, boards), folder),
        scales=results.scales,
        differences=results.differences,
        failures=results.failures[:MAX_FAILURES_SHOWN],
        facts={"Versions": ", ".join(f"{k} {v}" for k, v in results.versions.items())},
        files={
            variant: json.dumps(experiment.table(), indent=2, ensure_ascii=False, default=repr)
            for variant, experiment in results.experiments.items()
        },
        data={"boards": boards},
    )


def _leaderboard(results: StudyResults, label: str, methods: list[str]) -> Row:
    """The ranking and the curves of one environment, as page/boards.js reads them."""
    points, rows = max(10, MAX_POINTS // (2 * len(results.table))), []
    for row in (row for row in results.table if row["environment"] == label):
        variant = row["variant"]
        method = results.columns[variant]["method"]
        more = {
            "method": method,
            "number": methods.index(method),
            "scores": list(map(rounded, results.scores(variant))),
            "greedy": _curve(results.greedy_curve(variant), points),
            "training": _curve(results.curve(variant), points),
        }
        rows.append(row | more)
    rows = _ranked(rows)
    for row in rows:
        row["beats_first"] = row.pop("beats").get(rows[0]["variant"])
    thresholds = sorted({row["threshold"] for row in rows} - {None})
    kind = TaskKind.of(continuing=any(results.experiments[x["variant"]].continuing for x in rows))
    return {
        "title": label,
        "rows": rows,
        "thresholds": thresholds,
        "normalised": False,
        "measure": kind.score_name.capitalize(),
        "by_steps": any(results.by_steps(row["variant"]) for row in rows),
    }


def _ranked(rows: list[Row]) -> list[Row]:
    """The rows, best first, each with its `rank`. Equal scores share a rank."""
    scores = [row["iqm"] for row in rows if row["iqm"] is not None]

    def rank(ours: float) -> int:
        return 1 + sum(other > ours and not math.isclose(other, ours) for other in scores)

    rows = [row | {"rank": None if row["iqm"] is None else rank(row["iqm"])} for row in rows]
    return sorted(rows, key=lambda row: row["rank"] or math.inf)


def _curve(columns: Curve, points: int) -> dict[str, list[float | None]] | None:
    if not (length := len(columns[0])):
        return None
    kept = np.unique(np.linspace(0, length - 1, points).round().astype(int))
    names = ("x", "y", "low", "high")
    return {k: list(map(rounded, column[kept])) for k, column in zip(names, columns, strict=True)}


def _header(results: StudyResults, boards: list[Row]) -> Header:
    board, warnings = boards[0], []
    if failed := len(results.failures):
        warnings.append(f"{counted(failed, 'run')} failed, and the scores leave out what failed.")
    if capped := sum(row["capped"] or 0 for row in results.table):
        warnings.append(f"{counted(capped, 'episode')} had to be cut: no time limit is declared.")
    if len(boards) > 1 and not board["normalised"]:
        detail = "Each environment has its own ranking below."
        return Header("No variant finished on every environment.", detail, [], warnings)
    if not (ranked := [row for row in board["rows"] if row["runs"]]):
        return Header("No run finished.", "The errors are below.", [], warnings)
    score = board["measure"].lower()
    figures = [(row["method"], figure(row["iqm"], 4), _spread(row)) for row in ranked[:3]]
    best, *others = ranked
    if not others:
        detail = f"That is the interquartile mean over {counted(best['runs'], 'run')}."
        return Header(f"The {score} is {figure(best['iqm'], 4)}.", detail, figures, warnings)
    seeds = min(row["runs"] for row in results.table if row["runs"])
    lead = f"{best['method']} has the highest {score}"
    if all(row["rank"] == 1 for row in others):
        words = "The variants are level.", f"Each has a {score} of {figure(best['iqm'], 4)}."
    elif tied := [row["method"] for row in others if row["rank"] == 1]:
        rivals = tied[0] if len(tied) == 1 else f"{len(tied):,} others"
        words = "There is a tie for first place.", f"{best['method']} is level with {rivals}."
    elif seeds < ENOUGH_SEEDS:
        few = f"{counted(seeds, 'seed')} cannot tell that from luck. Run {ENOUGH_SEEDS} or more"
        words = "There are too few seeds to name a winner.", f"{lead}, but {few}."
    elif close := [row["method"] for row in others if row["iqm_high"] >= best["iqm_low"]]:
        rivals = f"that of {close[0]}" if len(close) == 1 else f"those of {len(close):,} others"
        words = "No variant is clearly best.", f"{lead}, but its 95% interval meets {rivals}."
    else:
        clear = f"It has the highest {score}, and its 95% interval is above every other."
        words = f"{best['method']} is clearly best.", clear
    return Header(*words, figures, warnings)


def _with_tuning_verdict(header: Header, folder: Path | None) -> Header:
    """For a tuning, headline its seed-by-seed test, which is sharper than two intervals."""
    if not (folder and (folder / TUNING.record).is_file()):
        return header
    with reading_record(folder / TUNING.record, "Run the search again.") as record:
        improved, winner = record["improved"], dict(record["winner"])
        gain, low, high = (figure(record[key], 4) for key in ("gain", "gain_low", "gain_high"))
    detail = "No trial could be shown to beat the starting settings."
    if record["gain"] is not None:
        detail = (
            f"The search chose {', '.join(f'{key}={value}' for key, value in winner.items())}. On "
            f"seeds that it never saw, that gains {gain} (95% interval: {low} to {high})."
        )
    headline = "Tuning improved the score." if improved else "Tuning found no clear gain."
    return attrs.evolve(header, headline=headline, detail=detail)


def _spread(row: Row) -> str:
    low, high = row["iqm_low"], row["iqm_high"]
    return f"From {counted(row['runs'], 'run')}" if low is None else interval(low, high)
