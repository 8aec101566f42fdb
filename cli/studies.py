"""study, and beside it tune."""

import contextlib
import tomllib
from typing import Annotated, Any

import typer

from . import options as o
from . import tuning
from .console import end_with, guarded, progress_bar, quiet, say, say_json, say_table

Vary = Annotated[
    list[str] | None,
    o.flag("--vary", "KEY=VALUE", "A value to try, such as estimator=first-visit. Repeat it."),
]
FIGURES = ("Runs", "IQM", "95% interval")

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
    max_steps: o.MaxSteps = None,
    masks: o.Masks = None,
    action_levels: o.Levels = None,
    start_from: o.StartFrom = None,
    solved: Annotated[float | None, o.flag("--solved", "X", "The score that counts.")] = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    out: o.Out = None,
    as_json: o.Json = False,
) -> None:
    """Compare variants of an experiment over many seeds. Exits 1 if a run failed."""
    from ..analysis import Study
    from ..core import InputError

    parts = o.given(discretizer=discretizer, estimator=estimator, improver=improver)
    changes = parts | o.given(episodes=episodes, gamma=gamma, engine=engine)
    changes |= o.given(max_steps=max_steps, masks=masks, action_levels=action_levels)
    changes |= o.given(start_from=start_from and str(start_from.resolve()))
    if both := sorted(changes.keys() & (grid := _grid(vary)).keys()):
        raise InputError(f"{both[0]} is both varied and set by a flag. Give one or the other.")
    with quiet(as_json), progress_bar("Runs") as update:
        plan = Study.of(target, **changes, **o.given(seeds=seeds, solved=solved, grid=grid or None))
        results = plan.run(out, workers, scheduler, update)
    if as_json:
        say_json(results.as_dict())
    else:
        _print(results)
        if out:
            say(f"The tables and curves are in {out}")
    end_with(results.failures)


app.add_typer(tuning.app)


def _grid(vary: list[str] | None) -> dict[str, list[Any]]:
    from ..core import InputError

    grid: dict[str, list[Any]] = {}
    for pair in vary or []:
        key, _, value = pair.partition("=")
        if not value:
            raise InputError(f"--vary needs KEY=VALUE, as in gamma=0.9, not {pair!r}.")
        with contextlib.suppress(tomllib.TOMLDecodeError):  # Otherwise it is a spec.
            value = tomllib.loads(f"value = {value}")["value"]
        grid.setdefault(key.strip(), []).append(value)
    return grid


def _print(results: Any) -> None:
    rows = {row["variant"]: row for row in results.table}
    several = len(results.environments) > 1
    for environment, names in results.environments.items():
        if several:
            say(f"\n{environment}")
        shown = [results.columns[name]["method"] if several else name for name in names]
        _ranking([rows[name] for name in names], shown)
    if results.aggregate:
        say("\nAll environments, each scaled from its lowest score (0) to its highest (1)")
        lines = [[row["method"], *_figures(row)] for row in results.aggregate]
        say_table(("Method", *FIGURES), lines)
    say("IQM: the interquartile mean of the greedy return. Beats: the chance of a higher one.")
    if capped := sum(row["capped"] for row in rows.values()):
        say(f"Our step cap cut {capped:,} episodes, as no time limit is declared. See max_steps.")


def _ranking(rows: list[dict[str, Any]], names: list[str]) -> None:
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
