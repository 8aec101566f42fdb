"""The top of a run's page: how good the policy is, in plain words."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...agents import MonteCarloAgent
from ...conformance.exact import model_of
from ...core.capabilities import layout_of
from ..runs.summary import notes_of
from ..studies.jobs import default_threshold
from .rendering import Header, counted, earnings, figure, percent


def run_header(agent: MonteCarloAgent, summary: Mapping[str, Any]) -> Header:
    """Judge an agent from what `summarize` gave."""
    if summary["score"] is None:
        detail = "It could not be tried in an environment. What it has learned is below."
        header = Header("This policy has not been scored.", detail)
    elif summary["outcomes"]:
        header = _game_header(summary["outcomes"])
    else:
        header = _score_header(agent, summary)
    if not agent.table.counts.any():
        header.headline = "This agent has not been trained."
    header.warnings, header.notes = list(filter(None, [summary["warning"]])), notes_of(summary)
    return header


def _game_header(outcomes: Mapping[str, Mapping[str, int]]) -> Header:
    total, tiles = Counter(), []
    for name, seat in outcomes.items():
        total.update(seat)
        rest = f"Drew {_some(seat['draws'])}, and lost {_some(seat['losses'])}"
        tiles.append((f"As {name}", f"won {_some(seat['wins'])} of {sum(seat.values()):,}", rest))
    detail = f"It played from both sides, and drew {_some(total['draws'])}. "
    if total["unfinished"]:
        detail += f"A time limit stopped {counted(total['unfinished'], 'game')}. "
    if not total["losses"] and total.total() > 3:  # The rule of three, at 95%.
        detail += f"So few games cannot rule out that it loses up to 1 in {total.total() // 3:,}. "
    detail += "It learned by playing itself. "
    detail += "A strong opponent may find mistakes that a random one does not."
    record = f"won {_some(total['wins'])} and lost {_some(total['losses'])}"
    games = counted(total.total(), "game")
    return Header(f"Against a random player it {record} of {games}.", detail, tiles)


def _some(count: int) -> str:
    return f"{count:,}" if count else "none"


def _score_header(agent: MonteCarloAgent, summary: Mapping[str, Any]) -> Header:
    kind, success = agent.task.kind, _word_for_success(agent)
    score, best = summary.get("exact_return", summary["score"]), summary.get("optimal_return")
    random, constant = summary["random_score"], summary["constant_score"]
    threshold = default_threshold(agent)

    def shown(value: float) -> str:
        return percent(value) if success else figure(value, 4)

    judgement = _judgement(score, threshold, best)
    if not (judgement or summary["warning"]) and random is not None and score > random:
        judgement = "Better than chance"

    if "exact_return" in summary:
        basis, rate = "Exact, from the model", f"{success} {shown(score)} of the time"
    else:
        error = summary["greedy_standard_error" if kind.ends else "per_step_standard_error"]
        played = counted(count := summary["greedy_episodes"], kind.entry)
        rate = f"succeeded in {_some(round(score * count))} of {played}"
        basis = f"Over {played}" + (f", give or take {figure(2 * error, 2)}" if error else "")
    candidates = [
        ("This policy", score, basis),
        ("Acting at random", random, "Roughly"),
        ("One fixed action", constant, f"The best: {summary['constant_action']}"),
        ("Counts as solved", threshold, ""),
        ("Best possible", best, ""),
    ]
    tiles = [(label, shown(value), why) for label, value, why in candidates if value is not None]

    detail = ["The task never ends, so the long-run reward per step counts."] * (not kind.ends)
    if best is not None and judgement != "Optimal":
        detail.append(f"The best possible is {shown(best)}.")
    if threshold is None:
        detail.append("The best possible is not known.")
    if random is not None:
        detail.append(f"Acting at random gives about {shown(random)}.")
    if summary["greedy_truncated"] and kind.ends:
        detail.append(_time_limit_remark(agent, summary))
    lost = summary.get("discount_gap", 0)
    if best is not None and lost > 0.1 * (best - score) > 0 and shown(best - lost) != shown(best):
        discounts = f"The agent discounts later rewards (gamma {agent.task.gamma:g})"
        detail.append(f"{discounts}, so even perfect learning would give {shown(best - lost)}.")
    if not math.isclose(own := summary["own_return"], summary["greedy_return"]):
        detail.append(f"Before wrappers change the rewards, an episode earns {figure(own, 4)}.")
    does = rate if success else f"earns {earnings(score, kind.unit)}"
    headline = f"{judgement}: it {does}." if judgement else f"It {does}."
    return Header(headline, " ".join(detail), tiles)


def _judgement(score: float, threshold: float | None, best: float | None) -> str:
    if best is not None and math.isclose(score, best, rel_tol=1e-9, abs_tol=1e-12):
        return "Optimal"
    if threshold is None:
        return ""
    return "Solved" if score >= threshold else "Not yet solved"


def _word_for_success(agent: MonteCarloAgent) -> str | None:
    """A verb such as "succeeds", if every return is 0 or 1, so that their mean is a rate."""
    if not agent.task.kind.ends:
        return None
    if (model := model_of(agent.env)) is not None:
        all_or_nothing = ((model.rewards == 0) | ((model.rewards == 1) & model.ends)).all()
    else:
        all_or_nothing = np.array_equal(np.unique(agent.history.returns), [0, 1])
    word = "reaches the goal" if layout_of(agent.env) else "succeeds"
    return word if all_or_nothing else None


def _time_limit_remark(agent: MonteCarloAgent, summary: Mapping[str, Any]) -> str:
    """A sentence on episodes that hit the time limit. The returns show whether that is good."""
    history, cut, played = agent.history, summary["greedy_truncated"], summary["greedy_episodes"]
    ended, lasted = history.returns[~history.truncated], history.returns[history.truncated]
    typical = lasted.mean() if len(lasted) and cut < played else summary["greedy_return"]
    episodes = f"In {cut:,} of {counted(played, 'test episode')}"
    if len(ended) and typical > np.quantile(ended, 0.9):
        return f"{episodes} it kept going for the whole time allowed, which is the aim here."
    if len(ended) and typical < ended.mean():
        return f"{episodes} it ran out of time."
    return f"{episodes} it went on until the time limit." if len(ended) else ""
