"""Builds the loop from an agent's components, and allocates its scratch arrays."""

import attrs
import numpy as np

from ...core import Environment, PolicyImprover
from ...core.arrays import Floats
from ...core.capabilities import (
    Admits,
    Refines,
    implements,
    lookback_of,
    player_axis_of,
    time_limit,
    update_interval,
)
from ...core.components import is_compilable
from ..compiler import Callback
from ..control.actor import Actor, EnvFunctions
from ..control.buffer import CAPPED, TRUNCATED, EpisodeBuffer, scalar
from ..control.learner import WHOLE_EPISODES, Learner
from ..control.locator import locator_of
from ..control.loop import Loop
from ..control.policy import Policy, do_nothing
from ..recipes.settings import REQUIRED_METHODS, Settings
from .components import AgentComponents, is_plugin
from .recorder import EpisodeRecorder


def build_loop(
    components: AgentComponents, env: Environment, recorder: EpisodeRecorder, greedy: bool = False
) -> Loop:
    """The training loop or, if `greedy`, an evaluation's: the best actions from the usual start."""
    settings, task = components.settings, components.task
    masked, starts = bool(settings.masks), None if greedy else settings.exploring_starts
    opening_observation, opening_action = settings.first_step(components.actions)
    buffer = EpisodeBuffer.of(task, masked)
    actor = Actor(
        _env_functions(env, settings),
        recorder.streams.env,
        locator_of(components.discretizer, task),
        observation=np.zeros(len(task.axes)),
        mask=np.ones(task.actions, bool),
        masked=masked,
        greedy=greedy,
        untried_is_zero=settings.untried == "zero",
        starts_anywhere=starts is not None,
        any_first_action=starts == "state-action",
        opening_observation=opening_observation,
        opening_action=-1 if greedy else opening_action,
        ending_at_limit=CAPPED if settings.max_steps is None else TRUNCATED,
        continuing=task.continuing,
        ignores_truncation=time_limit(env) is not None,
    )
    rng = recorder.streams.policy
    policy = Policy.of(components.improver, task, components.table, rng, settings.untried, masked)
    return Loop(actor, policy, _learner(components, recorder, buffer), buffer, recorder)


def _learner(
    components: AgentComponents, recorder: EpisodeRecorder, buffer: EpisodeBuffer
) -> Learner:
    settings, task, table = components.settings, components.task, components.table
    discretizer, estimator = components.discretizer, components.estimator
    steps, off_policy = len(buffer.actions), components.target is not None
    interval = update_interval(estimator)

    def policy(improver: PolicyImprover, untried: str, averaged: bool) -> Policy:
        # On-policy, it is asked only for the bootstrap, so a cache would be wasted.
        rng, masked = recorder.streams.policy, bool(settings.masks)
        return Policy.of(improver, task, table, rng, untried, masked, averaged, cached=off_policy)

    behaviour = target = policy(components.improver, settings.untried, averaged=True)
    if components.target is not None:
        # A target that preferred an untried move into a wall would never end an episode, so
        # that move would never get a return. Like `act`, it prefers what has been tried.
        untried = "last" if settings.untried == "first" else "zero"
        target = policy(components.target, untried, averaged=False)
    return Learner(
        table,
        estimator,
        recorder.streams.estimator,
        update_every=interval or WHOLE_EPISODES,
        lookback=lookback_of(estimator),
        locator=locator_of(discretizer, task),
        admit=discretizer.admit if implements(discretizer, Admits) else _admit_nothing,
        refine=discretizer.refine if implements(discretizer, Refines) else do_nothing,
        behaviour=behaviour,
        target=target,
        gamma=task.gamma,
        age=components.age,
        player_axis=player_axis_of(components.env) or 0,
        two_player=task.two_player,
        continuing=task.continuing,
        admits=implements(discretizer, Admits),
        off_policy=off_policy,
        writes_arrays=interval is not None and (bool(task.columns) or is_plugin(estimator)),
        bootstraps_at_limit=settings.truncation == "bootstrap",
        discards_at_limit=settings.truncation == "discard",
        rewards=np.zeros(steps),
        discounts=np.zeros(steps),
        target_probabilities=np.zeros(steps) if off_policy else buffer.behaviour,
        first_pair=np.zeros(steps, bool),
        first_cell=np.zeros(steps, bool),
        visited_pairs=np.zeros((task.cells, task.actions), bool),
        visited_cells=np.zeros((task.cells, 1), bool),
        visit_list=np.zeros((min(steps * task.overlap, task.cells * task.actions), 2), np.int64),
        visit_count=scalar(0),
        final_probabilities=np.zeros(task.actions),
    )


def _admit_nothing(observation: Floats) -> None:
    pass


def _env_functions(env: Environment, settings: Settings) -> EnvFunctions:
    """Methods that no setting calls for are left out, which spares compiling them."""
    wanted = [name for option, (_, name) in REQUIRED_METHODS.items() if getattr(settings, option)]
    methods = dict.fromkeys(attrs.fields_dict(EnvFunctions), do_nothing)
    for name in ("reset", "step", *wanted):
        methods[name] = method = getattr(env, name)
        if not is_compilable(env):  # The compiled loop calls back to it.
            methods[name] = callback = Callback(method)
            callback.returns = (float, bool, bool) if name == "step" else ()
    return EnvFunctions(**methods)  # pyright: ignore[reportArgumentType]
