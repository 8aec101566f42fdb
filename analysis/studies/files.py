"""Writes a study's results as files in a folder, and reads them back."""

import contextlib
import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from ...agents import Experiment
from ...core import InputError, Registry
from ...support.files import MALFORMED, read_text
from ...support.tabular.parsing import escape_text
from .. import folders, output
from ..folders import STUDY
from ..runs.lengths import RunLength
from .jobs import RunResult
from .variants import label_environments, portable_label

PICTURES = {"curves.png": "episodes", "greedy.png": "steps"}
CURVES = {
    "curves": ("curve_episodes", "curve_returns"),
    "greedy": ("greedy_steps", "greedy_scores"),
}
"""By file, the fields of a `RunResult` that it holds."""


def claim(
    folder: Path, experiments: Mapping[str, Experiment], seeds: Iterable[int]
) -> contextlib.AbstractContextManager[None]:
    """Take a folder that is free, or whose study has no other variants or seeds than these."""
    tables = {name: attrs.asdict(each, recurse=False) for name, each in experiments.items()}
    return folders.claim(folder, STUDY, setting_lines(tables, seeds), _recorded_setting_lines)


def setting_lines(tables: Mapping[str, Mapping[str, Any]], seeds: Iterable[int]) -> set[str]:
    """The `settings` for `folders.claim`. The engine is left out, as it changes no result."""
    return {f"the seed {seed}" for seed in seeds} | {
        f"{key} = {portable_label(value)} in {name!r}"
        for name, table in tables.items()
        for key, value in table.items()
        if key not in ("engine", "folder", "recipe")
    }


def _recorded_setting_lines(folder: Path) -> set[str]:
    try:
        record = json.loads(read_text(folder / STUDY.record))
        return setting_lines(record["experiments"], (run["seed"] for run in record["runs"]))
    except MALFORMED:
        return set()  # It may be a file of the user's own.


def portable_tables(
    experiments: Mapping[str, Experiment], folder: Path, registry: Registry | None
) -> dict[str, dict[str, Any]]:
    """Copy the experiments' files into the folder, and return tables that name the copies."""
    return {
        name: folders.with_files_copied(experiment, folder, registry).table()
        for name, experiment in experiments.items()
    }


def write(results: Any, folder: Path, tables: Mapping[str, Mapping[str, Any]]) -> None:
    """Write `StudyResults` into a claimed folder. study.json goes last, as a mark of completion."""
    from ..plots.curves import save_study

    data, runs = results.as_dict(), results.runs
    labels = list(dict.fromkeys(key for columns in results.columns.values() for key in columns))

    def write_with_columns(name: str, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
        """Write NAME.csv. Each row starts with a variant, whose `columns` are appended."""
        header = list(header)
        more = [key for key in labels if key not in header]
        whole = ([*row, *map(results.columns[row[0]].get, more)] for row in map(list, rows))
        output.write_table(folders.result_file(folder, f"{name}.csv"), [*header, *more], whole)

    def points(x: str, y: str) -> Iterator[tuple[Any, ...]]:
        for run in runs:
            for point in zip(getattr(run, x), getattr(run, y), strict=True):
                yield run.variant, run.seed, *point

    keys = [key for key in results.table[0] if key != "beats"]
    pairs = ((row["variant"], *pair) for row in results.table for pair in row["beats"].items())
    write_with_columns("runs", data["runs"][0], (run.values() for run in data["runs"]))
    write_with_columns("variants", keys, (map(row.get, keys) for row in results.table))
    write_with_columns("comparisons", ("variant", "rival", "chance_of_beating"), pairs)
    unit = "steps" if all(map(results.by_steps, tables)) else "episode"
    value = "per_step" if all(table.get("continuing") for table in tables.values()) else "return"
    write_with_columns("curves", ("variant", "seed", unit, value), points(*CURVES["curves"]))
    write_with_columns("greedy", ("variant", "seed", "steps", "score"), points(*CURVES["greedy"]))
    if rows := results.aggregate:
        file = folders.result_file(folder, "aggregate.csv")
        output.write_table(file, rows[0], (row.values() for row in rows))
    for name, by in PICTURES.items():
        save_study(results, folder / name, by)
    record = {"experiments": tables, "columns": results.columns, "versions": results.versions}
    output.write_json(folder / STUDY.record, data | record)


def read(folder: Path) -> dict[str, Any]:
    """Read a finished study's folder, as the arguments of `StudyResults`."""
    if not (folder / STUDY.record).is_file():
        raise InputError(f"{folder} holds no finished study: it has no {STUDY.record}.")
    try:
        record = json.loads(read_text(folder / STUDY.record))
        experiments = {
            name: attrs.evolve(Experiment.of(table), folder=folder.resolve())
            for name, table in record["experiments"].items()
        }
        tables = list(CURVES) if "columns" in record else ["curves"]  # Format 1 has neither.
        curves = _read_curves(folder, tables, experiments)
        runs = [RunResult(**r, **curves.get((r["variant"], r["seed"]), {})) for r in record["runs"]]
        for run in runs:
            _check_curves(run, tables, RunLength.of(experiments[run.variant]))
        if not (columns := record.get("columns")):
            columns = {name: {"method": name} for name in experiments}
            label_environments(experiments, columns)
        thresholds = {row["variant"]: row["threshold"] for row in record["variants"]}
        return {
            "runs": runs,
            "thresholds": {name: thresholds[name] for name in experiments},
            "experiments": experiments,
            "columns": {name: columns[name] for name in experiments},
            "versions": record["versions"],
        }
    except (*MALFORMED, csv.Error) as error:
        raise InputError(
            f"The study in {folder} is damaged ({error}). Run it again to write its files anew."
        ) from None


def _read_curves(
    folder: Path, tables: list[str], variants: Iterable[str]
) -> dict[tuple[str, int], dict[str, Any]]:
    # Format 2 left a name that starts with an apostrophe as it was.
    names = {name: name for name in variants} | {escape_text(name): name for name in variants}
    found: dict[tuple[str, int], dict[str, Any]] = {}
    for table in tables:
        lines = csv.reader(io.StringIO(read_text(folder / f"{table}.csv")))
        header = next(lines, [])
        for row in filter(None, lines):
            try:
                variant, seed, x, y, *_ = (cell for cell, _ in zip(row, header, strict=True))
                curves = found.setdefault((names[variant], int(seed)), {})
                curves.setdefault(CURVES[table][0], []).append(int(x))
                curves.setdefault(CURVES[table][1], []).append(float(y))
            except (ValueError, LookupError):
                raise ValueError(f"{table}.csv has changed at line {lines.line_num}") from None
    return found


def _check_curves(run: RunResult, tables: list[str], length: RunLength) -> None:
    """Raise ValueError unless a finished run's curves are in order and reach its end."""
    for table, end in zip(tables, (length.total, run.steps), strict=False):
        points = getattr(run, CURVES[table][0])
        has_none = run.error or (table == "curves" and run.episodes == 0)
        if not has_none and (points[-1:] != [end] or points != sorted(points)):
            raise ValueError(f"{table}.csv lacks part of {run.variant!r}, seed {run.seed}")
