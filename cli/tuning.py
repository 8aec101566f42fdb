"""tune."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from . import options as o
from .console import end_with, guarded, progress_bar, quiet, say, say_json

Ranges = Annotated[
    list[str] | None,
    o.flag("--range", "KEY=LOW..HIGH", "Such as improver.epsilon=0.01..1. Repeat it."),
]

app = typer.Typer()


@app.command()
@guarded
def tune(
    target: o.Target,
    ranges: Ranges = None,
    trials: Annotated[int | None, o.flag("--trials", "N", "Settings to try; 40.")] = None,
    seeds: Annotated[int | None, o.flag("--seeds", "N", "Seeds for each trial; 5.")] = None,
    held_out: Annotated[int | None, o.flag("--held-out", "N", "Seeds for the test; 20.")] = None,
    episodes: o.Episodes = None,
    discretizer: o.Discretizer = None,
    estimator: o.Estimator = None,
    improver: o.Improver = None,
    gamma: o.Gamma = None,
    engine: o.Engine = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    out: o.Out = None,
    as_json: o.Json = False,
) -> None:
    """Search for better options, and test the winner on seeds that the search never saw."""
    from ..agents import Experiment
    from ..analysis.studies import Tuning

    start = o.given(discretizer=discretizer, estimator=estimator, improver=improver)
    start |= o.given(episodes=episodes, gamma=gamma, engine=engine)
    search = o.given(trials=trials, seeds=seeds, held_out=held_out)
    search |= {"ranges": dict(map(_range, ranges))} if ranges else {}
    with quiet(as_json), progress_bar("Runs") as update:
        tuning = Tuning.of(Experiment.find(target).changed(start), **search)
        results = tuning.run(out, workers, scheduler, update)
    if as_json:
        say_json(results.as_dict())
    else:
        _print(results, out)
    end_with(results.held_out.failures)


def _range(text: str) -> tuple[str, dict[str, Any]]:
    from ..core import InputError

    key, _, span = text.partition("=")
    low, _, high = span.partition("..")
    try:
        return key.strip(), tomllib.loads(f"low = {low}\nhigh = {high}")
    except tomllib.TOMLDecodeError:
        raise InputError(
            f"--range needs KEY=LOW..HIGH, as in gamma=0.9..0.999, not {text!r}."
        ) from None


def _print(results: Any, out: Path | None) -> None:
    from ..analysis.output import quoted
    from ..analysis.runs.recording import as_toml
    from ..analysis.studies.tuned import BEST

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
        say(f"To train the best: montecontrol train {quoted(out / BEST)}")
    else:
        say(f"\n# For `montecontrol train`, save this as a .toml file.\n{as_toml(found['best'])}")
