"""Writes a study's results as files in a folder, and reads them back."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from operator import attrgetter
from pathlib import Path
from typing import Any

import attrs

from ...agents import Experiment
from ...core import InputError
from ...support.files import MALFORMED, read_text
from ...support.tabular.parsing import escape_text
from .. import folders, output
from ..folders import STUDY
from ..runs.lengths import RunLength
from .jobs import RunResult
from .variants import label_environments, portable_label

CURVES = {
    "curves": attrgetter("curve_episodes", "curve_returns"),
    "greedy": attrgetter("greedy_steps", "greedy_scores"),
}
"""By the name of their file, the x and the y values of a run's two curves."""
Experiments = Mapping[str, Experiment]


def claim(folder: Path, variants: Experiments, seeds: Iterable[int]) -> AbstractContextManager:
    """Take a folder that is free, or whose study has no other variants or seeds than these."""
    tables = {name: attrs.asdict(each, recurse=False) for name, each in variants.items()}
    return folders.claim(folder, STUDY, setting_lines(tables, seeds), _recorded_lines(folder))


def setting_lines(tables: Mapping[str, Mapping[str, Any]], seeds: Iterable[int] = ()) -> set[str]:
    """The `settings` for `folders.claim`. The engine is left out, as it changes no result."""
    return {f"the seed {seed}" for seed in seeds} | {
        f"{key} = {portable_label(value)} in {name!r}"
        for name, table in tables.items()
        for key, value in table.items()
        if key not in ("engine", "folder", "recipe")
    }


def _recorded_lines(folder: Path) -> set[str]:
    """The `setting_lines` of a study of format 1 or 2, which did not list them."""
    try:
        record = json.loads(read_text(folder / STUDY.record))
        return setting_lines(record["experiments"], (run["seed"] for run in record["runs"]))
    except MALFORMED:  # There is no such file, or it is the user's own.
        return set()


def write(results: Any, folder: Path, tables: Mapping[str, Mapping[str, Any]]) -> None:
    """Write `StudyResults` into a claimed folder. study.json goes last, as a mark of completion.

    `tables` has each variant's settings, as `folders.portable_table` gives them.
    """
    from ..plots.curves import save_study

    data, labels = results.as_dict(), [key for each in results.columns.values() for key in each]

    def write_csv(name: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Write NAME.csv. Each row starts with a variant, whose `columns` are appended."""
        whole = (results.columns[row[0]] | dict(zip(header, row, strict=True)) for row in rows)
        file = folders.result_file(folder, f"{name}.csv")
        output.write_table(file, dict.fromkeys([*header, *labels]), whole)

    for name in ("runs", "variants"):
        keys = [key for key in data[name][0] if key != "beats"]
        write_csv(name, keys, ([row[key] for key in keys] for row in data[name]))
    pairs = ((row["variant"], *pair) for row in results.table for pair in row["beats"].items())
    write_csv("comparisons", ("variant", "rival", "chance_of_beating"), pairs)
    if rows := results.aggregate:
        output.write_table(folders.result_file(folder, "aggregate.csv"), rows[0], rows)

    unit = "steps" if all(map(results.by_steps, tables)) else "episode"
    value = "per_step" if all(table.get("continuing") for table in tables.values()) else "return"
    for name, axes in {"curves": (unit, value), "greedy": ("steps", "score")}.items():
        curves = ((run, zip(*CURVES[name](run), strict=True)) for run in results.runs)
        points = ((run.variant, run.seed, *point) for run, curve in curves for point in curve)
        write_csv(name, ("variant", "seed", *axes), points)
    save_study(results, folder / "curves.png", by="episodes")
    save_study(results, folder / "greedy.png", by="steps")
    record = {"experiments": tables, "columns": results.columns, "versions": results.versions}
    output.write_json(folder / STUDY.record, data | record)


def read(folder: Path) -> tuple[Any, ...]:
    """Read a finished study's folder, as the arguments of `StudyResults`."""
    if not (folder / STUDY.record).is_file():
        raise InputError(f"{folder} holds no finished study: it has no {STUDY.record}.")
    try:
        record = json.loads(read_text(folder / STUDY.record))
        runs, experiments = [RunResult(**run) for run in record["runs"]], {}
        for name, table in record["experiments"].items():
            experiments[name] = attrs.evolve(Experiment.of(table), folder=folder.resolve())
        rows = {row["variant"]: row for row in record["variants"]}
        thresholds = {name: rows[name]["threshold"] for name in experiments}
        _read_curves(folder / "curves.csv", runs, experiments)
        if "columns" in record:
            _read_curves(folder / "greedy.csv", runs, experiments)
            columns = {name: record["columns"][name] for name in experiments}
        else:  # Format 1.
            columns = {name: {"method": name} for name in experiments}
            label_environments(experiments, columns)
        return runs, thresholds, experiments, columns, record["versions"]
    except (*MALFORMED, csv.Error) as error:
        raise InputError(f"The study in {folder} is damaged ({error}). Run it again.") from None


def _read_curves(file: Path, runs: list[RunResult], experiments: Experiments) -> None:
    """Fill in one curve of each run. Raises ValueError unless each is in order and complete."""
    curve_of, lines = CURVES[file.stem], csv.reader(io.StringIO(read_text(file)))
    spellings = str, escape_text  # Format 2 left a name that starts with an apostrophe as it was.
    by_name = {(spelt(run.variant), run.seed): run for spelt in spellings for run in runs}
    header = next(lines, [])
    for row in filter(None, lines):
        try:
            variant, seed, x, y, *_ = (cell for cell, _ in zip(row, header, strict=True))
            xs, ys = curve_of(by_name[variant, int(seed)])
            xs.append(int(x))
            ys.append(float(y))
        except (ValueError, LookupError):
            raise ValueError(f"{file.name} has changed at line {lines.line_num}") from None
    for run in runs:
        length, xs = RunLength.of(experiments[run.variant]), curve_of(run)[0]
        end = length.total if file.stem == "curves" else run.steps
        has_none = run.error or (file.stem == "curves" and run.episodes == 0)
        if not has_none and (xs[-1:] != [end] or xs != sorted(xs)):
            raise ValueError(f"{file.name} lacks part of {run.variant!r}, seed {run.seed}")
