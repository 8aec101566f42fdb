"""A run in a folder, which survives being killed."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from ...agents import Experiment, MonteCarloAgent
from ...agents.recipes.experiments import CHECKPOINT
from ...core import InputError, Registry, default_registry
from ...core.registry.specs import is_spec, parse_spec
from ...core.validation import integer
from ...envs.gymnasium.wrappers import modules_named
from ...envs.making import EnvLike, is_registered
from .. import folders, output
from ..folders import RUN
from . import curves, edits, snapshots
from .lengths import Callback, RunLength, length_keys
from .summary import summarize

ORIGINAL = ".experiment.toml"
"""A second copy of the record, by which edits to the first are found."""


@attrs.define
class Run:
    """An experiment, its agent, and the folder that keeps both. Make one with `start` or `open`."""

    folder: Path
    experiment: Experiment
    agent: MonteCarloAgent
    _checkpoint_stamp: tuple[int, int] | None = None
    """Its date and size, as this run last read or wrote it."""
    _edits: list[str] = attrs.Factory(list)
    """How the run differs from its record. With any, it can be looked at but cannot go on."""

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
            run._record()
        return run

    @classmethod
    def open(
        cls,
        folder: str | Path,
        env: EnvLike | None = None,
        registry: Registry | None = None,
        engine: str | None = None,
        wrappers: Sequence[Any] | None = None,
    ) -> "Run":
        """The run in a folder, as of its last checkpoint. It writes nothing.

        Args:
            folder: one that `start` claimed.
            env, wrappers: what the folder cannot make by itself, as for `MonteCarloAgent.load`.
            registry: where names are looked up.
            engine: in place of the recorded one.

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
        found = [*edits.in_record(now, recorded), *edits.in_arguments(recorded, env, wrappers)]
        recorded = attrs.evolve(
            recorded, episodes=now.episodes, steps=now.steps, engine=engine or now.engine
        )
        if stamp:
            given = {"registry": registry, "engine": recorded.engine, "wrappers": wrappers}
            agent = MonteCarloAgent.load(folder / CHECKPOINT, env, **given)
            if recorded.seed not in (None, agent.seed):
                found.append(f"it ran with seed = {agent.seed}, and its file says {recorded.seed}")
        else:
            agent = _untrained_agent(folder, recorded, env, wrappers, registry)
            recorded = folders.resolved(recorded, agent)
        return cls(folder, recorded, agent, stamp, found)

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
            episodes, steps: a new length in all, in place of the experiment's.
            checkpoint_seconds: the time between checkpoints. There is one at any stop, too.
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
            self._check()
            experiment = self.experiment.changed(length_keys(episodes, steps))
            length = RunLength.of(experiment)
            if (done := length.done(agent)) > length.total:
                raise InputError(f"The run has {done:,} {length.unit} already.")
            self.experiment = experiment
            self._record()
            self._save()  # What cannot be saved is refused before training.
            if done < length.total:
                folders.clear_results(self.folder, RUN)
                edits.record_code(self.folder, agent.episodes)
            try:
                self._train(length, save_if_due, callback, integer("every", every, 1))
            finally:
                self._save()
            summary = summarize(agent)
            summary["notes"] += edits.in_code(self.folder)
            curves.write(agent, self.folder, length.unit)
            output.write_json(self.folder / "summary.json", summary)
        return summary

    def progress(self) -> tuple[int, int, str]:
        """How far training has come, how far it is to go in all, and "episodes" or "steps"."""
        length = RunLength.of(self.experiment)
        return length.done(self.agent), length.total, length.unit

    def snapshots(self) -> Iterator[tuple[int, MonteCarloAgent]]:
        """The policy after 1, 2, 5, 10, 20, ... episodes.

        Yields:
            The episodes so far, and an agent that acts as this one then did. It is one copy, with
            other cells, values and counts each time.
        """
        return snapshots.replay(self.agent, self.folder)

    def outcomes(self) -> list[dict[str, Any]]:
        """For a game, how it did against a random player after 1, 2, 5, ... games, and does now.

        Returns:
            Rows with the keys `episodes`, `seat`, `wins`, `draws` and `losses`.
        """
        return curves.game_outcomes(self.agent, self.folder)

    def _check(self) -> None:
        if _checkpoint_stamp(self.folder) != self._checkpoint_stamp:
            raise InputError(f"{self.folder} has changed since it was opened. Open it again.")
        found = self._edits or [*edits.in_data(self.experiment, self.folder, self.agent.registry)]
        if not found and self._checkpoint_stamp and not (self.folder / ORIGINAL).is_file():
            found = list(edits.against_agent(self.experiment, self.agent))
        if found:
            raise InputError(
                f"The run in {self.folder} can go on only as it began: {'; '.join(found)}. Undo "
                "that, or start a new run from this one: montecontrol train TARGET --start-from "
                f"{output.quoted(self.folder)}"
            )

    def _train(
        self, length: RunLength, progress: Callback, callback: Callback | None, every: int
    ) -> None:
        agent = self.agent
        self._record_milestone()
        while length.done(agent) < length.total:
            before = agent.episodes
            pause = snapshots.next_due(before)
            pause = min(pause, before + every - before % every) if callback else pause
            # It asks for all that is left, by which the engine judges whether to compile.
            length.train(agent, lambda _: True, pause, progress)
            self._record_milestone()
            if callback and agent.episodes == pause and pause % every == 0 and callback(agent):
                break

    def _record_milestone(self) -> None:
        if snapshots.is_due(self.agent):
            snapshots.save(self.agent, self.folder)
            if self.agent.task.two_player:
                curves.record_outcomes(self.agent, self.folder)

    def _save(self) -> None:
        try:
            self.agent.save(self.folder / CHECKPOINT)
        finally:
            self._checkpoint_stamp = _checkpoint_stamp(self.folder)

    def _record(self) -> None:
        experiment = folders.with_files_copied(self.experiment, self.folder, self.agent.registry)
        for name in (RUN.record, ORIGINAL):
            output.write_text(self.folder / name, folders.as_toml(experiment.table()))
        # From now on it names the copies of its files, as the originals may change.
        self.experiment = Experiment.read(self.folder / RUN.record, self.agent.registry)


def _untrained_agent(
    folder: Path,
    recorded: Experiment,
    env: EnvLike | None,
    wrappers: Sequence[Any] | None,
    registry: Registry,
) -> MonteCarloAgent:
    """For a run that was stopped before training began. It imports only what the user names."""
    if any((folder / name).exists() for name in (*RUN.results, edits.CODE, snapshots.FOLDER)):
        raise InputError(
            f"The run in {folder} has been trained, but its {CHECKPOINT} is gone. Put it back, or "
            f"train again: montecontrol train {output.quoted(folder / RUN.record)} --out NEW"
        )
    if problem := next(edits.in_data(recorded, folder, registry), None):
        raise InputError(f"The run in {folder} cannot begin: {problem}.")
    name = parse_spec(recorded.env)[0]
    if env is None and not (registry.has("environment", name) or is_registered(name)):
        raise InputError(f"The run is on {name}. Pass it as env=, or with --env.")
    unnamed = modules_named(recorded.wrappers) - modules_named(env if is_spec(env) else None)
    if wrappers is None and unnamed:
        raise InputError(
            f"The run has the wrappers {recorded.wrappers}. Name them, as with --wrapper."
        )
    env = recorded.env if env is None or env == name else env
    return recorded.agent(registry, env=env, wrappers=wrappers or recorded.wrappers)


def _checkpoint_stamp(folder: Path) -> tuple[int, int] | None:
    file = folder / CHECKPOINT
    return (file.stat().st_mtime_ns, file.stat().st_size) if file.exists() else None
