"""Variants of an experiment, each over many seeds."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from ...agents import Experiment
from ...core import InputError, Registry, default_registry, integer, number, one_of, validated_field
from ...envs import EnvLike
from ...support.executors import Workers
from .. import folders, output
from . import files
from .jobs import Job, default_threshold
from .results import StudyResults
from .runner import Progress, Runner
from .variants import (
    Columns,
    expand,
    require_table,
    validate_grid,
    validate_seeds,
    validate_variants,
)

KEYS = ("variants", "grid", "seeds", "solved", "greedy_episodes", "scorings")
Target = Experiment | Path | EnvLike


@attrs.frozen(eq=False)
class Study:
    """Every variant, crossed with every point of the grid, on every seed.

    Args:
        base: an `Experiment`, a recipe, a TOML file or an environment.
        variants: by name, the keys that each changes. A variant's own `grid` adds to the study's,
            and its `columns` are labels for the CSV files.
        grid: the values that each key takes. A key may be an option, as in "improver.epsilon".
        seeds: how many, from 0, or which; 10 by default.
        solved: the score that counts as solved. By default, the environment's `reward_threshold`,
            unless its time limit was changed; where the model is known and that is missing or out
            of reach, within 1% of the optimum.
        greedy_episodes: how many episodes score a run that has no model to score it exactly.
        registry: where names are looked up.
        scorings: how many times the greedy policy is scored during training, which this does not
            affect. The scorings share one budget for exact scores; past it, each plays a tenth of
            `greedy_episodes`. After episodes that never ended, the next scoring waits until
            training has taken as many steps as they did.
        fixed: keys that hold for every run, whatever the variants and the grid say. If one of
            them overrides a variant's own value, the new value is added to the variant's name.

    Raises:
        InputError: if an argument is not valid.
    """

    base: Target
    variants: dict[str, dict[str, Any]] = attrs.field(default=None, converter=validate_variants)
    grid: dict[str, list[Any]] = attrs.field(default=None, converter=validate_grid)
    seeds: list[int] = attrs.field(factory=lambda: [*range(10)], converter=validate_seeds)
    solved: float | None = validated_field(None, number)
    greedy_episodes: int = validated_field(100, integer, 1)
    registry: Registry | None = None
    scorings: int = validated_field(20, integer, 0, 1000)
    fixed: Mapping[str, Any] = attrs.field(factory=dict)

    @classmethod
    def of(cls, target: Target, registry: Registry | None = None, **changes: Any) -> "Study":
        """The study that an experiment's own `study` table describes.

        Args:
            target: as `base`.
            registry: where names are looked up.
            changes: replace keys of that table. Any others are the experiment's, and are `fixed`.

        Returns:
            The study, not yet run.

        Raises:
            InputError: if the table has an unknown key.
        """
        base = Experiment.find(target, registry)
        own = {key: changes.pop(key) for key in KEYS if key in changes}
        return cls(base, **table_of(base, "study", KEYS) | own, registry=registry, fixed=changes)

    def experiments(self) -> dict[str, Experiment]:
        """Each variant's experiment, by its name."""
        return self._variants()[0]

    def run(
        self,
        out: str | Path | None = None,
        workers: Workers = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> StudyResults:
        """Train and score every variant on every seed.

        Args:
            out: a folder for the results. Each finished run is kept there at once, and is not run
                again unless its settings, code or data change.
            workers: how many new processes, by default one for each core; or a Dask client.
            scheduler: the address of a Dask scheduler, in place of `workers`.
            progress: called with the runs done and their total, after each new one.

        Returns:
            The results. A run that failed is among their `failures`, and stops no other.

        Raises:
            InputError: before any run, if a variant is not valid, or `out` holds a run or a
                different study.
        """
        with Runner.open(out, scheduler or workers, progress) as runner:
            return self.run_on(runner)

    def run_on(self, runner: Runner, claimed: bool = False) -> StudyResults:
        """Like `run`, on a given runner. `Tuning` calls it, having `claimed` the folder itself."""
        registry, (asked, columns) = self.registry or default_registry(), self._variants()
        jobs, thresholds, defaults = {}, {}, {}
        for name, experiment in asked.items():
            with experiment.agent(registry) as agent:  # So bad input is refused before any run.
                jobs[name] = Job.of(experiment, agent, self.greedy_episodes, self.scorings)
                rules = agent.task.max_steps, agent.settings.masks, repr(agent.settings.wrappers)
                problem = columns[name]["environment"], rules
                if self.solved is None and problem not in defaults:
                    defaults[problem] = default_threshold(agent)
            thresholds[name] = defaults.get(problem, self.solved)
        experiments = {name: job.experiment for name, job in jobs.items()}
        prepared, folder = runner.prepare(jobs), runner.folder
        if folder is None:
            return StudyResults(runner.run(prepared, self.seeds), thresholds, experiments, columns)
        with contextlib.nullcontext() if claimed else files.claim(folder, experiments, self.seeds):
            tables = {k: folders.portable_table(experiments[k], folder, registry) for k in jobs}
            self._write_resolved(tables, columns, folder)
            runs = runner.run(prepared, self.seeds)
            results = StudyResults(runs, thresholds, experiments, columns)
            files.write(results, folder, tables)
        return results

    def _variants(self) -> tuple[dict[str, Experiment], Columns]:
        base = Experiment.find(self.base, self.registry).alone()
        return expand(base, self.variants, self.grid, self.fixed, len(self.seeds), self.registry)

    def _write_resolved(self, tables: dict[str, Any], columns: Columns, folder: Path) -> None:
        """Write resolved.toml. Keys that all variants share go at the top, to be edited once."""
        first, variants = next(iter(tables.values())), {}
        with contextlib.suppress(InputError):  # Objects have no TOML; study.json describes them.
            folders.as_toml(tables)
            shared = {k: v for k, v in first.items() if all(t.get(k) == v for t in tables.values())}
            for name, table in tables.items():
                own = variants[name] = {k: v for k, v in table.items() if k not in shared}
                own["columns"] = {k: v for k, v in columns[name].items() if k != "environment"}
            study = {key: getattr(self, key) for key in KEYS[2:] if getattr(self, key) is not None}
            file = {"env": first["env"]} | shared | {"study": study | {"variants": variants}}
            output.write_text(folder / "resolved.toml", folders.as_toml(file))


def table_of(experiment: Experiment, name: str, keys: Sequence[str]) -> dict[str, Any]:
    """An experiment's table `study` or `tune`, which may have only these keys."""
    table = require_table(getattr(experiment, name) or {}, f"[{name}]")
    return {one_of(f"key of [{name}]", key, keys): value for key, value in table.items()}
