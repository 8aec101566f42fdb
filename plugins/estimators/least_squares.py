"""Least squares: action values that are linear in features, refitted to all the steps so far."""

import math
from collections.abc import Mapping
from typing import ClassVar

import attrs
import numpy as np

from ...core import (
    Axes,
    Batch,
    Bools,
    ComponentError,
    Episode,
    Examples,
    Floats,
    InputError,
    Ints,
    Scalar,
    Spec,
    Table,
    Task,
    array_field,
    compilable,
    display_name,
    integer,
    number,
    validated_field,
)
from ...core.capabilities import has
from .experience import FINAL, GOES_ON, Experience
from .likely_actions import LikelyActions
from .regression import Design, Regression, cosines, first_priors, on_one_thread, ridge_fit
from .time_limits import discounts_under_limit

SEGMENT, DRAWS = 20, 64
FEWEST_PASSES, PASSES, SETTLED = 3, (25, 5), 0.03
"""A fit stops once the values move by this share of a one-step error. At the latest it stops after
so many passes, at a misfit of 0 and of 1: errors of the features grow with each pass."""
FIRST_FIT, FIRST_FIT_IF_INHERITED = 300, 10_000
FINAL_FITS = 3
"""To a whole log, since no later fit will refine the values."""
ROUND_NUMBERS = (1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12.5)
"""It refits just before the steps reach one of these, times a power of ten."""
MAX_FEATURES, MAX_NUMBERS = 4096, 40_000_000
CORRELATIONS = 0.02, 0.17
"""Between these correlations of successive one-step errors, the misfit goes from 0 to 1."""
LAM_IN_NOISE, LAM_ASTRAY = 0.3, 0.8
"""The share of `lam` that is used at a misfit of 0; and, at 1, after an action that is not best."""
CLEARLY_WORSE = 20
"""A return is always cut at an action that falls short of the best by so many one-step errors."""
NOISIER = 2
"""A state counts in full while its one-step errors are at most so many times their mean."""
MISFIT_LEAD, MOVED_LEAD = 0.5, 3
"""To replace a rule's action, another must lead by a standard error, plus these multiples of the
features' error and of how far the last fit moved the actions' values against each other."""


@compilable(strict=True)
@attrs.define(eq=False)
class LeastSquares:
    """Regresses lambda-returns on the discretizer's features (Sutton & Barto, chapter 9).

    It keeps its steps, and refits whenever their number has grown by about a quarter. A fit works
    out the returns from the present values and regresses on them, until they settle. The table
    then moves half way to the result. Like actions share what they learn: see `regression`.

    Sampled returns make up for what the features cannot represent, but they add noise. So the fit
    looks at its one-step errors. If successive ones are independent, they are noise: lambda is then
    low, and a return is cut at each exploring action, as in Watkins's Q(lambda). The more they are
    correlated, the nearer it comes to Peng's Q(`lam`), which never cuts.

    Args:
        lam: The highest share of the sampled return, against the next observation's fitted value.
        memory: How many of the latest steps it keeps. Very wide observations get fewer.
    """

    lam: float = validated_field(0.9, number, 0, 1)
    memory: int = validated_field(1_000_000, integer, 1000)

    task: Task = attrs.field(init=False, repr=False, default=None)
    experience: Experience = array_field()
    priors: Floats = array_field()
    """How much the values vary among the actions: see `regression`."""
    misfit: Scalar[Floats] = array_field()
    """From 0, if the errors of the last fit looked like noise, to 1, if they were the features'."""
    error: Scalar[Floats] = array_field()
    """The root mean square of its one-step errors."""
    bounds: Floats = array_field()
    """The lowest and highest of the latest returns."""
    lead: Scalar[Floats] = array_field()
    """By how much an action must beat the discretizer's `baseline_actions`, if it has those."""
    fits: Scalar[Ints] = array_field()

    update_every: ClassVar[int] = SEGMENT
    takes_features: ClassVar[bool] = True
    supports: ClassVar[tuple[str, ...]] = ("continuing", "games")
    bootstraps: ClassVar[bool] = True
    converges_to: ClassVar[str] = "optimum"
    tunable: ClassVar[dict[str, object]] = {"lam": {"low": 0.3, "high": 1.0}}

    def defaults(self, axes: Axes) -> Mapping[str, Spec]:
        return {"discretizer": "ramps", "action_levels": "fine"}

    def setup(self, task: Task) -> None:
        if not task.linear or task.cells > MAX_FEATURES:
            raise InputError(
                f"'least-squares' needs a discretizer with up to {MAX_FEATURES:,} `features`, such "
                f"as 'ramps' or 'fourier', and {display_name(task.discretizer)} is not one."
            )
        self.task, self.experience = task, Experience.empty(1000, len(task.axes), task.actions)
        self.priors, self.bounds = first_priors(self._shape()), np.array([-np.inf, np.inf])
        self.misfit, self.error, self.fits = np.ones(1), np.zeros(1), np.zeros(1, np.int64)
        self.lead = np.array([np.inf if has(task.discretizer, "baseline_actions") else 0.0])

    def reserve(self, steps: int) -> None:
        self.experience.reserve(steps)

    def update(self, table: Table, episode: Episode) -> None:
        self.experience.add(episode)

    def learn_batch(self, batch: Batch) -> int:
        table, task = batch.edit(), self.task
        # Values from another agent are better than a fit to a few steps. A rule has its lead.
        inherited = table.counts.any() and not (self.fits[0] or self.lead[0])
        first = FIRST_FIT_IF_INHERITED if inherited else FIRST_FIT
        if batch.steps < first - SEGMENT and not (batch.final and first == FIRST_FIT):
            return first - SEGMENT
        memory = min(self.memory, MAX_NUMBERS // (len(task.axes) + task.actions // 8 + 4))
        self.experience.keep_latest(memory)
        for _ in range(FINAL_FITS if batch.final else 1):
            self.refit(table, batch.rng, batch.final)
        reached = batch.steps + SEGMENT
        decade = 10 ** int(math.log10(reached))
        due = min(int(each * decade) for each in ROUND_NUMBERS if each * decade > reached)
        return min(due - SEGMENT, batch.steps + memory // 4)

    @on_one_thread()
    def refit(self, table: Table, rng: np.random.Generator, final: bool = False) -> None:
        """Let the features adapt, and fit their weights.

        After a `final` fit no step will put its guesses right, so it keeps to the actions that
        were taken in like situations.
        """
        design, discretizer = self._design(), self.task.discretizer
        rows = design.sample(rng)
        features = design.matrix(design.observations[rows])
        old_values = features @ table.values[: features.shape[1]]
        best, taken = self._values(design, table.values)
        if has(discretizer, "adapt"):
            kept, returns = design.steps, self._returns(design, best, taken, self.lam)
            steps = design.observations[kept], design.actions[kept], returns[kept]
            discretizer.adapt(Examples(*steps, table.values, float(self.misfit[0])), rng)
            design.forget_features()
        features = design.matrix(design.observations[rows]).astype(float)
        one_step = self._returns(design, best, taken, 0.0)
        self._weigh(design, features, (one_step - taken)[rows])
        regression = self._regression(design, features)
        masks = self.experience.masks[rows]
        likely = LikelyActions(features, design.actions[rows], masks) if final else None

        # Are the one-step errors noise?
        errors = (one_step - design.predict(regression.solve(one_step)[0])) * design.steps
        self.error[0] = (errors * np.sqrt(design.precisions))[design.steps].std()
        self.misfit[0] = np.interp(_correlation(errors), CORRELATIONS, (0, 1))

        # Regress on the returns of the latest values, until those settle at the sampled pairs.
        values, pairs = old_values, (range(len(rows)), design.actions[rows])
        most = np.interp(self.misfit[0], (0, 1), PASSES)
        done = 0
        while True:
            done += 1
            returns = self._returns(design, best, taken, self.lam)
            weights, unknowns = regression.solve(returns)
            weights = likely.keep_to(weights) if likely else weights
            self.bounds[:] = returns[design.steps].min(), returns[design.steps].max()
            before, values = values, features @ weights
            has_settled = (values - before)[pairs].std() < SETTLED * self.error[0]
            if done >= most or (done >= FEWEST_PASSES and has_settled):
                break
            best, taken = self._values(design, weights)

        noise = float(np.mean(design.precisions[rows] * (returns[rows] - values[pairs]) ** 2))
        self.priors[...], variance = regression.evidence(unknowns, noise, self.priors)
        # More tries would remove only the part of it that is noise.
        table.variances[...] = variance * (1 - 0.75 * self.misfit[0]) ** 2
        # A greedy policy varies from fit to fit, and their mean less so.
        if table.counts.any() and old_values.any():
            weights += ridge_fit(features, (old_values - values) / 2, 0.03)
        table.values[...], table.counts[...] = 0.0, 1.0
        table.values[: len(weights)] = likely.keep_to(weights) if likely else weights
        if design.baseline is not None:
            moved = (values - old_values).std(axis=1).mean()
            unfit = self.misfit[0] * self.error[0]
            self.lead[0] = math.sqrt(variance) + MISFIT_LEAD * unfit + MOVED_LEAD * moved
            np.fill_diagonal(table.values[-self.task.actions :], self.lead[0])
        self.fits[0] += 1

    @on_one_thread()
    def standard_errors(self, table: Table, observations: Floats, actions: Ints) -> Floats:
        if not self.fits[0]:
            return np.full((len(actions), self.task.actions), np.inf)
        design, rng = self._design(), np.random.default_rng(0)
        best, taken = self._values(design, table.values)
        rows = design.sample(rng)
        sample = design.matrix(design.observations[rows]).astype(float)
        self._weigh(design, sample, (self._returns(design, best, taken, 0.0) - taken)[rows])
        errors = self._returns(design, best, taken, self.lam) - taken
        noise = np.mean((design.precisions * errors**2)[design.steps])
        features, squares = design.matrix(observations).astype(float), 0.0
        for draw in self._regression(design, sample).draws(DRAWS, rng):
            values = features @ draw
            squares += (values - values[range(len(actions)), actions][:, None]) ** 2
        return np.sqrt(noise * squares / DRAWS) + self.lead  # That part of a gap is no evidence.

    def kept_steps(self) -> tuple[Floats, Bools]:
        past = self.experience
        steps = np.flatnonzero(past.kinds[: past.size[0]] != FINAL)
        return past.observations[steps], past.masks[steps]

    def report(self, table: Table) -> list[str]:
        features = np.count_nonzero(table.values.any(axis=1))
        return [f"Least squares has made {self.fits[0]} fits, the last of {features:,} features."]

    def _shape(self) -> tuple[int, ...]:
        return self.task.action_set.shape if self.task.action_set else (self.task.actions,)

    def _weigh(self, design: Design, sample: Floats, errors: Floats) -> None:
        """Let steps count for less in states whose returns are far noisier than most.

        This is weighted least squares. Without it a few far states, such as those of a queue that
        exploring let grow, would spoil the fit everywhere. `sample` has the features of some steps,
        and `errors` their one-step errors.
        """
        errors = abs(errors)
        weights = ridge_fit(sample, errors / (NOISIER * errors.mean() or 1.0), 1.0)
        sizes = design.predict(np.outer(weights, np.ones(self.task.actions)))
        design.precisions[:] = sizes.clip(1) ** (-2 * (1 - self.misfit[0]))

    def _regression(self, design: Design, sample: Floats) -> Regression:
        # Errors that are not noise are correlated, so each step tells less.
        priors = self.priors / (1 + 2 * self.misfit[0])
        return Regression(design, sample, cosines(self._shape()), priors)

    def _design(self) -> Design:
        past, rows = self.experience, self._rows()
        steps, discounts = past.kinds[rows] != FINAL, past.discounts[rows]
        if self.task.continuing:  # The discount fades as the steps grow.
            discounts = discounts * (1 - len(steps) ** -0.5)
        elif not self.task.two_player:
            discounts = discounts_under_limit(past, rows, self.task.gamma, self._feature_matrix)
        actions = np.where(steps, past.actions[rows], -1)
        design = Design(self._feature_matrix, past.observations[rows], actions, discounts * steps)
        if has(self.task.discretizer, "baseline_actions"):
            design.baseline = self.task.discretizer.baseline_actions(design.observations)
        return design

    def _rows(self) -> slice:
        """The kept rows, with the latest observation of an episode that is under way."""
        size = int(self.experience.size[0])
        return slice(size + int(self.experience.kinds[size - 1] == GOES_ON))

    def _feature_matrix(self, observations: Floats) -> np.ndarray:
        discretizer = self.task.discretizer
        if has(discretizer, "feature_matrix"):
            return discretizer.feature_matrix(observations)
        matrix = np.zeros((len(observations), self.task.cells))
        for observation, row in zip(observations, matrix, strict=True):
            self.task.discretizer.features(observation, row)
        if not (abs(matrix) < 1e18).all():
            raise ComponentError(
                f"The discretizer {display_name(discretizer)} gave a feature that is not finite, "
                "or too large."
            )
        return matrix.astype(np.float32)

    def _values(self, design: Design, weights: Floats) -> tuple[Floats, Floats]:
        """For each row, the value of the greedy action, and of the action taken."""
        best, taken = np.zeros((2, len(design.actions)))
        unit, masks = abs(weights).max() or 1.0, self.experience.masks
        columns, masked = (weights.T / unit).astype(np.float32), not masks[self._rows()].all()
        for action, rows, features in design:
            values = columns[:, : features.shape[1]] @ features.T
            legal = masks[rows].T if masked else True
            best[rows] = values.max(axis=0, initial=values.min(), where=legal)
            taken[rows] = values[action]
            if design.baseline is not None:
                usual = values[design.baseline[rows], range(len(rows))]
                stays = best[rows] - usual <= self.lead / unit
                stays &= masks[rows, design.baseline[rows]]
                best[rows] = np.where(stays, usual, best[rows])
        return best * unit, taken * unit

    def _returns(self, design: Design, best: Floats, taken: Floats, lam: float) -> Floats:
        """The lambda-return of each row, where V is `best`, and k is `lam` or less:

        G(t) = rewards[t] + discounts[t] ((1 - k) V(t + 1) + k G(t + 1))
        """
        from scipy.linalg import get_lapack_funcs

        steps, discounts, misfit = design.steps, design.discounts, self.misfit[0]
        rewards = self.experience.rewards[self._rows()] * steps
        # A value beyond all returns may be noise that would grow. Or it may lead somewhere new.
        following = np.roll(best.clip(*self.bounds) if misfit < 0.5 else best, -1)
        if self.task.continuing:
            rewards -= np.mean((rewards + discounts * following - taken)[steps])
        astray = LAM_ASTRAY * misfit * (best - taken < CLEARLY_WORSE * self.error[0])
        lam *= LAM_IN_NOISE + (1 - LAM_IN_NOISE) * misfit
        k = np.roll(lam * steps * np.where(taken != best, astray, 1), -1)
        # All the equations together are a triangular system with two bands.
        bands = np.array([np.roll(-discounts * k, 1), np.ones(len(steps))])
        [solve] = get_lapack_funcs(["tbtrs"], [bands])
        return solve(bands, rewards + discounts * (1 - k) * following)[0]


def _correlation(errors: Floats) -> float:
    """Of each error with the next or the one after that, whichever is more. Outliers are cut."""
    limit = 4 * np.median(abs(errors)) + 1e-300
    errors = errors.clip(-limit, limit) / limit
    return max(float(errors[n:] @ errors[:-n]) for n in (1, 2)) / float(errors @ errors + 1e-300)
