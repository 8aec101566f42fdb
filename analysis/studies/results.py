"""What a study found."""

import functools
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ...agents import Experiment
from ...core.arrays import Floats, Ints
from .. import output
from ..statistics import bootstrap_interval, chance_of_beating, interquartile_mean


@attrs.frozen
class Outcome:
    """Of one run."""

    variant: str
    seed: int
    score: float | None = None
    """The greedy policy's return: exact where the model is known, else a mean of episodes."""
    steps: int | None = None
    curve_episodes: list[int] = attrs.field(factory=list, repr=False)
    curve_returns: list[float] = attrs.field(factory=list, repr=False)
    """The mean training return of the block of episodes that ends at each count."""
    error: str | None = None


@attrs.frozen(eq=False)
class StudyResults:
    runs: list[Outcome]
    thresholds: dict[str, float | None]
    experiments: dict[str, Experiment]

    @property
    def failures(self) -> list[Outcome]:
        return [run for run in self.runs if run.error]

    def finished(self, variant: str) -> list[Outcome]:
        return [run for run in self.runs if run.variant == variant and not run.error]

    def scores(self, variant: str) -> Floats:
        return np.array([run.score for run in self.finished(variant)], float)

    def curve(self, variant: str) -> tuple[Ints, Floats, Floats, Floats]:
        """Episodes, and over the seeds: the interquartile mean, the first and third quartile."""
        runs = self.finished(variant)
        returns = np.array([run.curve_returns for run in runs])
        low, high = np.quantile(returns, [0.25, 0.75], axis=0)
        return np.array(runs[0].curve_episodes), interquartile_mean(returns), low, high

    @functools.cached_property
    def table(self) -> list[dict[str, Any]]:
        """A row for each variant. `beats` is its chance of beating each of the others."""
        rows, scored = [], {name: s for name in self.experiments if len(s := self.scores(name))}
        for name, threshold in self.thresholds.items():
            scores = scored.get(name, np.zeros(0))
            low, high = bootstrap_interval(scores) if len(scores) > 1 else (None, None)
            solved = scores >= threshold if threshold is not None else np.zeros(0)
            rivals = scored if len(scores) else {}
            rows.append(
                {
                    "variant": name,
                    "runs": len(scores),
                    "failed": sum(run.variant == name for run in self.failures),
                    "iqm": float(interquartile_mean(scores)) if len(scores) else None,
                    "iqm_low": low,
                    "iqm_high": high,
                    "threshold": threshold,
                    "solved": float(solved.mean()) if len(solved) else None,
                    "beats": {
                        k: chance_of_beating(scores, s) for k, s in rivals.items() if k != name
                    },
                }
            )
        return rows

    def as_dict(self) -> dict[str, Any]:
        keys = ("variant", "seed", "score", "steps", "error")
        return {
            "variants": self.table,
            "runs": [{key: getattr(run, key) for key in keys} for run in self.runs],
        }

    def write(self, folder: str | Path) -> None:
        """Tidy CSV and JSON, and the curves as a picture."""
        from .. import plots

        folder, data = Path(folder), self.as_dict()
        folder.mkdir(parents=True, exist_ok=True)
        experiments = {name: e.table() for name, e in self.experiments.items()}
        record = {"experiments": experiments, "versions": output.versions()}
        output.write_json(folder / "study.json", data | record)
        tables = {
            "runs": data["runs"],
            "variants": [{k: v for k, v in row.items() if k != "beats"} for row in self.table],
            "comparisons": [
                {"variant": row["variant"], "rival": rival, "chance_of_beating": chance}
                for row in self.table
                for rival, chance in row["beats"].items()
            ],
        }
        for name, rows in tables.items():
            cells = ([_cell(value) for value in row.values()] for row in rows)
            output.write_csv(folder / f"{name}.csv", rows[0] if rows else (), cells)
        points = (
            (_cell(run.variant), run.seed, *point)
            for run in self.runs
            for point in zip(run.curve_episodes, run.curve_returns, strict=True)
        )
        output.write_csv(folder / "curves.csv", ("variant", "seed", "episode", "return"), points)
        plots.save(plots.plot_study, self, folder / "curves.png")


def _cell(value: Any) -> Any:
    return output.spreadsheet_text(value) if isinstance(value, str) else value
