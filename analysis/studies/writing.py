"""A study's results as files in a folder, and back."""

import csv
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ...agents import Experiment
from ...core import InputError
from ...core.files import read_text
from .. import output
from .plans import Outcome
from .variants import Variant, with_environments

RESOLVED, RECORD = "resolved.toml", "study.json"
TABLES = ("runs", "variants", "comparisons", "curves", "greedy", "aggregate")
PICTURES = {"curves.png": "episodes", "greedy.png": "steps"}
CURVES = ("curve_episodes", "curve_returns", "greedy_steps", "greedy_scores")


def clear(folder: Path) -> None:
    """Removes an earlier study's results, which would pass for the next one's. Its runs stay."""
    if (folder / RECORD).exists() or (folder / RESOLVED).exists():
        for name in (RECORD, RESOLVED, *PICTURES, *(f"{table}.csv" for table in TABLES)):
            (folder / name).unlink(missing_ok=True)


def write(results: Any, folder: Path) -> None:
    from ..plots.curves import save_study

    folder.mkdir(parents=True, exist_ok=True)
    data, runs = results.as_dict(), results.runs
    labels = list(dict.fromkeys(key for columns in results.columns.values() for key in columns))

    def tidy(name: str, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
        """Each row starts with a variant, whose columns are added."""
        header = list(header)
        more = [key for key in labels if key not in header]
        whole = ([*row, *map(results.columns[row[0]].get, more)] for row in map(list, rows))
        output.write_table(folder / f"{name}.csv", [*header, *more], whole)

    def points(x: str, y: str) -> Iterator[tuple[Any, ...]]:
        for run in runs:
            for point in zip(getattr(run, x), getattr(run, y), strict=True):
                yield run.variant, run.seed, *point

    keys = [key for key in results.table[0] if key != "beats"]
    pairs = ((row["variant"], *pair) for row in results.table for pair in row["beats"].items())
    tidy("runs", data["runs"][0], (run.values() for run in data["runs"]))
    tidy("variants", keys, (map(row.get, keys) for row in results.table))
    tidy("comparisons", ("variant", "rival", "chance_of_beating"), pairs)
    tidy("curves", ("variant", "seed", "episode", "return"), points(*CURVES[:2]))
    tidy("greedy", ("variant", "seed", "steps", "score"), points(*CURVES[2:]))
    if rows := results.aggregate:
        output.write_table(folder / "aggregate.csv", rows[0], (row.values() for row in rows))
    for name, by in PICTURES.items():
        save_study(results, folder / name, by)
    record = {
        "experiments": {name: e.table() for name, e in results.experiments.items()},
        "columns": results.columns,
        "versions": results.versions,
    }
    output.write_json(folder / RECORD, data | record)


def read(folder: Path) -> dict[str, Any]:
    """The fields of the results."""
    if not (folder / RECORD).is_file():
        raise InputError(f"{folder} holds no finished study: it has no {RECORD}.")
    try:
        record = json.loads(read_text(folder / RECORD))
        experiments = {name: Experiment.of(table) for name, table in record["experiments"].items()}
        curves = _curves(folder, experiments)
        runs = [Outcome(**r, **curves.get((r["variant"], r["seed"]), {})) for r in record["runs"]]
        unlabelled = {name: Variant(e, {"method": name}) for name, e in experiments.items()}
        columns = record.get("columns") or {
            name: variant.columns for name, variant in with_environments(unlabelled).items()
        }
        return {
            "runs": runs,
            "thresholds": {row["variant"]: row["threshold"] for row in record["variants"]},
            "experiments": experiments,
            "columns": columns,
            "versions": record["versions"],
        }
    except (ValueError, TypeError, LookupError, AttributeError, csv.Error) as error:
        raise InputError(
            f"The study in {folder} is damaged ({error}). Run it again to write its files anew."
        ) from None


def _curves(folder: Path, names: Iterable[str]) -> dict[tuple[str, int], dict[str, Any]]:
    written = {output.spreadsheet_text(name): name for name in names}
    found: dict[tuple[str, int], dict[str, Any]] = {}
    for table, (x, y) in {"curves": CURVES[:2], "greedy": CURVES[2:]}.items():
        if (file := folder / f"{table}.csv").exists():
            with file.open(encoding="utf-8-sig", newline="") as text:
                for variant, seed, at, value, *_ in list(csv.reader(text))[1:]:
                    curves = found.setdefault((written[variant], int(seed)), {})
                    curves.setdefault(x, []).append(int(at))
                    curves.setdefault(y, []).append(float(value))
    return found
