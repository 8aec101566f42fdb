"""A study's results: its runs, statistics over the seeds, and reading and writing them."""

import functools
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ...agents import Experiment
from ...core import Floats, Ints
from .. import folders, output
from ..runs.lengths import RunLength
from ..statistics import bootstrap_interval, chance_of_beating, interquartile_mean
from . import files
from .jobs import CURVE_POINTS, RunResult
from .variants import setting_label, unnamed_differences

MAX_RIVALS = 50
"""Each variant is compared with at most this many of the best."""
Curve = tuple[Ints, Floats, Floats, Floats]
"""The x values, and over the seeds the interquartile mean, first quartile and third quartile."""


@attrs.frozen(eq=False, repr=False)
class StudyResults:
    """Each run of a study, and statistics over the seeds."""

    runs: list[RunResult]
    thresholds: dict[str, float | None]
    experiments: dict[str, Experiment]
    columns: dict[str, dict[str, Any]]
    """For each variant: its `environment`, its `method`, and its value of each key of the grid."""
    versions: dict[str, str] = attrs.field(factory=output.versions)

    @classmethod
    def read(cls, folder: str | Path) -> "StudyResults":
        """Read a finished study. It makes no environment and changes nothing.

        Args:
            folder: the `out` of a study or a tuning.

        Returns:
            The results.

        Raises:
            InputError: if the study is unfinished, or one of its files is damaged.
        """
        return cls(*files.read(Path(folder)))

    def write(self, folder: str | Path) -> None:
        """Write tidy CSV and JSON, and the curves as pictures.

        Args:
            folder: made if need be.

        Raises:
            InputError: if the folder holds a run or a different study.
        """
        folder, variants = Path(folder), self.experiments
        with files.claim(folder, variants, {run.seed for run in self.runs}):
            tables = {k: folders.portable_table(each, folder, None) for k, each in variants.items()}
            files.write(self, folder, tables)

    @property
    def failures(self) -> list[RunResult]:
        """The runs that raised or died. They are left out of the statistics."""
        return [run for run in self.runs if run.error]

    @functools.cached_property
    def environments(self) -> dict[str, list[str]]:
        """By environment, the names of the variants that ran on it."""
        found: dict[str, list[str]] = {}
        for name, columns in self.columns.items():
            found.setdefault(columns["environment"], []).append(name)
        return found

    @functools.cached_property
    def differences(self) -> list[str]:
        """The settings that differ between variants, though their names do not say so.

        Each is a column of `table`. An estimator, for one, may bring its own improver.
        """
        return unnamed_differences(self.experiments, self.columns)

    def finished(self, variant: str) -> list[RunResult]:
        """List a variant's runs, without the failures.

        Args:
            variant: a key of `experiments`.

        Returns:
            A result for each seed that finished.
        """
        return [run for run in self._by_variant.get(variant, ()) if not run.error]

    def scores(self, variant: str) -> Floats:
        """Collect a variant's final scores.

        Args:
            variant: a key of `experiments`.

        Returns:
            A score for each seed that finished.
        """
        return np.array([run.score for run in self.finished(variant)], float)

    def by_steps(self, variant: str) -> bool:
        """Whether a variant's length, and so the x axis of its `curve`, is in steps."""
        return RunLength.of(self.experiments[variant]).unit == "steps"

    def curve(self, variant: str) -> Curve:
        """Summarise a variant's training returns, or reward per step, over the seeds.

        Args:
            variant: a key of `experiments`.

        Returns:
            Four arrays: the episodes (or steps, if `by_steps`), the interquartile mean, the first
            quartile and the third quartile.
        """
        return _band([(run.curve_episodes, run.curve_returns) for run in self.finished(variant)])

    def greedy_curve(self, variant: str) -> Curve:
        """Summarise a variant's greedy score during training, over the seeds.

        Args:
            variant: a key of `experiments`.

        Returns:
            Four arrays, as for `curve`. The first is always environment steps.
        """
        return _band([(run.greedy_steps, run.greedy_scores) for run in self.finished(variant)])

    @functools.cached_property
    def table(self) -> list[dict[str, Any]]:
        """A row for each variant. `beats` is its chance of beating others on its environment."""
        rows = {name: self._row(name) for name in self.experiments}
        for names in self.environments.values():
            scored = {name: scores for name in names if len(scores := self.scores(name))}
            best = set(sorted(scored, key=lambda name: -rows[name]["iqm"])[:MAX_RIVALS])
            rivals = [name for name in scored if name in best]
            for name, ours in scored.items():
                chances = {k: chance_of_beating(ours, scored[k]) for k in rivals if k != name}
                rows[name]["beats"] = chances
        return list(rows.values())

    @functools.cached_property
    def scales(self) -> dict[str, tuple[float, float]]:
        """By environment, the lowest greedy score at any time, and the highest at the end."""
        scales = {}
        for environment, names in self.environments.items():
            if runs := [run for name in names for run in self.finished(name)]:
                ends = np.concatenate([self.scores(name) for name in names])
                seen = [score for run in runs for score in run.greedy_scores]
                scales[environment] = float(min([*ends, *seen])), float(max(ends))
        return scales

    @functools.cached_property
    def aggregate(self) -> list[dict[str, Any]]:
        """A row for each method that ran on every environment, if there are several.

        A method's scores are pooled, after each environment's `scales` is mapped to 0 and 1.
        """
        methods: dict[str, list[Floats]] = {}
        for environment, (low, high) in self.scales.items():
            for name in filter(self.finished, self.environments[environment]):
                short = (high - self.scores(name)) / (1 if np.isclose(low, high) else high - low)
                methods.setdefault(self.columns[name]["method"], []).append(1 - short)
        complete = [name for name in methods if len(methods[name]) == len(self.environments) > 1]
        return [{"method": name, **_statistics(*methods[name])} for name in complete]

    def as_dict(self) -> dict[str, Any]:
        """Everything but the curves, as plain data."""
        keys = ("variant", "seed", "score", "steps", "error", "capped", "episodes")
        return {
            "variants": self.table,
            "runs": [{key: getattr(run, key) for key in keys} for run in self.runs],
            "aggregate": self.aggregate,
            "scales": self.scales,
        }

    def __repr__(self) -> str:
        return f"StudyResults(variants={len(self.experiments)}, runs={len(self.runs)})"

    def _repr_html_(self) -> str | None:
        import pandas as pd

        tables = pd.DataFrame(self.table).drop(columns="beats"), pd.DataFrame(self.aggregate)
        return "".join(t.to_html(index=False, max_rows=60) for t in tables if len(t))

    @functools.cached_property
    def _by_variant(self) -> dict[str, list[RunResult]]:
        found: dict[str, list[RunResult]] = {name: [] for name in self.experiments}
        for run in self.runs:
            found[run.variant].append(run)
        return found

    def _row(self, name: str) -> dict[str, Any]:
        scores, threshold, runs = self.scores(name), self.thresholds[name], self._by_variant[name]
        solved = scores >= threshold if threshold is not None else np.zeros(0)
        return {
            "variant": name,
            "runs": len(scores),
            "failed": len(runs) - len(scores),
            **_statistics(scores),
            "threshold": threshold,
            "solved": float(solved.mean()) if len(solved) else None,
            "capped": sum(run.capped for run in runs),
            "environment": self.columns[name]["environment"],
            **{key: setting_label(self.experiments[name], key) for key in self.differences},
            "method": self.columns[name]["method"],
            "beats": {},
        }


def _statistics(*groups: Floats) -> dict[str, Any]:
    """The count of the scores, their interquartile mean and its interval, given enough."""
    pooled = np.concatenate(groups)
    iqm = float(interquartile_mean(pooled)) if len(pooled) else None
    low, high = bootstrap_interval(*groups) if min(map(len, groups)) > 1 else (None, None)
    return {"runs": len(pooled), "iqm": iqm, "iqm_low": low, "iqm_high": high}


def _band(curves: list[tuple[list[int], list[float]]]) -> Curve:
    """Combine the runs' curves. At each x a run counts with its latest value, not a later one."""
    if not (curves := [(x, y) for x, y in curves if x]):
        return np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros(0)
    points = np.unique(np.concatenate([x for x, _ in curves]))
    if len(points) > 2 * CURVE_POINTS:
        points = points[np.linspace(0, len(points) - 1, 2 * CURVE_POINTS).astype(int)]
    points = points[points >= max(x[0] for x, _ in curves)]
    latest = [np.take(y, np.searchsorted(x, points, "right") - 1) for x, y in curves]
    low, high = np.quantile(latest, [0.25, 0.75], axis=0)
    return points, interquartile_mean(latest), low, high
