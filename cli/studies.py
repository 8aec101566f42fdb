"""study."""

import contextlib
import tomllib
from typing import Annotated, Any

import typer

from . import options as o
from .console import guarded, plain, progress_bar, quiet, say, say_json

Vary = Annotated[
    list[str] | None,
    o.flag("--vary", "KEY=VALUE", "A value to try, such as estimator=first-visit. Repeat it."),
]


app = typer.Typer()


@app.command()
@guarded
def study(
    target: o.Target,
    vary: Vary = None,
    seeds: Annotated[int | None, o.flag("--seeds", "N", "How many seeds; 10 by default.")] = None,
    episodes: o.Episodes = None,
    discretizer: o.Discretizer = None,
    estimator: o.Estimator = None,
    improver: o.Improver = None,
    gamma: o.Gamma = None,
    engine: o.Engine = None,
    solved: Annotated[float | None, o.flag("--solved", "X", "The score that counts.")] = None,
    workers: Annotated[int | None, o.flag("--workers", "N", "By default, all cores.")] = None,
    scheduler: Annotated[str | None, o.flag("--scheduler", "ADDRESS", "Of a Dask cluster.")] = None,
    out: o.Out = None,
    as_json: o.Json = False,
) -> None:
    """Compare variants of an experiment over many seeds. Exits 1 if a run failed."""
    from ..agents import Experiment
    from ..analysis import Study

    parts = o.given(discretizer=discretizer, estimator=estimator, improver=improver)
    changes = parts | o.given(episodes=episodes, gamma=gamma, engine=engine)
    with quiet(as_json), progress_bar("Runs") as update:
        base = Experiment.find(target).changed(changes)
        plan = Study.of(base, **o.given(seeds=seeds, solved=solved, grid=_grid(vary)))
        results = plan.run(out, workers, scheduler, update)
    if as_json:
        say_json(results.as_dict())
    else:
        _print(results.table)
        if out:
            say(f"The tables and curves are in {out}")
    for run in results.failures:
        say(f"Failed: {run.variant}, seed {run.seed}: {run.error}", err=True)
    raise typer.Exit(int(bool(results.failures)))


def _grid(vary: list[str] | None) -> dict[str, list[Any]] | None:
    from ..core import InputError

    grid: dict[str, list[Any]] = {}
    for pair in vary or []:
        key, _, value = pair.partition("=")
        if not value:
            raise InputError(f"--vary needs KEY=VALUE, as in gamma=0.9, not {pair!r}.")
        with contextlib.suppress(tomllib.TOMLDecodeError):  # Otherwise it is a spec.
            value = tomllib.loads(f"value = {value}")["value"]
        grid.setdefault(key.strip(), []).append(value)
    return grid or None


def _print(rows: list[dict[str, Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    def number(value: float | None, form: str = ".5g") -> str:
        return "-" if value is None else format(value, form)

    ranked = sorted((row for row in rows if row["runs"]), key=lambda row: -row["iqm"])
    rivals = ranked[:4] if len(ranked) > 1 else []
    headings = (
        "Runs",
        "IQM",
        "95% interval",
        "Solved",
        *(f"Beats {rows.index(r) + 1}" for r in rivals),
    )
    table = Table("", Column("Variant", overflow="fold"), *headings, box=box.SIMPLE_HEAD)
    for count, row in enumerate(rows, 1):
        table.add_row(
            str(count),
            plain(row["variant"]),
            str(row["runs"]),
            number(row["iqm"]),
            f"{number(row['iqm_low'])} to {number(row['iqm_high'])}",
            number(row["solved"], ".0%"),
            *(number(row["beats"].get(rival["variant"]), ".0%") for rival in rivals),
        )
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 160
    console.print(table)
    say("IQM: the interquartile mean of the greedy return. Beats: the chance of a higher one.")
    if thresholds := sorted({row["threshold"] for row in rows} - {None}):
        say(f"Solved: the share of seeds that reach {' or '.join(map(number, thresholds))}.")
