"""The pages of a rule and of a comparison."""

from typing import Any

import numpy as np

from ...rules import Comparison, Rule
from .rendering import Header, Tile, counted, dotted, figure, render, rounded

PER = {"episode": "an episode", "step": "a step"}


def rule_page(rule: Rule, name: str | None) -> str:
    """The rule's lines, its score, and what it loses against its teacher if it had one."""
    score, against = rule.score, rule.against_teacher
    kind = "The fitted rule" if rule.leaves is None else f"A rule of {counted(rule.leaves, 'case')}"
    tiles = [("The rule", figure(score.mean, 4), _interval(score.low, score.high))]
    if against:
        tiles.append(("What it imitates", figure(against.baseline_mean, 4), "On the same seeds"))
    header = Header(
        f"{kind} earns {figure(score.mean, 4)} {PER[score.unit]}.",
        "That was measured on seeds that played no part in finding it. "
        + (loss_in_words(against, "the policy that it imitates") if against else ""),
        [*tiles, ("Steps spent", f"{rule.steps:,}", "To find and to score it")],
        ["The search was interrupted, so a better rule may exist."] * rule.interrupted,
    )
    data = {"gains": _histogram(against)} if against else {}
    return render("rule.html", dotted("A rule", name), header, rule=rule, data=data)


def comparison_page(comparison: Comparison) -> str:
    """Which policy is better, by how much, and how sure that is."""
    (first, second), per = comparison.names, PER[comparison.unit]
    gain, gains = comparison.gain, comparison.returns - comparison.baseline_returns
    if comparison.low > 0 or comparison.high < 0:
        winner, loser = (first, second) if gain > 0 else (second, first)
        winner = "The " + winner[4:] if winner.startswith("the ") else winner
        headline = f"{winner} beats {loser} by {figure(abs(gain), 3)} {per}."
    else:
        headline = f"No {'clear ' * bool(gains.any())}difference between {first} and {second}."
    detail = (
        f"On {counted(len(gains), 'seed')}, {first} did better on {(gains > 0).sum():,}, worse on "
        f"{(gains < 0).sum():,}, and the same on {(gains == 0).sum():,}."
    )
    tiles: list[Tile] = [
        (first, figure(comparison.mean, 4), f"Earned {per}"),
        (second, figure(comparison.baseline_mean, 4), f"Earned {per}"),
        ("Gain", figure(gain, 3), _interval(comparison.low, comparison.high)),
    ]
    if shares := comparison.percent:
        tiles.append(("Gain in percent", f"{figure(shares[0], 3)}%", _interval(*shares[1:])))
    data = {"gains": _histogram(comparison)}
    return render(
        "rule.html", "A comparison", Header(headline, detail, tiles), rule=None, data=data
    )


def loss_in_words(against: Comparison, teacher: str) -> str:
    """What is lost by following a rule in place of its teacher."""
    played = (
        f"On the same seeds, the rule averaged {figure(against.mean, 4)} {PER[against.unit]} and "
        f"{teacher} {figure(against.baseline_mean, 4)}."
    )
    if against.low > 0:
        return f"{played} So the rule does better."
    loss = figure(-against.gain, 3) if against.high < 0 else "nothing measurable"
    interval = f" ({_interval(-against.high, -against.low)})" * (against.low < against.high)
    return f"{played} So the rule loses {loss}{interval}."


def _interval(low: float, high: float) -> str:
    return f"95% interval: {figure(low, 4)} to {figure(high, 4)}"


def _histogram(comparison: Comparison) -> dict[str, Any]:
    gains = comparison.returns - comparison.baseline_returns
    counts, edges = np.histogram(gains, int(np.clip(np.sqrt(2 * len(gains)), 8, 40)) | 1)
    return {
        "x": list(map(rounded, (edges[:-1] + edges[1:]) / 2)),
        "y": counts.tolist(),
        "width": rounded(edges[1] - edges[0]),
        "unit": comparison.unit,
        "names": comparison.names,
    }
