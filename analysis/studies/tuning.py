"""Searches an experiment's options, then tests the winner on seeds that the search never saw."""

import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from ...agents import Experiment
from ...core import InputError, Registry, default_registry, integer, validated_field
from ...support.executors import Workers
from .. import folders, output
from ..folders import TUNING
from .files import setting_lines
from .jobs import Job
from .ranges import Range, parse_ranges, usual_ranges
from .results import StudyResults
from .runner import Progress, Runner
from .study import Study, Target, table_of
from .variants import ENVIRONMENT_KEYS, MAX_RUNS, portable_label, validate_seeds

if TYPE_CHECKING:
    import optuna

KEYS = ("ranges", "trials", "seeds", "held_out", "greedy_episodes", "batch")
ROUNDING = 1e-9
"""A gain below this share of the scores is taken to be rounding error."""
Batch = dict[str, dict[str, Any]]
"""By the number of a trial, the keys that it changes."""


@attrs.frozen
class TuningTrial:
    """One combination of settings that the search tried."""

    number: int
    """0 for the starting settings."""
    changes: dict[str, Any]
    score: float | None
    """The mean over the search's seeds. The winner's is biased upwards, by being the highest."""
    error: str | None = None


@attrs.frozen(eq=False)
class TuningResults:
    """What a search found, and whether it held up on other seeds."""

    trials: list[TuningTrial] = attrs.field(repr=False)
    winner: TuningTrial
    seeds: list[int] = attrs.field(repr=False)
    """The seeds on which the search scored each trial."""
    held_out: StudyResults = attrs.field(repr=False)
    """A study on other seeds of the variants "start" and, if another trial won, "tuned"."""

    @functools.cached_property
    def gain(self) -> tuple[float, float, float] | None:
        """The winner's mean gain on the held-out seeds, and the ends of its 95% interval.

        None if the starting settings won the search, or if a run failed.
        """
        if not self.winner.number or self.held_out.failures:
            return None
        from scipy import stats

        gains = self.held_out.scores("tuned") - self.held_out.scores("start")
        mean = float(gains.mean())
        reach = float(stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains))
        return mean, mean - reach, mean + reach

    @property
    def improved(self) -> bool:
        """Whether the whole interval of the gain lies above 0."""
        size = np.abs(self.held_out.scores("start")).max(initial=0)
        return self.gain is not None and bool(self.gain[1] > ROUNDING * size)

    @property
    def best(self) -> Experiment:
        """The winner if it proved better, or if only the starting settings failed; else those."""
        failed = {run.variant for run in self.held_out.failures}
        rescued = self.winner.number and failed == {"start"}
        return self.held_out.experiments["tuned" if self.improved or rescued else "start"]

    def as_dict(self) -> dict[str, Any]:
        """The verdict, the gain, both sets of seeds and the trials, as plain data."""
        means = {
            name: float(scores.mean()) if len(scores := self.held_out.scores(name)) else None
            for name in ("start", "tuned")
        }
        return {
            "improved": self.improved,
            "winner": self.winner.changes,
            **means,
            **dict(zip(("gain", "gain_low", "gain_high"), self.gain or [None] * 3, strict=True)),
            "best": self.best.table(),
            "search_seeds": self.seeds,
            "held_out_seeds": sorted({run.seed for run in self.held_out.runs}),
            "trials": [attrs.asdict(trial) for trial in self.trials],
        }


@attrs.frozen(eq=False)
class Tuning:
    """A search with Optuna's TPE sampler. It is the same search on any number of workers.

    Args:
        base: the starting settings: an `Experiment`, a recipe, a TOML file or an environment.
        ranges: for each key, a list of choices or {"low": ..., "high": ...}. By default, the
            discount and what each component declares.
        trials: how many settings are tried, besides the starting ones.
        seeds: the seeds on which each trial is scored, as a count or a list; 5 by default.
        held_out: how many further seeds compare the winner with the starting settings; at least 5.
        greedy_episodes: how many episodes score a run that has no model to score it exactly.
        batch: how many trials run at a time. Raise it for a cluster that has more threads than
            `batch` x `seeds`.
        registry: where names are looked up.

    Raises:
        InputError: if an argument is not valid.
    """

    base: Target
    ranges: Mapping[str, Any] | None = None
    trials: int = validated_field(40, integer, 1)
    seeds: list[int] = attrs.field(factory=lambda: [*range(5)], converter=validate_seeds)
    held_out: int = validated_field(20, integer, 5)
    greedy_episodes: int = validated_field(100, integer, 1)
    batch: int = validated_field(4, integer, 1)
    registry: Registry | None = None

    @classmethod
    def of(cls, target: Target, registry: Registry | None = None, **changes: Any) -> "Tuning":
        """The search that an experiment's own `tune` table describes.

        Args:
            target: as `base`.
            registry: where names are looked up.
            changes: replace keys of that table.

        Returns:
            The search, not yet run.

        Raises:
            InputError: if the table has an unknown key.
        """
        base = Experiment.find(target, registry)
        return cls(base, **table_of(base, "tune", KEYS) | changes, registry=registry)

    def run(
        self,
        out: str | Path | None = None,
        workers: Workers = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> TuningResults:
        """Search, then compare the winner with the starting settings on the held-out seeds.

        Args:
            out, workers, scheduler, progress: as for `Study.run`. With the same `out` a search
                goes on, and more `trials` make it longer.

        Returns:
            The trials, the winner and the comparison.

        Raises:
            InputError: if a range is not valid, `out` holds other work, or every trial fails.
        """
        runs = (self.trials + 1) * len(self.seeds) + 2 * self.held_out
        integer("The number of runs", runs, 1, MAX_RUNS)
        base = attrs.evolve(Experiment.find(self.base, self.registry).alone(), seed=None)
        start = self._job(base, {}).experiment
        folders.as_toml(start.table())  # The result is a TOML file, so it needs specs.
        registry = self.registry or default_registry()
        ranges = parse_ranges(self.ranges) if self.ranges else usual_ranges(start, registry)
        for key, span in ranges.items():
            self._check_range(base, key, span)
        sampler = _sampler()
        with Runner.open(out, scheduler or workers, progress) as runner:
            runner.planned = runs
            if runner.folder is None:
                return self._search(base, ranges, sampler, runner)
            with folders.claim(runner.folder, TUNING, self._settings(start, ranges)):
                results = self._search(base, ranges, sampler, runner)
                _write_results(results, runner.folder, registry)
        return results

    def _search(
        self, base: Experiment, ranges: dict[str, Range], sampler: "optuna.Study", runner: Runner
    ) -> TuningResults:
        """Search and test. The sampler is seeded and runs are cached, so a repeat resumes."""
        trials = list(self._try(base, {"0": {}}, runner))
        while (left := self.trials + 1 - len(trials)) > 0:
            asked = [sampler.ask() for _ in range(min(left, self.batch))]
            drawn = [{key: span.draw(one, key) for key, span in ranges.items()} for one in asked]
            batch = {str(number): changes for number, changes in enumerate(drawn, len(trials))}
            for one, trial in zip(asked, self._try(base, batch, runner), strict=True):
                sampler.tell(one, -np.inf if trial.score is None else trial.score)
                trials.append(trial)
        if not (scored := [trial for trial in trials if trial.score is not None]):
            raise InputError(f"Every trial failed. With the starting settings: {trials[0].error}")
        winner = max(scored, key=lambda trial: trial.score or 0.0)
        variants = {"start": {}} | ({"tuned": winner.changes} if winner.number else {})
        unseen = range(max(self.seeds) + 1, max(self.seeds) + 1 + self.held_out)
        test = Study(base, variants, None, unseen, None, self.greedy_episodes, self.registry)
        return TuningResults(trials, winner, self.seeds, test.run_on(runner, claimed=True))

    def _try(self, base: Experiment, batch: Batch, runner: Runner) -> Iterator[TuningTrial]:
        """Run a trial for each set of changes, side by side."""
        jobs, errors = self._jobs(base, batch)  # Each value is allowed, but maybe not all together.
        runs = runner.run(runner.prepare(jobs), self.seeds)
        errors |= {run.variant: run.error for run in runs if run.error}
        for number, changes in batch.items():
            scores = np.array([run.score for run in runs if run.variant == number])
            score = None if number in errors else float(scores.mean())
            yield TuningTrial(int(number), changes, score, errors.get(number))

    def _jobs(self, base: Experiment, batch: Batch) -> tuple[dict[str, Job], dict[str, str]]:
        """A job for each set of changes that is valid, and an error's message for each other."""
        jobs, errors = {}, {}
        for number, changes in batch.items():
            try:
                jobs[number] = self._job(base, changes)
            except InputError as error:
                errors[number] = str(error)
        return jobs, errors

    def _job(self, base: Experiment, changes: dict[str, Any]) -> Job:
        experiment = base.changed(changes, self.registry).located(self.registry)
        with experiment.agent(self.registry) as agent:
            return Job.of(experiment, agent, self.greedy_episodes, scorings=0)

    def _check_range(self, base: Experiment, key: str, span: Range) -> None:
        """Refuse a key that must not be tuned, or a range whose choices or ends all fail."""
        if key.partition(".")[0] in (*ENVIRONMENT_KEYS, "max_steps", "seed"):
            raise InputError(f"{key} cannot be tuned: it would pick an easier problem, or luck.")
        jobs, errors = self._jobs(base, {str(n): {key: x} for n, x in enumerate(span.values)})
        if not jobs:
            raise InputError(f"In the range of {key}: {errors['0']}")

    def _settings(self, start: Experiment, ranges: dict[str, Range]) -> set[str]:
        """The `settings` for `folders.claim`. A search with more trials has a superset of them."""
        search = {f"the range of {key}": span.values for key, span in ranges.items()}
        search |= {"the search's seeds": self.seeds, "batch": self.batch}
        lines = {f"{key} = {portable_label(value)}" for key, value in search.items()}
        lines |= {f"a trial {number + 1}" for number in range(self.trials)}
        lines |= {f"a held-out seed {number + 1}" for number in range(self.held_out)}
        return lines | setting_lines({"the starting settings": attrs.asdict(start, recurse=False)})


def _write_results(results: TuningResults, folder: Path, registry: Registry) -> None:
    rows = ({"trial": each.number} | each.changes | attrs.asdict(each) for each in results.trials)
    header = ["trial", *results.trials[-1].changes, "score", "error"]
    output.write_table(folder / "trials.csv", header, rows)
    best = folders.portable_table(results.best, folder, registry)
    output.write_text(folder / "best.toml", folders.as_toml(best))
    output.write_json(folder / TUNING.record, results.as_dict() | {"best": best})


def _sampler() -> "optuna.Study":
    try:
        import optuna
    except ImportError:
        raise InputError('Tuning needs Optuna. In the clone: pip install ".[tune]"') from None
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # Or it announces the new study.
    sampler = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    optuna.logging.set_verbosity(verbosity)
    return sampler
