"""A private copy of an environment, in which any policy can play from a given seed."""

import contextlib
import copy
import functools
from collections.abc import Iterator, Sequence

import attrs
import gymnasium
import numpy as np

from ..agents import MonteCarloAgent, readable
from ..agents.rollouts import Outcome, Rollout
from ..core import (
    Axes,
    ComponentError,
    Environment,
    Floats,
    InputError,
    TaskKind,
    display_name,
    flag,
    integer,
)
from ..core.capabilities import has, obeys_masks, time_limit
from ..envs import EnvLike, GymEnv, make_env
from .episodes import EpisodeBatch, Episodes, GymnasiumEpisodes, NativeEpisodes, reset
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

    @classmethod
    def of(
        cls,
        env: EnvLike,
        agents: Sequence[MonteCarloAgent] = (),
        continuing: bool | None = None,
        max_steps: int | None = None,
        masks: bool | None = None,
        axis_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
    ) -> "Simulator":
        """What is not given is taken from the first of `agents`, or else from the environment."""
        max_steps = None if max_steps is None else integer("max_steps", max_steps, 1)
        if agents and continuing is None:
            continuing = agents[0].settings.continuing
        continuing = continuing is not None and flag("continuing", continuing)
        made = _single_player_env(env, max_steps, continuing)
        own, has_masks = time_limit(made) or None, bool(has(made, "legal_actions"))
        for agent in agents:
            _require_same_spaces(agent, made)
        if agents:
            settings = agents[0].settings
            max_steps = max_steps or own or settings.max_steps
            masks = settings.masks and has_masks if masks is None else masks
            axis_names = axis_names or settings.axis_names
            action_names = action_names or (
                None if agents[0].actions.levels else settings.action_names
            )
        masked = obeys_masks(made) if masks is None else flag("masks", masks)
        if masked and not has_masks:
            raise InputError(
                f"masks needs an environment with legal_actions: not {display_name(made)}."
            )
        masked, private = masked and Axes.of(made.action_space).countable, copy.deepcopy(made)
        if freeze := getattr(private, "freeze", None):
            freeze()
        spaces = _spaces_of(private, masked, axis_names, action_names)
        limit = (max_steps or PERIOD) if continuing else (max_steps or own)
        return cls(private, spaces, limit, TaskKind.of(continuing=continuing), masked)

    def require_own_units(self) -> None:
        """Raise `InputError` if observations are scaled by statistics that a rule cannot carry."""
        if any(isinstance(x, gymnasium.wrappers.NormalizeObservation) for x in _wrappers(self.env)):
            raise InputError(
                "A rule reads observations in their own units, so give the environment without "
                "NormalizeObservation. A teacher that was trained with it brings its statistics."
            )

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

    @contextlib.contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Meanwhile every generator that the environment draws from follows `seed`."""
        with self.generators.restored():
            self.generators.seed(seed)
            yield

    def close(self) -> None:
        """Close the copy."""
        _close(self.env)

    def __getstate__(self) -> dict[str, object]:
        return {**attrs.asdict(self, recurse=False), "generators": Generators()}

    def find_generators(self) -> None:
        """In another process they must be found anew."""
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


def _single_player_env(env: EnvLike, max_steps: int | None, continuing: bool) -> Environment:
    made = make_env(env, max_steps=max_steps, continuing=continuing)
    if TaskKind.of(made).players > 1:
        raise InputError(f"{display_name(made)} is a game of two players, and rules are for one.")
    twin = isinstance(env, str) and env in gymnasium.registry and not isinstance(made, GymEnv)
    if twin and not Axes.of(made.action_space).countable:
        # A twin offers only levels of a continuous action, where its original takes any.
        original = gymnasium.make(str(env), max_episode_steps=max_steps)
        return GymEnv(original, owned=True, continuing=continuing)
    return made


def _require_same_spaces(agent: MonteCarloAgent, env: Environment) -> None:
    observed, acts = agent.task.axes, agent.actions.axes.space
    if observed.paths != Axes.of(env.observation_space).paths or acts != env.action_space:
        raise InputError(
            f"The agent observes {observed.space} and acts in {acts}, but {display_name(env)} has "
            f"{env.observation_space} and {env.action_space}. If the agent's environment has "
            "wrappers, pass `agent.env`."
        )
    if missing := _changing_wrappers(agent.env) - _changing_wrappers(env):
        raise InputError(
            f"The agent was trained under {', '.join(sorted(missing))}, which changes what it sees "
            "or does. Put that on the environment, or pass `agent.env`."
        )


def _changing_wrappers(env: Environment | None) -> set[str]:
    """Of those that change observations or actions, all but the one that an agent carries."""
    kinds = gymnasium.ObservationWrapper, gymnasium.ActionWrapper
    names = {type(layer).__name__ for layer in _wrappers(env) if isinstance(layer, kinds)}
    return names - {"NormalizeObservation"}


def _wrappers(env: Environment | None) -> Iterator[object]:
    layer = env.adapted if isinstance(env, GymEnv) else None
    while isinstance(layer, gymnasium.Wrapper):
        yield layer
        layer = layer.env


def _spaces_of(
    env: Environment, masked: bool, axes: Sequence[str] | None, labels: Sequence[str] | None
) -> Spaces:
    observation, action = Axes.of(env.observation_space), Axes.of(env.action_space)
    count = action.count if action.countable else 0
    if axes is not None and (isinstance(axes, str) or len(axes) != len(observation)):
        raise InputError(f"axis_names needs a list of {len(observation):,} names, not {axes!r}.")
    if labels is not None and (isinstance(labels, str) or len(labels) != count):
        raise InputError(f"action_names needs a list of {count:,} names, not {labels!r}.")
    names = [str(name) for name in labels or getattr(env, "action_names", None) or ()]
    joined = False
    if isinstance(env, GymEnv):
        with Rollout.on_copy(env, 1, seed=0) as rollout:
            rollout.reset()  # The adapter checks the API.
            masked = masked and rollout.env.mask_of(*reset(rollout.env, 0)) is not None
        joined = env.joined_masks
    return Spaces(
        observation,
        action,
        tuple(readable.axis_names(observation, env, axes and list(axes))),
        tuple(names) if len(names) == count else (),
        masked,
        joined,
    )
