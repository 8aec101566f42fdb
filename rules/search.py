"""What every search does with its steps: races candidates, tunes numbers, and scores the result."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import attrs
import numpy as np

from ..core import InputError
from ..core.arrays import Floats
from .episodes import Batch
from .policies import Playable
from .rollouts import OutOfSteps, Rollouts, never_ended
from .simulator import PERIOD

P = TypeVar("P", bound=Playable)

SAMPLES = 16
"""The runs into which a continuing task's steps are divided, where their spread is needed."""
MAX_GENERATIONS = 70
SETTLED = 5
"""A tuning ends once all its candidates have tied for so many generations."""


@attrs.define(eq=False)
class Search:
    """Spends a budget of paired rollouts. Each method's `steps` is a target, not a bound.

    Attributes:
        rollouts: where the steps are taken and counted.
        steady: whether the start of a long episode earns its share of the return, and so can
            stand for the whole.
    """

    rollouts: Rollouts
    steady: bool = False

    @property
    def left(self) -> int:
        """The steps that the search may still take."""
        return self.rollouts.left

    @property
    def period(self) -> int:
        """The time limit or, in a continuing task, the steps that stand for an episode."""
        return self.rollouts.simulator.max_steps or PERIOD

    def measure_episodes(self, policy: Playable) -> None:
        """Play one episode, to learn how long they are, and half of a long one again.

        Raises:
            InputError: if there is no time limit, and the episode does not end.
        """
        rollouts = self.rollouts
        if rollouts.simulator.continuing:
            return
        batch = rollouts.episodes(1)
        if rollouts.simulator.max_steps is None:
            batch = attrs.evolve(batch, limit=min(batch.limit, max(1, self.left // 4)))
        whole, length = rollouts.play([policy], batch, here=True).item(), rollouts.lengths[1]
        if rollouts.unfinished:
            raise never_ended(rollouts.simulator, batch.limit)
        if length > PERIOD / 4 and whole:
            half = attrs.evolve(batch, limit=int(length // 2))
            self.steady = 0.1 < rollouts.play([policy], half, here=True).item() / whole < 0.8

    def batch(self, steps: float) -> Batch:
        """Fresh seeds for about `steps` steps of one policy, in whole episodes: one at least."""
        rollouts = self.rollouts
        if rollouts.simulator.continuing:
            length = int(max(steps / SAMPLES, self.period / 2, 1))
            return rollouts.runs(max(1, round(steps / length)), length, length // 10)
        # Without a time limit, a candidate that goes in circles would take all the steps.
        most = max(rollouts.lengths[0], rollouts.budget / 100)
        patience = max(PERIOD / 5, min(4 * rollouts.recent_longest, most))
        limit = rollouts.simulator.max_steps or int(patience)
        return rollouts.episodes(max(1, round(steps / rollouts.length)), limit)

    def quick_batch(self, steps: float) -> Batch:
        """A batch for ranking many candidates, where the start of a long episode will do."""
        rollouts, length = self.rollouts, int(max(steps, self.least_steps))
        if rollouts.simulator.continuing:
            runs = math.ceil(length / (4 * self.period))
            return rollouts.runs(runs, length // runs, length // runs // 10)
        if self.least_steps < rollouts.length and length < int(rollouts.length):
            return rollouts.episodes(1, length)
        return self.batch(steps)

    @property
    def least_steps(self) -> float:
        """The fewest that tell anything of a candidate. Only episodes of one length are cut."""
        rollouts = self.rollouts
        if rollouts.simulator.continuing:
            return max(1, self.period / 4)
        shortest, longest = rollouts.lengths
        if self.steady and shortest == longest:
            return max(longest, PERIOD) / 4
        return rollouts.length

    def affordable(self, steps: float) -> int:
        """How many candidates a race of so many steps can tell apart."""
        return max(2, int(steps / self.least_steps / 3))

    def race(self, candidates: Sequence[P], steps: float) -> P:
        """The best of the candidates. Of equals, the earliest."""
        return [candidates[0], *self.leaders(candidates, steps)][-1]

    def leaders(self, candidates: Sequence[P], steps: float) -> Iterator[P]:
        """Successive halving, in which the better half play on. Yields each round's leader."""
        alive, stop = list(dict.fromkeys(candidates)), self.rollouts.spent + steps
        totals = np.zeros(len(alive))
        while len(alive) > 1:
            rounds = math.ceil(math.log2(len(alive)))
            each = (stop - self.rollouts.spent) / rounds / len(alive)
            batch = self.quick_batch(each) if rounds > 1 else self.batch(each)
            counted = batch.limit - batch.warm_up if batch.continuing else 1
            totals = totals + counted * self.rollouts.play(alive, batch).sum(axis=1)
            kept = np.sort(np.argsort(-totals, kind="stable")[: (len(alive) + 1) // 2])
            alive, totals = [alive[i] for i in kept], totals[kept]
            yield alive[totals.argmax()]

    def tune(
        self,
        policy_at: Callable[[Floats], P],
        start: Floats,
        spread: float,
        steps: float,
        bounds: Floats | None = None,
    ) -> Floats:
        """Improve a policy's numbers by CMA-ES. A generation's candidates meet the same seeds.

        Args:
            policy_at: the policy that a vector of numbers stands for.
            start: the first mean.
            spread: the first standard deviation of every number.
            steps: about how many to spend.
            bounds: a (low, high) for each number.

        Returns:
            The average of the later generations' means, which is steadier than the last alone.
        """
        from cmaes import CMA

        rollouts, stop = self.rollouts, self.rollouts.spent + steps
        # Twice CMA-ES's usual population copes better with noise, where the steps allow it.
        usual, generations = (
            4 + int(3 * math.log(len(start))),
            min(20 + 5 * len(start), MAX_GENERATIONS),
        )
        population = int(np.clip(steps / self.least_steps / generations, usual, 2 * usual))
        seed = int(rollouts.rng.integers(2**31))
        strategy = CMA(start.copy(), spread, bounds, seed=seed, population_size=population)
        means, tied = [start], 0
        while tied < SETTLED and (left := stop - rollouts.spent) >= population * self.least_steps:
            each = left / population / max(1, generations - strategy.generation)
            points = [strategy.ask() for _ in range(population)]
            policies = [policy_at(point) for point in points]
            scores = rollouts.play(policies, self.quick_batch(each)).mean(axis=1)
            tied = tied + 1 if scores.min() == scores.max() else 0
            if not tied:
                strategy.tell(list(zip(points, (-scores).tolist(), strict=True)))
                means.append(strategy.mean.copy())
        return np.mean(means[-math.ceil(len(means) / 2) :], axis=0)

    def score(self, policies: Sequence[Playable]) -> Floats:
        """Spend all that is left on fresh seeds, and give each policy's returns.

        Ctrl-C ends that early, once there are two.

        Raises:
            InputError: if the steps are not enough for two episodes.
        """
        rollouts, returns = self.rollouts, np.zeros((len(policies), 0))
        each, before = self.left // len(policies), rollouts.unfinished
        limit = rollouts.simulator.max_steps or int(
            max(PERIOD, min(4 * rollouts.lengths[1], each / 2))
        )
        length = max(1, each // min(SAMPLES, max(2, each // self.period)))

        def batch(count: int) -> Batch:
            if rollouts.simulator.continuing:
                return rollouts.runs(count, length, length // 5)
            return rollouts.episodes(count, limit)

        try:
            while (fit := rollouts.sure_to_fit(batch(0)) // len(policies)) or returns.shape[1] < 2:
                count = min(max(1, fit), max(2, returns.shape[1]))
                returns = np.hstack([returns, rollouts.play(policies, batch(count))])
        except OutOfSteps:
            pass
        except KeyboardInterrupt:
            if returns.shape[1] < 2:
                raise
        if returns.shape[1] < 2:
            raise too_few_steps(rollouts.budget)
        if rollouts.unfinished > before:
            warnings.warn(
                f"Some of the rule's episodes had not ended after {limit:,} steps, and its score "
                "counts only those steps. Give max_steps for a time limit.",
                stacklevel=4,
            )
        return returns


def too_few_steps(steps: int) -> InputError:
    """The error for a budget that cannot pay for a search and its score."""
    return InputError(
        f"{steps:,} steps are too few to search and then score a rule. Give more steps."
    )


def search_and_score(
    search: Search,
    first: Playable,
    improvements: Iterator[P],
    rivals: Sequence[Playable] = (),
) -> tuple[P, Floats, bool]:
    """Run a search until it ends, runs out of steps or meets Ctrl-C, and score its last policy.

    Args:
        search: with its whole budget, of which the score gets a twentieth for each policy.
        first: a policy by which to measure the length of an episode.
        improvements: the search, which yields each policy that is its best so far.
        rivals: policies to score on the same seeds.

    Returns:
        The policy, the returns of it and of the rivals, and whether Ctrl-C ended the search.
    """
    rollouts, budget = search.rollouts, search.rollouts.budget
    best, interrupted, players, least = None, False, 1 + len(rivals), 0
    try:
        search.measure_episodes(first)
        longest = search.batch(1).limit
        least = 3 * min(longest, max(2 * int(rollouts.lengths[1]), search.period))
        rollouts.budget -= min(budget // 2, players * max(budget // 20, least))
        for best in improvements:  # noqa: B007
            pass
    except OutOfSteps:
        pass
    except KeyboardInterrupt:
        if best is None:
            raise
        interrupted = True
    if best is None:
        raise too_few_steps(budget)
    # What an early end has saved is not all needed for the score, and the user may be waiting.
    wanted = (
        max(rollouts.spent // 20, players * least)
        if interrupted
        else 2 * (budget - rollouts.budget)
    )
    rollouts.budget = min(budget, rollouts.spent + wanted)
    return best, search.score([best, *rivals]), interrupted
