"""Variants of an experiment, each over many seeds."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from ...agents import Experiment
from ...core import InputError, Registry, default_registry
from ...core.validation import integer, number, one_of, validated_field
from .. import output
from ..runs.recording import as_toml, portable, resolved
from .bench import Bench, parcels
from .plans import Plan, usual_threshold
from .results import StudyResults
from .variants import Variant, expanded, grid_of, seeds_of, variants_of
from .writing import RESOLVED, clear

KEYS = ("variants", "grid", "seeds", "solved", "greedy_episodes", "scorings")


@attrs.frozen(eq=False)
class Study:
    """Every variant, crossed with every point of the grid, on every seed.

    Args:
        base: an `Experiment`, a recipe, a TOML file or an environment.
        variants: by name, the keys that each changes, and perhaps a `grid` of its own.
        grid: the values that each key takes. A key may be an option, as in "improver.epsilon".
        seeds: how many, from 0, or which.
        solved: the score that counts as solved. By default, the environment's `reward_threshold`;
            where the model is known and that is missing or out of reach, within 1% of the optimum.
        greedy_episodes: how many score a run where there is no model to score it exactly.
        scorings: how often the greedy policy is scored on the way, on a tenth as many episodes.
        fixed: keys that hold for every run, whatever the variants and the grid say.
    """

    base: Any
    variants: Any = attrs.field(default=None, converter=variants_of)
    grid: Any = attrs.field(default=None, converter=grid_of)
    seeds: Any = validated_field(10, seeds_of)
    solved: float | None = validated_field(None, number)
    greedy_episodes: int = validated_field(100, integer, 1)
    registry: Registry | None = None
    scorings: int = validated_field(20, integer, 0, 1000)
    fixed: Mapping[str, Any] = attrs.field(factory=dict)

    @classmethod
    def of(cls, target: Any, registry: Registry | None = None, **changes: Any) -> "Study":
        """The study that an experiment's own `study` table describes.

        `changes` replace keys of that table. Any others are the experiment's, and are `fixed`.
        """
        base = Experiment.find(target, registry)
        if not isinstance(table := base.study or {}, Mapping):
            raise InputError("study must be a table, as in [study].")
        own = {one_of("key of [study]", key, KEYS): value for key, value in table.items()}
        own |= {key: changes.pop(key) for key in KEYS if key in changes}
        return cls(base, **own, registry=registry, fixed=changes)

    def experiments(self) -> dict[str, Experiment]:
        """By the name of each variant."""
        return {name: variant.experiment for name, variant in self._variants().items()}

    def run(
        self,
        out: str | Path | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[int, int], Any] | None = None,
    ) -> StudyResults:
        """Run on `workers` processes, by default one for each core, or on a Dask `scheduler`.

        With `out`, each finished run is kept there at once, and is not run again while all that
        made it stays the same. `progress(done, total)` follows along.
        """
        registry, variants = self.registry or default_registry(), self._variants()
        plans, thresholds, usual = {}, {}, {}
        for name, (experiment, columns) in variants.items():
            agent = experiment.agent(registry)  # So bad input is refused before any run starts.
            experiment = attrs.evolve(resolved(experiment, agent), seed=None)
            plans[name] = Plan(experiment, registry, self.greedy_episodes, self.scorings)
            rules = agent.task.max_steps, agent.settings.masks, repr(experiment.wrappers)
            if self.solved is None and (problem := (columns["environment"], rules)) not in usual:
                usual[problem] = usual_threshold(agent)
            thresholds[name] = usual.get((columns["environment"], rules), self.solved)
            agent.close()
        experiments = {name: plan.experiment for name, plan in plans.items()}
        columns = {name: variant.columns for name, variant in variants.items()}
        packed, total = parcels(plans), len(plans) * len(self.seeds)
        folder = None if out is None else Path(out)
        with Bench.open(folder, workers, scheduler) as bench:
            if folder:
                clear(folder)
                self._record(experiments, columns, folder, registry)
            runs = bench.run(packed, self.seeds, lambda done: progress and progress(done, total))
            results = StudyResults(runs, thresholds, experiments, columns)
            if folder:
                results.write(folder)
        return results

    def _variants(self) -> dict[str, Variant]:
        base = Experiment.find(self.base, self.registry).alone()
        return expanded(base, self.variants, self.grid, self.fixed, len(self.seeds), self.registry)

    def _record(
        self,
        experiments: dict[str, Experiment],
        columns: dict[str, dict[str, Any]],
        out: Path,
        registry: Registry,
    ) -> None:
        """What the variants share goes at the top, where it can be changed for all at once."""
        tables = {name: portable(e, out, registry).table() for name, e in experiments.items()}
        first = next(iter(tables.values()))
        with suppress(InputError):  # Objects have no TOML; study.json describes them.
            as_toml(tables)
            shared = {k: v for k, v in first.items() if all(t.get(k) == v for t in tables.values())}
            variants = {
                name: {k: v for k, v in table.items() if k not in shared}
                | {"columns": {k: v for k, v in columns[name].items() if k != "environment"}}
                for name, table in tables.items()
            }
            study = {key: getattr(self, key) for key in KEYS[2:] if getattr(self, key) is not None}
            file = {"env": first["env"]} | shared | {"study": study | {"variants": variants}}
            output.write_text(out / RESOLVED, as_toml(file))
