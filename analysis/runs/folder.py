"""A run in a folder, which survives being killed."""

import contextlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs
import gymnasium

from ...agents import Experiment, History, MonteCarloAgent
from ...core import InputError, Registry, default_registry
from ...core.registry.specs import parse_spec
from .. import output
from .recording import as_toml, portable, resolved
from .summary import summarize

EXPERIMENT, CHECKPOINT = "experiment.toml", "checkpoint.npz"
SUMMARY, CURVE, PICTURE = "summary.json", "curve.csv", "curve.png"


@attrs.define
class Run:
    """An experiment, its agent, and the folder that keeps both."""

    folder: Path
    experiment: Experiment
    agent: MonteCarloAgent
    _stamp: Any = None
    """Of the checkpoint, as this run last read or wrote it."""

    @classmethod
    def start(cls, folder: str | Path, experiment: Any, registry: Registry | None = None) -> "Run":
        """Claim a folder that holds no run, and record the experiment in it."""
        folder, experiment = Path(folder), Experiment.find(experiment, registry)
        agent = experiment.agent(registry)
        run = cls(folder, resolved(experiment, agent), agent)
        as_toml(run.experiment.table())  # What cannot be recorded is refused at once.
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            for name in (EXPERIMENT, CHECKPOINT, SUMMARY, CURVE, PICTURE):
                if (folder / name).exists():
                    raise InputError(
                        f"{folder} already holds {name}. Choose another folder, or finish that "
                        f"run with: montecontrol resume {folder}"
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
    ) -> "Run":
        """The run as of its last checkpoint. `env` is as for `MonteCarloAgent.load`."""
        folder, registry = Path(folder), registry or default_registry()
        if not (folder / EXPERIMENT).is_file():
            raise InputError(f"{folder} holds no run: it has no {EXPERIMENT}.")
        experiment = Experiment.read(folder / EXPERIMENT, registry)
        if stamp := _stamp(folder):
            agent = MonteCarloAgent.load(folder / CHECKPOINT, env, registry=registry, engine=engine)
            return cls(folder, experiment, agent, stamp)
        name = parse_spec(experiment.env)[0]
        if env is None and not (registry.has("environment", name) or name in gymnasium.registry):
            raise InputError(f"The run is on {name}. Pass it as env=, or with --env.")
        env = experiment.env if env is None or env == name else env
        return cls(folder, experiment, experiment.agent(registry, env=env, engine=engine or "auto"))

    def finish(
        self,
        episodes: int | None = None,
        checkpoint_seconds: float = 2.0,
        progress: Callable[[MonteCarloAgent], Any] | None = None,
        **watching: Any,
    ) -> dict[str, Any]:
        """Train up to `episodes` in all, write the curve, and return the summary.

        It checkpoints as it goes, and when anything stops it. `watching` goes to `agent.train`.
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
            if _stamp(self.folder) != self._stamp:
                raise InputError(f"{self.folder} has changed since it was opened. Open it again.")
            if episodes is not None:
                self.experiment = self.experiment.changed({"episodes": episodes})
                if episodes < agent.episodes:
                    raise InputError(f"The run has {agent.episodes:,} episodes already.")
                self._record()
            self._save()  # What cannot be saved is refused before training.
            try:
                left = max(0, self.experiment.episodes - agent.episodes)
                agent.train(left, progress=keep, **watching)
            finally:
                self._save()
            summary = summarize(agent)
            self._report(summary)
        return summary

    def _save(self) -> None:
        try:
            self.agent.save(self.folder / CHECKPOINT)
        finally:
            self._stamp = _stamp(self.folder)

    def _record(self) -> None:
        experiment = portable(self.experiment, self.folder, self.agent.registry)
        output.write_text(self.folder / EXPERIMENT, as_toml(experiment.table()))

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
        for partial in folder.glob(f".{CHECKPOINT}.*.partial"):
            partial.unlink()
        yield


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
