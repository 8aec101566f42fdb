"""What a study found."""

import functools
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ...agents import Experiment
from ...core.arrays import Floats, Ints
from .. import output
from ..statistics import bootstrap_interval, chance_of_beating, interquartile_mean, pooled_interval
from . import writing
from .plans import CURVE_POINTS, Outcome

RIVALS = 50
Curve = tuple[Ints, Floats, Floats, Floats]


@attrs.frozen(eq=False, repr=False)
class StudyResults:
    runs: list[Outcome]
    thresholds: dict[str, float | None]
    experiments: dict[str, Experiment]
    columns: dict[str, dict[str, Any]]
    """Of each variant: its `environment`, its `method`, and its value of each key of the grid."""
    versions: dict[str, str] = attrs.field(factory=output.versions)

    @classmethod
    def read(cls, folder: str | Path) -> "StudyResults":
        """Those that `write` left in a folder. It makes no environment and changes nothing."""
        return cls(**writing.read(Path(folder)))

    def write(self, folder: str | Path) -> None:
        """Tidy CSV and JSON, and the curves as pictures."""
        writing.write(self, Path(folder))

    @property
    def failures(self) -> list[Outcome]:
        return [run for run in self.runs if run.error]

    @functools.cached_property
    def environments(self) -> dict[str, list[str]]:
        """The variants on each."""
        found: dict[str, list[str]] = {}
        for name, columns in self.columns.items():
            found.setdefault(columns["environment"], []).append(name)
        return found

    def finished(self, variant: str) -> list[Outcome]:
        return [run for run in self._by_variant.get(variant, ()) if not run.error]

    def scores(self, variant: str) -> Floats:
        return np.array([run.score for run in self.finished(variant)], float)

    def curve(self, variant: str) -> Curve:
        """Training returns by episode: the interquartile mean, the first and the third quartile."""
        runs = self.finished(variant)
        return _band(runs[0].curve_episodes if runs else [], [run.curve_returns for run in runs])

    def greedy_curve(self, variant: str) -> Curve:
        """The same for the greedy score by environment steps.

        At each count of steps a run has its latest score, so nothing is credited early.
        """
        runs = [run for run in self.finished(variant) if run.greedy_steps]
        steps = np.unique(np.array([count for run in runs for count in run.greedy_steps], int))
        if len(steps) > 2 * CURVE_POINTS:
            steps = steps[np.linspace(0, len(steps) - 1, 2 * CURVE_POINTS).astype(int)]
        steps = steps[steps >= max((run.greedy_steps[0] for run in runs), default=0)]
        latest = [np.searchsorted(run.greedy_steps, steps, "right") - 1 for run in runs]
        return _band(
            steps, [np.take(r.greedy_scores, at) for r, at in zip(runs, latest, strict=True)]
        )

    @functools.cached_property
    def table(self) -> list[dict[str, Any]]:
        """A row for each variant. `beats` is its chance of beating others on its environment."""
        rows = {name: self._row(name) for name in self.experiments}
        for names in self.environments.values():
            scored = {name: scores for name in names if len(scores := self.scores(name))}
            best = set(sorted(scored, key=lambda name: -rows[name]["iqm"])[:RIVALS])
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

        Its scores are pooled once each environment's `scales` has been mapped to 0 and 1.
        """
        methods: dict[str, list[Floats]] = {}
        for environment, (low, high) in self.scales.items():
            for name in filter(self.finished, self.environments[environment]):
                short = (high - self.scores(name)) / (1 if np.isclose(low, high) else high - low)
                methods.setdefault(self.columns[name]["method"], []).append(1 - short)
        rows = []
        for method, groups in methods.items():
            if len(groups) == len(self.environments) > 1:
                pooled = np.concatenate(groups)
                low, high = pooled_interval(groups) if min(map(len, groups)) > 1 else (None, None)
                row = {"method": method, "runs": len(pooled)}
                iqm = float(interquartile_mean(pooled))
                rows.append(row | {"iqm": iqm, "iqm_low": low, "iqm_high": high})
        return rows

    def as_dict(self) -> dict[str, Any]:
        keys = ("variant", "seed", "score", "steps", "error", "capped")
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
    def _by_variant(self) -> dict[str, list[Outcome]]:
        found: dict[str, list[Outcome]] = {name: [] for name in self.experiments}
        for run in self.runs:
            found[run.variant].append(run)
        return found

    def _row(self, name: str) -> dict[str, Any]:
        scores, threshold, runs = self.scores(name), self.thresholds[name], self._by_variant[name]
        low, high = bootstrap_interval(scores) if len(scores) > 1 else (None, None)
        solved = scores >= threshold if threshold is not None else np.zeros(0)
        return {
            "variant": name,
            "runs": len(scores),
            "failed": len(runs) - len(scores),
            "iqm": float(interquartile_mean(scores)) if len(scores) else None,
            "iqm_low": low,
            "iqm_high": high,
            "threshold": threshold,
            "solved": float(solved.mean()) if len(solved) else None,
            "capped": sum(run.capped for run in runs),
            "environment": self.columns[name]["environment"],
            "beats": {},
        }


def _band(x: Any, rows: list[Any]) -> Curve:
    if not len(x):
        return np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros(0)
    low, high = np.quantile(rows, [0.25, 0.75], axis=0)
    return np.array(x), interquartile_mean(rows), low, high
