"""A run in a folder, which survives being killed."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs
import gymnasium

from ...agents import Experiment, History, MonteCarloAgent
from ...agents.recipes.experiments import CHECKPOINT
from ...core import InputError, Registry, default_registry
from ...core.registry.specs import is_spec, parse_spec
from ...core.validation import integer
from ...envs.gymnasium.wrappers import modules_named
from .. import output
from . import departures, snapshots
from .recording import as_toml, code_changes, portable, record_code, resolved
from .summary import summarize

EXPERIMENT, SNAPSHOTS = "experiment.toml", "snapshots"
ORIGINAL = ".experiment.toml"
"""A second copy, by which edits to the first are told."""
SUMMARY, CURVE, PICTURE = "summary.json", "curve.csv", "curve.png"


@attrs.define
class Run:
    """An experiment, its agent, and the folder that keeps both."""

    folder: Path
    experiment: Experiment
    agent: MonteCarloAgent
    _stamp: Any = None
    """Of the checkpoint, as this run last read or wrote it."""
    _departures: list[str] = attrs.Factory(list)
    """What keeps it from going on, though it can be looked at."""

    @classmethod
    def start(cls, folder: str | Path, experiment: Any, registry: Registry | None = None) -> "Run":
        """Claim a folder that holds no run, and record the experiment in it."""
        folder, experiment = Path(folder), Experiment.find(experiment, registry)
        agent = experiment.agent(registry)
        run = cls(folder, resolved(experiment, agent), agent)
        as_toml(run.experiment.table())  # What cannot be recorded is refused at once.
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            for name in (EXPERIMENT, CHECKPOINT, SUMMARY, CURVE, PICTURE, SNAPSHOTS):
                if (folder / name).exists():
                    raise InputError(
                        f"{folder} already holds {name}. Choose another folder, or finish that "
                        f"run with: montecontrol resume {output.quoted(folder)}"
                    )
            run._record()
        return run

    @classmethod
    def open(
        cls,
        folder: str | Path,
        env: Any = None,
        registry: Registry | None = None,
        engine: str | None = None,
        wrappers: Any = None,
    ) -> "Run":
        """The run as of its last checkpoint. `env` and `wrappers` are as for the agent's `load`."""
        folder, registry = Path(folder), registry or default_registry()
        if not (folder / EXPERIMENT).is_file():
            raise InputError(f"{folder} holds no run: it has no {EXPERIMENT}.")
        experiment = ran = Experiment.read(folder / EXPERIMENT, registry)
        if (stamp := _stamp(folder)) and (folder / ORIGINAL).is_file():
            ran = Experiment.read(folder / ORIGINAL, registry)
        env, wrappers = departures.as_recorded(ran, env, wrappers)
        found = [*departures.in_file(experiment, ran), *departures.in_arguments(ran, env, wrappers)]
        ran = attrs.evolve(ran, episodes=experiment.episodes, engine=engine or experiment.engine)
        if stamp:
            given = {"registry": registry, "engine": ran.engine, "wrappers": wrappers}
            agent = MonteCarloAgent.load(folder / CHECKPOINT, env, **given)
        else:
            agent = _unstarted(ran, env, wrappers, registry)
            ran = resolved(ran, agent)
        return cls(folder, ran, agent, stamp, found)

    def finish(
        self,
        episodes: int | None = None,
        checkpoint_seconds: float = 2.0,
        progress: Callable[[MonteCarloAgent], Any] | None = None,
        callback: Callable[[MonteCarloAgent], Any] | None = None,
        every: int = 1,
    ) -> dict[str, Any]:
        """Train up to `episodes` in all, write the curve, and return the summary.

        It checkpoints as it goes, and when anything stops it. The rest is as for `agent.train`.
        """
        agent, due = self.agent, time.monotonic() + checkpoint_seconds

        def keep(agent: MonteCarloAgent) -> None:
            nonlocal due
            if (now := time.monotonic()) >= due:
                self._save()
                # A large agent is saved less often, so that saving takes a tenth of the time.
                due = now + max(checkpoint_seconds, 10 * (time.monotonic() - now))
            if progress:
                progress(agent)

        with locked(self.folder):
            self._check()
            experiment = self.experiment.changed({} if episodes is None else {"episodes": episodes})
            if experiment.episodes < agent.episodes:
                raise InputError(f"The run has {agent.episodes:,} episodes already.")
            self.experiment = experiment
            self._record()
            self._save()  # What cannot be saved is refused before training.
            if agent.episodes < experiment.episodes:
                for name in (SUMMARY, CURVE, PICTURE):  # They would pass for the longer run's.
                    (self.folder / name).unlink(missing_ok=True)
                record_code(self.folder, agent.episodes)
            try:
                self._train(keep, callback, integer("every", every, 1))
            finally:
                self._save()
            summary = summarize(agent)
            summary["notes"] += code_changes(self.folder)
            self._report(summary)
        return summary

    def snapshots(self) -> Iterator[tuple[int, MonteCarloAgent]]:
        """The policy as training went: the episodes so far, and an agent that acts as it then did.

        It is one copy of the agent, with other cells, values and counts each time.
        """
        return snapshots.replay(self.agent, self.folder / SNAPSHOTS)

    def _check(self) -> None:
        if _stamp(self.folder) != self._stamp:
            raise InputError(f"{self.folder} has changed since it was opened. Open it again.")
        found = self._departures or [
            *departures.in_data(self.experiment, self.folder, self.agent.registry)
        ]
        if not found and self._stamp and not (self.folder / ORIGINAL).is_file():
            found = list(departures.in_agent(self.experiment, self.agent))
        if found:
            raise InputError(
                f"The run in {self.folder} can go on only as it began: {'; '.join(found)}. Undo "
                "that, or start a new run from this one: montecontrol train TARGET --start-from "
                f"{output.quoted(self.folder)}"
            )

    def _train(self, progress: Callable[..., Any], callback: Any, every: int) -> None:
        agent, total = self.agent, self.experiment.episodes
        snapshots.take(agent, self.folder / SNAPSHOTS)
        while (done := agent.episodes) < total:
            stop = snapshots.next_after(done)
            stop = min(stop, done + every - done % every) if callback else stop
            # It asks for all that is left, by which the engine judges whether to compile.
            agent.train(total - done, lambda _: True, stop, progress)
            snapshots.take(agent, self.folder / SNAPSHOTS)
            if callback and agent.episodes % every == 0 and callback(agent):
                break

    def _save(self) -> None:
        try:
            self.agent.save(self.folder / CHECKPOINT)
        finally:
            self._stamp = _stamp(self.folder)

    def _record(self) -> None:
        experiment = portable(self.experiment, self.folder, self.agent.registry)
        for name in (ORIGINAL, EXPERIMENT):
            output.write_text(self.folder / name, as_toml(experiment.table()))
        # From now on it names the copies of its files, as the originals may change.
        self.experiment = Experiment.read(self.folder / EXPERIMENT, self.agent.registry)

    def _report(self, summary: dict[str, Any]) -> None:
        from .. import plots

        output.write_json(self.folder / SUMMARY, summary)
        header = ("episode", "return", "length", "truncated", "epsilon")
        output.write_csv(self.folder / CURVE, header, _rows(self.agent.history))
        plots.save(plots.plot_curve, self.agent.history, self.folder / PICTURE)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One writer at a time. The lock dies with its process, whose half-written files then go."""
    import filelock

    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"Another process is working in {folder}.") from None
    with lock:
        for place in (folder, folder / SNAPSHOTS):
            for partial in place.glob(".*.npz.*.partial"):
                partial.unlink()
        yield


def _unstarted(ran: Experiment, env: Any, wrappers: Any, registry: Registry) -> MonteCarloAgent:
    """As with a checkpoint, only a module that the user names is imported."""
    name = parse_spec(ran.env)[0]
    if env is None and not (registry.has("environment", name) or name in gymnasium.registry):
        raise InputError(f"The run is on {name}. Pass it as env=, or with --env.")
    if wrappers is None and modules_named(ran.wrappers) - modules_named(is_spec(env) and env):
        raise InputError(f"The run has the wrappers {ran.wrappers}. Name them, as with --wrapper.")
    env = ran.env if env is None or env == name else env
    return ran.agent(registry, env=env, wrappers=wrappers or ran.wrappers)


def _stamp(folder: Path) -> tuple[int, int] | None:
    file = folder / CHECKPOINT
    return (file.stat().st_mtime_ns, file.stat().st_size) if file.exists() else None


def _rows(history: History) -> Iterator[tuple[Any, ...]]:
    for first in range(0, len(history), 2**16):
        part = history[first : first + 2**16]
        columns = (
            part.returns,
            part.lengths,
            part.truncated * 1,
            part.epsilon.astype(float).round(7),
        )
        yield from zip(range(first, len(history)), *(c.tolist() for c in columns), strict=False)
