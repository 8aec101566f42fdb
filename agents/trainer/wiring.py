"""Builds the loop from an agent's components, and allocates its scratch arrays."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import attrs
import numpy as np
from numpy.random import Generator

from ...core import Choice, Environment, Floats, PolicyImprover, Task, compilable
from ...core.capabilities import declared, has, lookback_of, update_interval
from ...core.components import attributes, is_compilable
from ..compiler import Callback
from ..control.actor import Actor, EnvFunctions
from ..control.buffer import CAPPED, TRUNCATED, EpisodeBuffer
from ..control.learner import WHOLE_EPISODES, FirstVisits, Learner
from ..control.loop import Loop
from ..control.policy import ABSENT, Locator, Policy
from ..control.target import Target
from ..control.time_limits import TruncationRule
from ..recipes.settings import REQUIRED_METHODS, Settings
from .components import AgentComponents, may_write_anywhere
from .engine import nested
from .history import EpisodeRecorder

T = TypeVar("T")

LOOP_METHODS: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(("reset", "reset_anywhere", "reset_to", "legal_actions"), ()),
    **dict.fromkeys(("cells_of", "admit", "refine", "update"), ()),
    **dict.fromkeys(("probabilities", "marginal", "begin_episode"), ()),
    "step": (float, bool, bool),
    "cell": float,  # The loop checks that it is a whole number.
    "exploration": float,
}
"""The components' methods that the loop calls, with what each returns."""


def build_loop(
    components: AgentComponents, env: Environment, recorder: EpisodeRecorder, greedy: bool = False
) -> Loop:
    """The training loop or, if `greedy`, an evaluation's: the best actions from the usual start."""
    settings, task = components.settings, components.task
    masked, starts = bool(settings.masks), None if greedy else settings.exploring_starts
    opening_observation, opening_action = settings.first_step(components.actions)
    buffer = EpisodeBuffer.of(task, masked)
    locator = build_locator(_as_called(components.discretizer, components), task)
    actor = Actor(
        _env_functions(env, settings),
        recorder.streams.env,
        locator,
        observation=np.zeros(len(task.axes)),
        mask=np.ones(task.actions, bool),
        masked=masked,
        greedy=greedy,
        untried_competes=settings.untried != "first",
        starts_anywhere=starts is not None,
        any_first_action=starts == "state-action",
        opening_observation=opening_observation,
        opening_action=-1 if greedy else opening_action,
        ending_at_limit=CAPPED if settings.max_steps is None else TRUNCATED,
        kind=task.kind,
        restarts=bool(settings.restarts) and not greedy,
    )
    improver = _as_called(components.improver, components)
    policy = build_policy(components, improver, recorder.streams.policy)
    return Loop(actor, policy, _learner(components, recorder, buffer, locator), buffer, recorder)


def build_locator(discretizer: Any, task: Task) -> Locator:
    """`discretizer` is the task's own, or its `CalledBack`."""
    methods: Any = [getattr(discretizer, name, None) for name in ("cell", "cells_of", "admit")]
    adds_cells, overlaps = has(discretizer, "admit"), has(discretizer, "cells_of")
    takes_mask = bool(declared(task.discretizer, "takes_mask"))
    return Locator(*methods, task.cells, adds_cells, overlaps, takes_mask, task.linear)  # pyright: ignore[reportCallIssue]


def build_policy(
    components: AgentComponents, improver: PolicyImprover, rng: Generator, cached: bool = True
) -> Policy:
    """The improver's policy over the agent's table."""
    task, settings = components.task, components.settings
    every_step = declared(improver, "every_step") or task.overlap > 1 or task.linear or not cached
    cells = 1 if every_step else task.cells
    shape = min(cells, task.max_steps + 1), task.actions
    return Policy(
        improver.probabilities,
        improver.begin_episode if has(improver, "begin_episode") else ABSENT.nothing,
        improver.exploration if has(improver, "exploration") else ABSENT.exploration,
        components.table,
        rng,
        untried_rank=float(settings.untried == "first"),
        masked=bool(settings.masks),
        every_step=every_step,
        slot_of_cell=np.zeros(cells, np.int32),
        cell_of_slot=np.zeros(shape[0], np.int64),
        probabilities=np.zeros(shape),
        cumulative=np.zeros(shape),
        masks=np.zeros(shape, bool),
        answer=np.zeros(task.actions),
        values=np.zeros(task.actions),
        counts=np.zeros(task.actions),
        variances=np.zeros(task.actions),
        mask=np.zeros(task.actions, bool),
    )


def marginal_of(improver: PolicyImprover) -> Callable[[Choice, Floats], None]:
    """The method that gives an improver's probabilities on average over its own random draws."""
    return improver.marginal if has(improver, "marginal") else improver.probabilities


def _learner(
    components: AgentComponents, recorder: EpisodeRecorder, buffer: EpisodeBuffer, locator: Locator
) -> Learner:
    task, truncation = components.task, components.settings.truncation
    discretizer, estimator = _as_called(components.discretizer, components), components.estimator
    steps, interval = len(buffer.actions), update_interval(estimator)
    return Learner(
        components.table,
        task.kind,
        task.gamma,
        components.age,
        estimator=_as_called(estimator, components),
        rng=recorder.streams.estimator,
        update_every=interval or WHOLE_EPISODES,
        lookback=lookback_of(estimator),
        writes_arrays=bool(interval and (task.columns or may_write_anywhere(estimator))),
        locator=locator,
        refine=discretizer.refine if has(discretizer, "refine") else ABSENT.nothing,
        first_visits=FirstVisits.of(task, steps),
        target=_target(components, recorder.streams.policy, buffer),
        truncation=TruncationRule(
            bootstraps=truncation == "bootstrap",
            discards=truncation == "discard",
            substitutes=task.kind.players == 1,
            shrinks=task.kind.ends and not interval,
        ),
        rewards=np.zeros(steps),
        discounts=np.zeros(steps),
        final_probabilities=np.zeros(task.actions),
    )


def _target(components: AgentComponents, rng: Generator, buffer: EpisodeBuffer) -> Target:
    improver = _as_called(components.improver, components)
    # On-policy, it is asked only for the bootstrap, so a cache would be wasted.
    behaviour = build_policy(components, improver, rng, cached=components.target is not None)
    behaviour = attrs.evolve(behaviour, ask_probabilities=marginal_of(improver))
    if components.target is None:
        return Target(behaviour, behaviour, False, buffer.behaviour)
    # A target that preferred an untried move into a wall would never end an episode, so that move
    # would never get a return. Like `act`, it prefers what has been tried.
    target = build_policy(components, _as_called(components.target, components), rng)
    target = attrs.evolve(target, untried_rank=-target.untried_rank)
    return Target(target, behaviour, True, np.zeros(len(buffer.actions)))


def _env_functions(env: Environment, settings: Settings) -> EnvFunctions:
    """Methods that no setting calls for are left out, which spares compiling them."""
    wanted = [name for option, name in REQUIRED_METHODS.items() if getattr(settings, option)]
    called = env if is_compilable(env) else CalledBack(env)
    return EnvFunctions(**{name: getattr(called, name) for name in ("reset", "step", *wanted)})


@compilable(strict=True)
@attrs.define(init=False, slots=False, eq=False)
class CalledBack:
    """Stands in for a component that is plain Python, so that the compiled loop can call it."""

    def __init__(self, component: object) -> None:
        for name, returns in LOOP_METHODS.items():
            if callable(method := getattr(component, name, None)):
                callback = vars(self)[name] = Callback(method)
                callback.returns = returns
        self.every_step = declared(component, "every_step")


def _as_called(component: T, components: AgentComponents) -> T:
    """The component itself if it can be compiled into the loop, and else a `CalledBack`.

    What a plain component holds is not compiled either, since it may be changed at any time.
    """
    plain = [part for part in nested(*components.learners.values()) if not is_compilable(part)]
    in_python = [*plain, *(held for part in plain for held in attributes(part).values())]
    if any(part is other for part in nested(component) for other in in_python):
        return cast(T, CalledBack(component))
    return component
