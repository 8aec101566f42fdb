"""The commands on one run: `train`, `resume`, `evaluate`, `show` and `export`."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import options as o
from . import watching
from .console import progress_bar, say, say_result
from .options import flag, takes
from .summaries import describe

if TYPE_CHECKING:
    from ..agents import MonteCarloAgent
    from ..analysis.runs.lengths import RunLength


CHECKPOINTS = flag("--checkpoint-every", float, "SECONDS", "Between saves; 2 by default.", min=0)


@takes(o.TARGET, o.SEED, o.OUT, CHECKPOINTS, o.JSON, o.LENGTH, o.AGENT, o.TASK)
@flag("--watch", bool, "", "Redraw a grid's policy as it learns.")
def train(target: str, out: Path | None = None, watch: bool = False, **flags: Any) -> None:
    """Train an agent, and say how good it is."""
    from ..agents import Experiment
    from ..analysis import Run, summarize
    from ..analysis.runs.lengths import RunLength

    checkpoint_every = flags.pop("checkpoint_every", 2.0)
    experiment = Experiment.find(target).changed(o.experiment_changes(flags))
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
    _say_summary(agent, summary, out)


@takes(o.FOLDER, o.ENV, o.WRAPPER, CHECKPOINTS, o.JSON, o.LENGTH)
@flag("--discretizer", str, "SPEC", "For a full seen, more: seen:cells=N.")
def resume(folder: Path, checkpoint_every: float = 2.0, **flags: Any) -> None:
    """Finish a run from its last checkpoint, or with --episodes or --steps make it longer."""
    from ..analysis import Run
    from ..analysis.runs.lengths import RunLength, length_keys

    longer = length_keys(flags.pop("episodes", None), flags.pop("steps", None))
    run = Run.open(folder, wrappers=flags.pop("wrapper", None), **flags)
    length = RunLength.of(run.experiment.changed(longer))
    with _showing_progress(run.agent, length, folder) as hooks:
        summary = run.finish(checkpoint_seconds=checkpoint_every, **longer, **hooks)
    _say_summary(run.agent, summary, folder)


@flag("--episodes", int, "N", "Greedy episodes to play; 100 by default.")
@takes(o.FOLDER, o.SEED, o.ENV, o.WRAPPER, o.JSON)
def evaluate(folder: Path, episodes: int = 100, seed: int | None = None, **flags: Any) -> None:
    """Score the greedy policy of a run, or of a saved agent."""
    from ..analysis import summarize

    agent = saved_agent(folder, **flags)
    _say_summary(agent, summarize(agent, episodes, seed), None)


@takes(o.FOLDER, o.ENV, o.WRAPPER, o.OUT)
def show(folder: Path, out: Path | None = None, **flags: Any) -> None:
    """Draw every picture that applies to a run, and a GIF of its greedy agent."""
    from ..analysis import plots

    for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
        os.environ.setdefault(driver, "dummy")  # Or pygame looks for a screen, and complains.
    out = out or (folder.parent if folder.is_file() else folder)
    for path in plots.show(saved_agent(folder, **flags), out):
        say(path)


@takes(o.FOLDER, o.ENV, o.WRAPPER)
@o.argument("file", Path, "FILE", "Its name ends in .py or .csv.")
def export(folder: Path, file: Path, **flags: Any) -> None:
    """Write a run's policy as a module that needs only the standard library, or as a table."""
    from ..core import InputError

    agent = saved_agent(folder, **flags)
    if not (agent.table.counts.any() or agent.table.values.any()):
        raise InputError(f"The agent in {folder} has learned nothing yet, so it has no policy.")
    agent.export(file)
    say(file)


def saved_agent(path: Path, env: str | None = None, wrapper: Any = None) -> "MonteCarloAgent":
    """The agent in a checkpoint, or in a run's folder."""
    from ..agents import MonteCarloAgent
    from ..analysis import Run

    if path.is_file():
        return MonteCarloAgent.load(path, env, wrappers=wrapper)
    return Run.open(path, env, wrappers=wrapper).agent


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
        stop.add_note(f"{length.done(agent):,} {length.unit} were finished (seed {agent.seed}).")
        if folder:
            stop.add_note(f"To go on: montecontrol resume {quoted(folder)}")
        raise


def _say_summary(agent: "MonteCarloAgent", summary: dict[str, Any], folder: Path | None) -> None:
    from ..analysis.runs.summary import format_policy

    parts = [describe(summary, agent.task.kind)]
    if (policy := format_policy(agent)) and len(policy) < 10_000:
        parts.append(policy)
    if folder:
        parts.append(f"The checkpoint and the learning curve are in {folder}")
    say_result(summary, ["\n\n".join(parts)])
