"""What every search does with its steps: races candidates, tunes numbers, and scores the result."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import attrs
import numpy as np

from ..core import Floats, InputError
from .episodes import EpisodeBatch
from .policies import Playable
from .simulator import PERIOD
from .trials import OutOfSteps, Trials, never_ended

P = TypeVar("P", bound=Playable)

SAMPLES = 16
"""The runs into which a continuing task's steps are divided, where their spread is needed."""
MAX_GENERATIONS = 70
SETTLED = 5
"""A tuning ends once all its candidates have tied for so many generations."""


@attrs.define(eq=False)
class Search:
    """Spends a budget of paired episodes. Each method's `steps` is a target, not a bound.

    Attributes:
        trials: where the steps are taken and counted.
        steady: whether the start of a long episode earns its share of the return, and so can
            stand for the whole.
        plainest: a policy that any other must improve on, if there is one.
    """

    trials: Trials
    steady: bool = False
    plainest: Playable | None = None

    @property
    def left(self) -> int:
        """The steps that the search may still take."""
        return self.trials.left

    @property
    def period(self) -> int:
        """The time limit or, in a continuing task, the steps that stand for an episode."""
        return self.trials.simulator.max_steps or PERIOD

    def measure_episodes(self, policy: Playable) -> None:
        """Check the seeding. Play one episode, to learn its length, and half of a long one again.

        Raises:
            InputError: if there is no time limit, and the episode does not end.
        """
        trials = self.trials
        trials.check_seeding([policy])
        if not trials.simulator.kind.ends:
            return
        batch = trials.episodes(1)
        if trials.simulator.max_steps is None:
            batch = attrs.evolve(batch, limit=min(batch.limit, max(1, self.left // 4)))
        whole, length = trials.play([policy], batch, here=True).item(), trials.lengths[1]
        if trials.unfinished:
            raise never_ended(trials.simulator, batch.limit)
        if length > PERIOD / 4 and whole:
            half = attrs.evolve(batch, limit=int(length // 2))
            self.steady = 0.1 < trials.play([policy], half, here=True).item() / whole < 0.8

    def batch(self, steps: float) -> EpisodeBatch:
        """Fresh seeds for about `steps` steps of one policy, in whole episodes: one at least."""
        trials = self.trials
        if not trials.simulator.kind.ends:
            length = int(max(steps / SAMPLES, self.period / 2, 1))
            return trials.runs(max(1, round(steps / length)), length, length // 10)
        # Without a time limit, a candidate that goes in circles would take all the steps.
        most = max(trials.lengths[0], trials.budget / 100)
        patience = max(PERIOD / 5, min(4 * trials.recent_longest, most))
        limit = trials.simulator.max_steps or int(patience)
        return trials.episodes(max(1, round(steps / trials.length)), limit)

    def quick_batch(self, steps: float) -> EpisodeBatch:
        """A batch for ranking many candidates, where the start of a long episode will do."""
        trials, length = self.trials, int(max(steps, self.least_steps))
        if not trials.simulator.kind.ends:
            runs = math.ceil(length / (4 * self.period))
            return trials.runs(runs, length // runs, length // runs // 10)
        if self.least_steps < trials.length and length < int(trials.length):
            return trials.episodes(1, length)
        return self.batch(steps)

    @property
    def least_steps(self) -> float:
        """The fewest that tell anything of a candidate. Only episodes of one length are cut."""
        trials = self.trials
        if not trials.simulator.kind.ends:
            return max(1, self.period / 4)
        shortest, longest = trials.lengths
        if self.steady and shortest == longest:
            return max(longest, PERIOD) / 4
        return trials.length

    def affordable(self, steps: float) -> int:
        """How many candidates a race of so many steps can tell apart."""
        return max(2, int(steps / self.least_steps / 3))

    def race(self, candidates: Sequence[P], steps: float) -> P:
        """The best of the candidates. Of equals, the earliest."""
        return [candidates[0], *self.leaders(candidates, steps)][-1]

    def leaders(self, candidates: Sequence[P], steps: float) -> Iterator[P]:
        """Successive halving, in which the better half play on. Yields each round's leader."""
        alive, stop = list(dict.fromkeys(candidates)), self.trials.spent + steps
        totals = np.zeros(len(alive))
        while len(alive) > 1:
            rounds = math.ceil(math.log2(len(alive)))
            each = (stop - self.trials.spent) / rounds / len(alive)
            if not totals.any() and each > 20 * self.least_steps:
                self.trials.play(alive, self.quick_batch(1))  # Theirs may be longer than the last.
            batch = self.quick_batch(each) if rounds > 1 else self.batch(each)
            counted = 1 if self.trials.simulator.kind.ends else batch.limit - batch.warm_up
            totals = totals + counted * self.trials.play(alive, batch).sum(axis=1)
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

        trials, stop = self.trials, self.trials.spent + steps
        # Twice CMA-ES's usual population copes better with noise, where the steps allow it.
        usual, generations = (
            4 + int(3 * math.log(len(start))),
            min(20 + 5 * len(start), MAX_GENERATIONS),
        )
        population = int(np.clip(steps / self.least_steps / generations, usual, 2 * usual))
        seed = int(trials.rng.integers(2**31))
        strategy = CMA(start.copy(), spread, bounds, seed=seed, population_size=population)
        means, tied = [start], 0
        while tied < SETTLED and (left := stop - trials.spent) >= population * self.least_steps:
            each = left / population / max(1, generations - strategy.generation)
            points = [strategy.ask() for _ in range(population)]
            policies = [policy_at(point) for point in points]
            scores = trials.play(policies, self.quick_batch(each)).mean(axis=1)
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
        trials, returns = self.trials, np.zeros((len(policies), 0))
        each, before = self.left // len(policies), trials.unfinished
        limit = trials.simulator.max_steps or int(max(PERIOD, min(4 * trials.lengths[1], each / 2)))
        length = max(1, each // min(SAMPLES, max(2, each // self.period)))

        def batch(count: int) -> EpisodeBatch:
            if not trials.simulator.kind.ends:
                return trials.runs(count, length, length // 5)
            return trials.episodes(count, limit)

        try:
            while (fit := trials.sure_to_fit(batch(0)) // len(policies)) or returns.shape[1] < 2:
                count = min(max(1, fit), max(2, returns.shape[1]))
                returns = np.hstack(
                    [returns, trials.play(policies, attrs.evolve(batch(count), measured=True))]
                )
        except OutOfSteps:
            pass
        except KeyboardInterrupt:
            if returns.shape[1] < 2:
                raise
        if returns.shape[1] < 2:
            raise too_few_steps(trials.budget)
        if trials.unfinished > before:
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


def steps_for_examples(budget: int) -> int:
    """The few steps that a search leaves, in which its rule meets some typical observations."""
    return min(200, budget // 200)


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
    trials, budget = search.trials, search.trials.budget
    best, interrupted, players, least = None, False, 1 + len(rivals), 0
    try:
        search.measure_episodes(first)
        longest = search.batch(1).limit
        least = 3 * min(longest, max(2 * int(trials.lengths[1]), search.period))
        trials.budget -= min(budget // 2, players * max(budget // 20, least))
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
        max(trials.spent // 20, players * least) if interrupted else 2 * (budget - trials.budget)
    )
    trials.budget = min(budget - steps_for_examples(budget), trials.spent + wanted)
    return best, search.score([best, *rivals]), interrupted
