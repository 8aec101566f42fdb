"""What a page says first."""

import math
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from ...agents import MonteCarloAgent
from ...agents.export.verdicts import lack_of_basis
from ..studies.plans import usual_threshold
from .rendering import counted, figure

if TYPE_CHECKING:
    from pandas import DataFrame

Figure = tuple[str, str, str]
"""A label, a value and a remark."""


@attrs.frozen
class Verdict:
    headline: str
    detail: str
    figures: list[Figure]
    cautions: list[str]


def verdict_on(
    agent: MonteCarloAgent, summary: dict[str, Any], table: "DataFrame", planned: int
) -> Verdict:
    headline, detail, figures = _score(summary)
    earned = summary.get("exact_return", summary["greedy_return"])
    threshold = None if "optimal_return" in summary else usual_threshold(agent)
    if earned is not None and threshold is not None:
        enough = "enough" if earned >= threshold else "too little"
        headline = f"{headline[:-1]}, {enough} to count as solved."
        figures.append(("Counts as solved", figure(threshold), "The environment's threshold"))
    if not agent.episodes and not len(table):
        headline = "This agent has not been trained."
    if len(table) and not lack_of_basis(agent):
        sure = table["verdict"] == "sure"
        share = table["visits"][sure].sum() / max(1, table["visits"].sum())
        remark = f"They take {math.floor(100 * share)}% of the visits" if sure.any() else "None yet"
        figures.append(("Sure decisions", f"{sure.sum():,} of {len(table):,}", remark))
    figures.append(
        ("Episodes trained", f"{agent.episodes:,}", counted(agent.history.steps, "step"))
    )
    cautions = []
    if agent.episodes < planned:
        cautions.append(
            f"The run is unfinished: it has {agent.episodes:,} of {planned:,} episodes."
        )
    if summary.get("exact_note"):
        cautions.append(summary["exact_note"])
    return Verdict(headline, detail, figures, cautions + summary["notes"])


def _score(summary: dict[str, Any]) -> tuple[str, str, list[Figure]]:
    if summary["greedy_return"] is None:
        detail = "There is no environment that it could be tried in. What it has learned is below."
        return "This policy has not been scored.", detail, []
    played, cut = counted(summary["greedy_episodes"], "episode"), summary["greedy_truncated"]
    limit = f" The time limit ended {cut:,} of {played} played." if cut else ""
    if (earned := summary.get("exact_return")) is None:
        earned, error = summary["greedy_return"], summary["greedy_standard_error"]
        digits = int(np.clip(np.log10(abs(earned) / error or 1) + 1, 2, 4)) if error else 4
        remark = f"Standard error {figure(error, 2)}"
        return (
            f"The policy earns {'about ' if error else ''}{figure(earned, digits)} an episode.",
            f"That is its mean return over {played} without exploring.{limit}",
            [("Greedy return", figure(earned), remark)],
        )
    figures = [("Greedy return", figure(earned), "Its exact expectation")]
    exactly = "The return is worked out exactly, from the environment's model."
    if (best := summary.get("optimal_return")) is None:
        return f"The policy earns {figure(earned, 4)} an episode.", exactly + limit, figures
    figures.append(("Best possible", figure(best), "An upper bound"))
    if (gap := best - earned) <= 1e-9 * max(abs(best), abs(earned)):
        headline = f"The policy is optimal: it earns {figure(earned, 4)} an episode."
        return headline, exactly + limit, figures
    if (unavoidable := summary.get("discount_gap", 0)) > 0.01 * gap:
        exactly += (
            f" A policy that is perfect at this discount falls {figure(unavoidable, 2)} short."
        )
    headline = (
        f"The policy earns {figure(earned, 4)} an episode, {figure(gap, 3)} short of the best."
    )
    return headline, exactly + limit, figures
