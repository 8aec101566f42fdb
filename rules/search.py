"""What every search does with its steps: races candidates, and tunes numbers."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import attrs
import numpy as np

from ..core import Floats
from .episodes import EpisodeBatch
from .policies import Playable
from .simulator import PERIOD
from .spaces import Spaces
from .trials import Trials, never_ended

P = TypeVar("P", bound=Playable)

SAMPLES = 16
"""The runs into which a continuing task's steps are divided, where their spread is needed."""
MAX_GENERATIONS = 70
SETTLED = 5
"""A tuning ends once all its candidates have tied for so many generations."""


@attrs.define(eq=False)
class Search(Trials):
    """Trials that race and tune candidates. Each method's `steps` is a target, not a bound.

    Attributes:
        steady: whether the start of a long episode earns its share of the return, and so can
            stand for the whole.
        baseline: a policy that any other must improve on, if there is one.
    """

    steady: bool = False
    baseline: Playable | None = None

    @property
    def spaces(self) -> Spaces:
        """Of the observations and actions."""
        return self.simulator.spaces

    @property
    def period(self) -> int:
        """The time limit or, in a continuing task, the steps that stand for an episode."""
        return self.simulator.max_steps or PERIOD

    def measure_episodes(self, policy: Playable) -> None:
        """Check the seeding. Play one episode, to learn its length, and half of a long one again.

        Raises:
            InputError: if there is no time limit, and the episode does not end.
        """
        self.check_seeding([policy])
        if not self.simulator.kind.ends:
            return
        batch = self.episodes(1)
        if self.simulator.max_steps is None:
            batch = batch._replace(limit=min(batch.limit, max(1, self.left // 4)))
        whole, length = self.play([policy], batch, here=True).item(), self.longest
        if self.unfinished:
            raise never_ended(self.simulator, batch.limit)
        if length > PERIOD / 4 and whole:
            half = batch._replace(limit=int(length // 2))
            self.steady = 0.1 < self.play([policy], half, here=True).item() / whole < 0.8

    def batch(self, steps: float) -> EpisodeBatch:
        """Fresh seeds for about `steps` steps of one policy, in whole episodes: one at least."""
        if not self.simulator.kind.ends:
            length = int(max(steps / SAMPLES, self.period / 2, 1))
            return self.episodes(max(1, round(steps / length)), length, length // 10)
        # Without a time limit, a candidate that goes in circles would take all the steps.
        most = np.clip(self.shortest, self.budget / 100, self.budget / 50)
        patience = max(PERIOD / 5, min(4 * self.recent_longest, most))
        limit = self.simulator.max_steps or int(patience)
        return self.episodes(max(1, round(steps / self.length)), limit)

    def quick_batch(self, steps: float) -> EpisodeBatch:
        """A batch for ranking many candidates, where the start of a long episode will do."""
        length = int(max(steps, self.least_steps))
        if not self.simulator.kind.ends:
            runs = math.ceil(length / (4 * self.period))
            return self.episodes(runs, length // runs, length // runs // 10)
        if self.least_steps < self.length and length < int(self.length):
            return self.episodes(1, length)
        return self.batch(steps)

    @property
    def least_steps(self) -> float:
        """The fewest that tell anything of a candidate. Only episodes of one length are cut."""
        if not self.simulator.kind.ends:
            return max(1, self.period / 4)
        if self.steady and self.shortest == self.longest:
            return max(self.longest, PERIOD) / 4
        return self.length

    def affordable(self, steps: float) -> int:
        """How many candidates a race of so many steps can tell apart."""
        return max(2, int(steps / self.least_steps / 3))

    def race(self, candidates: Sequence[P], steps: float) -> P:
        """The best of the candidates. Of equals, the earliest."""
        return [candidates[0], *self.leaders(candidates, steps)][-1]

    def leaders(self, candidates: Sequence[P], steps: float) -> Iterator[P]:
        """Successive halving, in which the better half play on. Yields each round's leader."""
        alive, stop = list(dict.fromkeys(candidates)), self.spent + steps
        totals = np.zeros(len(alive))
        while len(alive) > 1:
            rounds = math.ceil(math.log2(len(alive)))
            each = (stop - self.spent) / rounds / len(alive)
            if not totals.any() and each > 20 * self.least_steps:
                self.play(alive, self.quick_batch(1))  # Theirs may be longer than the last.
            batch = self.quick_batch(each) if rounds > 1 else self.batch(each)
            counted = 1 if self.simulator.kind.ends else batch.limit - batch.warm_up
            totals = totals + counted * self.play(alive, batch).sum(axis=1)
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

        stop, generations = self.spent + steps, min(20 + 5 * len(start), MAX_GENERATIONS)
        # Twice CMA-ES's usual population copes better with noise, where the steps allow it.
        usual = 4 + int(3 * math.log(len(start)))
        population = int(np.clip(steps / self.least_steps / generations, usual, 2 * usual))
        seed = int(self.rng.integers(2**31))
        strategy = CMA(start.copy(), spread, bounds, seed=seed, population_size=population)
        means, tied = [start], 0
        while tied < SETTLED and (left := stop - self.spent) >= population * self.least_steps:
            each = left / population / max(1, generations - strategy.generation)
            points = [strategy.ask() for _ in range(population)]
            policies = [policy_at(point) for point in points]
            scores = self.play(policies, self.quick_batch(each)).mean(axis=1)
            tied = tied + 1 if scores.min() == scores.max() else 0
            if not tied:
                strategy.tell(list(zip(points, (-scores).tolist(), strict=True)))
                means.append(strategy.mean.copy())
        return np.mean(means[-math.ceil(len(means) / 2) :], axis=0)
