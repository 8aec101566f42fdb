"""`evaluate_policy`: estimates a policy's value from a log, with a confidence interval."""

import numpy as np
import pandas as pd

from ..core import Discretizer, Spec
from .aggregation import StateAggregation
from .estimator import CONFOUNDED, LOWER, UPPER, OffPolicyEstimator
from .intervals import standard_error
from .log import Log
from .policies import Policy, Progress, target_probabilities
from .results import Estimate, MethodEstimate
from .settings import EvaluationSettings, Truncation


def evaluate_policy(
    log: Log,
    policy: Policy,
    gamma: float = 1.0,
    bounds: tuple[float, float] | None = None,
    *,
    confidence: float = 0.95,
    discretizer: Discretizer | Spec | None = None,
    truncation: Truncation | None = None,
    unconfounded: bool = False,
    progress: Progress | None = None,
) -> Estimate:
    """Estimates the mean return that `policy` would earn where the log was made.

    The value is that of a model fitted to the log, which varies least. States that hide something
    bias it, so where it falls outside the interval it moves towards the weighted estimates.

    The interval never trusts the model. It is a score interval around the doubly robust estimate,
    which allows for a rare episode at either bound with a heavy weight. That needs an effective
    sample size of 50, a mean weight that agrees with 1, and at most 2% of the policy's episodes
    outside the log. Otherwise it is a betting bound, which holds for any weights and any size.

    Args:
        log: from `read_log`.
        policy: an agent, which acts as `act` does; a table, as a DataFrame or a file; or a function
            from an observation to an action, a dictionary of probabilities, or a list of them in
            the order of `log.actions`. The function gets `action_mask=` if it takes one.
        gamma: the discount.
        bounds: the least and the greatest return that any episode could have. Without them the
            interval assumes that none lies far outside the logged ones.
        confidence: the interval's confidence level.
        discretizer: groups the observations for the fitted model, as an object or a spec. The
            policy always sees them whole. By default, continuous columns get quantile bins.
        truncation: "terminal" counts a truncated episode as over, and "bootstrap" as unfinished.
            By default it is over only if gamma is 1 and no episode is longer.
        unconfounded: for a log without probabilities, vouches that the choices rested on nothing
            but the logged states. Otherwise the interval assumes nothing of them, and is wide.
        progress: called with (done, total) while the policy is queried on the log's observations.

    Returns:
        The value with its interval, each method's estimate, and what they rest on.

    Raises:
        InputError: an argument is out of range, a logged return lies outside `bounds`, or the
            policy does not fit the log's observations and actions.
    """
    settings = EvaluationSettings(log, gamma, bounds, confidence, truncation, unconfounded)
    aggregation = StateAggregation(log, log.steps, discretizer)
    target = target_probabilities(log, policy, progress)
    risk, notes = (1 - settings.confidence) / 2, settings.notes()
    with np.errstate(all="ignore"):
        estimator = OffPolicyEstimator(settings, log.steps, aggregation.states_by_mask, target)
        low, high = (estimator.bound(side, risk) for side in (LOWER, UPPER))
        estimates, reason = _estimates(estimator, risk), estimator.why_not_normal
        unbiased = estimates["weighted" if reason else "doubly robust"].value
        value = _recommend(estimator.model_value, unbiased, low, high)
        if settings.may_be_confounded:
            if not reason:
                notes.append(f"If they did (say `unconfounded`), it is {low:.4g} to {high:.4g}.")
            low, high = (estimator.confounded_bound(side, risk) for side in (LOWER, UPPER))
            reason = CONFOUNDED
        low, high = sorted(map(float, (low, high)))
        return Estimate(
            value=min(max(value, low), high),
            low=low,
            high=high,
            confidence=settings.confidence,
            reason=reason,
            estimates=estimates,
            behaviour=float(estimator.returns.logged.mean()),
            episodes=log.episodes,
            effective_sample_size=estimator.weights.effective_sample_size,
            estimated_probabilities=settings.estimated_probabilities,
            departures=_departures(aggregation, estimator),
            notes=tuple(notes),
        )


def _estimates(estimator: OffPolicyEstimator, risk: float) -> dict[str, MethodEstimate]:
    """Each method's estimate. All but the model's are the mean of one term for each episode."""
    weights, returns, settings = estimator.weights, estimator.returns.logged, estimator.settings
    normalized = weights.relative / weights.relative.mean()
    weighted = (normalized * returns).mean()
    methods = {
        "ordinary": np.where(returns == 0, 0, weights.final * returns),
        "weighted": weighted + normalized * (returns - weighted),
        "per-decision": estimator.steps.returns(settings.gamma, weights.ratios),
        "doubly robust": estimator.doubly_robust,
    }
    estimates = {name: MethodEstimate(float(terms.mean())) for name, terms in methods.items()}
    if not (estimator.why_not_normal or settings.may_be_confounded):
        for name, terms in methods.items():
            low, high = (estimator.normal_bound(terms, side, risk) for side in (LOWER, UPPER))
            estimates[name] = MethodEstimate(float(terms.mean()), low, high, standard_error(terms))
    return estimates | {"fitted model": MethodEstimate(estimator.model_value)}


def _recommend(model: float, unbiased: float, low: float, high: float) -> float:
    """Returns the model's value, unless the interval shows it to be biased.

    The further outside it lies, the nearer the value moves from that end to the unbiased estimate.
    """
    if low <= model <= high:
        return model
    end, centre = np.clip([model, unbiased], low, high).tolist()
    if not abs(centre - end) > 0:
        return end
    return end + (centre - end) * min(1, abs((model - end) / (centre - end)))


def _departures(aggregation: StateAggregation, estimator: OffPolicyEstimator) -> pd.DataFrame:
    """The 1,000 likeliest states and actions that the policy takes and the log lacks."""
    rates, actions = estimator.departures, (*aggregation.log.actions, "(not in the log)")
    pairs = np.flatnonzero(rates)
    pairs = pairs[np.argsort(-rates.ravel()[pairs], kind="stable")[:1000]]
    states, taken = np.divmod(pairs, len(actions))
    # The estimator's states are parts of the aggregation's.
    whole_states = np.empty(len(rates), np.int64)
    whole_states[estimator.states] = aggregation.states
    return aggregation.table(
        whole_states[states],
        action=[actions[action] for action in taken],
        visits=estimator.behaviour.counts.sum(axis=1)[states],
        per_episode=rates[states, taken],
    )
