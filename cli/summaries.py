"""A run's summary as text for the terminal."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..core import TaskKind

Rows = Iterator[tuple[str, str]]


def describe(summary: Mapping[str, Any], kind: "TaskKind") -> str:
    """Any warning, then a row for each figure, then the notes."""
    from ..analysis.runs.summary import notes_of

    warning = [summary["warning"], ""] if summary["warning"] else []
    rows = *_training_rows(summary, kind), *_score_rows(summary, kind)
    return "\n".join([*warning, *(f"{name:16}{text}" for name, text in rows), *notes_of(summary)])


def _training_rows(s: Mapping[str, Any], kind: "TaskKind") -> Rows:
    twin = " (its native twin)" if s["native_twin"] else ""
    aim = f"gamma {s['gamma']:g}" if kind.ends else kind.name
    yield "Environment", f"{s['env']}{twin}, {aim}, seed {s['seed']}"
    yield "Components", f"{s['discretizer']}, {s['estimator']}, {s['improver']}"
    trained = (f"{s['episodes']:,} episodes, " if kind.ends else "") + f"{s['steps']:,} steps"
    if seconds := s["train_seconds"]:
        engine = "compiled" if s["engine"] == "compiled" else "in CPython"
        trained += f"; {seconds:.3g} s {engine}, {s['steps_per_second']:,.0f} steps a second"
    if s["compile_seconds"] > 0.1:
        trained += f", after {s['compile_seconds']:.1f} s to get the machine code"
    yield "Trained", trained
    if scoring := s.get("scoring_steps"):
        yield "Scored", f"in {scoring:,} more steps, on a copy of the environment"
    if s["max_steps"] and kind.ends:
        hit = f"{s['truncated_episodes']:,} training and {s['greedy_truncated']:,} greedy episodes"
        yield "Time limit", f"{s['max_steps']:,} steps, hit by {hit}"


def _score_rows(s: Mapping[str, Any], kind: "TaskKind") -> Rows:
    if s["outcomes"]:
        for seat, counts in s["outcomes"].items():
            record = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())
            yield f"As {seat} ", f"{record} against a random player"
        return
    unit, period = ("return", 1) if kind.ends else ("per step", s["max_steps"])
    if count := s["greedy_episodes"]:
        error = s["greedy_standard_error"]
        spread = f" +/- {error / period:.2g}" if error else ""
        yield f"Greedy {unit}", f"{s['score']:.6g}{spread} over {count * period:,} {kind.unit}s"
        if not math.isclose(own := s["own_return"], s["greedy_return"]):
            yield f"Own {unit}", f"{own / period:.6g}, before wrappers changed the reward"
    if "exact_return" in s:
        yield f"Exact {unit}", f"{s['exact_return']:.6g}, the greedy policy's expectation"
    if (best := s.get("optimal_return")) is not None:
        bound = ", an upper bound: that of a policy which knows the time left"
        bound = bound if s["max_steps"] and kind.ends else ""
        yield "Optimal return" if kind.ends else "Best per step", f"{best:.6g}{bound}"
    known = {"exact_return", "optimal_return", "discount_gap"} <= s.keys()
    if known and (gap := s["optimal_return"] - s["exact_return"]) > 1e-9:
        perfect = f"a policy that is perfect at this discount falls {s['discount_gap']:.3g} short"
        yield "Gap", f"{gap:.3g}; {perfect}"
    names = {"random_score": "at random", "constant_score": f"always taking {s['constant_action']}"}
    if known := [f"{s[key]:.6g} {name}" for key, name in names.items() if s[key] is not None]:
        yield "Baselines", ", ".join(known)
