"""The commands `study` and `tune`."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from . import options as o
from .console import progress_bar, say, say_result, table
from .options import flag, takes

if TYPE_CHECKING:
    from ..analysis import StudyResults, TuningResults

WORKERS = flag("--workers", int, "N", "How many processes; one for each core by default.")
FIGURES = ("Runs", "IQM", "95% interval")


@flag("--vary", list[str], "KEY=VALUE", "A value to try, such as estimator=first-visit. Repeat it.")
@flag("--seeds", int, "N", "How many seeds; 10 by default.")
@flag("--solved", float, "X", "A run counts as solved if its final score is at least X.")
@takes(o.TARGET, WORKERS, o.SCHEDULER, o.OUT, o.JSON, o.LENGTH, o.AGENT, o.TASK)
def study(target: str, vary: Sequence[str] = (), **flags: Any) -> None:
    """Compare variants of an experiment over many seeds. Exits 1 if a run failed."""
    from ..analysis import Study
    from ..core import InputError

    running = _taken(flags, "out", "workers", "scheduler")
    changes, grid = o.experiment_changes(flags), _parse_grid(vary)
    if both := sorted(changes.keys() & grid.keys()):
        raise InputError(f"{both[0]} is both varied and set by a flag. Give one or the other.")
    _run(Study.of(target, **changes, **o.given(grid=grid or None)), _study_lines, running)


@flag("--range", list[str], "KEY=LOW..HIGH", "A range to search, such as gamma=0.9..1. Repeat it.")
@flag("--trials", int, "N", "How many settings to try; 40 by default.")
@flag("--seeds", int, "N", "How many seeds score each trial; 5 by default.")
@flag("--held-out", int, "N", "How many new seeds test the winner; 20 by default.")
@takes(o.TARGET, WORKERS, o.SCHEDULER, o.OUT, o.JSON, o.LENGTH, o.AGENT, o.TASK)
def tune(target: str, **flags: Any) -> None:
    """Search for better options, and test the winner on seeds that the search never saw."""
    from ..agents import Experiment
    from ..analysis import Tuning

    running = _taken(flags, "out", "workers", "scheduler")
    search = _taken(flags, "trials", "seeds", "held_out")
    for text in flags.pop("range", ()):
        key, (low, high) = o.parse_range(text, "..", "KEY=LOW..HIGH, as in gamma=0.9..0.999")
        search.setdefault("ranges", {})[key] = {"low": low, "high": high}
    base = Experiment.find(target).changed(o.experiment_changes(flags))
    _run(Tuning.of(base, **search), _tuning_lines, running)


def _taken(flags: dict[str, Any], *keys: str) -> dict[str, Any]:
    """Remove these flags from the others, and return those that were given."""
    return {key: flags.pop(key) for key in keys if key in flags}


def _run(work: Any, lines: Callable[..., Iterator[str]], flags: dict[str, Any]) -> None:
    """Run a study or a tuning, and print its results. Exits 1 if a run that counts has failed."""
    with progress_bar("Runs") as update:
        results = work.run(progress=update, **flags)
    say_result(results.as_dict(), lines(results, flags.get("out")))
    failures = getattr(results, "held_out", results).failures
    for run in failures:
        say(f"Failed: {run.variant}, seed {run.seed}: {run.error}", err=True)
    raise typer.Exit(1 if failures else 0)


def _tuning_lines(results: "TuningResults", out: Path | None) -> Iterator[str]:
    from ..analysis.folders import as_toml
    from ..analysis.output import quoted

    found = results.as_dict()
    yield f"Tried {len(results.trials) - 1:,} settings on {len(results.seeds):,} seeds each."
    if failed := [trial for trial in results.trials if trial.error]:
        yield f"{len(failed):,} failed. Trial {failed[0].number}: {failed[0].error}"
    yield "The winner:" if found["winner"] else "None beat the starting settings."
    for key, value in found["winner"].items():
        yield f"  {key} = {value}"
    yield f"Mean score on {len(found['held_out_seeds']):,} seeds that the search never saw:"
    for name in ("start", "tuned"):
        if found[name] is not None:
            yield f"  {name}  {found[name]:.5g}"
    if results.gain:
        yield "  gain   {:.3g}, with a 95% interval from {:.3g} to {:.3g}".format(*results.gain)
    if results.improved:
        yield "The winner is better."
    elif results.best is results.held_out.experiments["start"]:
        yield "No gain is shown, so the starting settings stand."
    else:
        yield "The starting settings fail, and the winner runs."
    if out:
        yield f"To train the best: montecontrol train {quoted(out / 'best.toml')}"
    else:
        yield f"\n# For `montecontrol train`, save this as a .toml file.\n{as_toml(found['best'])}"


def _parse_grid(vary: Sequence[str]) -> dict[str, list[Any]]:
    from ..core import InputError

    grid: dict[str, list[Any]] = {}
    for pair in vary:
        key, _, value = pair.partition("=")
        if not value:
            raise InputError(f"--vary needs KEY=VALUE, as in gamma=0.9, not {pair!r}.")
        grid.setdefault(key.strip(), []).append(o.toml_value(value))
    return grid


def _study_lines(results: "StudyResults", out: Path | None) -> Iterator[str]:
    from ..core import TaskKind

    several = len(results.environments) > 1
    for environment in results.environments:
        if several:
            yield f"\n{environment}"
        rows = [row for row in results.table if row["environment"] == environment]
        yield from _ranking(rows, "method" if several else "variant", results.differences)
    if results.aggregate:
        yield "\nAll environments, each scaled from its lowest score (0) to its highest (1)"
        lines = [[row["method"], *_figures(row)] for row in results.aggregate]
        yield table(("Method", *FIGURES), lines)
    continuing = all(each.continuing for each in results.experiments.values())
    score = TaskKind.of(continuing=continuing).score_name
    yield f"IQM: the interquartile mean of the greedy {score}. Beats: the chance of a higher one."
    if capped := sum(row["capped"] for row in results.table):
        yield f"Our step cap cut {capped:,} episodes, as no time limit is declared. See max_steps."
    if out:
        yield f"The tables and curves are in {out}"


def _ranking(rows: list[dict[str, Any]], name: str, differences: list[str]) -> Iterator[str]:
    """The tables of one environment's variants, which go by their column `name`."""
    ranked = sorted((row for row in rows if row["runs"]), key=lambda row: -row["iqm"])
    rivals, lines = ranked[:4] if len(ranked) > 1 else [], []
    for row in rows:
        shares = [row["solved"], *(row["beats"].get(rival["variant"]) for rival in rivals)]
        lines.append([row[name], *_figures(row), *(_number(share, ".0%") for share in shares)])
    beats = [f"Beats {rows.index(rival) + 1}" for rival in rivals]
    yield table(("Variant", *FIGURES, "Solved", *beats), lines)
    if thresholds := sorted({row["threshold"] for row in rows} - {None}):
        yield f"Solved: the share of seeds that reach {' or '.join(map(_number, thresholds))}."
    if keys := [key for key in differences if len({row[key] for row in rows}) > 1]:
        yield "All else that differs between them:"
        values = ([row[key][:90] + "..." * (len(row[key]) > 90) for key in keys] for row in rows)
        yield table(("Variant", *keys), ([r[name], *v] for r, v in zip(rows, values, strict=True)))


def _figures(row: dict[str, Any]) -> list[str]:
    interval = f"{_number(row['iqm_low'])} to {_number(row['iqm_high'])}"
    return [str(row["runs"]), _number(row["iqm"]), interval]


def _number(value: float | None, form: str = ".5g") -> str:
    return "-" if value is None else format(value, form)
