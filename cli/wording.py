"""Summaries in words."""

from typing import Any


def describe(summary: dict[str, Any]) -> str:
    s = summary
    twin = " (its native twin)" if s["native_twin"] else ""
    trained = f"{s['episodes']:,} episodes, {s['steps']:,} steps"
    if seconds := s["train_seconds"]:
        engine = "compiled" if s["engine"] == "compiled" else "in CPython"
        trained += f"; {seconds:.3g} s {engine}, {s['steps_per_second']:,.0f} steps a second"
    if s["compile_seconds"] > 0.1:
        trained += f", after {s['compile_seconds']:.1f} s to get the machine code"
    error = f" +/- {s['greedy_standard_error']:.2g}" if s["greedy_standard_error"] else ""
    rows = {
        "Environment": f"{s['env']}{twin}, gamma {s['gamma']:g}, seed {s['seed']}",
        "Components": f"{s['discretizer']}, {s['estimator']}, {s['improver']}",
        "Trained": trained,
    }
    if s["max_steps"]:
        rows["Time limit"] = (
            f"{s['max_steps']:,} steps, hit by {s['truncated_episodes']:,} training and "
            f"{s['greedy_truncated']:,} greedy episodes"
        )
    if s["greedy_episodes"]:
        rows["Greedy return"] = (
            f"{s['greedy_return']:.6g}{error} over {s['greedy_episodes']:,} episodes"
        )
    if "exact_return" in s:
        rows["Exact return"] = f"{s['exact_return']:.6g}, the greedy policy's expectation"
    if "optimal_return" in s:
        bound = ", an upper bound: that of a policy which knows the time left"
        rows["Optimal return"] = f"{s['optimal_return']:.6g}{bound if s['max_steps'] else ''}"
    known = {"exact_return", "optimal_return", "discount_gap"} <= s.keys()
    if known and (gap := s["optimal_return"] - s["exact_return"]) > 1e-9:
        perfect = f"a policy that is perfect at this discount falls {s['discount_gap']:.3g} short"
        rows["Gap"] = f"{gap:.3g}; {perfect}"
    notes = [*s["notes"], *filter(None, [s.get("exact_note")])]
    return "\n".join([*(f"{name:16}{text}" for name, text in rows.items()), *notes])
