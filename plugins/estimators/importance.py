"""Off-policy estimators: the target policy's values, from the behaviour policy's episodes.

With ratio(t) = target[t] / behaviour[t], the return G(t) has the weight

    W(T - 1) = 1,    W(t) = ratio(t + 1) W(t + 1)          (Sutton & Barto, sections 5.5 to 5.9)

for its pair, whose own action is given, and ratio(t) W(t) for its state. Weights are kept as
logarithms, because a product of a thousand ratios fits no float.
"""

import math
from typing import Any, ClassVar

import attrs
import numpy as np

from ...core import (
    ComponentError,
    Episode,
    Floats,
    PolicyImprover,
    Table,
    Task,
    array_field,
    compilable,
    flag,
    require,
    validated_field,
)
from ...core.records import Estimates
from ...core.returns import discounted_return
from ...core.table import MAX_VARIANCE
from ...core.table.columns import Split
from ..improvers.epsilon import Greedy

# The layers of `Moments.sums`: the sums of the weights and of their squares, and the sum of
# squared deviations from the mean.
SUM, SQUARES, DEVIATIONS = range(3)

OVERFLOW = "The estimator {estimator} met a weighted return that fits no float. Try 'weighted'."


@compilable(strict=True)
@attrs.define(eq=False)
class Moments:
    """What standard errors and effective sample sizes need, beside a table of means."""

    scales: Floats
    """The largest log weight so far, which is the unit of the sums of weights."""
    sums: Floats

    def add_weight(self, cell: int, action: int, log_weight: float) -> float:
        """Count a weight, and return its share of all the weights counted for the pair."""
        sums, scale = self.sums[cell, action], self.scales[cell, action]
        if sums[SUM] == 0 or log_weight > scale:
            shrink = math.exp(scale - log_weight) if sums[SUM] > 0 else 0.0
            self.scales[cell, action] = scale = log_weight
            sums[SUM] *= shrink
            sums[SQUARES] *= shrink * shrink
        weight = math.exp(log_weight - scale)
        sums[SUM] += weight
        sums[SQUARES] += weight * weight
        return weight / sums[SUM]

    @property
    def effective_sample_size(self) -> Floats:
        """Kish's (sum of weights)^2 / (sum of squared weights); 0 where there is no weight."""
        return self.sums[..., SUM] ** 2 / np.maximum(self.sums[..., SQUARES], 1e-300)

    def standard_errors(self, counts: Floats) -> Floats:
        """Of a plain mean of `counts` independent terms; NaN below two."""
        pairs = np.where(counts > 1, counts * (counts - 1), np.nan)
        return np.sqrt(self.sums[..., DEVIATIONS] / pairs)


@attrs.define(eq=False)
class ImportanceSampling:
    """What the off-policy estimators share. They differ in the term that a step adds to a mean.

    Args:
        target: The improver whose policy is evaluated; greedy by default.
        every_visit: Whether every visit to a pair counts, or only an episode's first.
    """

    target: PolicyImprover = attrs.field(
        factory=Greedy, validator=lambda _, __, value: require("improver", value)
    )
    every_visit: bool = validated_field(False, flag)

    states: Table = array_field()
    """The values of the states, as a table with one column."""
    state_moments: Moments = array_field()
    pair_moments: Moments = array_field()
    terms: Floats = array_field()
    """Room for one episode: the term that each step adds to its pair's mean, and its state's."""

    weighted: ClassVar[bool] = False

    def setup(self, task: Task) -> None:
        def of_states(name: str, *shape: int, on_split: Split = "copy") -> Floats:
            return task.column(f"state_{name}", (1, *shape), per="cell", on_split=on_split)

        self.states = Table(
            of_states("values"),
            of_states("counts", on_split="scale"),
            of_states("weights", on_split="scale"),
            np.zeros(0, np.int64),
            of_states("variances"),
        )
        self.state_moments = Moments(of_states("scales"), of_states("sums", 3, on_split="scale"))
        self.pair_moments = Moments(task.column("scales"), task.column("sums", 3, on_split="scale"))
        self.terms = np.zeros((task.max_steps, 2))

    def compute_terms(self, episode: Episode) -> None:
        """Fill `terms` for each step of the episode."""
        raise NotImplementedError

    def previous_log_weight(self, log_weight: float, gamma: float) -> float:
        """The log weight of a pair's return, from that of the next state's."""
        return log_weight

    def update(self, table: Table, episode: Episode) -> None:
        self.compute_terms(episode)
        for t in range(len(episode.cells)):
            if not (math.isfinite(self.terms[t, 0]) and math.isfinite(self.terms[t, 1])):
                raise ComponentError(OVERFLOW)
        log_weight = 0.0
        for t in range(len(episode.cells) - 1, -1, -1):
            cell, action = episode.cells[t], episode.actions[t]
            of_pair, of_state = self.terms[t, 0], self.terms[t, 1]
            if self.every_visit or episode.first_pair[t]:
                self.average_in(table, self.pair_moments, cell, action, of_pair, log_weight)
            log_weight += log_ratio(episode, t)
            if self.every_visit or episode.first_cell[t]:
                self.average_in(self.states, self.state_moments, cell, 0, of_state, log_weight)
            log_weight = self.previous_log_weight(log_weight, episode.gamma)

    def average_in(
        self, table: Table, moments: Moments, cell: int, action: int, term: float, log_weight: float
    ) -> None:
        """Add a term to a plain mean or, if the estimator is `weighted`, to a weighted one."""
        share = moments.add_weight(cell, action, log_weight) if log_weight > -math.inf else 0.0
        before = table.values[cell, action]
        if not self.weighted:
            table.add(cell, action, term)
            after = table.values[cell, action]
            deviations = moments.sums[cell, action, DEVIATIONS] + (term - before) * (term - after)
            moments.sums[cell, action, DEVIATIONS] = min(deviations, MAX_VARIANCE)
        elif share > 0:
            table.weights[cell, action] = 1 - share
            table.add(cell, action, term, share)

    def estimates(self, table: Table) -> tuple[Estimates, Estimates]:
        def of(table: Table, moments: Moments, part: Any) -> Estimates:
            # Only a plain mean of independent terms has the usual error.
            plain = not (self.weighted or self.every_visit)
            return Estimates(
                np.where(table.counts > 0, table.values, np.nan)[part],
                table.counts[part].copy(),
                np.where(plain, moments.standard_errors(table.counts), np.nan)[part],
                moments.effective_sample_size[part],
            )

        return of(self.states, self.state_moments, np.s_[:, 0]), of(table, self.pair_moments, ...)

    def report(self, table: Table) -> list[str]:
        tried = table.counts > 0
        if not tried.any():
            return ["Effective sample size: 0. No episode has ended as the target policy would."]
        sizes = self.pair_moments.effective_sample_size[tried]
        return [
            f"Effective sample size per tried pair: median {np.median(sizes):,.1f}, "
            f"least {sizes.min():,.1f}."
        ]


def log_ratio(episode: Episode, t: int) -> float:
    """The logarithm of step t's importance sampling ratio."""
    return math.log(episode.target[t] / episode.behaviour[t]) if episode.target[t] else -math.inf


def times_weight(value: float, log_weight: float) -> float:
    """value x exp(log_weight), which is infinite if it fits no float."""
    if value == 0:
        return 0.0
    return value * (math.exp(log_weight) if log_weight < 709 else math.inf)


@compilable(strict=True)
@attrs.define(eq=False)
class Ordinary(ImportanceSampling):
    """Off-policy: the plain mean of W G. Unbiased, but its variance can be infinite."""

    def compute_terms(self, episode: Episode) -> None:
        g, log_weight = 0.0, 0.0
        for t in range(len(episode.cells) - 1, -1, -1):
            g = discounted_return(episode.rewards[t], episode.discounts[t], g)
            self.terms[t, 0] = times_weight(g, log_weight)
            log_weight += log_ratio(episode, t)
            self.terms[t, 1] = times_weight(g, log_weight)


@compilable(strict=True)
@attrs.define(eq=False)
class Weighted(ImportanceSampling):
    """Off-policy: the mean of G, weighted by W. Biased at first, but never outside the returns."""

    weighted: ClassVar[bool] = True

    def compute_terms(self, episode: Episode) -> None:
        g = 0.0
        for t in range(len(episode.cells) - 1, -1, -1):
            g = discounted_return(episode.rewards[t], episode.discounts[t], g)
            self.terms[t, 0] = self.terms[t, 1] = g


@compilable(strict=True)
@attrs.define(eq=False)
class PerDecision(ImportanceSampling):
    """Off-policy: like `ordinary`, but each reward is weighted only by the ratios before it.

    The plain mean of H(t) = rewards[t] + gamma ratio(t + 1) H(t + 1).
    """

    def compute_terms(self, episode: Episode) -> None:
        later = 0.0
        for t in range(len(episode.cells) - 1, -1, -1):
            self.terms[t, 0] = discounted_return(episode.rewards[t], episode.discounts[t], later)
            later = self.terms[t, 0] * (episode.target[t] / episode.behaviour[t])
            self.terms[t, 1] = later
