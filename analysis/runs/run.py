"""A run in a folder, which survives being killed."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from ...agents import Experiment, MonteCarloAgent
from ...core import InputError, Registry, Spec, default_registry, integer, parse_spec
from ...envs import EnvLike, modules_named
from ...support.files import CHECKPOINT_NAME
from .. import folders, output
from ..folders import RUN
from . import curves, edits, snapshots
from .lengths import Callback, RunLength, length_keys
from .summary import summarize

ORIGINAL = ".experiment.toml"
"""A second copy of experiment.toml, against which the user's edits are found."""


@attrs.define
class Run:
    """An experiment, its agent, and the folder that keeps both. Make one with `start` or `open`."""

    folder: Path
    experiment: Experiment
    agent: MonteCarloAgent
    _checkpoint_stamp: tuple[int, int] | None = None
    """The checkpoint's modification time and size, when this run last read or wrote it."""
    _differences: list[str] = attrs.Factory(list)
    """How the run differs from its record. With any difference, it can be read but not trained."""

    @classmethod
    def start(
        cls,
        folder: str | Path,
        experiment: Experiment | str | Path,
        registry: Registry | None = None,
    ) -> "Run":
        """Record an experiment in a folder. `finish` then trains it.

        Args:
            folder: made if need be.
            experiment: an `Experiment`, a recipe, a TOML file or an environment's name.
            registry: where names are looked up.

        Returns:
            The run, with an untrained agent.

        Raises:
            InputError: if a file would be replaced, or the experiment cannot be written as TOML.
        """
        folder, experiment = Path(folder), Experiment.find(experiment, registry)
        agent = experiment.agent(registry)
        run = cls(folder, folders.resolved(experiment, agent), agent)
        folders.as_toml(run.experiment.table())  # What cannot be recorded is refused at once.
        with folders.claim(folder, RUN):
            run._write_record()
        return run

    @classmethod
    def open(
        cls,
        folder: str | Path,
        env: EnvLike | None = None,
        registry: Registry | None = None,
        engine: str | None = None,
        wrappers: Sequence[Any] | None = None,
        discretizer: Spec | None = None,
    ) -> "Run":
        """The run in a folder, as of its last checkpoint. It writes nothing.

        Args:
            folder: a folder that `start` wrote.
            env, wrappers: needed if they are the user's own code, as for `MonteCarloAgent.load`.
            registry: where names are looked up.
            engine: "auto", "python" or "compiled", in place of the recorded engine.
            discretizer: a `seen` with more `cells`, for a run whose own is full.

        Returns:
            The run.

        Raises:
            InputError: if the folder holds no run, has lost its checkpoint, or is damaged.
        """
        folder, registry = Path(folder), registry or default_registry()
        if not (folder / RUN.record).is_file():
            raise InputError(f"{folder} holds no run: it has no {RUN.record}.")
        now = recorded = Experiment.read(folder / RUN.record, registry)
        if (stamp := _checkpoint_stamp(folder)) and (folder / ORIGINAL).is_file():
            recorded = Experiment.read(folder / ORIGINAL, registry)
        env, wrappers = edits.with_recorded_options(recorded, env, wrappers)
        differences = list(edits.record_differences(now, recorded))
        differences += edits.argument_differences(recorded, env, wrappers)
        engine = engine or now.engine
        recorded = attrs.evolve(recorded, episodes=now.episodes, steps=now.steps, engine=engine)
        if not stamp:  # It stopped before its first checkpoint.
            named, wrappers = modules_named(env, wrappers), wrappers or recorded.wrappers
            env = recorded.env if env in (None, parse_spec(recorded.env)[0]) else env
            _check_can_begin(folder, recorded, modules_named(env, wrappers) - named, registry)
            agent = recorded.agent(registry, env=env, wrappers=wrappers)
            return cls(folder, folders.resolved(recorded, agent), agent, None, differences)
        given = {"engine": recorded.engine, "wrappers": wrappers, "discretizer": discretizer}
        agent = MonteCarloAgent.load(folder / CHECKPOINT_NAME, env, registry=registry, **given)
        if discretizer:
            recorded = attrs.evolve(recorded, discretizer=agent.defaults["discretizer"])
        if recorded.seed not in (None, agent.seed):
            differences.append(f"it ran with seed = {agent.seed}, not {recorded.seed}")
        return cls(folder, recorded, agent, stamp, differences)

    def finish(
        self,
        episodes: int | None = None,
        checkpoint_seconds: float = 2.0,
        progress: Callback | None = None,
        callback: Callback | None = None,
        every: int = 1,
        *,
        steps: int | None = None,
    ) -> dict[str, Any]:
        """Train to the experiment's length, and write the summary and the curve.

        Args:
            episodes, steps: a new total length, in place of the experiment's.
            checkpoint_seconds: the time between checkpoints. One is also saved on stopping.
            progress, callback, every: as for `agent.train`.

        Returns:
            The summary, as `summarize` gives it.

        Raises:
            InputError: if the run is longer already, differs from its record, or is in use.
        """
        agent, due = self.agent, time.monotonic() + checkpoint_seconds

        def save_if_due(agent: MonteCarloAgent) -> None:
            nonlocal due
            if (now := time.monotonic()) >= due:
                self._save()
                # A large agent is saved less often, so that saving takes a tenth of the time.
                due = now + max(checkpoint_seconds, 10 * (time.monotonic() - now))
            if progress:
                progress(agent)

        with folders.locked(self.folder, RUN):
            self._check_resumable()
            experiment = self.experiment.changed(length_keys(episodes, steps))
            length = RunLength.of(experiment)
            if (done := length.done(agent)) > length.total:
                raise InputError(f"The run has {done:,} {length.unit} already.")
            self.experiment = experiment
            self._write_record()
            self._save()  # What cannot be saved is refused before training.
            if done < length.total:
                folders.clear_results(self.folder, RUN)
                edits.record_code(self.folder, agent.episodes)
            try:
                self._train(save_if_due, callback, integer("every", every, 1))
            finally:
                self._save()
            summary = summarize(agent)
            summary["notes"] += edits.code_change_notes(self.folder)
            curves.write(agent, self.folder, length.unit)
            output.write_json(self.folder / "summary.json", summary)
        return summary

    def progress(self) -> tuple[int, int, str]:
        """Say how far training has come.

        Returns:
            The amount done, the total planned, and their unit: "episodes" or "steps".
        """
        length = RunLength.of(self.experiment)
        return length.done(self.agent), length.total, length.unit

    def snapshots(self) -> Iterator[tuple[int, MonteCarloAgent]]:
        """Replay the policy as it was after 1, 2, 5, 10, 20, ... episodes.

        Yields:
            The number of episodes, and an agent that acts as this one did then. The same agent
            object is reused, with other cells, values and counts each time.
        """
        return snapshots.replay(self.agent, self.folder)

    def outcomes(self) -> list[dict[str, Any]]:
        """For a game, the results against a random player after 1, 2, 5, ... games, and now.

        Returns:
            Rows with the keys `episodes`, `seat`, `wins`, `draws` and `losses`.
        """
        return curves.game_outcomes(self.agent, self.folder)

    def _check_resumable(self) -> None:
        if _checkpoint_stamp(self.folder) != self._checkpoint_stamp:
            raise InputError(f"{self.folder} has changed since it was opened. Open it again.")
        edited_data = edits.data_differences(self.experiment, self.folder, self.agent.registry)
        differences = self._differences or list(edited_data)
        if not differences and self._checkpoint_stamp and not (self.folder / ORIGINAL).is_file():
            differences = list(edits.checkpoint_differences(self.experiment, self.agent))
        if differences:
            raise InputError(
                f"The run in {self.folder} can go on only as it began: {'; '.join(differences)}. "
                "Undo that, or start a new run from this one: montecontrol train TARGET "
                f"--start-from {output.quoted(self.folder)}"
            )

    def _train(self, progress: Callback, callback: Callback | None, every: int) -> None:
        """Train to the end, pausing for each snapshot and for the user's `callback`."""
        agent, length = self.agent, RunLength.of(self.experiment)
        self._record_milestone()
        while length.done(agent) < length.total:
            before = agent.episodes
            pause = next(milestone for milestone in snapshots.MILESTONES if milestone > before)
            pause = min(pause, before + every - before % every) if callback else pause
            # Ask for all that is left and stop at `pause`: the engine compiles only for long runs.
            length.train(agent, callback=lambda _: True, every=pause, progress=progress)
            self._record_milestone()
            if callback and agent.episodes == pause and pause % every == 0 and callback(agent):
                break

    def _record_milestone(self) -> None:
        if self.agent.episodes in snapshots.MILESTONES and not self.agent.history.extra_steps:
            snapshots.save(self.agent, self.folder)
            if self.agent.task.kind.players > 1:
                curves.record_outcomes(self.agent, self.folder)

    def _save(self) -> None:
        try:
            self.agent.save(self.folder / CHECKPOINT_NAME)
        finally:
            self._checkpoint_stamp = _checkpoint_stamp(self.folder)

    def _write_record(self) -> None:
        table = folders.portable_table(self.experiment, self.folder, self.agent.registry)
        for name in (RUN.record, ORIGINAL):
            output.write_text(self.folder / name, folders.as_toml(table))
        # From now on the experiment names the copies of its files, as the originals may change.
        self.experiment = Experiment.read(self.folder / RUN.record, self.agent.registry)


def _check_can_begin(folder: Path, run: Experiment, unnamed: set[str], registry: Registry) -> None:
    """Refuse a folder with no checkpoint if it once had one, or would import `unnamed` modules."""
    if any((folder / name).exists() for name in (*RUN.results, edits.CODE, snapshots.FOLDER)):
        raise InputError(
            f"The run in {folder} has been trained, but its {CHECKPOINT_NAME} is gone. Put it "
            f"back, or train again from its {RUN.record}, with another --out."
        )
    problems = list(edits.data_differences(run, folder, registry))
    for module in sorted(unnamed):
        problems.append(f"it needs the module {module}, so name that with --env or --wrapper")
    if problems:
        raise InputError(f"The run in {folder} cannot begin: {'; '.join(problems)}.")


def _checkpoint_stamp(folder: Path) -> tuple[int, int] | None:
    file = folder / CHECKPOINT_NAME
    return (file.stat().st_mtime_ns, file.stat().st_size) if file.exists() else None
