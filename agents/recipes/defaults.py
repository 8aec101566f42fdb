"""The components that an agent gets when none is named, by the kind of space and the estimator."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core import Actions, Axes, Registry, TaskKind, default_registry, duplicate, require
from ...core.capabilities import has, target_of
from ...core.registry.specs import Spec, is_spec
from ...core.table import MAX_PAIRS
from ...envs import make_env
from ...plugins.improvers.regional import FADING
from ...plugins.spaces import is_categorical
from .action_levels import choose_actions
from .settings import Settings

DISCRETE: dict[str, Spec] = {
    "discretizer": "identity",
    "estimator": "first-visit:recency=3",
    "improver": {
        "name": "optimistic",
        "epsilon": "decay:scale=60,power=0.9,per_cell=true",
    },
}
CONTINUOUS: dict[str, Spec] = {
    "discretizer": "adaptive",
    "estimator": "every-entry:recency=3",
    "improver": {
        "name": "sticky",
        "hold": "decay:start=0.3,scale=300",
        "epsilon": "decay:start=0.3,scale=50",
        "optimism": 0.5,
    },
}
COVERING: dict[str, Spec] = {"improver": "epsilon-greedy:epsilon=0.1"}
"""An off-policy estimator learns its target's values, so the behaviour need never turn greedy."""
BY_KIND: dict[str, dict[str, Spec]] = {
    # Monte Carlo needs episodes that end.
    "continuing": {"estimator": "auto"},
    # If exploration faded, self-play would narrow to a few lines, and an opponent may go anywhere.
    "games": {"improver": {"name": "optimistic", "epsilon": 0.2}},
}


def choose_components(
    given: Mapping[str, Any], registry: Registry, axes: Axes, actions: Actions, task_kind: TaskKind
) -> tuple[dict[str, Spec], dict[str, Any]]:
    """Choose the estimator, the discretizer and the improver. Each has a say in those that follow.

    Args:
        given: By kind, an object or a spec. A kind that is left out, or None, gets its default.
        registry: Where names are looked up.
        axes: The axes of an observation.
        actions: The numbered actions.
        task_kind: The kind of task.

    Returns:
        By kind, the spec of the default, with "untried" if the estimator asks for one; and a
        private copy of each component. An object that is given twice stays one.
    """
    usual = dict(DISCRETE if is_categorical(axes) else CONTINUOUS)
    if is_categorical(axes) and not (axes.countable and axes.count * actions.count <= MAX_PAIRS):
        usual["discretizer"] = "seen"
    usual |= BY_KIND.get(task_kind.name, {})
    memo: dict[int, Any] = {}
    built: list[object] = []  # While they live, their ids in the memo stay their own.

    def make(kind: str, defaults: Mapping[str, Spec]) -> Any:
        component = defaults[kind] if given.get(kind) is None else given[kind]
        component = registry.build(kind, component) if is_spec(component) else component
        require(kind, component)
        built.append(component)
        return duplicate(component, memo)

    estimator = make("estimator", usual)
    wishes = dict(estimator.defaults(axes)) if has(estimator, "defaults") else {}
    wishes.pop("action_levels", None)
    discretizer = make("discretizer", usual | wishes)
    if has(discretizer, "cells_of"):
        usual["improver"] = FADING
    if has(discretizer, "features"):
        usual["improver"] = "uncertain"
    if target_of(estimator) is not None:
        usual |= COVERING
    usual |= wishes  # The estimator has the last word.
    improver = make("improver", usual)
    return usual, {"discretizer": discretizer, "estimator": estimator, "improver": improver}


def may_run_away(axes: Axes, discretizer: object) -> bool:
    """Whether exploring may carry a task that never ends so far that the agent never comes back.

    A table of bounded observations learns the way back from anywhere. Features are spent on the
    places where the agent has been.
    """
    return has(discretizer, "features") or not np.isfinite(axes.high - axes.low).all()


def default_levels(axes: Axes, kind: TaskKind, estimator: Any, registry: Registry) -> Any:
    """The `action_levels` that the estimator asks for, if any. It may be a spec, or None."""
    estimator = BY_KIND.get(kind.name, {}).get("estimator") if estimator is None else estimator
    built = registry.build("estimator", estimator) if is_spec(estimator) else estimator
    return built.defaults(axes).get("action_levels") if has(built, "defaults") else None


def defaults_for(table: dict[str, Any], registry: Registry | None = None) -> dict[str, Spec]:
    """The specs of the default components, for the keys of an experiment."""
    asked = Settings(action_levels=table.get("action_levels"), max_steps=table.get("max_steps"))
    env = make_env(table["env"], registry, None, table.get("reset_options"), table.get("wrappers"))
    try:
        actions, _ = choose_actions(env, asked.action_levels, asked.max_steps, seed=0)
        problem = Axes.of(env.observation_space), actions, TaskKind.of(env, table.get("continuing"))
    finally:
        if has(env, "close"):
            env.close()
    given = table | {"improver": None}  # It has no say, and may be about to change.
    return choose_components(given, registry or default_registry(), *problem)[0]
