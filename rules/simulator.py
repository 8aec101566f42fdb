"""A private copy of an environment, in which any policy can play from a given seed."""

import copy
import functools
from collections.abc import Sequence

import attrs
import numpy as np

from ..agents.rollouts import Outcome, Rollout
from ..core import ComponentError, Environment, Floats, TaskKind, display_name
from ..core.capabilities import has
from ..envs import GymEnv
from .episodes import EpisodeBatch, Episodes, GymnasiumEpisodes, NativeEpisodes
from .policies import Playable
from .seeding import Generators
from .spaces import Spaces

PERIOD = 1000
"""The steps that stand for an episode in a task that never ends."""


@attrs.define(eq=False, slots=False)
class Simulator:
    """An environment with the settings of its episodes. It can be sent to another process.

    Attributes:
        env: the copy that is stepped.
        spaces: its spaces, and their names.
        max_steps: the time limit, if there is one. In a continuing task, a period's steps.
        kind: whether episodes end, which gives the score and its unit.
        masked: whether the environment's legal actions count.
        compiles: whether there is enough to play for compiling to pay.
        repeatable: whether `check` has found that an episode depends on its seed alone.
        paired: whether it has found that two policies can meet the same random numbers.
    """

    env: Environment
    spaces: Spaces
    max_steps: int | None
    kind: TaskKind
    masked: bool
    compiles: bool = False
    repeatable: bool = False
    paired: bool = False
    generators: Generators = attrs.field(default=Generators(), repr=False)

    def check(self, policies: Sequence[Playable], batch: EpisodeBatch, enough: float) -> int:
        """Find out, on spare copies, whether seeding works. Returns the steps that this took.

        The batch's first episodes, until they have `enough` steps, are played three times: first
        so that the environment makes any generator that it makes late, then in order, and then
        backwards. If the last two differ, it has a memory or a source of chance that no seed
        reaches. Two fresh copies then show whether copying it pairs the policies all the same.
        """
        first, jobs = self._episodes_in(copy.deepcopy(self.env)), []

        def play(episodes: Episodes, policy: Playable, seed: int) -> object:
            with self.generators.restored():
                [outcome] = episodes.play(policy, [seed], batch, self.generators)
            return outcome, episodes.observation.tobytes()

        copies, self.generators = [first], _generators_of(first)
        for seed in batch.seeds:
            if first.rollout.spent <= len(policies) * enough:
                for policy in policies:
                    play(first, policy, seed)
                    jobs.append((policy, seed))
        self.generators = _generators_of(first)
        forwards = [play(first, *job) for job in jobs]
        self.paired = self.repeatable = all(forwards.pop() == play(first, *x) for x in jobs[::-1])
        if self.repeatable:
            self.env, spare = first.env, [self.env]
        else:
            copies += [self._episodes_in(copy.deepcopy(self.env)) for _ in range(2)]
            self.paired = all(play(copies[1], *job) == play(copies[2], *job) for job in jobs)
            spare = [episodes.env for episodes in copies]
        _close(*spare)
        return sum(episodes.rollout.spent for episodes in copies)

    def play(self, policies: Sequence[Playable], batch: EpisodeBatch) -> Floats:
        """Let each policy play the batch, from the same starting point.

        In a measured batch they take turns at every episode, in a random order. So whatever drifts
        unseen, such as a counter in a module, favours neither.

        Returns:
            [policy, episode]: the total reward, the steps, and whether it terminated or truncated.

        Raises:
            ComponentError: if a reward is not finite, or a user's function fails.
        """
        groups = [(seed,) for seed in batch.seeds] if batch.measured else [batch.seeds]
        firsts = np.random.default_rng(batch.seeds[0]).integers(len(policies), size=len(groups))
        found: list[list[Outcome]] = [[] for _ in policies]
        with self.generators.restored():
            for seeds, first in zip(groups, firsts.tolist(), strict=True):
                order = [*range(first, len(policies)), *range(first)]
                played = self._play_each([policies[i] for i in order], seeds, batch)
                for number, outcomes in zip(order, played, strict=True):
                    found[number] += outcomes
        if not np.isfinite(outcomes := np.array(found, float)).all():
            raise ComponentError(
                f"The environment {display_name(self.env)} gave a reward that is not finite."
            )
        return outcomes

    def close(self) -> None:
        """Close the copy."""
        _close(self.env)

    def __getstate__(self) -> dict[str, object]:
        return {**attrs.asdict(self, recurse=False), "generators": Generators()}

    def __setstate__(self, state: dict[str, object]) -> None:
        """In another process the generators must be found anew."""
        vars(self).update(state)
        self.generators = _generators_of(self._episodes)

    def _play_each(
        self, policies: Sequence[Playable], seeds: Sequence[int], batch: EpisodeBatch
    ) -> list[list[Outcome]]:
        """Where a seed cannot bring the starting point back, each policy gets a copy of it.

        The copy that went farthest is kept. Nothing is rewound, so no random number comes twice.
        """
        if self.repeatable or len(policies) == 1:
            return [self._episodes.play(each, seeds, batch, self.generators) for each in policies]
        played, farthest, start = [], -1, self.env
        for policy in policies:
            episodes = self._episodes_in(copy.deepcopy(start), self.compiles)
            played.append(episodes.play(policy, seeds, batch, self.generators))
            spare = episodes.env
            if episodes.rollout.spent > farthest:
                spare, farthest = self.env, episodes.rollout.spent
                self.env, self._episodes = episodes.env, episodes
            if spare is not start:
                _close(spare)
        _close(start)
        return played

    @functools.cached_property
    def _episodes(self) -> Episodes:
        return self._episodes_in(self.env, self.compiles)

    def _episodes_in(self, env: Environment, compiles: bool = False) -> Episodes:
        if isinstance(env, GymEnv):
            return GymnasiumEpisodes(env, self.spaces, self.masked, not self.kind.ends)
        return NativeEpisodes(env, self.spaces, self.masked, not self.kind.ends, compiles)


def _generators_of(episodes: Episodes) -> Generators:
    env = episodes.env
    return Generators.of(env.adapted if isinstance(env, GymEnv) else env, Rollout(env, 1).reset)


def _close(*envs: Environment) -> None:
    for env in envs:
        if has(env, "close"):
            env.close()
