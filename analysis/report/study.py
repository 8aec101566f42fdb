"""The page of a study: a ranking and curves for each environment, and their aggregate."""

import json
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ...core import InputError
from ...core.files import read_text
from .. import output
from ..studies import StudyResults
from ..studies.results import Curve
from ..studies.tuned import RECORD
from .rendering import counted, figure, render, rounded
from .verdict import Verdict

Row = dict[str, Any]

POINTS = 60_000
"""Of all the curves together. Beyond that each is thinned, to keep the file small."""
ENOUGH_SEEDS = 5
"""With fewer, a bootstrap interval is much too narrow to call a lead clear."""
FAILURES = 20


def study_page(results: StudyResults, folder: Path | None) -> str:
    methods = list(dict.fromkeys(columns["method"] for columns in results.columns.values()))
    boards = [_board(results, label, methods) for label in results.environments]
    if results.aggregate:
        rows = [row | {"number": methods.index(row["method"])} for row in results.aggregate]
        boards.insert(0, {"title": "All environments", "rows": _ranked(rows), "normalised": True})
    experiments = {variant: e.table() for variant, e in results.experiments.items()}
    return render(
        "study.html",
        name=" \N{MIDDLE DOT} ".join(
            [*results.environments, folder.resolve().name if folder else "study"]
        ),
        verdict=_tuned(_verdict(results, boards), folder),
        boards=boards,
        scales=results.scales,
        failures=results.failures[:FAILURES],
        facts={"Versions": ", ".join(f"{k} {v}" for k, v in results.versions.items())},
        files={
            variant: json.dumps(table, indent=2, ensure_ascii=False, default=repr)
            for variant, table in experiments.items()
        },
        versions=output.versions(),
        data={"boards": boards},
        scripts=["study.js"],
    )


def _board(results: StudyResults, label: str, methods: list[str]) -> Row:
    points, rows = max(10, POINTS // (2 * len(results.table))), []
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
    return {"title": label, "rows": rows, "thresholds": thresholds, "normalised": False}


def _ranked(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: np.inf if row["iqm"] is None else -row["iqm"])


def _curve(columns: Curve, points: int) -> dict[str, list[float | None]] | None:
    if not (length := len(columns[0])):
        return None
    kept = np.unique(np.linspace(0, length - 1, points).round().astype(int))
    names = ("x", "y", "low", "high")
    return {k: list(map(rounded, column[kept])) for k, column in zip(names, columns, strict=True)}


def _verdict(results: StudyResults, boards: list[Row]) -> Verdict:
    board, cautions = boards[0], []
    if failed := len(results.failures):
        cautions.append(f"{counted(failed, 'run')} failed, and the scores leave out what failed.")
    if capped := sum(row["capped"] or 0 for row in results.table):
        cautions.append(f"{counted(capped, 'episode')} had to be cut: no time limit is declared.")
    if len(boards) > 1 and not board["normalised"]:
        detail = "Each environment has its own ranking below."
        return Verdict("No variant finished on every environment.", detail, [], cautions)
    if not (ranked := [row for row in board["rows"] if row["runs"]]):
        return Verdict("No run finished.", "The errors are below.", [], cautions)
    score = "normalised score" if board["normalised"] else "greedy return"
    figures = [
        (
            row["method"],
            figure(row["iqm"], 4),
            _interval(row) or f"From {counted(row['runs'], 'run')}",
        )
        for row in ranked[:3]
    ]
    best, *others = ranked
    if not others:
        detail = f"That is the interquartile mean over {counted(best['runs'], 'run')}."
        return Verdict(f"The {score} is {figure(best['iqm'], 4)}.", detail, figures, cautions)
    seeds = min(row["runs"] for row in results.table if row["runs"])
    lead = f"{best['method']} has the highest {score}"
    if all(row["iqm"] == best["iqm"] for row in others):
        words = "The variants are level.", f"Each has a {score} of {figure(best['iqm'], 4)}."
    elif seeds < ENOUGH_SEEDS:
        few = f"{counted(seeds, 'seed')} cannot tell that from luck. Run {ENOUGH_SEEDS} or more"
        words = "There are too few seeds to name a winner.", f"{lead}, but {few}."
    elif close := [row["method"] for row in others if row["iqm_high"] >= best["iqm_low"]]:
        rivals = f"that of {close[0]}" if len(close) == 1 else f"those of {len(close):,} others"
        words = "No variant is clearly best.", f"{lead}, but its 95% interval meets {rivals}."
    else:
        clear = f"It has the highest {score}, and its 95% interval is above every other."
        words = f"{best['method']} is clearly best.", clear
    return Verdict(*words, figures, cautions)


def _tuned(verdict: Verdict, folder: Path | None) -> Verdict:
    """A search has compared its winner seed by seed, which tells more than two intervals do."""
    if not (folder and (folder / RECORD).is_file()):
        return verdict
    try:
        record = json.loads(read_text(folder / RECORD))
        improved, winner = record["improved"], dict(record["winner"])
        gain, low, high = (figure(record[key], 4) for key in ("gain", "gain_low", "gain_high"))
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / RECORD} is damaged. Run the search again.") from None
    detail = "No trial could be shown to beat the starting settings."
    if record["gain"] is not None:
        detail = (
            f"The search chose {', '.join(f'{key}={value}' for key, value in winner.items())}. On "
            f"seeds that it never saw, that gains {gain} (95% interval: {low} to {high})."
        )
    headline = "Tuning improved the score." if improved else "Tuning found no clear gain."
    return attrs.evolve(verdict, headline=headline, detail=detail)


def _interval(row: Row) -> str | None:
    if row["iqm_low"] is None:
        return None
    return f"95% interval: {figure(row['iqm_low'], 4)} to {figure(row['iqm_high'], 4)}"
