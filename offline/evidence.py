"""Everything that some episodes say about a policy, and the bounds that follow from it."""

import itertools
import math
from functools import cached_property

import attrs
import numpy as np
from scipy import sparse

from ..core.arrays import Floats, Ints
from .intervals import betting_bound, score_bound, standard_error
from .model import Outcomes
from .numbering import combined, numbered
from .question import Question
from .steps import Steps
from .weights import Habits, Weights

ENOUGH = 50
"""The effective sample size from which a mean is taken to be about normal."""
MOST_LOST = 0.02
"""The share of a policy's episodes that may leave the log before that no longer holds."""
CLEAR = 2.5
"""So many standard errors from 1, a mean weight is not there by chance."""


@attrs.frozen(eq=False, slots=False)
class Evidence:
    """Work under `np.errstate(all="ignore")`: weights may be 0, or overflow."""

    question: Question
    steps: Steps
    """With probabilities, logged or estimated."""
    states: Ints
    """Of each situation."""
    target: Floats
    """The policy's probabilities in each situation."""

    @classmethod
    def of(cls, question: Question, steps: Steps, states: Ints, target: Floats) -> "Evidence":
        """Missing probabilities are estimated as each action's share of its state's rows."""
        # The model tells apart the situations of a state in which the policy mostly differs.
        states = combined([states, numbered(target.argmax(axis=1))[0]], len(states))[0]
        evidence = cls(question, steps, states, target)
        if steps.probabilities is not None:
            return evidence
        shares = evidence.habits.chances.ravel()[evidence.habits.pairs]
        return attrs.evolve(evidence, steps=attrs.evolve(steps, probabilities=shares))

    @cached_property
    def shape(self) -> tuple[int, int]:
        return int(self.states.max()) + 1, self.target.shape[1]

    @cached_property
    def habits(self) -> Habits:
        return Habits.of(self.steps, self.states, self.shape)

    @cached_property
    def weights(self) -> Weights:
        return Weights.of(
            self.steps, self.habits, self.target, self.question.gamma, self.returns[0]
        )

    @cached_property
    def returns(self) -> tuple[Floats, Floats, Floats]:
        return self.question.returns(self.steps)

    def by_state(self, shares: Floats) -> Floats:
        """The sum of the policy's probabilities over each state's situations, by their `shares`."""
        places = (self.states, np.arange(len(self.states)))
        return sparse.csr_array((shares, places), (self.shape[0], len(self.states))) @ self.target

    @cached_property
    def modelled(self) -> tuple[float, Floats]:
        """The fitted model's value, and each episode's doubly robust term D(0), where

            D(t) = V(s(t)) + ratio(t) (reward(t) + gamma D(t + 1) - Q(s(t), a(t)))

        Q and V come from the other half of the episodes, so D is unbiased however wrong they are.
        """
        steps, target, gamma = self.steps, self.target, self.question.gamma
        folds = np.random.default_rng(0).permutation(steps.episodes) % 2
        outcomes = Outcomes.of(steps, self.states, self.shape, folds == 1)
        policy = self.by_state(np.bincount(steps.situations, minlength=len(target)).astype(float))
        policy /= np.maximum(policy.sum(axis=1, keepdims=True), 1e-300)
        halves = [outcomes.fitted(fold).sweeps(lambda q: policy, gamma) for fold in (0, 1)]
        terms, ratios, pairs = np.zeros(steps.episodes), self.weights.ratios, self.habits.pairs
        for width, rows in steps.slices(backwards=True):
            q, here, fold = np.stack(list(map(next, halves))), steps.situations[rows], folds[:width]
            if width < 2 * len(target):
                v = np.einsum("ra,ra->r", target[here], q[fold, self.states[here]])
            else:
                v = np.einsum("sa,fsa->sf", target, q[:, self.states]).ravel()[2 * here + fold]
            surprise = steps.rewards[rows] - q.ravel()[fold * q[0].size + pairs[rows]]
            terms[:width] = v + ratios[rows] * (surprise + gamma * terms[:width])
        sweeps = outcomes.fitted().sweeps(lambda q: policy, gamma)
        q = next(itertools.islice(sweeps, self.question.horizon - 1, None))
        starts = np.bincount(steps.situations[: steps.episodes], minlength=len(target))
        return float((self.by_state(starts / steps.episodes) * q).sum()), terms

    @cached_property
    def departures(self) -> Floats:
        """How often an episode of the policy takes each action that its state never shows."""
        return self.by_state(np.nan_to_num(self.weights.arrivals)) * (self.habits.counts == 0)

    @cached_property
    def barred(self) -> float:
        """The share of the policy's episodes that take an action which had no chance."""
        return min(1.0, max(float(self.departures[self.habits.never].sum()), self.weights.forced))

    @cached_property
    def lost(self) -> float:
        """The share of the policy's episodes for which no logged one stands."""
        # Actions that came up once stand for those that happened not to, as in Good and Turing.
        once = self.weights.by_pair[self.habits.counts == 1] / self.steps.episodes
        unmet = self.departures[~self.habits.never].sum() - once.sum() - 2 * np.linalg.norm(once)
        last = self.weights.last
        shortfall = 1 - last.mean()
        clear = shortfall > CLEAR * standard_error(last)
        return float(min(1, max(self.barred + max(unmet, 0), shortfall if clear else 0)))

    @cached_property
    def miscounted(self) -> bool:
        """Whether the weights average more than 1, which true probabilities do not allow."""
        last = self.weights.last
        return not last.mean() <= 1.05 and betting_bound(last, 1e-4) > 1.05

    @cached_property
    def obstacle(self) -> str | None:
        """Why the doubly robust terms cannot be trusted to show their own error, if so."""
        size, (returns, least, most) = self.weights.effective_sample_size, self.returns
        unbounded = self.question.bounds is None
        if self.miscounted:
            return (
                f"the weights average {self.weights.last.mean():.3g}, not 1, so the probabilities "
                "are not those with which the actions were chosen"
            )
        if self.barred > (1e-6 if unbounded else MOST_LOST):
            return (
                f"in about {share(self.barred)} of its episodes the policy takes an action that "
                "the log never shows in that state"
            )
        if not size >= ENOUGH:
            return f"the effective sample size is only {size:.1f}, and {ENOUGH} is needed"
        if not self.lost <= MOST_LOST:
            return f"the log has nothing like about {share(self.lost)} of the policy's episodes"
        if not (np.isfinite(least).all() and np.isfinite(most).all()):
            return f"{self.question.unfinished(self.steps).sum():,} episodes are unfinished"
        if unbounded and least.min() == most.max():
            return f"every logged return is {returns[0]:g}, which shows nothing of the rare others"
        fits = math.isfinite(standard_error(self.modelled[1]) + self.weights.heavy)
        return None if fits else "the weighted returns fit no float"

    def bound(self, side: int, risk: float, gain: bool = False) -> float:
        """The lower (-1) or upper (1) bound on the value, or on its `gain` over the behaviour's."""
        if self.obstacle:
            return self.sure_bound(self.weights.last * (not self.miscounted), side, risk, gain)
        return self.usual_bound(self.modelled[1], side, risk, gain)

    def usual_bound(self, terms: Floats, side: int, risk: float, gain: bool = False) -> float:
        """From terms whose mean is the logged return under the policy, if there is no obstacle."""
        returns, least, most = self.returns
        low, high = self.question.bounds or (least.min(), most.max())
        ours, theirs = (least, most) if side < 0 else (most, least)
        terms = terms + self.weights.last * (ours - returns)
        # An outcome that the log lacks would count by the weight of its state and action or, if it
        # depends on what the states hide, by that of its episode.
        value, worst = np.clip(terms.mean(), low, high), low if side < 0 else high
        shock = np.nanmax(
            abs(self.weights.returns - worst) * (self.weights.by_pair - gain),
            initial=abs(value - worst) * (self.weights.heavy - gain),
        )
        if gain:  # Or the behaviour may have a rare windfall, where the policy does not go.
            terms, shock = terms - theirs, max(shock, abs(low + high - worst - value))
        found = -side * score_bound(-side * terms, shock, risk) + side * self.lost * (high - low)
        return found if gain or not self.question.bounds else min(max(found, low), high)

    def blind_bound(self, side: int, risk: float, gain: bool = False) -> float:
        """One that holds whatever the probabilities were, since none was above 1."""
        certain = attrs.evolve(self.steps, probabilities=np.ones(len(self.steps.rewards)))
        return self.sure_bound(attrs.evolve(self, steps=certain).weights.last, side, risk, gain)

    def sure_bound(self, weights: Floats, side: int, risk: float, gain: bool = False) -> float:
        """The same from any weights that are not too large. It needs bounds, and nothing else."""
        if self.question.bounds is None:
            return side * math.inf
        if gain:
            theirs = self.sure_bound(np.ones(len(weights)), -side, risk / 2)
            return self.sure_bound(weights, side, risk / 2) - theirs
        (low, high), (_, least, most) = self.question.bounds, self.returns
        if side < 0:
            return min(low + betting_bound(weights * (least - low), risk), high)
        return max(high - betting_bound(weights * (high - most), risk), low)


def share(part: float) -> str:
    return f"{part:.0%}" if part >= 0.02 else f"{100 * part:.1g}%"
