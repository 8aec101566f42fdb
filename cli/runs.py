"""The commands on one run: `train`, `resume`, `evaluate`, `show` and `export`."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options as o
from . import watching
from .console import guarded, progress_bar, quiet, say, say_json
from .summaries import describe

if TYPE_CHECKING:
    from ..agents import MonteCarloAgent
    from ..analysis.runs.lengths import RunLength

app = typer.Typer()


CheckpointEvery = Annotated[
    float, typer.Option(metavar="SECONDS", min=0, help="The time between a run's checkpoints.")
]


@app.command()
@guarded
@o.takes(o.LENGTH, o.AGENT, o.TASK)
def train(
    target: o.Target,
    seed: o.Seed = None,
    out: o.Out = None,
    checkpoint_every: CheckpointEvery = 2.0,
    watch: Annotated[
        bool, typer.Option("--watch", help="Redraw a grid's policy as it learns.")
    ] = False,
    as_json: o.Json = False,
    **flags: Any,
) -> None:
    """Train an agent, and say how good it is."""
    from ..agents import Experiment
    from ..analysis import Run, summarize
    from ..analysis.runs.lengths import RunLength

    with quiet(as_json):
        experiment = Experiment.find(target).changed(
            o.experiment_changes(flags | o.given(seed=seed))
        )
        if watch:
            watching.require_grid(experiment.agent())
        run = Run.start(out, experiment) if out else None
        agent = run.agent if run else experiment.agent()
        length = RunLength.of(experiment)
        with _showing_progress(agent, length, out, watch) as hooks:
            if run:
                summary = run.finish(checkpoint_seconds=checkpoint_every, **hooks)
            else:
                length.train(agent, **hooks)
                summary = summarize(agent)
    _print_summary(agent, summary, as_json, out)


@app.command()
@guarded
@o.takes(o.LENGTH)
def resume(
    folder: o.Folder,
    env: o.Env = None,
    wrapper: o.Wrappers = None,
    discretizer: Annotated[
        str | None, o.flag("--discretizer", "SPEC", "For a full seen, more: seen:cells=N.")
    ] = None,
    checkpoint_every: CheckpointEvery = 2.0,
    as_json: o.Json = False,
    **flags: Any,
) -> None:
    """Finish a run from its last checkpoint, or with --episodes or --steps make it longer."""
    from ..analysis import Run
    from ..analysis.runs.lengths import RunLength, length_keys

    episodes, steps = flags.get("episodes"), flags.get("steps")
    with quiet(as_json):
        run = Run.open(folder, env, None, flags.get("engine"), wrapper or None, discretizer)
        length = RunLength.of(run.experiment.changed(length_keys(episodes, steps)))
        with _showing_progress(run.agent, length, folder) as hooks:
            summary = run.finish(episodes, checkpoint_every, steps=steps, **hooks)
    _print_summary(run.agent, summary, as_json, folder)


@app.command()
@guarded
def evaluate(
    folder: o.Folder,
    episodes: Annotated[int, typer.Option(metavar="N", help="Greedy episodes to play.")] = 100,
    seed: o.Seed = None,
    env: o.Env = None,
    wrapper: o.Wrappers = None,
    as_json: o.Json = False,
) -> None:
    """Score the greedy policy of a run, or of a saved agent."""
    from ..analysis import summarize

    with quiet(as_json):
        agent = saved_agent(folder, env, wrapper)
        summary = summarize(agent, episodes, seed)
    _print_summary(agent, summary, as_json)


@app.command()
@guarded
def show(
    folder: o.Folder, env: o.Env = None, wrapper: o.Wrappers = None, out: o.Out = None
) -> None:
    """Draw every picture that applies to a run, and a GIF of its greedy agent."""
    from ..analysis import plots

    for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
        os.environ.setdefault(driver, "dummy")  # Or pygame looks for a screen, and complains.
    for path in plots.show(
        saved_agent(folder, env, wrapper), out or (folder.parent if folder.is_file() else folder)
    ):
        say(path)


@app.command()
@guarded
def export(
    folder: o.Folder,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Its name ends in .py or .csv.")],
    env: o.Env = None,
    wrapper: o.Wrappers = None,
) -> None:
    """Write a run's policy as a module that needs only the standard library, or as a table."""
    from ..core import InputError

    agent = saved_agent(folder, env, wrapper)
    if not (agent.table.counts.any() or agent.table.values.any()):
        raise InputError(f"The agent in {folder} has learned nothing yet, so it has no policy.")
    agent.export(file)
    say(file)


def saved_agent(
    path: Path, env: str | None, wrappers: list[str] | None = None
) -> "MonteCarloAgent":
    """The agent in a checkpoint, or in a run's folder."""
    from ..agents import MonteCarloAgent
    from ..analysis import Run

    if path.is_file():
        return MonteCarloAgent.load(path, env, wrappers=wrappers or None)
    return Run.open(path, env, wrappers=wrappers or None).agent


@contextlib.contextmanager
def _showing_progress(
    agent: "MonteCarloAgent", length: "RunLength", folder: Path | None, watch: bool = False
) -> Iterator[dict[str, Any]]:
    """Yields the arguments of `agent.train` that show how it is going."""
    from ..analysis.output import quoted

    try:
        if watch:
            with watching.policy_view(length) as hooks:
                yield hooks
        else:
            with progress_bar("Training") as update:
                yield {"progress": lambda agent: update(length.done(agent), length.total)}
    except KeyboardInterrupt as stop:
        stop.add_note(
            f"{length.done(agent):,} {length.unit} were finished, with seed {agent.seed}."
        )
        if folder:
            stop.add_note(f"To go on: montecontrol resume {quoted(folder)}")
        raise


def _print_summary(
    agent: "MonteCarloAgent", summary: dict[str, Any], as_json: bool, folder: Path | None = None
) -> None:
    from ..analysis.runs.summary import format_policy

    if as_json:
        say_json(summary)
        return
    say(describe(summary))
    if (policy := format_policy(agent)) and len(policy) < 10_000:
        say(f"\n{policy}")
    if folder:
        say(f"\nThe checkpoint and the learning curve are in {folder}")
