"""Least squares: action values that are linear in features, refitted to all the steps so far."""

import math
from collections.abc import Mapping
from typing import ClassVar

import attrs
import numpy as np
from scipy import linalg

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
from ...core.capabilities import AdaptsFeatures, HasFeatureMatrix, implements
from .experience import FINAL, GOES_ON, Experience
from .regression import Design, Regression, cosines, first_priors, ridge_fit

SEGMENT, PASSES, DRAWS = 20, 3, 64
FIRST_FIT, FIRST_FIT_IF_INHERITED = 300, 10_000
ROUND_NUMBERS = (1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12.5)
"""It refits just before the steps reach one of these, times a power of ten."""
MAX_FEATURES, MAX_NUMBERS = 4096, 40_000_000
CORRELATIONS = 0.02, 0.17
"""Between these correlations of successive one-step errors, the misfit goes from 0 to 1."""
CUTS = 0.5, 0.2
"""The share of `lam` that is lost after an action that is not the best, at those two ends."""
DOUBTFUL_ERRORS = 2
WLS, INFLATE, AVERAGE, CLIP = 0.3, 2, 0.5, 0


@compilable(strict=True)
@attrs.define(eq=False)
class LeastSquares:
    """Regresses lambda-returns on the discretizer's features (Sutton & Barto, chapter 9).

    It keeps its steps, and refits whenever their number has grown by about a quarter. A fit works
    out the returns from the present values and regresses on them, three times over. The table then
    moves half way to the result. Steps count for less where returns are noisier, and like actions
    share what they learn. docs/features.md has the whole method.

    Args:
        lam: The share of the sampled return, against the fitted value of the next observation.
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
        self.priors = first_priors(self._shape())
        self.misfit, self.error, self.fits = np.ones(1), np.zeros(1), np.zeros(1, np.int64)

    def reserve(self, steps: int) -> None:
        self.experience.reserve(steps)

    def update(self, table: Table, episode: Episode) -> None:
        self.experience.add(episode)

    def learn_batch(self, batch: Batch) -> int:
        table, task = batch.edit(), self.task
        # Values that came with `start_from` are better than a fit to a few steps.
        first = FIRST_FIT_IF_INHERITED if table.counts.any() and not self.fits[0] else FIRST_FIT
        if batch.steps < first - SEGMENT:
            return first - SEGMENT
        memory = min(self.memory, MAX_NUMBERS // (len(task.axes) + task.actions // 8 + 4))
        self.experience.keep_latest(memory)
        self.refit(table, batch.rng)
        reached = batch.steps + SEGMENT
        decade = 10 ** int(math.log10(reached))
        due = min(int(each * decade) for each in ROUND_NUMBERS if each * decade > reached)
        return min(due - SEGMENT, batch.steps + memory // 4)

    def refit(self, table: Table, rng: np.random.Generator) -> None:
        """Let the features adapt, and fit their weights."""
        design = self._design()
        rows, old_features = design.sample(rng)
        old_values = old_features @ table.values[: old_features.shape[1]]
        best, taken = self._values(design, table.values)
        returns = self._returns(best, taken, self.lam)
        importance = _importance(design, rows, old_features, (returns - taken) * table.counts.any())
        if implements(self.task.discretizer, AdaptsFeatures):
            steps = (
                each[importance > 0]
                for each in (design.observations, design.actions, returns, importance)
            )
            self.task.discretizer.adapt(Examples(*steps, table.values, float(self.misfit[0])), rng)
            design = self._design()
        features = design.matrix(design.observations[rows]).astype(float)
        regression = self._regression(design, features, importance)

        one_step = self._returns(best, taken, 0.0)
        errors = one_step - design.predict(regression.solve(one_step)[0])
        self.error[0] = np.average(errors**2, weights=importance) ** 0.5
        self.misfit[0] = np.interp(_correlation(errors * np.sqrt(importance)), CORRELATIONS, (0, 1))
        weights, unknowns = regression.solve(returns := self._returns(best, taken, self.lam))
        for _ in range(PASSES - 1):
            best, taken = self._values(design, weights)
            if CLIP:
                best, taken = (each.clip(returns.min(), returns.max()) for each in (best, taken))
            weights, unknowns = regression.solve(returns := self._returns(best, taken, self.lam))

        values = features @ weights
        errors = returns[rows] - values[range(len(rows)), design.actions[rows]]
        noise = float(np.mean(importance[rows] * errors**2)) + 1e-200
        self.priors[...], table.variances[...] = regression.evidence(unknowns, noise, self.priors)
        if table.counts.any():  # A greedy policy varies from fit to fit, and their mean less so.
            weights += ridge_fit(features, AVERAGE * (old_values - values), 0.03)
        table.values[...], table.counts[...] = 0.0, 1.0
        table.values[: len(weights)] = weights
        self.fits[0] += 1

    def standard_errors(self, table: Table, observations: Floats, actions: Ints) -> Floats:
        if not self.fits[0]:
            return np.full((len(actions), self.task.actions), np.inf)
        design, rng = self._design(), np.random.default_rng(0)
        (rows, sample), (best, taken) = design.sample(rng), self._values(design, table.values)
        errors = self._returns(best, taken, self.lam) - taken
        importance = _importance(design, rows, sample, errors)
        features, squares = self._feature_matrix(observations).astype(float), 0.0
        for draw in self._regression(design, sample, importance).draws(DRAWS, rng):
            values = features @ draw
            squares += (values - values[range(len(actions)), actions][:, None]) ** 2 / DRAWS
        return np.sqrt(squares * np.mean(importance[rows] * errors[rows] ** 2))

    def kept_steps(self) -> tuple[Floats, Bools]:
        past = self.experience
        steps = np.flatnonzero(past.kinds[: past.size[0]] != FINAL)
        return past.observations[steps], past.masks[steps]

    def report(self, table: Table) -> list[str]:
        features = np.count_nonzero(table.values.any(axis=1))
        return [f"Least squares has made {self.fits[0]} fits, the last of {features:,} features."]

    def _shape(self) -> tuple[int, ...]:
        return self.task.action_set.shape if self.task.action_set else (self.task.actions,)

    def _regression(self, design: Design, sample: Floats, importance: Floats) -> Regression:
        # Errors that are not noise are correlated, so each step tells less.
        priors = self.priors / (1 + INFLATE * self.misfit[0])
        return Regression(design, sample, importance, cosines(self._shape()), priors)

    def _design(self) -> Design:
        past, rows = self.experience, self._rows()
        actions = np.where(past.kinds[rows] == FINAL, -1, past.actions[rows])
        return Design(self._feature_matrix, past.observations[rows], actions)

    def _rows(self) -> slice:
        """The kept rows, with the latest observation of an episode that is under way."""
        size = int(self.experience.size[0])
        return slice(size + int(self.experience.kinds[size - 1] == GOES_ON))

    def _feature_matrix(self, observations: Floats) -> Floats:
        discretizer = self.task.discretizer
        if implements(discretizer, HasFeatureMatrix):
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
        """For each row, the value of the best legal action, and of the action taken."""
        best, taken = np.zeros((2, len(design.actions)))
        unit, masks = abs(weights).max() or 1.0, self.experience.masks
        columns, masked = (weights.T / unit).astype(np.float32), not masks[self._rows()].all()
        for action, rows, features in design:
            values = columns[:, : features.shape[1]] @ features.T
            legal = masks[rows].T if masked else True
            best[rows], taken[rows] = (
                values.max(0, initial=values.min(), where=legal),
                values[action],
            )
        return best * unit, taken * unit

    def _returns(self, best: Floats, taken: Floats, lam: float) -> Floats:
        """The lambda-return of each row, where V is `best`, and k is `lam` or a little less:

            G(t) = rewards[t] + discounts[t] (V(t + 1) + k (G(t + 1) - B(t + 1)))

        B is the value of the action taken, so that exploring does not bias G. But an action's
        shortfall from V may be an error of the features, which that would feed back. So a
        shortfall within such errors is left in G.
        """
        past, rows, misfit = self.experience, self._rows(), self.misfit[0]
        steps = past.kinds[rows] != FINAL
        rewards, discounts = past.rewards[rows] * steps, past.discounts[rows] * steps
        following = np.roll(best, -1)
        if self.task.continuing:  # The discount fades as the steps grow.
            discounts *= 1 - len(steps) ** -0.5
            rewards -= np.mean((rewards + discounts * following - taken)[steps])
        shares = lam * steps * np.where(taken < best, 1 - np.interp(misfit, (0, 1), CUTS), 1)
        doubtful = misfit * np.minimum(best - taken, DOUBTFUL_ERRORS * self.error[0])
        shares, baseline = np.roll(shares, -1), np.roll(taken + doubtful, -1)
        bands = np.array([np.roll(-discounts * shares, 1), np.ones(len(steps))])
        known = rewards + discounts * (following - shares * baseline)
        return linalg.lapack.dtbtrs(bands, known)[0]


def _importance(design: Design, rows: Ints, sample: Floats, errors: Floats) -> Floats:
    """Each step's weight: about the inverse of the variance of the errors near its observation."""
    sizes, importance = abs(errors[rows]), (design.actions >= 0).astype(float)
    if WLS and (mean := sizes.mean()) > 0:
        weights = ridge_fit(sample, sizes / mean - 1, 10.0).astype(np.float32)
        for _, block, features in design:
            importance[block] /= (np.maximum(features @ weights + 1, 0) + WLS) ** 2
    return importance / importance[rows].mean()


def _correlation(errors: Floats) -> float:
    """Of each error with the next or the one after that, whichever is more. Outliers are cut."""
    errors = (errors / (3 * abs(errors).mean() + 1e-300)).clip(-1, 1)
    return max(errors[lag:] @ errors[:-lag] for lag in (1, 2)) / (errors @ errors + 1e-300)
