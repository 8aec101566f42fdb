"""What a policy is worth, by the evidence of a log."""

from typing import Any

import numpy as np
import pandas as pd

from .evidence import Evidence
from .intervals import standard_error
from .log import Log
from .policies import Progress, ask
from .question import Question
from .results import Estimate, Figure
from .states import States

BLIND = "the log has no probabilities, and whoever chose may have known more than it shows"
ESTIMATED = (
    "The probabilities are estimated, as each action's share of its state's rows. The estimates "
    "are right only if the choices rested on nothing but those states, which no log can show."
)


def evaluate_policy(
    log: Log,
    policy: Any,
    gamma: float = 1.0,
    bounds: tuple[float, float] | None = None,
    *,
    confidence: float = 0.95,
    discretizer: Any = None,
    truncation: str | None = None,
    unconfounded: bool = False,
    progress: Progress | None = None,
) -> Estimate:
    """The mean return that `policy` would earn where the log was made, with an interval.

    Args:
        policy: an agent, which acts greedily; a function from an observation to an action or to
            probabilities (a dictionary, or a list in the order of `log.actions`); or a table, as
            a DataFrame or a file.
        gamma: the discount.
        bounds: the least and the greatest return that any episode could have. Without them the
            interval assumes that none lies far outside the logged ones.
        confidence: of the interval.
        discretizer: groups the observations for the fitted model, as an object or a spec. The
            policy always sees them whole. By default, continuous columns get quantile bins.
        truncation: "terminal" counts a truncated episode as over, and "bootstrap" as unfinished.
            By default it is over only if gamma is 1 and no episode is longer.
        unconfounded: for a log without probabilities, vouches that the choices rested on nothing
            but the logged states. Otherwise the interval assumes nothing of them, and is wide.
        progress: called with (done, total) while the policy is asked.
    """
    question = Question.of(log, gamma, bounds, confidence, truncation, unconfounded)
    states, risk = States.find(log, log.steps, discretizer), (1 - question.confidence) / 2
    target = ask(log, policy, progress)
    with np.errstate(all="ignore"):
        evidence = Evidence.of(question, log.steps, states.with_masks, target)
        low, high = (evidence.bound(side, risk) for side in (-1, 1))
        figures, notes = _figures(evidence, risk), remarks(log, question)
        value, reason = _recommended(evidence, figures, low, high), evidence.obstacle
        if question.blind:
            if not reason:
                notes.append(f"If they did (say `unconfounded`), it is {low:.4g} to {high:.4g}.")
            low, high = (evidence.blind_bound(side, risk) for side in (-1, 1))
            reason = BLIND
        low, high = sorted(map(float, (low, high)))
        return Estimate(
            value=min(max(value, low), high),
            low=low,
            high=high,
            confidence=question.confidence,
            reason=reason,
            estimates=figures,
            behaviour=float(evidence.returns[0].mean()),
            episodes=log.episodes,
            effective_sample_size=evidence.weights.effective_sample_size,
            estimated_probabilities=question.estimated,
            departures=_departures(log, states, evidence),
            notes=tuple(notes),
        )


def remarks(log: Log, question: Question) -> list[str]:
    """What a reader must know of any figure from this log."""
    steps, notes = log.steps, list(log.notes)
    unfinished = np.count_nonzero(question.unfinished(steps))
    if cut := np.count_nonzero(steps.truncated) - unfinished:
        notes.append(f"Returns count up to the time limit, which {cut:,} episodes met.")
    if unfinished:
        notes.append(
            f"{unfinished:,} episodes are unfinished. The interval allows for what they had yet "
            "to earn; of the other figures, only the fitted model counts it."
        )
    if question.bounds is None:
        notes.append(
            "With no bounds, returns far outside the logged ones are assumed not to occur."
        )
    return [*notes, ESTIMATED] if question.estimated else notes


def _figures(evidence: Evidence, risk: float) -> dict[str, Figure]:
    weights, returns, (model, robust) = evidence.weights, evidence.returns[0], evidence.modelled
    shares = weights.relative / weights.relative.mean()
    weighted = (shares * returns).mean()
    terms = {
        "ordinary": np.where(returns == 0, 0, weights.last * returns),
        "weighted": weighted + shares * (returns - weighted),
        "per-decision": weights.per_decision,
        "doubly robust": robust,
    }
    figures = {name: Figure(float(it.mean())) for name, it in terms.items()}
    if not (evidence.obstacle or evidence.question.blind):
        for name, it in terms.items():
            low, high = (evidence.usual_bound(it, side, risk) for side in (-1, 1))
            figures[name] = Figure(figures[name].value, low, high, standard_error(it))
    return figures | {"fitted model": Figure(model)}


def _recommended(evidence: Evidence, figures: dict[str, Figure], low: float, high: float) -> float:
    """The model's value, which varies least, unless the interval shows it to be biased.

    The further outside it lies, the nearer the value moves from that end to the unbiased estimate.
    """
    model = figures["fitted model"].value
    if low <= model <= high:
        return model
    other = figures["weighted" if evidence.obstacle else "doubly robust"].value
    end, centre = np.clip([model, other], low, high).tolist()
    if not abs(centre - end) > 0:
        return end
    return end + (centre - end) * min(1, abs((model - end) / (centre - end)))


def _departures(log: Log, states: States, evidence: Evidence) -> pd.DataFrame:
    """The likeliest pairs that the policy takes and the log lacks."""
    rates, examples = evidence.departures, np.empty(evidence.shape[0], np.int64)
    examples[evidence.states] = states.of
    pairs = np.flatnonzero(rates)
    pairs = pairs[np.argsort(-rates.ravel()[pairs], kind="stable")[:1000]]
    actions, visits = (*log.actions, "(not in the log)"), evidence.habits.counts.sum(axis=1)
    rows = [
        (*states.describe(int(examples[s])), actions[a], visits[s], rates[s, a])
        for s, a in zip(*np.divmod(pairs, rates.shape[1]), strict=True)
    ]
    return pd.DataFrame(rows, columns=states.headings(["action", "visits", "per_episode"]))
