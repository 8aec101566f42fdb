"""Plays any kind of policy in one copy of an environment, through the framework's rollout."""

import copy
import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..agents import MonteCarloAgent, agent_policy
from ..agents.rollouts import Chooser, Outcome, Rollout
from ..core import (
    Actions,
    Bools,
    CompileError,
    ComponentError,
    Element,
    Environment,
    Floats,
    PluginWarning,
)
from ..core.capabilities import has
from ..envs import GymEnv
from .policies import Playable, act_of
from .seeding import Generators
from .spaces import Spaces
from .tree import Tree
from .tree_arrays import TreeArrays

MAX_LEVELS = 10_000
"""The actions that a native environment is offered, where they are continuous."""


class EpisodeBatch(NamedTuple):
    """Episodes that several policies are to play on the same random numbers.

    Attributes:
        seeds: one for each episode.
        limit: the most steps in an episode. In a task that never ends, the steps of each run.
        warm_up: how many steps at the start of such a run do not count.
        measured: whether an interval will rest on the result, which then must be fair to each
            policy in every episode. A search only needs to rank them.
    """

    seeds: tuple[int, ...]
    limit: int
    warm_up: int = 0
    measured: bool = False


def reset(env: GymEnv, seed: int | None) -> tuple[Element, dict[str, Any]]:
    """Reset the adapted environment with its options, and give its observation and info."""
    options = {"options": copy.deepcopy(env.reset_options)} if env.reset_options else {}
    return env.adapted.reset(seed=seed, **options)


class GymnasiumEpisodes:
    """Hands a Gymnasium environment to a `Rollout` with its observations and actions as they are.

    So a rule may take any action in a `Box`, and a step costs hardly more than the bare one.
    """

    def __init__(self, env: GymEnv, spaces: Spaces, masked: bool, continuing: bool) -> None:
        self.env, self.spaces, self.masked, self._step = env, spaces, masked, env.step_env
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.title, self.seed, self.shown, self.info = env.title, None, None, {}
        self.rollout = Rollout(self, 1, continuing=continuing)
        self._chooser = functools.lru_cache(maxsize=2)(self._chooser_of)

    def play(
        self, policy: Playable, seeds: Sequence[int], batch: EpisodeBatch, generators: Generators
    ) -> list[Outcome]:
        """One episode of the policy for each seed."""
        choose, outcomes = self._chooser(policy), []
        for self.seed in seeds:
            generators.seed(self.seed)
            outcomes.append(self.rollout.play(choose, batch.limit, warm_up=batch.warm_up))
        return outcomes

    @property
    def observation(self) -> Floats:
        """Where the last episode stopped."""
        return self.spaces.observation.flatten(self.shown)

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        """Only a run's first reset is seeded."""
        (self.shown, self.info), self.seed = reset(self.env, self.seed), None

    def step(
        self, action: Element, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        self.shown, reward, terminated, truncated, self.info = self._step(action)
        try:
            return float(reward), terminated, truncated
        except (TypeError, ValueError):
            if isinstance(reward, np.ndarray | list | tuple) and np.size(reward) == 1:
                return float(np.asarray(reward).item()), terminated, truncated
        raise ComponentError(f"{self.title} gave the reward {reward!r}, not a number.")

    def _chooser_of(self, policy: Playable) -> Callable[[Floats, Bools], Any]:
        act, mask_of = act_of(policy, self.env, self.spaces), self.env.mask_of
        always, masked = self.spaces.masked, self.masked

        def choose(row: Floats, legal: Bools) -> Element:
            # Most environments give no mask, and asking at every step would cost them a tenth.
            if always or (self.info and masked):
                return act(self.shown, mask_of(self.shown, self.info))
            return act(self.shown, None)

        return choose


class NativeEpisodes:
    """Plays any policy in CPython, and trees compiled if `compiles` and the environment allow."""

    def __init__(
        self, env: Environment, spaces: Spaces, masked: bool, continuing: bool, compiles: bool
    ) -> None:
        self.env, self.spaces, self.actions = env, spaces, _finest_actions(env, spaces)
        self.rollout = Rollout(env, self.actions.count, masked, continuing)
        self.observation = self.rollout.observation
        self.tree = TreeArrays.empty(len(spaces.observation), self.actions, masked)
        self._chooser = functools.lru_cache(maxsize=2)(self._chooser_of)
        try:
            self.is_compiled = compiles and self.rollout.compile(self.tree.choose)
        except CompileError as error:
            warnings.warn(f"Running in CPython. {error}", PluginWarning, stacklevel=2)
            self.is_compiled = False

    def play(
        self, policy: Playable, seeds: Sequence[int], batch: EpisodeBatch, generators: Generators
    ) -> list[Outcome]:
        """One episode of the policy for each seed."""
        play, outcomes = self.rollout.play, []
        if self.is_compiled and isinstance(policy, Tree):
            self.tree.load(policy)  # Machine code can draw only from the rollout's own generator.
            return [play(self.tree.choose, batch.limit, seed, batch.warm_up) for seed in seeds]
        for seed in seeds:
            generators.seed(seed)
            outcomes.append(play(self._chooser(policy), batch.limit, seed, batch.warm_up))
        return outcomes

    def _chooser_of(self, policy: Playable) -> Chooser:
        unflatten, actions, tree = self.spaces.observation.unflatten, self.actions, self.tree
        if isinstance(policy, MonteCarloAgent) and not (policy.actions.levels or actions.levels):
            return agent_policy(policy, self.env)  # It numbers the actions as we do.
        act, masked = act_of(policy, self.env, self.spaces), tree.masked

        def choose(observation: Floats, legal: Bools) -> int:
            action = act(unflatten(observation, exact=True), legal if masked else None)
            if not actions.continuous:
                return actions.number(action)
            places = (actions.axes.flatten(action) - tree.low) / tree.gap + 0.5
            return int(np.ravel_multi_index(tuple(places.astype(int)), actions.shape))

        return choose


Episodes = GymnasiumEpisodes | NativeEpisodes


def _finest_actions(env: Environment, spaces: Spaces) -> Actions:
    """A native environment takes numbered actions, so a continuous axis gets very many levels."""
    axes = spaces.action
    if axes.countable:
        return spaces.numbered
    whole = np.prod((axes.high - axes.low + 1)[axes.discrete])
    most = int((MAX_LEVELS / whole) ** (1 / np.count_nonzero(~axes.discrete)))
    actions = Actions.of(axes.space, max(3, most - 1 + most % 2))
    if has(env, "use_levels"):
        env.use_levels(actions)
    return actions
