"""Builds the loop from an agent's parts. All that it allocates is scratch, and is never saved."""

import attrs
import numpy as np

from ...core import Environment, PolicyImprover
from ...core.arrays import Floats
from ...core.capabilities import Admits, Refines, implements
from ...core.components import is_compilable
from ..compiler import Callback
from ..control.actor import Actor, EnvFunctions
from ..control.buffer import CAPPED, TRUNCATED, EpisodeBuffer
from ..control.cells import locator_of
from ..control.journal import Journal
from ..control.learner import Learner
from ..control.loop import Loop
from ..control.policy import Policy, nothing
from ..recipes.settings import NEEDS, Settings
from .components import AgentComponents
from .recorder import EpisodeRecorder


def admit_nothing(observation: Floats) -> None:
    pass


def wire(
    parts: AgentComponents, env: Environment, recorder: EpisodeRecorder, greedy: bool = False
) -> Loop:
    """With `greedy`, the loop of an evaluation: the best actions, from the usual start."""
    settings, task = parts.settings, parts.task
    masked, starts = bool(settings.masks), None if greedy else settings.exploring_starts
    opening_observation, opening_action = settings.first_step(parts.actions)
    trace = EpisodeBuffer.of(task, masked)
    actor = Actor(
        _world(env, settings),
        recorder.streams.env,
        locator_of(parts.discretizer, task),
        observation=np.zeros(len(task.axes)),
        mask=np.ones(task.actions, bool),
        masked=masked,
        greedy=greedy,
        untried_is_zero=settings.untried == "zero",
        starts_anywhere=starts is not None,
        any_first_action=starts == "state-action",
        opening_observation=opening_observation,
        opening_action=-1 if greedy else opening_action,
        at_limit=CAPPED if settings.max_steps is None else TRUNCATED,
    )
    policy = _policy(parts, parts.improver, recorder, settings.untried)
    return Loop(actor, policy, _learner(parts, recorder, trace), trace, recorder)


def _learner(parts: AgentComponents, recorder: EpisodeRecorder, trace: EpisodeBuffer) -> Learner:
    settings, task, discretizer = parts.settings, parts.task, parts.discretizer
    behaviour = target = _policy(parts, parts.improver, recorder, settings.untried, averaged=True)
    if parts.target is not None:
        # A target that preferred an untried move into a wall would never end an episode, so
        # that move would never get a return. Like `act`, it prefers what has been tried.
        target = _policy(
            parts, parts.target, recorder, "last" if settings.untried == "first" else "zero"
        )
    return Learner(
        parts.table,
        parts.estimator,
        locator_of(discretizer, task),
        admit=discretizer.admit if implements(discretizer, Admits) else admit_nothing,
        refine=discretizer.refine if implements(discretizer, Refines) else nothing,
        behaviour=behaviour,
        target=target,
        journal=Journal.of(task, parts.table),
        rewards=np.zeros(task.max_steps),
        targets=trace.behaviour if parts.target is None else np.zeros(task.max_steps),
        gamma=settings.gamma,
        age=parts.age,
        admits=implements(discretizer, Admits),
        off_policy=parts.target is not None,
        bootstrap=settings.truncation == "bootstrap",
        discard=settings.truncation == "discard",
    )


def _policy(
    parts: AgentComponents,
    improver: PolicyImprover,
    recorder: EpisodeRecorder,
    untried: str,
    averaged: bool = False,
) -> Policy:
    rng, masked = recorder.streams.policy, bool(parts.settings.masks)
    return Policy.of(improver, parts.task, parts.table, rng, untried, masked, averaged)


def _world(env: Environment, settings: Settings) -> EnvFunctions:
    """Abilities that no setting calls for are left out, which spares compiling them."""
    wanted = [method for option, (_, method) in NEEDS.items() if getattr(settings, option)]
    methods = dict.fromkeys(attrs.fields_dict(EnvFunctions), nothing)
    for name in ("reset", "step", *wanted):
        methods[name] = method = getattr(env, name)
        if not is_compilable(env):  # The compiled loop calls back to it.
            methods[name] = callback = Callback(method)
            callback.returns = (float, bool, bool) if name == "step" else ()
    return EnvFunctions(**methods)  # pyright: ignore[reportArgumentType]
