"""A private copy of an environment, in which any policy can play from a given seed."""

import contextlib
import copy
import functools
from collections.abc import Iterator, Sequence

import attrs
import gymnasium
import numpy as np

from ..agents import MonteCarloAgent
from ..agents.export import naming
from ..agents.observations import players_of
from ..core import Axes, ComponentError, Environment, InputError
from ..core.arrays import Floats
from ..core.capabilities import (
    Closes,
    Freezes,
    HasMasks,
    implements,
    obeys_masks,
    time_limit,
)
from ..core.components import display_name
from ..core.validation import flag, integer
from ..envs import GymEnv, make_env
from ..envs.gymnasium.normalization import Normalization
from ..envs.layers import layers
from ..envs.making import EnvLike
from ..support.randomness import seeded_global_rngs
from .episodes import Batch
from .gymnasium_episodes import GymnasiumEpisodes, reset
from .native_episodes import NativeEpisodes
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
        continuing: whether policies are scored by their reward per step.
        masked: whether the environment's legal actions count.
        compiles: whether there is enough to play for compiling to pay.
    """

    env: Environment
    spaces: Spaces
    max_steps: int | None
    continuing: bool
    masked: bool
    compiles: bool = False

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
        made = _single_player_env(env, max_steps)
        own, has_masks = time_limit(made) or None, bool(implements(made, HasMasks))
        for agent in agents:
            _require_same_spaces(agent, made)
        if agents:
            settings = agents[0].settings
            continuing = settings.continuing if continuing is None else continuing
            max_steps = max_steps or own or settings.max_steps
            masks = settings.masks and has_masks if masks is None else masks
            axis_names = axis_names or settings.axis_names
            action_names = action_names or (
                None if agents[0].actions.levels else settings.action_names
            )
        continuing = continuing is not None and flag("continuing", continuing)
        masked = obeys_masks(made) if masks is None else flag("masks", masks)
        if masked and not has_masks:
            raise InputError(
                f"masks needs an environment with legal_actions: not {display_name(made)}."
            )
        masked, private = masked and Axes.of(made.action_space).countable, copy.deepcopy(made)
        _freeze(private)
        spaces = _spaces_of(private, masked, axis_names, action_names)
        limit = (max_steps or PERIOD) if continuing else (max_steps or own)
        return cls(private, spaces, limit, continuing, masked)

    @property
    def unit(self) -> str:
        """What a score is per."""
        return "step" if self.continuing else "episode"

    def require_own_units(self) -> None:
        """Raise `InputError` if observations are scaled by statistics that a rule cannot carry."""
        if Normalization.of(self.env):
            raise InputError(
                "A rule reads observations in their own units, so give the environment without "
                "NormalizeObservation. A teacher that was trained with it brings its statistics."
            )

    def play(self, policies: Sequence[Playable], batch: Batch) -> Floats:
        """Let each policy play the batch.

        Returns:
            [policy, episode]: the total reward, the steps, and whether the environment ended it.

        Raises:
            ComponentError: if a reward is not finite, or a user's function fails.
        """
        with self.seeded(0):
            outcomes = np.array([self._episodes.play(policy, batch) for policy in policies], float)
        if not np.isfinite(outcomes).all():
            raise ComponentError(
                f"The environment {display_name(self.env)} gave a reward that is not finite."
            )
        return outcomes

    @contextlib.contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Meanwhile every generator that the environment draws from follows `seed`."""
        with self._episodes.generators.restored():
            self._episodes.generators.seed(seed)
            yield

    def close(self) -> None:
        """Close the copy."""
        if implements(self.env, Closes):
            self.env.close()

    def __getstate__(self) -> dict[str, object]:
        return attrs.asdict(self, recurse=False)

    @functools.cached_property
    def _episodes(self) -> GymnasiumEpisodes | NativeEpisodes:
        env, row = self.env, np.zeros(len(self.spaces.observation))
        with Generators({}).restored():
            generators = Generators.of(
                env.env if isinstance(env, GymEnv) else env,
                lambda: env.reset(row, np.random.default_rng(0)),
            )
        if isinstance(env, GymEnv):
            return GymnasiumEpisodes(env, self.spaces, self.masked, generators)
        return NativeEpisodes(env, self.spaces, self.masked, generators, self.compiles)


def _single_player_env(env: EnvLike, max_steps: int | None) -> Environment:
    made = make_env(env, max_steps=max_steps)
    if players_of(made):
        raise InputError(f"{display_name(made)} is a game of two players, and rules are for one.")
    twin = isinstance(env, str) and env in gymnasium.registry and not isinstance(made, GymEnv)
    if twin and not Axes.of(made.action_space).countable:
        # A twin offers only levels of a continuous action, where its original takes any.
        return GymEnv(gymnasium.make(str(env), max_episode_steps=max_steps), owned=True)
    return made


def _freeze(env: Environment) -> None:
    if implements(env, Freezes):
        env.freeze()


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
    stack = layers(env.env) if isinstance(env, GymEnv) else []
    return {type(x).__name__ for x in stack if isinstance(x, kinds)} - {"NormalizeObservation"}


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
        with seeded_global_rngs(0):
            env.reset(np.zeros(len(observation)), np.random.default_rng(0))  # It checks the API.
            masked = masked and env.mask_of(*reset(env, 0)) is not None
        joined = env.joined_masks
    return Spaces(
        observation,
        action,
        tuple(naming.axis_names(observation, env, axes and list(axes))),
        tuple(names) if len(names) == count else (),
        masked,
        joined,
    )
