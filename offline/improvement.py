"""`improve`: proposes a policy from half of a log, and tests it once on the other half."""

from functools import partial

import numpy as np
import pandas as pd

from ..core import Discretizer, Spec, integer
from .aggregation import StateAggregation
from .estimator import CONFOUNDED, LOWER, MIN_SAMPLE_SIZE, OffPolicyEstimator
from .log import Log
from .packed_steps import PackedSteps
from .policies import Progress
from .proposal import TEMPERATURES, Proposer
from .proposed_policy import TablePolicy
from .results import Improvement
from .settings import EvaluationSettings, Truncation

SAMPLE_SIZE_MARGIN = 2.5
"""A candidate needs this multiple of the minimum effective sample size, as the test's varies."""
GAIN_MARGIN = 0.2
"""A candidate's lower bound must exceed this share of its estimated gain, for the same reason."""


def improve(
    log: Log,
    gamma: float = 1.0,
    bounds: tuple[float, float] | None = None,
    *,
    confidence: float = 0.95,
    discretizer: Discretizer | Spec | None = None,
    truncation: Truncation | None = None,
    unconfounded: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> Improvement:
    """Looks for a policy that beats the logged behaviour with this `confidence`.

    It fits a model to a random half of the log, and shifts probability from the worst actions to
    the one with the best cautious estimate, while the effective sample size stays large enough for
    a test. It tests that one proposal on the other half, with the bounds of `evaluate_policy`.

    Args:
        log, gamma, bounds, confidence, truncation, unconfounded: as for `evaluate_policy`.
        discretizer: groups the observations into the states of the new policy.
        seed: for the random split. Each further try, with another seed or discretizer, is a further
            chance of accepting a policy that is no better.
        progress: called with (done, total) while candidates are compared.

    Returns:
        The test's result and, if the gain's lower bound is above 0, the policy.

    Raises:
        InputError: an argument is out of range, or a logged return lies outside `bounds`.
    """
    settings = EvaluationSettings(log, gamma, bounds, confidence, truncation, unconfounded)
    risk, notes = 1 - settings.confidence, settings.notes()
    result = partial(
        Improvement,
        confidence=settings.confidence,
        estimated_probabilities=settings.estimated_probabilities,
        behaviour=float(settings.returns(log.steps).logged.mean()),
    )
    held_out = np.random.default_rng(integer("seed", seed)).permutation(log.episodes) % 2 == 1
    if not held_out.any():
        return result(reason="one episode cannot be halved", notes=tuple(notes))
    training, testing = log.steps.select(~held_out), log.steps.select(held_out)

    with np.errstate(all="ignore"):
        proposer = Proposer(settings, training, StateAggregation(log, training, discretizer))
        policy = _choose_candidate(settings, training, proposer, progress)
        if policy is None:
            reason = "in no state does one action seem better than another"
            return result(reason=reason, notes=tuple(notes))
        test = _estimator(settings, testing, policy)
        low, reason = test.bound(LOWER, risk, gain=True), test.why_not_normal
        value = test.model_value if reason else test.doubly_robust.mean()
        if settings.may_be_confounded:
            if low > 0:
                notes.append(f"If they did (say `unconfounded`), the gain is {low:.4g} or more.")
            low, reason = test.confounded_bound(LOWER, risk, gain=True), CONFOUNDED
        accepted = bool(low > 0)
        reason = reason or "the test cannot tell the proposal's gain from luck"
        return result(
            policy=policy if accepted else None,
            gain=float(max(value - test.returns.logged.mean(), low)),
            low=float(low),
            reason=None if accepted else reason,
            tested=testing.episodes,
            effective_sample_size=test.weights.effective_sample_size,
            changes=proposer.changes(policy) if accepted else pd.DataFrame(),
            notes=tuple(notes),
        )


def _estimator(
    settings: EvaluationSettings, steps: PackedSteps, policy: TablePolicy
) -> OffPolicyEstimator:
    states = policy.aggregation.states_by_mask
    return OffPolicyEstimator(settings, steps, states, policy.by_context())


def _choose_candidate(
    settings: EvaluationSettings, steps: PackedSteps, proposer: Proposer, progress: Progress | None
) -> TablePolicy | None:
    """Returns the boldest candidate likely to pass the test, or else that with the best bound."""
    best = policy = None
    needed = SAMPLE_SIZE_MARGIN * min(MIN_SAMPLE_SIZE, steps.episodes / 4)
    for done, policy in enumerate(proposer.candidates()):
        if progress:
            progress(done, len(TEMPERATURES))
        trial = _estimator(settings, steps, policy)
        if trial.weights.effective_sample_size < needed:
            continue
        low = trial.bound(LOWER, 1 - settings.confidence, gain=True)
        if low > GAIN_MARGIN * max(trial.model_value - trial.returns.logged.mean(), 0):
            return policy
        if not best or low > best[0]:
            best = low, policy
    return best[1] if best else policy
