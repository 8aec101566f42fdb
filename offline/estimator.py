"""Estimates a target policy's value from logged episodes, and bounds it."""

import math
from functools import cached_property

import attrs
import numpy as np
from scipy import sparse

from ..core import Floats, Ints
from ..core.returns import discounted_return
from ..support.tabular.columns import factorize, factorize_rows
from .fitted_model import FittedModel, LoggedTransitions
from .intervals import betting_bound, score_bound, standard_error
from .packed_steps import PackedSteps
from .settings import EvaluationSettings
from .weights import BehaviourPolicy, ImportanceWeights

LOWER, UPPER = -1, 1
"""The sides of an interval."""
MIN_SAMPLE_SIZE = 50
"""The effective sample size from which a mean is taken to be about normal."""
MAX_UNCOVERED = 0.02
"""The largest share of a policy's episodes that may lie outside the log, for a normal bound."""
SIGNIFICANT = 2.5
"""The number of standard errors below 1 at which a mean weight is significantly low."""
CONFOUNDED = "the log has no probabilities, and whoever chose may have known more than it shows"


class OffPolicyEstimator:
    """Off-policy estimates and confidence bounds for one target policy.

    Use it under `np.errstate(all="ignore")`: weights may be 0, or overflow. In its bounds, `side`
    is `LOWER` or `UPPER`, `risk` is the probability that the bound is wrong, and `gain` asks for a
    bound on the policy's value less the behaviour's.

    Args:
        settings: which return is estimated.
        steps: the logged steps. If they have no probabilities, each action's is estimated as its
            share of its state's rows.
        states: the state of each context.
        target: the policy's probabilities, `[context, action]`.
    """

    def __init__(
        self, settings: EvaluationSettings, steps: PackedSteps, states: Ints, target: Floats
    ) -> None:
        # The model tells apart the contexts of a state in which the policy mostly differs.
        states = factorize_rows([states, factorize(target.argmax(axis=1)).codes], len(states)).codes
        self.behaviour = BehaviourPolicy(steps, states, (int(states.max()) + 1, target.shape[1]))
        self.settings, self.steps, self.states, self.target = settings, steps, states, target
        self.returns = settings.returns(steps)
        self.weights = ImportanceWeights(self.behaviour, target, self.returns.logged)
        # The half, 0 or 1, to which each episode belongs.
        self._folds = np.random.default_rng(0).permutation(steps.episodes) % 2

    @cached_property
    def model_value(self) -> float:
        """The policy's value in the fitted model, from the logged starts."""
        q = FittedModel(self._transitions).action_values(lambda _: self._state_policy)
        episodes = self.steps.episodes
        starts = np.bincount(self.steps.contexts[:episodes], minlength=len(self.target))
        return float((self._by_state(starts / episodes) * q).sum())

    @cached_property
    def doubly_robust(self) -> Floats:
        """Each episode's term D(0), where

            D(t) = V(s(t)) + ratio(t) (reward(t) + gamma D(t + 1) - Q(s(t), a(t)))

        Q and V come from the other half of the episodes, so D is unbiased however wrong they are.
        """
        steps, target, gamma = self.steps, self.target, self.settings.gamma
        models = [FittedModel(self._transitions, without_fold=fold) for fold in (0, 1)]
        backups = [model.backups(lambda _: self._state_policy) for model in models]
        d = np.zeros(steps.episodes)
        for size, rows in reversed(steps.batches):
            q, folds = np.stack(list(map(next, backups))), self._folds[:size]
            contexts = steps.contexts[rows]
            if size < 2 * len(target):  # By row or by context, whichever is less work.
                v = np.einsum("ra,ra->r", target[contexts], q[folds, self.states[contexts]])
            else:
                v = np.einsum("sa,fsa->sf", target, q[:, self.states]).ravel()[2 * contexts + folds]
            g = discounted_return(steps.rewards[rows], gamma, d[:size])  # pyright: ignore
            taken = q.ravel()[folds * q[0].size + self.behaviour.pairs[rows]]
            d[:size] = v + self.weights.ratios[rows] * (g - taken)
        return d

    @cached_property
    def departures(self) -> Floats:
        """`[state, action]`: how often per episode the policy takes a pair that the log lacks."""
        return self._by_state(np.nan_to_num(self.weights.occupancy)) * (self.behaviour.counts == 0)

    @cached_property
    def unsupported_share(self) -> float:
        """The share of the policy's episodes with an action of behaviour probability 0."""
        unsupported = float(self.departures[self.behaviour.unsupported].sum())
        return min(1.0, max(unsupported, self.weights.overruled))

    @cached_property
    def uncovered_share(self) -> float:
        """The share of the policy's episodes that no logged episode represents."""
        # As in Good-Turing estimation, pairs seen once represent those unseen by chance.
        once = self.weights.pair_weights[self.behaviour.counts == 1] / self.steps.episodes
        unmet = self.departures[~self.behaviour.unsupported].sum()
        unmet = unmet - once.sum() - 2 * np.linalg.norm(once)
        shortfall = 1 - self.weights.final.mean()
        significant = shortfall > SIGNIFICANT * standard_error(self.weights.final)
        share = max(self.unsupported_share + max(unmet, 0), shortfall if significant else 0)
        return float(min(1, share))

    @cached_property
    def has_false_probabilities(self) -> bool:
        """Whether the weights average more than 1, which true probabilities do not allow."""
        weights = self.weights.final
        return not weights.mean() <= 1.05 and betting_bound(weights, 1e-4) > 1.05

    @cached_property
    def why_not_normal(self) -> str | None:
        """Why a normal approximation to the doubly robust mean is unsafe; None if it is safe."""
        size, (returns, least, most) = self.weights.effective_sample_size, self.returns
        unbounded = self.settings.bounds is None
        if self.has_false_probabilities:
            return (
                f"the weights average {self.weights.final.mean():.3g}, not 1, so the probabilities "
                "are not those with which the actions were chosen"
            )
        if self.unsupported_share > (1e-6 if unbounded else MAX_UNCOVERED):
            return (
                f"in about {_percent(self.unsupported_share)} of its episodes the policy takes an "
                "action that the log never shows in that state"
            )
        if not size >= MIN_SAMPLE_SIZE:
            return f"the effective sample size is only {size:.1f}, and {MIN_SAMPLE_SIZE} is needed"
        if not (uncovered := self.uncovered_share) <= MAX_UNCOVERED:
            return f"the log has nothing like about {_percent(uncovered)} of the policy's episodes"
        if not (np.isfinite(least).all() and np.isfinite(most).all()):
            return f"{self.settings.unfinished(self.steps).sum():,} episodes are unfinished"
        if unbounded and least.min() == most.max():
            return f"every logged return is {returns[0]:g}, which shows nothing of the rare others"
        fits = math.isfinite(standard_error(self.doubly_robust) + self.weights.heavy_weight)
        return None if fits else "the weighted returns fit no float"

    def bound(self, side: int, risk: float, gain: bool = False) -> float:
        """The `normal_bound` of the doubly robust terms if it can be trusted, else an exact one."""
        if self.why_not_normal:
            weights = self.weights.final * (not self.has_false_probabilities)
            return self._exact_bound(weights, side, risk, gain)
        return self.normal_bound(self.doubly_robust, side, risk, gain)

    def normal_bound(self, terms: Floats, side: int, risk: float, gain: bool = False) -> float:
        """A `score_bound`, from one term an episode, whose mean is the policy's logged return."""
        weights, (returns, least, most) = self.weights, self.returns
        low, high = self.settings.bounds or (least.min(), most.max())
        for_target, for_behaviour = (least, most) if side == LOWER else (most, least)
        terms = terms + weights.final * (for_target - returns)
        # An outcome that the log lacks would count by the weight of its state and action or, if it
        # depends on what the states hide, by that of its episode.
        value, worst = np.clip(terms.mean(), low, high), low if side == LOWER else high
        outlier = np.nanmax(
            abs(weights.pair_returns - worst) * (weights.pair_weights - gain),
            initial=abs(value - worst) * (weights.heavy_weight - gain),
        )
        if gain:  # Or the behaviour may have a rare windfall, where the policy does not go.
            terms, outlier = terms - for_behaviour, max(outlier, abs(low + high - worst - value))
        bound = -side * score_bound(-side * terms, outlier, risk)
        bound += side * self.uncovered_share * (high - low)
        return bound if gain or not self.settings.bounds else min(max(bound, low), high)

    def confounded_bound(self, side: int, risk: float, gain: bool = False) -> float:
        """A bound that holds whatever the behaviour's probabilities were, by taking all as 1."""
        certain = attrs.evolve(self.steps, probabilities=np.ones(len(self.steps.rewards)))
        behaviour = BehaviourPolicy(certain, self.states, self.behaviour.counts.shape)
        weights = ImportanceWeights(behaviour, self.target, self.returns.logged)
        return self._exact_bound(weights.final, side, risk, gain)

    def _exact_bound(self, weights: Floats, side: int, risk: float, gain: bool = False) -> float:
        """A `betting_bound`. It needs bounds, and weights no larger than the true ones."""
        if self.settings.bounds is None:
            return side * math.inf
        if gain:
            behaviour = self._exact_bound(np.ones(len(weights)), -side, risk / 2)
            return self._exact_bound(weights, side, risk / 2) - behaviour
        (low, high), (_, least, most) = self.settings.bounds, self.returns
        if side == LOWER:
            return min(low + betting_bound(weights * (least - low), risk), high)
        return max(high - betting_bound(weights * (high - most), risk), low)

    @cached_property
    def _transitions(self) -> LoggedTransitions:
        return LoggedTransitions(self.settings, self.behaviour, self._folds)

    @cached_property
    def _state_policy(self) -> Floats:
        """The target policy by state: the mean over the state's logged rows."""
        visits = np.bincount(self.steps.contexts, minlength=len(self.target))
        policy = self._by_state(visits.astype(float))
        return policy / np.maximum(policy.sum(axis=1, keepdims=True), 1e-300)

    def _by_state(self, weights: Floats) -> Floats:
        """Sums the policy's probabilities over each state's contexts, with a weight for each."""
        places = (self.states, np.arange(len(self.states)))
        return sparse.csr_array((weights, places)) @ self.target


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.02 else f"{100 * share:.1g}%"
