"""An agent's components, built from what the user gave, checked and set up."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from gymnasium.spaces import Space

from ...core import (
    Actions,
    Axes,
    Bools,
    Discretizer,
    Environment,
    Floats,
    InputError,
    PolicyImprover,
    Registry,
    ReturnEstimator,
    Table,
    Task,
    TaskKind,
    compilable,
    default_registry,
    integer,
)
from ...core.capabilities import has, overlap_of, set_up, target_of, update_interval
from ...core.components import display_name, duplicate, is_compilable, is_strict
from ...core.registry.specs import Spec, is_spec
from ...core.table import check_table_size
from ...envs import make_env
from ...envs.contents import Baseline
from ..compiler import Callback
from ..control.time_limits import MAX_EPISODE_STEPS
from ..recipes.action_levels import choose_actions
from ..recipes.defaults import choose_components, default_levels, may_run_away
from ..recipes.settings import Settings
from .compatibility import check_compatible
from .engine import nested
from .sampling import GivenSample, Sampler

COMPONENT_KINDS = ("discretizer", "estimator", "improver")
MAX_BUFFER_NUMBERS = 200_000_000
"""In the buffer that holds one episode."""
NO_ENVIRONMENT = (
    "This agent has only spaces, and no environment to play in. Use `explore` and `learn` in your "
    "own loop, or give it one: MonteCarloAgent(env, start_from=agent)."
)


@compilable(strict=True)
@attrs.frozen(eq=False)
class SpacesOnly:
    """Stands in for the environment of an agent that has none."""

    observation_space: Space[Any]
    action_space: Space[Any]
    sample: Sequence[Any] | np.ndarray | None = None
    """Typical observations."""

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        raise InputError(NO_ENVIRONMENT)

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        return 0.0, True, False

    def legal_actions(self, observation: Floats, mask: Bools) -> None:
        """Its trajectories may have masks."""

    def use_levels(self, actions: Actions) -> None:
        """Its actions may be quantities."""


@attrs.define(eq=False)
class AgentComponents:
    """An agent's environment, three components, table and settings, which all fit each other.

    Making one sets up a copy of each of the `originals`, and allocates an empty table. So does
    `attrs.evolve`.
    """

    env: Environment
    env_spec: Spec | None
    settings: Settings
    axes: Axes
    actions: Actions
    usual: dict[str, Spec]
    """What it got, or would have got, for a component that is not named."""
    named: list[str]
    """The kinds of component that the user chose."""
    originals: dict[str, Any]
    """The components as they were before `setup`."""
    env_baseline: Baseline
    """What the environment held at first, so that a checkpoint can tell what has changed."""
    own_registry: Registry | None
    age: int = 0
    """The episodes that inherited values count for."""
    digests: dict[str, str | None] = attrs.Factory(dict)
    """Of the originals, where a checkpoint knew them from before the agent's first episode."""

    task: Task = attrs.field(init=False)
    discretizer: Discretizer = attrs.field(init=False)
    estimator: ReturnEstimator = attrs.field(init=False)
    improver: PolicyImprover = attrs.field(init=False)
    table: Table = attrs.field(init=False)

    @classmethod
    def of(
        cls, env: Any, given: Mapping[str, Any], asked: Settings, registry: Registry | None
    ) -> "AgentComponents":
        """`given` holds, for each of `COMPONENT_KINDS`, an object, a spec or None."""
        options = asked.max_steps, asked.reset_options, asked.wrappers
        made = make_env(env, registry, *options, continuing=bool(asked.continuing))
        axes, kind = Axes.of(made.observation_space), TaskKind.of(made, asked.continuing)
        seed = random_seed() if asked.seed is None else asked.seed
        levels, known = asked.action_levels, registry or default_registry()
        if levels is None and Axes.of(made.action_space).in_box.any():
            levels = default_levels(axes, kind, given.get("estimator"), known)
        actions, levels = choose_actions(made, levels, asked.max_steps, seed)
        baseline = Baseline.of(made)
        usual, originals = choose_components(given, known, axes, actions, kind)
        untried: Any = usual.pop("untried", "first")
        asked = attrs.evolve(asked, seed=seed, action_levels=levels)
        if asked.continuing and asked.restarts is None:
            asked = attrs.evolve(asked, restarts=may_run_away(axes, originals["discretizer"]))
        settings = asked.resolved(made, axes, actions, untried)
        _try_opening(made, settings, actions)
        spec = copy.deepcopy(env) if is_spec(env) else None
        named = [name for name in COMPONENT_KINDS if given.get(name) is not None]
        return cls(made, spec, settings, axes, actions, usual, named, originals, baseline, registry)

    def __attrs_post_init__(self) -> None:
        memo: dict[int, Any] = {}
        for kind in COMPONENT_KINDS:
            setattr(self, kind, duplicate(self.originals[kind], memo))
        try:
            self.task = self._set_up(self._task_without_cells())
        except MemoryError as error:
            raise InputError(f"The components need more memory than there is: {error}") from None
        self.table = self._empty_table()

    def with_estimator(self, estimator: ReturnEstimator) -> "AgentComponents":
        """The same agent with this estimator, its default companions and an empty table."""
        problem = self.axes, self.actions, self.task.kind
        usual, originals = choose_components({"estimator": estimator}, self.registry, *problem)
        return attrs.evolve(self, originals=originals, usual=usual, age=0, digests={})

    def reseed(self, seed: int) -> None:
        """Change the seed, where no component's `setup` has used it."""
        self.settings = attrs.evolve(self.settings, seed=seed)
        self.task = attrs.evolve(self.task, seed=seed, sample=self._sampler())

    @property
    def defaults(self) -> dict[str, Spec]:
        """A spec of each component in use: the usual one, if that builds the same."""
        registry, specs = self.registry, {}
        for kind in COMPONENT_KINDS:
            spec, usual = registry.spec_of(self.originals[kind]), self.usual[kind]
            specs[kind] = usual if spec == registry.spec_of(registry.build(kind, usual)) else spec
        return specs

    @property
    def registry(self) -> Registry:
        return self.own_registry or default_registry()

    @property
    def target(self) -> PolicyImprover | None:
        return target_of(self.estimator)

    @property
    def learners(self) -> dict[str, Any]:
        return {kind: getattr(self, kind) for kind in COMPONENT_KINDS}

    @property
    def has_env(self) -> bool:
        return type(self.env) is not SpacesOnly

    def _task_without_cells(self) -> Task:
        """What the discretizer is told. It has yet to decide the cells."""
        settings, actions = self.settings, self.actions
        most = MAX_BUFFER_NUMBERS // (len(self.axes) + 10 + actions.count // 8) - 1
        if settings.max_steps and settings.max_steps > most:
            raise InputError(
                f"Episodes of {settings.max_steps:,} steps are too long to keep. "
                f"Give a max_steps of at most {most:,}."
            )
        return Task(
            self.axes,
            actions.count,
            settings.gamma,
            settings.max_steps or min(MAX_EPISODE_STEPS, most),
            self._sampler(),
            seed=settings.seed or 0,
            action_set=actions,
            kind=TaskKind.of(self.env, settings.continuing),
        )

    def _sampler(self) -> Callable[[int], Floats]:
        if isinstance(self.env, SpacesOnly):
            return GivenSample(self.axes, self.env.sample)
        return Sampler(self.env, self.settings, self.actions.count)

    def _set_up(self, task: Task) -> Task:
        """Set up each component in turn, and return the task with its cells and columns."""
        discretizer, done = self.discretizer, set()
        set_up(discretizer, task, done)
        of = f"of the discretizer {display_name(discretizer)}"
        cells = integer(f"The `cells` {of}", getattr(discretizer, "cells", None), 1)
        overlap = integer(f"The `overlap` {of}", overlap_of(discretizer), 1, cells)
        check_table_size(cells, task.actions)
        task = attrs.evolve(task, cells=cells, overlap=overlap, discretizer=discretizer)
        set_up(self.estimator, task, done)
        check_compatible(task, self.settings, self.estimator, self.improver)
        set_up(self.improver, task, done)
        return task

    def _empty_table(self) -> Table:
        task, estimator = self.task, self.estimator
        # The plainest strict estimators change only the pairs that an episode visits.
        anywhere = may_write_anywhere(estimator) or update_interval(estimator) or task.columns
        undo_capacity = task.cells * task.actions if anywhere else task.max_steps * task.overlap
        features = task.discretizer.features if task.linear else None
        if features and not all(map(is_compilable, nested(self.discretizer))):
            features = Callback(features)
        table = Table.zeros(task.cells, task.actions, task.columns, undo_capacity, features)
        if self.settings.initial_value:  # Zeros that are never written take no memory.
            table.values[...] = self.settings.initial_value
        return table


def may_write_anywhere(component: object) -> bool:
    """Whether it is, or holds, a component that has not promised to keep the strict rules."""
    return not all(is_strict(type(part)) for part in nested(component))


def random_seed() -> int:
    """For an agent that was given none."""
    return int(np.random.SeedSequence().generate_state(1)[0])


def _try_opening(env: Environment, settings: Settings, actions: Actions) -> None:
    if settings.opening and has(env, "reset_to"):
        try:
            copy.deepcopy(env).reset_to(settings.first_step(actions)[0], np.random.default_rng(0))
        except ValueError as error:
            raise InputError(
                f"In opening: {display_name(env)} cannot start there: {error}."
            ) from None
