"""What a search found, and whether it held up."""

import functools
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from ...agents import Experiment
from ...core import Registry
from .. import output
from ..runs.folder import locked
from ..runs.recording import as_toml, portable
from ..statistics import mean_interval
from . import writing
from .results import StudyResults

BEST, RECORD, TRIALS = "best.toml", "tuning.json", "trials.csv"
ROUNDING = 1e-9
"""A gain below this share of the scores is none."""


@attrs.frozen
class Trial:
    number: int
    """0 for the starting settings."""
    changes: dict[str, Any]
    score: float | None
    """The mean over the search's seeds. The winner's flatters it, as it was picked for it."""
    error: str | None = None


@attrs.frozen(eq=False)
class TuningResults:
    trials: list[Trial] = attrs.field(repr=False)
    winner: Trial
    seeds: list[int] = attrs.field(repr=False)
    """Those of the search."""
    held_out: StudyResults = attrs.field(repr=False)
    """The variants "start" and, unless that won the search, "tuned", on other seeds."""

    @functools.cached_property
    def gain(self) -> tuple[float, float, float] | None:
        """The winner's mean gain on the held-out seeds, and the ends of its 95% interval.

        None if the starting settings won the search, or if a run failed.
        """
        if not self.winner.number or self.held_out.failures:
            return None
        gains = self.held_out.scores("tuned") - self.held_out.scores("start")
        return float(gains.mean()), *mean_interval(gains)

    @property
    def improved(self) -> bool:
        """Whether the whole interval of the gain lies above 0."""
        size = np.abs(self.held_out.scores("start")).max(initial=0)
        return self.gain is not None and bool(self.gain[1] > ROUNDING * size)

    @property
    def best(self) -> Experiment:
        """The winner, unless it did not prove better than starting settings that work."""
        failed = {run.variant for run in self.held_out.failures}
        rescued = self.winner.number and failed == {"start"}
        return self.held_out.experiments["tuned" if self.improved or rescued else "start"]

    def as_dict(self) -> dict[str, Any]:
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

    def write(self, folder: Path, registry: Registry) -> None:
        keys = list(self.trials[-1].changes)
        rows = ([t.number, *map(t.changes.get, keys), t.score, t.error] for t in self.trials)
        with locked(folder):
            output.write_table(folder / TRIALS, ["trial", *keys, "score", "error"], rows)
            output.write_text(folder / BEST, as_toml(portable(self.best, folder, registry).table()))
            output.write_json(folder / RECORD, self.as_dict())


def clear(folder: Path) -> None:
    """Removes an earlier search's results, which would pass for the next one's."""
    writing.clear(folder)
    if (folder / RECORD).exists():
        for name in (RECORD, BEST, TRIALS):
            (folder / name).unlink(missing_ok=True)
