"""Paired trials: several policies on the same fresh seeds, within a budget of steps."""

import contextlib
import functools
import itertools
import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any, Self, TypeAlias

import attrs
import cloudpickle
import numpy as np

from ..core import Floats, InputError, display_name, integer
from ..support.executors import Workers, open_executor
from .episodes import EpisodeBatch
from .policies import Playable
from .simulator import PERIOD, Simulator

Progress: TypeAlias = bool | Callable[[int, int], object]
"""True for a bar, or a function that is told how much is done, and of how much."""

MAX_EPISODE_STEPS = 100_000
"""Where no time limit is declared."""
WORTH_COMPILING = 100_000
CHECKED_EPISODES, CHECKED_STEPS = 12, 1000
"""The most episodes that test the seeding, and the most steps in each."""
CLUSTER_JOBS = 32
SEEDS = 2**31
"""A simulator in C often takes its seed as a signed integer."""
STRIDE = 1_327_217_885
"""Between seeds. It is odd, so no seed comes twice."""


class OutOfSteps(Exception):
    """The budget does not reach to the end of a batch."""


@attrs.define(eq=False)
class Trials:
    """Hands out seeds, plays them here or on workers, and counts the steps.

    Attributes:
        simulator: where the episodes are played.
        rng: for every random choice of a search.
        budget: the steps that `spent` may reach.
        spent: the steps that have been taken.
        unfinished: how many episodes were cut before their end or their time limit.
        length: the mean steps of an episode in the last batch.
        shortest: the steps of the shortest whole episode so far.
        longest: those of the longest.
        recent_longest: the longest episode's steps, halved at each batch that has no longer one.
        on_progress: is told `spent` after each batch.
    """

    simulator: Simulator
    rng: np.random.Generator
    budget: int
    _executor: Executor | None
    _jobs: int
    _seed: int
    spent: int = 0
    unfinished: int = 0
    length: float = PERIOD
    shortest: float = math.inf
    longest: float = 0
    recent_longest: float = 0
    on_progress: Callable[[int], object] = lambda spent: None
    _packed: bytes | None = None

    @classmethod
    @contextlib.contextmanager
    def open(cls, simulator: Simulator, seed: int, workers: Workers, budget: int) -> Iterator[Self]:
        """Trials whose workers and simulator are closed with the `with` block."""
        rng, here = np.random.default_rng(integer("seed", seed)), workers is None or workers == 1
        with contextlib.closing(simulator), open_executor(None if here else workers) as executor:
            jobs = workers if isinstance(workers, int) else CLUSTER_JOBS
            first = int(rng.integers(SEEDS))
            yield cls(simulator, rng, budget, None if here else executor, jobs, first)

    @property
    def left(self) -> int:
        """The steps that the budget still allows."""
        return self.budget - self.spent

    def check_seeding(self, policies: Sequence[Playable], episodes: int = CHECKED_EPISODES) -> None:
        """Spend a few steps, at most a fiftieth of the budget, on `Simulator.check`."""
        limit = min(self.simulator.max_steps or CHECKED_STEPS, CHECKED_STEPS, self.left // 300 + 1)
        batch = EpisodeBatch(tuple(range(min(episodes, CHECKED_EPISODES))), limit)
        enough = min(CHECKED_STEPS / 5, self.left / 1000)
        self.spent += self.simulator.check(list(dict.fromkeys(policies)), batch, enough)

    def episodes(self, count: int, limit: int | None = None, warm_up: int = 0) -> EpisodeBatch:
        """So many episodes on fresh seeds, cut at `limit` steps or else at the time limit.

        In a continuing task they are runs of `limit` steps, the first `warm_up` of them unscored.
        """
        seeds = tuple((self._seed + STRIDE * i) % SEEDS for i in range(count))
        self._seed += STRIDE * count
        return EpisodeBatch(seeds, limit or self.simulator.max_steps or MAX_EPISODE_STEPS, warm_up)

    def play(self, policies: Sequence[Playable], batch: EpisodeBatch, here: bool = False) -> Floats:
        """Score every policy on every episode of the batch. Equal policies play once.

        Args:
            policies: what plays.
            batch: from `episodes`.
            here: whether to keep the work in this process, for a policy that records.

        Returns:
            [policy, episode]: the return or, in a continuing task, the reward per step.

        Raises:
            OutOfSteps: if the budget would cut an episode short.
        """
        distinct, seeds, parts = list(dict.fromkeys(policies)), batch.seeds, []
        while seeds:
            # Workers cannot see what the others spend, so each episode gets an equal allowance.
            count = max(1, min(len(seeds), self.sure_to_fit(batch.limit) // len(distinct)))
            parts.append(self._scores(distinct, batch._replace(seeds=seeds[:count]), here))
            seeds = seeds[count:]
        scores = np.concatenate(parts, axis=1)
        return scores[[distinct.index(policy) for policy in policies]]

    def sure_to_fit(self, limit: int) -> int:
        """How many episodes with this limit the budget allows, even if they get much longer."""
        return self.left // int(min(limit, 2 * self.longest or math.inf))

    def _scores(self, policies: Sequence[Playable], batch: EpisodeBatch, here: bool) -> Floats:
        allowed = min(batch.limit, self.left // (len(policies) * len(batch.seeds)))
        ends = self.simulator.kind.ends
        if allowed < (1 if ends else batch.limit):
            raise OutOfSteps
        job = batch._replace(limit=allowed)
        outcomes = self.simulator.play(policies, job) if here else self._spread(policies, job)
        totals, steps, ended = outcomes[..., 0], outcomes[..., 1], outcomes[..., 2:].any(axis=-1)
        self.spent += int(steps.sum())
        self.on_progress(self.spent)
        if not ends:
            return totals / (batch.limit - batch.warm_up)
        if allowed < batch.limit and not ended.all():
            raise OutOfSteps
        whole = ended | (steps == self.simulator.max_steps)
        self.unfinished += int(np.count_nonzero(~whole))
        self.length = float(steps.mean() if whole.any() else max(steps.mean(), self.length))
        if whole.any():
            self.recent_longest = max(steps[whole].max(), self.recent_longest / 2)
            self.shortest = min(self.shortest, steps[whole].min())
            self.longest = max(self.longest, steps[whole].max())
        return totals

    def _spread(self, policies: Sequence[Playable], batch: EpisodeBatch) -> Floats:
        """Only episodes that depend on their seeds alone are shared out, so no result changes."""
        if self._executor is None or not self.simulator.repeatable:
            return self.simulator.play(policies, batch)
        self._packed = self._packed or cloudpickle.dumps(self.simulator)
        submit: Any = functools.partial(self._executor.submit, _play_packed, self._packed)
        by_seed = len(batch.seeds) > len(policies)
        if by_seed:
            jobs = [submit(policies, batch._replace(seeds=x)) for x in self._shares(batch.seeds)]
        else:
            jobs = [submit(some, batch) for some in self._shares(policies)]
        return np.concatenate([job.result() for job in jobs], axis=int(by_seed))

    def _shares(self, items: Sequence[Any]) -> list[Any]:
        edges = np.unique(np.linspace(0, len(items), self._jobs + 1).astype(int))
        return [items[start:stop] for start, stop in itertools.pairwise(edges)]


def never_ended(simulator: Simulator, steps: int) -> InputError:
    """The error for an episode that went on for so many steps, with no time limit to end it."""
    return InputError(
        f"An episode of {display_name(simulator.env)} had not ended after {steps:,} steps. Give "
        "continuing=True if the task never ends, or max_steps for a time limit."
    )


@contextlib.contextmanager
def progress_bar(progress: Progress, total: int, title: str) -> Iterator[Callable[[int], object]]:
    """Yields `show(done)`, which reports as `progress` asks."""
    if progress is not True:
        yield lambda done: progress and progress(done, total)
        return
    from tqdm.auto import tqdm

    with tqdm(total=total, desc=title, unit_scale=True) as bar:
        yield lambda done: bar.update(done - bar.n)


def _play_packed(simulator: bytes, policies: Sequence[Playable], batch: EpisodeBatch) -> Floats:
    return _unpacked(simulator).play(policies, batch)


_unpacked = functools.lru_cache(maxsize=1)(pickle.loads)
"""A worker keeps its simulator from one job to the next."""
