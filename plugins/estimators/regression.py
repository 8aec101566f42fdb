"""Bayesian linear regression of returns on an observation's features, with weights for each action.

The weights are written in a basis that makes the problem small. Along the actions that is cosines,
from the constant to the roughest. Along the features it is their principal components. Each
roughness has a prior variance, which is learned by maximising the evidence (MacKay, 1992). So
neighbouring actions share what they learn only as far as the returns show that they are alike:
with equal variances, the cosines amount to independent actions.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator

import numpy as np
from threadpoolctl import ThreadpoolController

from ...core import Floats, Ints

BLOCK_ROWS, SAMPLES = 1024, 3000
CACHED_NUMBERS, GRAM_NUMBERS, MAX_COSINES = 50_000_000, 30_000_000, 1024
UNKNOWNS = 1200
"""After 100,000 steps. They grow as the fourth root of the steps."""
MIN_RIDGE = 1e-5
"""For each step, so that returns without noise still give tame weights."""


@functools.cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # It has a BLAS of its own, which must be loaded to be found.

    return ThreadpoolController()


@contextlib.contextmanager
def on_one_thread() -> Iterator[None]:
    """Keep BLAS to one thread.

    Its rounding depends on the number of threads, so a seed would not fix a run otherwise. Threads
    also wait for each other, which makes a fit several times slower on a busy machine.
    """
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


def cosines(shape: tuple[int, ...]) -> list[Floats]:
    """By roughness, a matrix with a row for each action and a column for each cosine.

    A cosine's roughness is the sum, over the parts of an action, of its frequency's binary digits.
    """
    places = np.indices(shape).reshape(len(shape), -1)
    roughness = np.frexp(places)[1].sum(axis=0)
    kept = np.argsort(roughness, kind="stable")[:MAX_COSINES]
    waves = np.ones((places.shape[1], len(kept)), np.float32)
    for size, place in zip(shape, places, strict=True):
        waves *= np.cos(np.pi / size * np.outer(place + 0.5, place[kept]))
    waves /= np.sqrt((waves * waves).mean(axis=0))
    return np.split(waves, 1 + np.flatnonzero(np.diff(roughness[kept])), axis=1)


def first_priors(shape: tuple[int, ...]) -> Floats:
    """By roughness, the variance of the constant feature's weight and of each other's, in units of
    the noise. At first the actions have most of their value in common, and no order."""
    return np.outer([1.0] + [0.3 / np.prod(shape)] * (len(cosines(shape)) - 1), [30, 1])


class Design:
    """The features of many observations, in blocks of rows that share their action.

    An action of -1 marks a row that is no step. Blocks past a limit of memory are not kept, and
    are worked out each time. `baseline` has a rule's action for each row, if there is a rule.
    `precisions` has how much each row counts in the fit, up to 1.
    """

    baseline: Ints | None = None

    def __init__(
        self,
        matrix: Callable[[Floats], Floats],
        observations: Floats,
        actions: Ints,
        discounts: Floats,
    ) -> None:
        self.matrix, self.observations, self.actions = matrix, observations, actions
        self.steps, self.discounts = actions >= 0, discounts
        self.precisions = np.ones(len(actions), np.float32)
        order = np.argsort(actions.astype(np.int32), kind="stable")
        groups = np.split(order, 1 + np.flatnonzero(np.diff(actions[order])))
        self.blocks = [g[i : i + BLOCK_ROWS] for g in groups for i in range(0, len(g), BLOCK_ROWS)]
        self.forget_features()

    def forget_features(self) -> None:
        self.kept: dict[int, Floats] = {}
        self.room = CACHED_NUMBERS

    def __iter__(self) -> Iterator[tuple[int, Ints, Floats]]:
        """Each block's action, rows and features."""
        for i, rows in enumerate(self.blocks):
            if (features := self.kept.get(i)) is None:
                features = self.matrix(self.observations[rows])
                if features.size <= self.room:
                    self.kept[i], self.room = features, self.room - features.size
            yield int(self.actions[rows[0]]), rows, features

    def sample(self, rng: np.random.Generator) -> Ints:
        """The rows of some of the steps."""
        rows = np.flatnonzero(self.steps)
        return rng.choice(rows, min(len(rows), SAMPLES), replace=False)

    def predict(self, weights: Floats) -> Floats:
        """The value of each row's own action. `weights` has a row for each feature."""
        values, columns = np.zeros(len(self.actions)), weights.T.astype(np.float32)
        for action, rows, features in self:
            values[rows] = features @ columns[action, : features.shape[1]]
        return values


def ridge_fit(features: Floats, targets: Floats, ridge: float) -> np.ndarray:
    """Plain ridge regression. The ridge is on the scale of each feature's range."""
    gram = features.T @ features
    gram[np.diag_indices(len(gram))] += ridge * _ranges(features) ** 2
    return np.linalg.solve(gram, features.T @ targets)


def _ranges(features: Floats) -> Floats:
    """Each feature's scale. One that has hardly varied yet may do so later, so it gets a floor."""
    ranges = np.ptp(features, axis=0)
    varied = ranges[ranges > 0]
    return ranges.clip(min(1.0, np.median(varied)) if len(varied) else 1.0)


class Regression:
    """The normal equations of a design, factorised once for any number of targets.

    Args:
        design: The steps.
        sample: The features of some of them.
        waves: What `cosines` gave.
        priors: As `first_priors` has them.
    """

    def __init__(self, design: Design, sample: Floats, waves: list[Floats], priors: Floats) -> None:
        from scipy import linalg

        self.design, self.waves, self.steps = design, waves, np.count_nonzero(design.steps)
        components, spreads = _principal_components(sample)
        self.sizes = self._share_out(priors[:, 1], spreads)
        self.components = components[:, : self.sizes.max()]
        self.groups = np.concatenate(
            [
                np.tile(2 * roughness + (np.arange(size) > 0), wave.shape[1])
                for roughness, (wave, size) in enumerate(zip(waves, self.sizes, strict=True))
            ]
        )
        """For each unknown, its place in the flattened priors."""
        self.ridge = 1 / priors.ravel()[self.groups] + MIN_RIDGE * self.steps
        gram = self._gram()
        gram[np.diag_indices(len(gram))] = gram.diagonal() * (1 + 1e-4) + self.ridge
        self.factor = linalg.cholesky(gram, lower=True, overwrite_a=True, check_finite=False)

    def _share_out(self, priors: Floats, spreads: Floats) -> Ints:
        """How many components each roughness gets: those of the highest prior variance."""
        spreads = spreads[: int((GRAM_NUMBERS / len(self.waves[0])) ** 0.5)]
        roughness = np.argsort(-np.outer(priors, spreads), axis=None, kind="stable") // len(spreads)
        unknowns = np.cumsum(np.array([wave.shape[1] for wave in self.waves])[roughness])
        chosen = roughness[unknowns <= UNKNOWNS * (self.steps / 100_000) ** 0.25]
        return np.bincount(chosen, minlength=len(priors)).clip(min(2, len(spreads)))

    def _gram(self) -> Floats:
        """The lower triangle of the matrix of the normal equations."""
        components = self.components.astype(np.float32)
        grams = np.zeros((len(self.waves[0]), *components.shape[1:] * 2), np.float32)
        for action, rows, features in self.design:
            if action >= 0:
                rotated = features @ components * np.sqrt(self.design.precisions[rows, None])
                grams[action] += rotated.T @ rotated
        gram, row = np.zeros((len(self.groups),) * 2, order="F"), 0
        for wave, size in zip(self.waves, self.sizes, strict=True):
            column, rows = 0, slice(row, row := row + wave.shape[1] * size)
            for other, width in zip(self.waves, self.sizes, strict=True):
                if column < row:
                    part = np.ascontiguousarray(grams[:, :size, :width])
                    blocks = [np.tensordot(other.T * each, part, 1) for each in wave.T]
                    block = np.transpose(blocks, (0, 2, 1, 3)).reshape(rows.stop - rows.start, -1)
                    gram[rows, column : (column := column + block.shape[1])] = block
        return gram

    def solve(self, targets: Floats) -> tuple[Floats, Floats]:
        """The fit to a target for each row: the weights by feature and action, and the unknowns."""
        from scipy import linalg

        level = targets[self.design.steps].mean()
        sums = np.zeros((len(self.waves[0]), len(self.components)))
        constant, unit = self.components[:, 0].astype(np.float32), np.ptp(targets) or 1.0
        for action, rows, features in self.design:
            if action >= 0:
                errors = (targets[rows] - level * (features @ constant).astype(float)) / unit
                errors *= self.design.precisions[rows]
                sums[action] += errors.astype(np.float32) @ features
        sums = unit * sums @ self.components
        parts = zip(self.waves, self.sizes, strict=True)
        right = np.concatenate([(wave.T @ sums[:, :size]).ravel() for wave, size in parts])
        unknowns = linalg.cho_solve((self.factor, True), right, check_finite=False)
        return self.weights_of(unknowns) + level * self.components[:, :1], unknowns

    def weights_of(self, unknowns: Floats) -> Floats:
        by_component, start = np.zeros((self.components.shape[1], len(self.waves[0]))), 0
        for wave, size in zip(self.waves, self.sizes, strict=True):
            part = unknowns[start : (start := start + wave.shape[1] * size)]
            by_component[:size] += (wave @ part.reshape(-1, size)).T
        return self.components @ by_component

    def evidence(self, unknowns: Floats, noise: float, priors: Floats) -> tuple[Floats, float]:
        """Better priors, and the mean variance of an action's value apart from the other actions'.

        `noise` is the variance of a target about the fit.
        """
        from scipy import linalg

        noise += 1e-200
        [invert] = linalg.get_lapack_funcs(["trtri"], dtype=np.float32)
        inverse, _ = invert(self.factor.astype(np.float32), lower=True)
        determined = (1 - self.ridge * np.einsum("ij,ij->j", inverse, inverse)).clip(0)
        squares = np.bincount(self.groups, unknowns**2 / noise, priors.size).reshape(priors.shape)
        counts = np.bincount(self.groups, determined, priors.size).reshape(priors.shape)
        better = ((squares + 0.1 * priors) / (counts + 0.1)).clip(priors / 5, priors * 5)
        return better.clip(1e-7, 1e3), noise * max(counts[1:].sum(), 1) / self.steps

    def draws(self, count: int, rng: np.random.Generator) -> Iterator[Floats]:
        """Errors of the weights, drawn from the posterior, for a noise of 1."""
        from scipy import linalg

        normal = rng.normal(size=(len(self.factor), count))
        return map(self.weights_of, linalg.solve_triangular(self.factor, normal, 1, True).T)


def _principal_components(sample: Floats) -> tuple[np.ndarray, Floats]:
    """Combinations of the features, one a column, with their variances.

    The first is the nearest to the constant 1. The others have that taken out.
    """
    ranges = _ranges(sample)
    if (constants := np.flatnonzero((np.ptp(sample, axis=0) == 0) & (sample[0] != 0))).size:
        one = (np.arange(len(ranges)) == constants[0]) / sample[0, constants[0]]
    else:
        one = ridge_fit(sample, np.ones(len(sample)), 1e-6)
    mean = sample.mean(axis=0)
    centred = ((sample - np.outer(sample @ one, mean)) / ranges).astype(np.float32)
    spreads, vectors = np.linalg.eigh(centred.T @ centred / len(sample))
    vectors = vectors[:, ::-1] / ranges[:, None]
    others = vectors - np.outer(one, mean @ vectors)
    return np.column_stack([one, others]), np.append(np.inf, spreads[::-1].clip(1e-9))
