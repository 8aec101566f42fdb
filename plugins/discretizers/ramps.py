"""Ramp features, which place themselves where the observations are."""

import attrs
import numpy as np

from ...core import (
    Examples,
    Floats,
    Ints,
    Scalar,
    Task,
    array_field,
    compilable,
    integer,
    validated_field,
)
from ...core.components import in_cpython
from ...core.table import weighted_sum
from .source import list_literal

SAMPLES, REDRAWN = 3000, 0.15
ALL_BY, GROWTH = 1_000_000, 0.3
"""The share of the ramps in use is (steps / ALL_BY) ** GROWTH."""
TUNING_STEPS, MINIBATCH, SLOPE_RATE, WEIGHT_RATE, SPARSITY = 200, 256, 0.02, 0.003, 0.02
FEW_AXES = 4
"""Among more axes than this, a random ramp seldom has the right ones, so tuning always pays."""
SOURCE = """\
# For each ramp: its slope along each axis, and then its offset.
{}

def features(x):
    heights = (sum(v * slope for v, slope in zip([*x, 1.0], ramp)) for ramp in RAMPS)
    return [min(max(height, 0.0), 1.0) for height in heights]
"""


def _clip_in_numpy(out: Floats) -> None:
    np.minimum(np.maximum(out, 0.0, out=out), 1.0, out=out)


@in_cpython(_clip_in_numpy)
def clip_to_unit(out: Floats) -> None:
    for i in range(len(out)):
        out[i] = min(max(out[i], 0.0), 1.0)


@compilable(strict=True)
@attrs.define(eq=False)
class Ramps:
    """Features that each rise from 0 to 1 along one direction: clip(slopes . x + offset, 0, 1).

    The first is always 1. Each other starts at an observation that was met, and rises over one
    standard deviation, along a few random axes. Before each fit of `least-squares`, the least
    useful are drawn anew and more are added. Where the fit's errors are more than noise, or the
    axes are many, the ramps also move down the gradient of those errors, which finds the axes that
    matter. So the units and bounds of the axes play no part.

    Args:
        cells: How many there are after a million steps. A tenth of the steps gets half as many.
    """

    cells: int = validated_field(600, integer, 2, 4096)

    slopes: Floats = array_field()
    """A column for each ramp, and a row for each axis. The last row has the offsets."""
    used: Scalar[Ints] = array_field()
    """The other columns are 0."""
    inputs: Floats = array_field()

    def setup(self, task: Task) -> None:
        """Until they adapt, the ramps are spread over the space, or around 0 where it is open."""
        rng, axes = np.random.default_rng(task.seed), task.axes
        bounded = np.isfinite(axes.high - axes.low)
        low, high = np.where(bounded, axes.low, -2.0), np.where(bounded, axes.high, 2.0)
        sample = rng.uniform(low, high, (self.cells, len(axes)))
        self.slopes, self.inputs = np.zeros((len(axes) + 1, self.cells)), np.ones(len(axes) + 1)
        self.used, scaling = np.zeros(1, np.int64), Scaling(sample)
        self._place(scaling.to_raw(_draw(scaling.inputs(sample), self.cells - 1, rng)))

    def features(self, observation: Floats, out: Floats) -> None:
        for axis in range(len(observation)):
            self.inputs[axis] = observation[axis]
        used = out[: self.used[0]]
        weighted_sum(self.inputs, self.slopes[:, : self.used[0]], used)
        clip_to_unit(used)

    def feature_matrix(self, observations: Floats) -> np.ndarray:
        inputs = np.column_stack([observations, np.ones(len(observations))])
        heights = (inputs @ self.slopes[:, : self.used[0]]).astype(np.float32)
        return heights.clip(0, 1, out=heights)

    def adapt(self, examples: Examples, rng: np.random.Generator) -> None:
        steps = len(examples.actions)
        sample = examples.observations[rng.integers(steps, size=SAMPLES)]
        scaling, weights = Scaling(sample), examples.weights[: self.used[0]]
        slopes, inputs = scaling.from_raw(self.slopes[:, : self.used[0]]), scaling.inputs(sample)
        if weights[1:].any():
            _tune(slopes, scaling.inputs(examples.observations), examples, rng)
        usefulness = np.linalg.norm(weights, axis=1) * (inputs @ slopes).clip(0, 1).std(axis=0)
        kept = 1 + np.argsort(-usefulness[1:])[: int(np.count_nonzero(usefulness) * (1 - REDRAWN))]
        count = int(self.cells * min(1, steps / ALL_BY) ** GROWTH)
        count = max(count, len(weights)) if len(kept) else count  # It may have inherited more.
        fresh = _draw(inputs, max(count - 1 - len(kept), 0), rng)
        self._place(scaling.to_raw(np.hstack([slopes[:, kept], fresh])))

    def _place(self, slopes: Floats) -> None:
        self.used[0] = used = 1 + slopes.shape[1]
        self.slopes[...] = 0.0
        self.slopes[-1, 0], self.slopes[:, 1:used] = 1.0, slopes

    def source(self) -> str:
        return SOURCE.format(list_literal("RAMPS", self.slopes.T[: self.used[0]].tolist()))


class Scaling:
    """Between raw axes, and axes with a mean of 0 and a standard deviation of 1."""

    def __init__(self, sample: Floats) -> None:
        self.mean, self.varies = sample.mean(axis=0), np.ptp(sample, axis=0) > 0
        self.deviation = np.where(self.varies, sample.std(axis=0), 1.0)

    def inputs(self, observations: Floats) -> np.ndarray:
        """The scaled observations, and a last column of ones."""
        scaled = (observations - self.mean) / self.deviation * self.varies
        return np.column_stack([scaled, np.ones(len(scaled))]).astype(np.float32)

    def from_raw(self, slopes: Floats) -> np.ndarray:
        offsets = slopes[-1] + self.mean @ slopes[:-1]
        return np.vstack([slopes[:-1] * self.deviation[:, None], offsets]).astype(np.float32)

    def to_raw(self, slopes: Floats) -> Floats:
        raw = slopes[:-1] * (self.varies / self.deviation)[:, None]
        return np.vstack([raw, slopes[-1] - self.mean @ raw])


def _draw(inputs: Floats, count: int, rng: np.random.Generator) -> Floats:
    """New ramps over scaled axes. Each has one to about three axes, and starts at an input."""
    axes = inputs.shape[1] - 1
    chosen = rng.random((axes, count)) < min(0.5, 2 / axes)
    chosen[rng.integers(axes, size=count), range(count)] = True
    slopes = rng.normal(size=(axes, count)) * chosen
    slopes /= np.linalg.norm(slopes, axis=0)
    starts = inputs[rng.integers(len(inputs), size=count), :-1]
    return np.vstack([slopes, -(starts.T * slopes).sum(axis=0)])


def _tune(slopes: Floats, inputs: Floats, examples: Examples, rng: np.random.Generator) -> None:
    """Move the ramps down the gradient of the squared error, by Adam (Kingma & Ba, 2015)."""
    unit = examples.weights[1 : slopes.shape[1]].std() or 1.0
    weights = np.ascontiguousarray(examples.weights[: slopes.shape[1]].T / unit, np.float32)
    moments = [np.zeros((2, *each.shape), np.float32) for each in (slopes, weights)]
    need = max(examples.misfit, 1 - FEW_AXES / (len(slopes) - 1))
    effort = need * min(1.0, len(inputs) / 30_000) ** 0.5
    for step in range(1, int(TUNING_STEPS * effort) + 1):
        rows = rng.integers(len(inputs), size=MINIBATCH)
        heights, actions = inputs[rows] @ slopes, examples.actions[rows]
        features, taken = heights.clip(0, 1), weights[actions]
        errors = np.einsum("ij,ij->i", features, taken) - examples.returns[rows] / unit
        errors = errors.astype(np.float32)
        by_slope = (inputs[rows].T * errors) @ (taken * (features == heights))
        by_weight = (np.equal.outer(range(len(weights)), actions) * errors) @ features
        moves = (slopes, by_slope, SLOPE_RATE), (weights, by_weight, WEIGHT_RATE)
        for (moved, gradient, rate), (mean, square) in zip(moves, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            moved -= rate * (1 - 0.99**step) ** 0.5 * mean / (np.sqrt(square) + 1e-20)
        # Small slopes shrink to 0, as under an L1 penalty. The first ramp stays constant.
        slopes[:-1] -= slopes[:-1].clip(-SPARSITY * SLOPE_RATE, SPARSITY * SLOPE_RATE)
        slopes[:-1, 0], slopes[-1, 0] = 0.0, 1.0
