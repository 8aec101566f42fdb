"""An agent's parts, built from what the user gave, checked and set up."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from gymnasium.spaces import Space

from ...core import (
    Actions,
    Axes,
    Discretizer,
    Environment,
    InputError,
    PolicyImprover,
    Registry,
    ReturnEstimator,
    Table,
    Task,
    compilable,
    default_registry,
)
from ...core.arrays import Bools, Floats
from ...core.capabilities import (
    StartsAt,
    implements,
    is_on_policy_only,
    overlap_of,
    set_up,
    takes_several_cells,
    target_of,
)
from ...core.components import display_name, duplicate
from ...core.kinds import require
from ...core.registry.specs import Spec, is_spec
from ...core.table import check_table_size
from ...core.validation import integer
from ...envs import make_env
from ...envs.gymnasium.origin import Origin
from ..recipes.action_levels import choose_actions
from ..recipes.defaults import defaults
from ..recipes.settings import Settings
from .sampling import Given, Sampler
from .step_limit import MAX_EPISODE_STEPS

COMPONENT_KINDS = ("discretizer", "estimator", "improver")
MAX_NUMBERS = 200_000_000
"""In the room for one episode."""
NO_ENVIRONMENT = (
    "This agent has only spaces, and no environment to play in. Use `explore` and `learn` in your "
    "own loop, or give it one: MonteCarloAgent(env, start_from=agent)."
)


@compilable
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
        pass


@attrs.define(eq=False)
class AgentComponents:
    env: Environment
    env_spec: Spec | None
    settings: Settings
    actions: Actions
    task: Task
    discretizer: Discretizer
    estimator: ReturnEstimator
    improver: PolicyImprover
    table: Table
    defaults: dict[str, Spec]
    """What it got, or would have got, for a component that is not named."""
    originals: dict[str, Any]
    """The components as they were before `setup`."""
    env_origin: list[Origin]
    own_registry: Registry | None
    age: int = 0
    """The episodes that inherited values count for."""
    digests: dict[str, str | None] = attrs.Factory(dict)
    """Of the originals, where a checkpoint knew them from before the agent's first episode."""

    @classmethod
    def of(
        cls, env: Any, given: Mapping[str, Any], asked: Settings, registry: Registry | None
    ) -> "AgentComponents":
        """`given` holds, for each of `COMPONENT_KINDS`, an object, a spec or None."""
        made = make_env(env, registry, asked.max_steps, asked.reset_options, asked.wrappers)
        axes = Axes.of(made.observation_space)
        seed = (
            int(np.random.SeedSequence().generate_state(1)[0]) if asked.seed is None else asked.seed
        )
        actions, levels = choose_actions(made, asked.action_levels, asked.max_steps, seed)
        origin = Origin.of(made)
        asked = attrs.evolve(asked, seed=seed, action_levels=levels)
        settings = asked.resolved(made, axes, actions)
        _try_opening(made, settings, actions)
        usual, originals = _chosen(given, axes, actions, registry or default_registry())
        memo: dict[int, Any] = {}
        discretizer, estimator, improver = (
            duplicate(originals[kind], memo) for kind in COMPONENT_KINDS
        )
        if target_of(estimator) is not None and is_on_policy_only(improver):
            raise InputError(
                f"The improver {display_name(improver)} cannot cover the target policy of the "
                f"off-policy estimator {display_name(estimator)}. Use 'epsilon-greedy' or 'softmax'."
            )
        task = Task(
            axes,
            actions.count,
            settings.gamma,
            _longest(settings, len(axes) + 10 + actions.count // 8),
            Given(axes, made.sample)
            if type(made) is SpacesOnly
            else Sampler(made, settings, actions.count),
            seed=settings.seed or 0,
            action_set=actions,
        )
        task = _set_up(task, discretizer, estimator, improver)
        table = Table.zeros(task.cells, task.actions, task.columns)
        spec = copy.deepcopy(env) if is_spec(env) else None
        components = discretizer, estimator, improver
        return cls(
            made,
            spec,
            settings,
            actions,
            task,
            *components,
            table,
            usual,
            originals,
            origin,
            registry,
        )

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


def _chosen(
    given: Mapping[str, Any], axes: Axes, actions: Actions, registry: Registry
) -> tuple[dict[str, Spec], dict[str, Any]]:
    """The defaults, and a private copy of each component. One that is given twice stays one."""
    memo: dict[int, Any] = {}

    def make(kind: str, usual: Mapping[str, Spec]) -> Any:
        component = usual[kind] if given.get(kind) is None else given[kind]
        component = registry.build(kind, component) if is_spec(component) else component
        require(kind, component)
        kept.append(component)  # While it lives, its id stays its own.
        return duplicate(component, memo)

    kept: list[object] = []
    estimator = make("estimator", defaults(axes, actions))
    discretizer = make("discretizer", defaults(axes, actions, estimator))
    usual = defaults(axes, actions, estimator, discretizer)
    return usual, dict(
        zip(COMPONENT_KINDS, (discretizer, estimator, make("improver", usual)), strict=True)
    )


def _longest(settings: Settings, width: int) -> int:
    most = MAX_NUMBERS // width - 1
    if settings.max_steps and settings.max_steps > most:
        raise InputError(
            f"Episodes of {settings.max_steps:,} steps are too long to keep. "
            f"Give a max_steps of at most {most:,}."
        )
    return settings.max_steps or min(MAX_EPISODE_STEPS, most)


def _set_up(task: Task, discretizer: Any, estimator: object, improver: object) -> Task:
    """Returns the task with its cells and columns."""
    done: set[int] = set()
    try:
        name = display_name(set_up(discretizer, task, done))
        cells = integer(
            f"The `cells` of the discretizer {name}", getattr(discretizer, "cells", None), 1
        )
        overlap = integer(
            f"The `overlap` of the discretizer {name}", overlap_of(discretizer), 1, cells
        )
        check_table_size(cells, task.actions)
        if overlap > 1 and not takes_several_cells(estimator):
            raise InputError(
                f"The discretizer {name} puts an observation in {overlap} cells, and the estimator "
                f"{display_name(estimator)} works with single cells. Use 'adaptive' or 'uniform'; or, if "
                "it goes only through table.read and table.write, give it `several_cells = True`."
            )
        task = attrs.evolve(task, cells=cells, overlap=overlap)
        set_up(estimator, task, done)
        set_up(improver, task, done)
    except MemoryError as error:
        raise InputError(f"The components need more memory than there is: {error}") from None
    return task


def _try_opening(env: Environment, settings: Settings, actions: Actions) -> None:
    if settings.opening and implements(env, StartsAt):
        try:
            copy.deepcopy(env).reset_to(settings.first_step(actions)[0], np.random.default_rng(0))
        except ValueError as error:
            raise InputError(
                f"In opening: {display_name(env)} cannot start there: {error}."
            ) from None
