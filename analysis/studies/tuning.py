"""Searches an experiment's options, then tests the winner on seeds that the search never saw."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ...agents import Experiment
from ...core import InputError, Registry, default_registry
from ...core.validation import integer, one_of, validated_field
from ..runs.recording import as_toml, resolved
from .bench import Bench, parcels
from .plans import Plan
from .ranges import Range, ranges_of, usual_ranges
from .study import Study
from .tuned import Trial, TuningResults, clear
from .variants import MAX_RUNS, PROBLEM, seeds_of

KEYS = ("ranges", "trials", "seeds", "held_out", "greedy_episodes", "batch")


@attrs.frozen(eq=False)
class Tuning:
    """A search with Optuna's TPE sampler. It is the same search on any number of workers.

    Args:
        base: the starting settings: an `Experiment`, a recipe, a TOML file or an environment.
        ranges: for each key, a list of choices or {"low": ..., "high": ...}. By default, the
            discount and what each component declares.
        trials: how many settings are tried, besides the starting ones.
        seeds: those on which each trial is scored: how many, from 0, or which.
        held_out: how many further seeds compare the winner with the starting settings.
        greedy_episodes: how many score a run where there is no model to score it exactly.
        batch: how many trials run at a time.
    """

    base: Any
    ranges: Mapping[str, Any] | None = None
    trials: int = validated_field(40, integer, 1)
    seeds: Any = validated_field(5, seeds_of)
    held_out: int = validated_field(20, integer, 5)
    greedy_episodes: int = validated_field(100, integer, 1)
    batch: int = validated_field(4, integer, 1)
    registry: Registry | None = None

    @classmethod
    def of(cls, target: Any, registry: Registry | None = None, **changes: Any) -> "Tuning":
        """The search that an experiment's own `tune` table describes, with `changes` to it."""
        base = Experiment.find(target, registry)
        if not isinstance(table := base.tune or {}, Mapping):
            raise InputError("tune must be a table, as in [tune].")
        own = {one_of("key of [tune]", key, KEYS): value for key, value in table.items()}
        return cls(base, **own | changes, registry=registry)

    def run(
        self,
        out: str | Path | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[int, int], Any] | None = None,
    ) -> TuningResults:
        """The arguments are those of `Study.run`. With the same `out`, a search goes on."""
        registry, folder = self.registry or default_registry(), None if out is None else Path(out)
        searched = (self.trials + 1) * len(self.seeds)
        total = integer("The number of runs", searched + 2 * self.held_out, 1, MAX_RUNS)
        tell = progress or (lambda done, total: None)
        with _sampler() as sampler:
            base = attrs.evolve(Experiment.find(self.base, registry).alone(), seed=None)
            start = _plan(base, {}, registry, self.greedy_episodes).experiment
            as_toml(start.table())  # The result is a TOML file, so it needs specs.
            ranges = ranges_of(self.ranges) if self.ranges else usual_ranges(start, registry)
            _check(base, ranges, registry)
            with Bench.open(folder, workers, scheduler) as bench:
                if folder:
                    clear(folder)
                trials = self._search(base, ranges, sampler, bench, lambda done: tell(done, total))
        if not (scored := [trial for trial in trials if trial.score is not None]):
            raise InputError(f"Every trial failed. With the starting settings: {trials[0].error}")
        winner = max(scored, key=lambda trial: trial.score or 0.0)
        variants = {"start": {}} | ({"tuned": winner.changes} if winner.number else {})
        unseen = range(max(self.seeds) + 1, max(self.seeds) + 1 + self.held_out)
        test = Study(base, variants, None, unseen, None, self.greedy_episodes, registry)
        held_out = test.run(out, workers, scheduler, lambda done, _: tell(searched + done, total))
        results = TuningResults(trials, winner, self.seeds, held_out)
        if folder:
            results.write(folder, registry)
        return results

    def _search(
        self,
        base: Experiment,
        ranges: dict[str, Range],
        sampler: Any,
        bench: Bench,
        tell: Callable[[int], Any],
    ) -> list[Trial]:
        """The sampler is seeded and runs are kept, so going over them again is resuming."""
        trials = self._tried(base, [{}], 0, bench, tell)
        while (left := self.trials + 1 - len(trials)) > 0:
            asked = [sampler.ask() for _ in range(min(left, self.batch))]
            drawn = [{key: span.draw(one, key) for key, span in ranges.items()} for one in asked]
            trials += self._tried(base, drawn, len(trials), bench, tell)
            for one, trial in zip(asked, trials[-len(asked) :], strict=True):
                sampler.tell(one, -np.inf if trial.score is None else trial.score)
        return trials

    def _tried(
        self,
        base: Experiment,
        drawn: list[dict[str, Any]],
        first: int,
        bench: Bench,
        tell: Callable[[int], Any],
    ) -> list[Trial]:
        registry, plans, errors = self.registry or default_registry(), {}, {}
        for number, changes in enumerate(drawn, first):
            try:
                plans[str(number)] = _plan(base, changes, registry, self.greedy_episodes)
            except InputError as error:  # Each value is allowed, but not all together.
                errors[str(number)] = str(error)
        before = first * len(self.seeds)
        runs = bench.run(parcels(plans), self.seeds, lambda done: tell(before + done))
        errors |= {run.variant: run.error for run in runs if run.error}
        trials = []
        for number, changes in enumerate(drawn, first):
            error = errors.get(str(number))
            scores = [run.score for run in runs if run.variant == str(number)]
            score = None if error else float(np.array(scores).mean())
            trials.append(Trial(number, changes, score, error))
        return trials


def _plan(base: Experiment, changes: dict[str, Any], registry: Registry, episodes: int) -> Plan:
    experiment = base.changed(changes, registry).located(registry)
    agent = experiment.agent(registry)
    agent.close()
    return Plan(attrs.evolve(resolved(experiment, agent), seed=None), registry, episodes, 0)


def _check(base: Experiment, ranges: dict[str, Range], registry: Registry) -> None:
    """A range that is of no use at any of its choices or ends is a slip."""
    for key, span in ranges.items():
        if key.partition(".")[0] in (*PROBLEM, "max_steps", "seed"):
            raise InputError(f"{key} cannot be tuned: it would pick an easier problem, or luck.")
        errors = []
        for value in span.values:
            try:
                _plan(base, {key: value}, registry, 1)
                break
            except InputError as error:
                errors.append(error)
        else:
            raise InputError(f"In the range of {key}: {errors[0]}")


@contextlib.contextmanager
def _sampler() -> Iterator[Any]:
    try:
        import optuna
    except ImportError:
        raise InputError('Tuning needs Optuna. In the clone: pip install ".[tune]"') from None
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    finally:
        optuna.logging.set_verbosity(verbosity)
