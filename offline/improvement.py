"""Proposes a policy from half of a log, and tests it once on the other half."""

from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Floats
from ..core.validation import integer
from .evaluation import BLIND, remarks
from .evidence import ENOUGH, Evidence
from .log import Log
from .policies import Progress
from .proposal import CAUTIONS, Proposal, TablePolicy
from .question import Question
from .results import Improvement
from .states import States
from .steps import Steps

SPARE = 2.5
"""The effective sample size must be so many times enough, since the test's will differ."""
CUSHION = 0.2
"""The lower bound must keep so much of the gain, for the same reason."""
EVIDENCE = ["action", "instead_of", "before", "after", "advantage", "error", "tries", "tries_other"]


def improve(
    log: Log,
    gamma: float = 1.0,
    bounds: tuple[float, float] | None = None,
    *,
    confidence: float = 0.95,
    discretizer: Any = None,
    truncation: str | None = None,
    unconfounded: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> Improvement:
    """A policy that beats the logged behaviour with this `confidence`, if the log shows one.

    The arguments are those of `evaluate_policy`. `seed` halves the log. Each further try, with
    another seed or discretizer, is a further chance of accepting a policy that is no better.
    """
    question = Question.of(log, gamma, bounds, confidence, truncation, unconfounded)
    risk, notes = 1 - question.confidence, remarks(log, question)
    facts = {"confidence": question.confidence, "estimated_probabilities": question.estimated}
    facts |= {"behaviour": float(question.returns(log.steps)[0].mean())}
    tested = np.random.default_rng(integer("seed", seed)).permutation(log.episodes) % 2 == 1
    if not tested.any():
        return Improvement(**facts, reason="one episode cannot be halved", notes=tuple(notes))
    training, testing = log.steps.part(~tested), log.steps.part(tested)
    states = States.find(log, training, discretizer)

    with np.errstate(all="ignore"):
        proposal = Proposal.of(question, training, states)
        policy = _choose(question, training, states, proposal, progress)
        if policy is None:
            reason = "in no state does one action seem better than another"
            return Improvement(**facts, reason=reason, notes=tuple(notes))
        evidence = _evidence(question, testing, policy)
        low, reason = evidence.bound(-1, risk, gain=True), evidence.obstacle
        if question.blind:
            if low > 0:
                notes.append(f"If they did (say `unconfounded`), the gain is {low:.4g} or more.")
            low, reason = evidence.blind_bound(-1, risk, gain=True), BLIND
        value = evidence.modelled[0] if evidence.obstacle else evidence.modelled[1].mean()
        gain = max(float(value - evidence.returns[0].mean()), low)
        accepted, size = bool(low > 0), evidence.weights.effective_sample_size
    return Improvement(
        **facts,
        policy=policy if accepted else None,
        gain=float(gain),
        low=float(low),
        reason=None if accepted else reason or "the test cannot tell the proposal's gain from luck",
        tested=testing.episodes,
        effective_sample_size=size,
        changes=_changes(proposal, policy) if accepted else pd.DataFrame(),
        notes=tuple(notes),
    )


def _evidence(question: Question, steps: Steps, policy: TablePolicy) -> Evidence:
    return Evidence.of(question, steps, policy.states.with_masks, policy.in_log())


def _choose(
    question: Question, steps: Steps, states: States, proposal: Proposal, progress: Progress | None
) -> TablePolicy | None:
    """The boldest candidate that a test as large as `steps` could vouch for, or the surest."""
    best = policy = None
    for done, chances in enumerate(proposal.candidates()):
        if progress:
            progress(done, len(CAUTIONS))
        policy = TablePolicy(states, chances)
        evidence = _evidence(question, steps, policy)
        if evidence.weights.effective_sample_size < SPARE * min(ENOUGH, steps.episodes / 4):
            continue
        low = evidence.bound(-1, 1 - question.confidence, gain=True)
        if low > CUSHION * max(evidence.modelled[0] - evidence.returns[0].mean(), 0):
            return policy
        if not best or low > best[0]:
            best = low, policy
    return best[1] if best else policy


def _changes(proposal: Proposal, policy: TablePolicy) -> pd.DataFrame:
    """The states that changed, those that matter most first."""
    states, actions = policy.states, policy.states.log.actions
    values, errors, counts = proposal.values, proposal.errors, proposal.counts.astype(int)
    moved: Floats = policy.chances - proposal.usual
    changed = np.flatnonzero(moved.max(axis=1) > 1e-9)
    changed = changed[np.argsort(-((moved * values).sum(axis=1) * counts.sum(axis=1))[changed])]
    rows = [
        (
            *states.describe(state),
            actions[new],
            actions[old],
            proposal.usual[state, new],
            policy.chances[state, new],
            values[state, new] - values[state, old],
            np.hypot(errors[state, new], errors[state, old]),
            counts[state, new],
            counts[state, old],
        )
        for state, new, old in zip(
            changed, moved[changed].argmax(axis=1), moved[changed].argmin(axis=1), strict=True
        )
    ]
    return pd.DataFrame(rows, columns=states.headings(EVIDENCE))
