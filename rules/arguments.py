"""Turns the arguments of `compare`, `fit_rule` and `find_rule` into policies and a simulator."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import gymnasium

from ..agents import MonteCarloAgent, readable
from ..agents.rollouts import FunctionPolicy, Rollout
from ..core import Axes, Element, Environment, InputError, TaskKind, display_name, flag, integer
from ..core.capabilities import has, obeys_masks, time_limit
from ..envs import EnvLike, GymEnv, Normalization, make_env
from ..support.files import CHECKPOINT_NAME
from .episodes import reset
from .policies import Playable
from .rule import Rule
from .simulator import PERIOD, Simulator
from .spaces import Spaces

PolicyLike: TypeAlias = MonteCarloAgent | Rule | Callable[..., Element] | str | Path
LoadedPolicy: TypeAlias = MonteCarloAgent | Rule | FunctionPolicy


def load_policy(argument: str, policy: PolicyLike, env: EnvLike) -> LoadedPolicy:
    """The agent or rule that is given, or that a path holds, or else the user's function.

    Raises:
        InputError: if it is no policy. The message calls it `argument`.
    """
    if isinstance(policy, MonteCarloAgent | Rule):
        return policy
    if callable(policy):
        return FunctionPolicy(policy)
    if not isinstance(policy, str | Path):
        raise InputError(
            f"{argument} must be an agent, a rule, a run's folder or a function from an "
            f"observation to an action, not {policy!r}."
        )
    path = Path(policy)
    if path.suffix == ".json":
        return Rule.load(path)
    checkpoint = path / CHECKPOINT_NAME if path.is_dir() else path
    return MonteCarloAgent.load(checkpoint, env, env_state=False)


def playable(policy: LoadedPolicy, simulator: Simulator) -> Playable:
    """The policy in the form that the simulator plays, for which a rule must have been made."""
    if not isinstance(policy, Rule):
        return policy
    require_own_units(simulator.env)
    ours, theirs = policy.spaces, simulator.spaces
    if ours.observation_keys != theirs.observation_keys:
        raise InputError(
            f"The rule observes {ours.observation.space}, not {theirs.observation.space}."
        )
    return policy.body if ours.action.space == theirs.action.space else FunctionPolicy(policy)


def simulator_for(
    env: EnvLike,
    policies: Sequence[LoadedPolicy] = (),
    continuing: bool | None = None,
    max_steps: int | None = None,
    masks: bool | None = None,
) -> Simulator:
    """A simulator of `env`. A setting that is not given comes from the policies, or from `env`."""
    agents = [policy for policy in policies if isinstance(policy, MonteCarloAgent)]
    if continuing is None:
        per_step = any(isinstance(x, Rule) and x.score.unit == "step" for x in policies)
        continuing = per_step or bool(agents and agents[0].settings.continuing)
    max_steps = None if max_steps is None else integer("max_steps", max_steps, 1)
    made = _single_player_env(env, max_steps, flag("continuing", continuing))
    for agent in agents:
        _require_same_spaces(agent, made)

    own_limit, has_masks = time_limit(made) or None, bool(has(made, "legal_actions"))
    if agents:
        max_steps = max_steps or own_limit or agents[0].settings.max_steps
        masks = agents[0].settings.masks and has_masks if masks is None else masks
    max_steps = max_steps or (PERIOD if continuing else own_limit)
    masked = obeys_masks(made) if masks is None else flag("masks", masks)
    if masked and not has_masks:
        raise InputError(f"masks needs legal_actions, and {display_name(made)} has none.")
    masked = masked and Axes.of(made.action_space).countable

    private = copy.deepcopy(made)
    if freeze := getattr(private, "freeze", None):
        freeze()
    kind = TaskKind.of(continuing=continuing)
    return Simulator(private, _spaces_of(private, masked), max_steps, kind, masked)


def require_own_units(env: Environment) -> None:
    """Raise `InputError` if observations are scaled by statistics that a rule cannot carry."""
    if Normalization.of(env):
        raise InputError(
            "A rule reads observations in their own units, so give the environment without "
            "NormalizeObservation. A teacher that was trained with it brings its statistics."
        )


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
    names, layer = set(), env.adapted if isinstance(env, GymEnv) else None
    while isinstance(layer, gymnasium.Wrapper):
        if isinstance(layer, gymnasium.ObservationWrapper | gymnasium.ActionWrapper):
            names.add(type(layer).__name__)
        layer = layer.env
    return names - {"NormalizeObservation"}


def _spaces_of(env: Environment, masked: bool) -> Spaces:
    """The environment's spaces, with its own names."""
    observation, action = Axes.of(env.observation_space), Axes.of(env.action_space)
    labels = tuple(map(str, getattr(env, "action_names", None) or ()))
    if not (action.countable and len(labels) == action.count):
        labels = ()
    if isinstance(env, GymEnv):
        with Rollout.on_copy(env, 1, seed=0) as rollout:
            rollout.reset()  # The adapter checks the API.
            masked = masked and rollout.env.mask_of(*reset(rollout.env, 0)) is not None
    names = tuple(readable.axis_names(observation, env))
    joined = isinstance(env, GymEnv) and env.joined_masks
    return Spaces(observation, action, names, labels, masked, joined)
