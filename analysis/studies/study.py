"""Variants of an experiment, each over many seeds."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import attrs
import gymnasium

from ...agents import Experiment, MonteCarloAgent
from ...core import InputError, Registry, default_registry
from ...core.components import title
from ...core.registry.specs import is_spec, parse_spec
from ...core.validation import checked, number, one_of, whole
from .. import output
from ..exact.solver import model_of, solve
from ..runs.folder import locked
from ..runs.recording import as_toml, portable, resolved
from . import store as store
from .results import Outcome, StudyResults
from .workers import Job, Plan, work

MAX_RUNS = 1_000_000
RESOLVED = "resolved.toml"


def _seeds(name: str, value: int | Iterable[int]) -> list[int]:
    if not isinstance(value, Iterable) or isinstance(value, str):
        return list(range(whole(name, value, 1, MAX_RUNS)))
    seeds = [whole("Each seed", seed) for seed in value]
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError("seeds must be a count, or a list of different seeds.")
    return seeds


def _flattened(table: Any, what: str) -> dict[str, Any]:
    """TOML reads improver.epsilon = ... as a nested table; one with a `name` is a whole spec."""
    if not isinstance(table, Mapping):
        raise InputError(f"{what} must be a table of keys and values, not {table!r}.")
    flat = {}
    for key, value in table.items():
        nested = isinstance(value, Mapping) and "name" not in value
        flat |= (
            {f"{key}.{k}": v for k, v in _flattened(value, what).items()}
            if nested
            else {key: value}
        )
    return flat


@attrs.frozen(eq=False)
class Study:
    """Every variant, crossed with every point of the grid, on every seed.

    Args:
        base: an `Experiment`, a recipe, a TOML file or an environment.
        variants: by name, the keys that each changes.
        grid: the values that each key takes. A key may be an option, as in "improver.epsilon".
        seeds: how many, from 0, or which.
        solved: the score that counts as solved. By default, Gymnasium's threshold; where the
            model is known and that is missing or out of reach, within 1% of the optimum.
        greedy_episodes: how many score a run where there is no model to score it exactly.
    """

    base: Any
    variants: Mapping[str, Mapping[str, Any]] | None = None
    grid: Mapping[str, Iterable[Any]] | None = None
    seeds: Any = checked(10, _seeds)
    solved: float | None = checked(None, number)
    greedy_episodes: int = checked(100, whole, 1)
    registry: Registry | None = None

    @classmethod
    def of(cls, target: Any, registry: Registry | None = None, **changes: Any) -> "Study":
        """The study that an experiment's own `study` table describes."""
        base = Experiment.find(target, registry)
        if not isinstance(table := base.study or {}, Mapping):
            raise InputError("study must be a table, as in [study].")
        for key in table:
            one_of("key of [study]", key, set(attrs.fields_dict(cls)) - {"base", "registry"})
        return cls(base, **{**table, **changes}, registry=registry)

    def experiments(self) -> dict[str, Experiment]:
        """By the name of each variant."""
        base = attrs.evolve(Experiment.find(self.base, self.registry), study=None, versions=None)
        grid = _flattened(self.grid or {}, "grid")
        for key, values in grid.items():
            if is_spec(values) or not isinstance(values, Iterable) or not list(values):
                raise InputError(f"In the grid, {key} needs a list of values.")
        if not isinstance(variants := self.variants or {"": {}}, Mapping):
            raise InputError("variants must be a table with an entry for each name.")
        found = {}
        for name, changes in variants.items():
            for values in itertools.product(*grid.values()):
                point = dict(zip(grid, values, strict=True))
                label = " ".join([name, *(f"{k}={_label(v)}" for k, v in point.items())]).strip()
                changed = _flattened(changes, f"The variant {name!r}") | point
                if label in found or "seed" in changed:
                    raise InputError(f"The variant {label!r} is there twice, or sets the seed.")
                found[label or "base"] = base.changed(changed).located(self.registry)
                whole("A study's runs", len(found) * len(self.seeds), 1, MAX_RUNS)
        return found

    def run(
        self,
        out: str | Path | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[int, int], Any] | None = None,
    ) -> StudyResults:
        """Run on `workers` processes, by default one for each core, or on a Dask `scheduler`.

        With `out`, each finished run is kept there at once, and is not run again.
        `progress(done, total)` follows along.
        """
        registry, experiments = self.registry or default_registry(), self.experiments()
        plans, thresholds, keys = {}, {}, {}
        for name, experiment in experiments.items():
            agent = experiment.agent(registry)  # So bad input is refused before any run starts.
            experiments[name] = experiment = attrs.evolve(resolved(experiment, agent), seed=None)
            plans[name] = Plan(experiment, self.greedy_episodes, registry)
            thresholds[name] = self._threshold(experiment, agent)
            keys[name] = None if out is None else store.fingerprint(plans[name], agent)
        jobs = [Job(name, seed) for seed in self.seeds for name in experiments]
        done: dict[Job, Outcome] = {}
        with ExitStack() as stack:
            files: dict[Job, Path] = {}
            if out is not None:
                (kept := Path(out, "runs")).mkdir(parents=True, exist_ok=True)
                stack.enter_context(locked(Path(out)))
                self._record(experiments, Path(out), registry)
                files = {job: kept / f"{keys[job.variant]}-{job.seed}.json" for job in jobs}
                done = {job: store.kept(job, file) for job, file in files.items() if file.exists()}
            for job, outcome in work(plans, [j for j in jobs if j not in done], workers, scheduler):
                done[job] = outcome
                if files and not outcome.error:
                    store.keep(outcome, files[job])
                if progress:
                    progress(len(done), len(jobs))
            outcomes = [done[Job(name, seed)] for name in experiments for seed in self.seeds]
            results = StudyResults(outcomes, thresholds, experiments)
            if out is not None:
                results.write(out)
        return results

    def _record(self, experiments: dict[str, Experiment], out: Path, registry: Registry) -> None:
        variants = {name: portable(e, out, registry).table() for name, e in experiments.items()}
        study = {"seeds": self.seeds, "greedy_episodes": self.greedy_episodes, "variants": variants}
        study |= {} if self.solved is None else {"solved": self.solved}
        (out / RESOLVED).unlink(missing_ok=True)
        with suppress(InputError):  # Objects have no TOML; study.json describes them.
            env = next(iter(variants.values()))["env"]
            output.write_text(out / RESOLVED, as_toml({"env": env, "study": study}))

    def _threshold(self, experiment: Experiment, agent: MonteCarloAgent) -> float | None:
        if self.solved is not None:
            return self.solved
        stock = gymnasium.registry.get(experiment.env) if isinstance(experiment.env, str) else None
        limit, usual = agent.settings.max_steps, None
        if stock and stock.max_episode_steps in (None, limit):
            usual = stock.reward_threshold
        if (model := model_of(agent.env)) is None:
            return usual
        best = solve(model, horizon=limit, masks=agent.settings.masks).expected_return
        return usual if usual is not None and usual <= best else best - 0.01 * abs(best)


def _label(value: Any) -> str:
    if isinstance(value, Mapping):
        name, options = parse_spec(value)
        return ":".join(filter(None, [name, ",".join(f"{k}={v}" for k, v in options.items())]))
    return str(value) if "object at 0x" not in repr(value) else title(value)
