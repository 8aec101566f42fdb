"""The commands `study` and `tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options as o
from .console import exit_with_failures, guarded, progress_bar, quiet, say, say_json, say_table

if TYPE_CHECKING:
    from ..analysis import StudyResults, TuningResults

Vary = Annotated[
    list[str] | None,
    o.flag("--vary", "KEY=VALUE", "A value to try, such as estimator=first-visit. Repeat it."),
]
Ranges = Annotated[
    list[str] | None,
    o.flag("--range", "KEY=LOW..HIGH", "A range to search, such as gamma=0.9..1. Repeat it."),
]
Workers = Annotated[
    int | None, o.flag("--workers", "N", "How many processes; one for each core by default.")
]
STUDY: o.Flags = {
    "--seeds": (int, "N", "How many seeds; 10 by default."),
    "--solved": (float, "X", "A run counts as solved if its final score is at least X."),
}
SEARCH: o.Flags = {
    "--trials": (int, "N", "How many settings to try; 40 by default."),
    "--seeds": (int, "N", "How many seeds score each trial; 5 by default."),
    "--held-out": (int, "N", "How many new seeds test the winner; 20 by default."),
}
FIGURES = ("Runs", "IQM", "95% interval")

app = typer.Typer()


@app.command()
@guarded
@o.takes(STUDY, o.LENGTH, o.AGENT, o.TASK)
def study(
    target: o.Target,
    vary: Vary = None,
    workers: Workers = None,
    scheduler: o.Scheduler = None,
    out: o.Out = None,
    as_json: o.Json = False,
    **flags: Any,
) -> None:
    """Compare variants of an experiment over many seeds. Exits 1 if a run failed."""
    from ..analysis import Study
    from ..core import InputError

    changes, grid = o.experiment_changes(flags), _parse_grid(vary)
    if both := sorted(changes.keys() & grid.keys()):
        raise InputError(f"{both[0]} is both varied and set by a flag. Give one or the other.")
    with quiet(as_json), progress_bar("Runs") as update:
        study = Study.of(target, **changes, **o.given(grid=grid or None))
        results = study.run(out, workers, scheduler, update)
    if as_json:
        say_json(results.as_dict())
    else:
        _print_study(results)
        if out:
            say(f"The tables and curves are in {out}")
    exit_with_failures(results.failures)


@app.command()
@guarded
@o.takes(SEARCH, o.LENGTH, o.AGENT, o.TASK)
def tune(
    target: o.Target,
    ranges: Ranges = None,
    workers: Workers = None,
    scheduler: o.Scheduler = None,
    out: o.Out = None,
    as_json: o.Json = False,
    **flags: Any,
) -> None:
    """Search for better options, and test the winner on seeds that the search never saw."""
    from ..agents import Experiment
    from ..analysis.studies import Tuning

    search = {key: flags.pop(key) for key in ("trials", "seeds", "held_out") if key in flags}
    search |= {"ranges": dict(map(_parse_range, ranges))} if ranges else {}
    with quiet(as_json), progress_bar("Runs") as update:
        tuning = Tuning.of(Experiment.find(target).changed(o.experiment_changes(flags)), **search)
        results = tuning.run(out, workers, scheduler, update)
    if as_json:
        say_json(results.as_dict())
    else:
        _print_tuning(results, out)
    exit_with_failures(results.held_out.failures)


def _parse_range(text: str) -> tuple[str, dict[str, Any]]:
    from ..core import InputError

    key, _, span = text.partition("=")
    low, _, high = span.partition("..")
    ends = {"low": o.toml_value(low), "high": o.toml_value(high)}
    if any(isinstance(end, str) for end in ends.values()):
        raise InputError(f"--range needs KEY=LOW..HIGH, as in gamma=0.9..0.999, not {text!r}.")
    return key.strip(), ends


def _print_tuning(results: "TuningResults", out: Path | None) -> None:
    from ..analysis.folders import as_toml
    from ..analysis.output import quoted

    found = results.as_dict()
    say(f"Tried {len(results.trials) - 1:,} settings on {len(results.seeds):,} seeds each.")
    if failed := [trial for trial in results.trials if trial.error]:
        say(f"{len(failed):,} failed. Trial {failed[0].number}: {failed[0].error}")
    say("The winner:" if found["winner"] else "None beat the starting settings.")
    for key, value in found["winner"].items():
        say(f"  {key} = {value}")
    say(f"Mean score on {len(found['held_out_seeds']):,} seeds that the search never saw:")
    for name in ("start", "tuned"):
        if found[name] is not None:
            say(f"  {name}  {found[name]:.5g}")
    if results.gain:
        say("  gain   {:.3g}, with a 95% interval from {:.3g} to {:.3g}".format(*results.gain))
    if results.improved:
        say("The winner is better.")
    elif results.best is results.held_out.experiments["start"]:
        say("No gain is shown, so the starting settings stand.")
    else:
        say("The starting settings fail, and the winner runs.")
    if out:
        say(f"To train the best: montecontrol train {quoted(out / 'best.toml')}")
    else:
        say(f"\n# For `montecontrol train`, save this as a .toml file.\n{as_toml(found['best'])}")


def _parse_grid(vary: list[str] | None) -> dict[str, list[Any]]:
    from ..core import InputError

    grid: dict[str, list[Any]] = {}
    for pair in vary or []:
        key, _, value = pair.partition("=")
        if not value:
            raise InputError(f"--vary needs KEY=VALUE, as in gamma=0.9, not {pair!r}.")
        grid.setdefault(key.strip(), []).append(o.toml_value(value))
    return grid


def _print_study(results: "StudyResults") -> None:
    from ..core import TaskKind

    rows = {row["variant"]: row for row in results.table}
    several = len(results.environments) > 1
    for environment, names in results.environments.items():
        if several:
            say(f"\n{environment}")
        shown = [results.columns[name]["method"] if several else name for name in names]
        own = [rows[name] for name in names]
        _print_ranking(own, shown)
        if keys := [key for key in results.differences if len({row[key] for row in own}) > 1]:
            say("All else that differs between them:")
            values = ([row[key][:90] + "..." * (len(row[key]) > 90) for key in keys] for row in own)
            lines = [[name, *texts] for name, texts in zip(shown, values, strict=True)]
            say_table(("Variant", *keys), lines)
    if results.aggregate:
        say("\nAll environments, each scaled from its lowest score (0) to its highest (1)")
        lines = [[row["method"], *_figures(row)] for row in results.aggregate]
        say_table(("Method", *FIGURES), lines)
    continuing = all(each.continuing for each in results.experiments.values())
    score = TaskKind.of(continuing=continuing).score_name
    say(f"IQM: the interquartile mean of the greedy {score}. Beats: the chance of a higher one.")
    if capped := sum(row["capped"] for row in rows.values()):
        say(f"Our step cap cut {capped:,} episodes, as no time limit is declared. See max_steps.")


def _print_ranking(rows: list[dict[str, Any]], names: list[str]) -> None:
    ranked = sorted((row for row in rows if row["runs"]), key=lambda row: -row["iqm"])
    rivals = ranked[:4] if len(ranked) > 1 else []
    beats = [f"Beats {rows.index(rival) + 1}" for rival in rivals]
    lines = [
        [
            name,
            *_figures(row),
            _number(row["solved"], ".0%"),
            *(_number(row["beats"].get(rival["variant"]), ".0%") for rival in rivals),
        ]
        for name, row in zip(names, rows, strict=True)
    ]
    say_table(("Variant", *FIGURES, "Solved", *beats), lines)
    if thresholds := sorted({row["threshold"] for row in rows} - {None}):
        say(f"Solved: the share of seeds that reach {' or '.join(map(_number, thresholds))}.")


def _figures(row: dict[str, Any]) -> list[str]:
    interval = f"{_number(row['iqm_low'])} to {_number(row['iqm_high'])}"
    return [str(row["runs"]), _number(row["iqm"]), interval]


def _number(value: float | None, form: str = ".5g") -> str:
    return "-" if value is None else format(value, form)
