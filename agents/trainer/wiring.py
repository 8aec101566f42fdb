"""Builds the loop from an agent's components, and allocates its scratch arrays."""

from typing import TypeVar, cast

import attrs
import numpy as np

from ...core import Environment, PolicyImprover, compilable
from ...core.capabilities import (
    Admits,
    Refines,
    asks_every_step,
    implements,
    lookback_of,
    update_interval,
)
from ...core.components import attributes, is_compilable
from ..compiler import Callback
from ..control.actor import Actor, EnvFunctions
from ..control.buffer import CAPPED, TRUNCATED, EpisodeBuffer, scalar
from ..control.learner import WHOLE_EPISODES, Learner
from ..control.locator import locator_of
from ..control.loop import Loop
from ..control.policy import ABSENT, Policy
from ..recipes.settings import REQUIRED_METHODS, Settings
from .components import AgentComponents, may_write_anywhere
from .engine import nested
from .recorder import EpisodeRecorder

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
    actor = Actor(
        _env_functions(env, settings),
        recorder.streams.env,
        locator_of(_as_called(components.discretizer, components), task),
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
    )
    improver, rng = _as_called(components.improver, components), recorder.streams.policy
    policy = Policy.of(improver, task, components.table, rng, untried_rank(settings), masked)
    return Loop(actor, policy, _learner(components, recorder, buffer), buffer, recorder)


def _learner(
    components: AgentComponents, recorder: EpisodeRecorder, buffer: EpisodeBuffer
) -> Learner:
    settings, task, table = components.settings, components.task, components.table
    discretizer, estimator = _as_called(components.discretizer, components), components.estimator
    steps, off_policy = len(buffer.actions), components.target is not None
    interval = update_interval(estimator)

    def policy(improver: PolicyImprover, untried: float, averaged: bool) -> Policy:
        # On-policy, it is asked only for the bootstrap, so a cache would be wasted.
        rng, masked = recorder.streams.policy, bool(settings.masks)
        improver = _as_called(improver, components)
        return Policy.of(improver, task, table, rng, untried, masked, averaged, cached=off_policy)

    behaviour = target = policy(components.improver, untried_rank(settings), averaged=True)
    if components.target is not None:
        # A target that preferred an untried move into a wall would never end an episode, so
        # that move would never get a return. Like `act`, it prefers what has been tried.
        target = policy(components.target, -untried_rank(settings), averaged=False)
    return Learner(
        table,
        _as_called(estimator, components),
        recorder.streams.estimator,
        update_every=interval or WHOLE_EPISODES,
        lookback=lookback_of(estimator),
        locator=locator_of(discretizer, task),
        admit=discretizer.admit if implements(discretizer, Admits) else ABSENT.admit,
        refine=discretizer.refine if implements(discretizer, Refines) else ABSENT.nothing,
        behaviour=behaviour,
        target=target,
        gamma=task.gamma,
        age=components.age,
        kind=task.kind,
        admits=implements(discretizer, Admits),
        off_policy=off_policy,
        writes_arrays=interval is not None
        and (bool(task.columns) or may_write_anywhere(estimator)),
        bootstraps_at_limit=settings.truncation == "bootstrap",
        discards_at_limit=settings.truncation == "discard",
        rewards=np.zeros(steps),
        discounts=np.zeros(steps),
        target_probabilities=np.zeros(steps) if off_policy else buffer.behaviour,
        first_pair=np.zeros(steps, bool),
        first_cell=np.zeros(steps, bool),
        visited_pairs=np.zeros((task.cells, task.actions), bool),
        visited_cells=np.zeros(task.cells, bool),
        visit_list=np.zeros((min(steps * task.overlap, task.cells * task.actions), 2), np.int64),
        visit_count=scalar(0),
        final_probabilities=np.zeros(task.actions),
    )


def untried_rank(settings: Settings) -> float:
    """The behaviour's `Policy.untried_rank`."""
    return float(settings.untried == "first")


def _env_functions(env: Environment, settings: Settings) -> EnvFunctions:
    """Methods that no setting calls for are left out, which spares compiling them."""
    wanted = [name for option, (_, name) in REQUIRED_METHODS.items() if getattr(settings, option)]
    called = env if is_compilable(env) else CalledBack(env)
    methods = {name: getattr(called, name) for name in ("reset", "step", *wanted)}
    return EnvFunctions(**dict.fromkeys(attrs.fields_dict(EnvFunctions), ABSENT.nothing) | methods)  # pyright: ignore[reportArgumentType]


@compilable(strict=True)
@attrs.define(init=False, slots=False, eq=False)
class CalledBack:
    """Stands in for a component that is plain Python, so that the compiled loop can call it."""

    def __init__(self, component: object) -> None:
        for name, returns in LOOP_METHODS.items():
            if callable(method := getattr(component, name, None)):
                callback = vars(self)[name] = Callback(method)
                callback.returns = returns
        self.every_step = asks_every_step(component)
        self.overlap = getattr(component, "overlap", None)


def _as_called(component: T, components: AgentComponents) -> T:
    """The component itself if it can be compiled into the loop, and else a `CalledBack`.

    What a plain component holds is not compiled either, since it may be changed at any time.
    """
    plain = [part for part in nested(*components.learners.values()) if not is_compilable(part)]
    in_python = [*plain, *(held for part in plain for held in attributes(part).values())]
    if any(part is other for part in nested(component) for other in in_python):
        return cast(T, CalledBack(component))
    return component
