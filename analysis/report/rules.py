"""The pages of a rule and of a comparison."""

from typing import Any

import attrs
import numpy as np

from ...agents import MonteCarloAgent, readable
from ...agents.rollouts import FunctionPolicy
from ...core import Element, Floats
from ...rules import Comparison, Rule
from ...support.text import short
from .episodes import Played
from .rendering import (
    Header,
    Tile,
    counted,
    dotted,
    earnings,
    figure,
    interval,
    percent,
    render,
    rounded,
)

MAX_STATES = 20_000
"""The most states at which a rule is checked against its agent."""


def rule_page(rule: Rule, name: str) -> str:
    """The rule's lines, its score, and what it loses against its teacher if it had one."""
    score, against = rule.score, rule.against_teacher
    kind = f"A rule of {rule.leaves} cases" if (rule.leaves or 0) > 1 else "The rule"
    tiles = [("The rule", figure(score.mean, 4), interval(score.low, score.high))]
    if against:
        tiles.append(("What it imitates", figure(against.baseline_mean, 4), "In the same test"))
    header = Header(
        f"{kind} earns {earnings(score.mean, score.unit)}.",
        "That was measured in fresh tests, which played no part in finding it. "
        + (_loss_in_words(against, "the policy that it imitates") if against else ""),
        [*tiles, ("Steps spent", f"{rule.steps:,}", "To find and to score it")],
        ["The search was interrupted, so a better rule may exist."] * rule.interrupted,
    )
    spaces = rule.spaces
    observations = [spaces.observation.unflatten(np.array(row)) for row in rule.examples]
    chosen = [_action_in_words(rule, rule.act(observation)) for observation in observations]
    return render(
        "rule.html",
        dotted(rule.problem, "a rule", name),
        header,
        rule=rule,
        parts=zip(spaces.action_axis_names, spaces.bounds, spaces.action.discrete, strict=True),
        decisions=[[*map(short, row), x] for row, x in zip(rule.examples, chosen, strict=True)],
        working=observations and rule.explain(observations[len(observations) // 2]),
        comparison=against,
        data={"gains": _histogram(against)} if against else {},
    )


def _action_in_words(rule: Rule, action: Element) -> str:
    names = rule.spaces.action_names
    return names[rule.spaces.numbered.number(action)] if names else short(action)


def comparison_page(comparison: Comparison) -> str:
    """Which policy is better, by how much, and how sure that is. The better one comes first."""
    comparison = comparison if comparison.gain >= 0 else _reversed(comparison)
    (first, second), per = comparison.names, f"per {comparison.unit}"
    gain, gains = comparison.gain, comparison.returns - comparison.baseline_returns
    if comparison.low > 0:
        winner = "The " + first[4:] if first.startswith("the ") else first
        headline = f"{winner} beats {second} by {earnings(gain, comparison.unit, 3)}."
    else:
        headline = f"No {'clear ' * bool(gains.any())}difference between {first} and {second}."
    detail = f"Each played {counted(len(gains), 'time')}, with different luck."
    if comparison.paired:
        better, worse, same = (gains > 0).sum(), (gains < 0).sum(), (gains == 0).sum()
        record = f"did better in {better:,}, worse in {worse:,}, and the same in {same:,}"
        detail = f"Of {counted(len(gains), 'test')}, {first} {record}."
    tiles: list[Tile] = [
        (first, figure(comparison.mean, 4), f"Earned {per}"),
        (second, figure(comparison.baseline_mean, 4), f"Earned {per}"),
        (f"Lead of {first}", figure(gain, 3), interval(comparison.low, comparison.high)),
    ]
    if shares := comparison.percent:
        tiles.append(("Lead in percent", f"{figure(shares[0], 3)}%", interval(*shares[1:])))
    header, data = Header(headline, detail, tiles), {"gains": _histogram(comparison)}
    return render("rule.html", "A comparison", header, rule=None, comparison=comparison, data=data)


def beside_its_agent(
    rule: Rule, agent: MonteCarloAgent, states: Floats | None, episodes: list[Played]
) -> list[str]:
    """How often a rule differs from the agent that it imitates, and what it may lose.

    `states` are those of the policy table, if it lists single observations.
    """
    choose = FunctionPolicy(rule).chooser(agent.task.axes, agent.actions, nearest=True)
    steps = [step for episode in episodes if not episode.epsilon for step in episode.steps]
    differs = [choose(step.observation, step.legal) != step.action for step in steps]
    counts = [f"at {percent(sum(differs) / len(steps))} of {counted(len(steps), 'step')} in a test"]
    if states is not None and agent.task.axes.discrete.all() and len(states) <= MAX_STATES:
        found = readable.decisions_at(agent, states)
        other = np.sum([*map(choose, states, ~found.masked)] != found.actions)
        counts.insert(0, f"in {other:,} of the {counted(len(states), 'state')} in the table")
    remarks = [f"The rule and the agent choose differently {', and '.join(counts)}."]
    return remarks + [_loss_in_words(x, "the agent") for x in [rule.against_teacher] if x]


def _reversed(comparison: Comparison) -> Comparison:
    return attrs.evolve(
        comparison,
        returns=comparison.baseline_returns,
        baseline_returns=comparison.returns,
        names=comparison.names[::-1],
        texts=comparison.texts[::-1],
    )


def _loss_in_words(against: Comparison, teacher: str) -> str:
    """What is lost by following a rule in place of its teacher, and the most that may be."""
    ours, theirs = earnings(against.mean, against.unit), figure(against.baseline_mean, 4)
    played = f"In a test, the rule averaged {ours} and {teacher} {theirs}."
    if against.low > 0:
        return f"{played} So the rule does better."
    if against.low == against.high == 0:
        return f"{played} They scored alike every time."
    loss = f"loses about {figure(-against.gain, 3)}" if against.high < 0 else "may be as good"
    most = earnings(-against.low, against.unit, 3)
    return f"{played} So the rule {loss}, but it may lose as much as {most} (95% confidence)."


def _histogram(comparison: Comparison) -> dict[str, Any]:
    gains = comparison.returns - comparison.baseline_returns
    counts, edges = np.histogram(gains, int(np.clip(np.sqrt(2 * len(gains)), 8, 40)) | 1)
    return {
        "x": list(map(rounded, (edges[:-1] + edges[1:]) / 2)),
        "y": counts.tolist(),
        "width": rounded(edges[1] - edges[0]),
        "unit": comparison.unit,
    }
