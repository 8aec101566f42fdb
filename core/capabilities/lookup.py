"""Finds out which optional members a component has, and reads them."""

from typing import Any, Protocol, TypeGuard, TypeVar

from ..components import attributes, is_a
from ..errors import integer
from ..protocols import PolicyImprover
from ..records import Task, TaskKind
from .common import CommonCapabilities
from .discretizer import DiscretizerCapabilities
from .environment import AdapterCapabilities, EnvironmentCapabilities
from .estimator import ABOUT_UPDATE, EstimatorCapabilities
from .grid import Grid
from .improver import ImproverCapabilities

T = TypeVar("T")
BY_KIND = {
    "environment": (EnvironmentCapabilities,),
    "discretizer": (CommonCapabilities, DiscretizerCapabilities),
    "estimator": (CommonCapabilities, EstimatorCapabilities),
    "improver": (CommonCapabilities, ImproverCapabilities),
}


class Capabilities(
    CommonCapabilities,
    DiscretizerCapabilities,
    EstimatorCapabilities,
    ImproverCapabilities,
    EnvironmentCapabilities,
    AdapterCapabilities,
    Protocol,
):
    """Every optional member. No two kinds use one name."""


def optional_members(kind: str) -> dict[str, Any]:
    """By name, each optional method of a kind of component, and each attribute's default."""
    if kind == "schedule":
        return {"setup": CommonCapabilities.setup}
    members = (member for cls in BY_KIND[kind] for member in vars(cls).items())
    return {name: value for name, value in members if not name.startswith("_")}


def has(component: object, name: str) -> TypeGuard[Capabilities]:
    """Whether a component has an optional member. It can switch one off by making it None."""
    getattr(Capabilities, name)  # A misspelt name is an error.
    return getattr(component, name, None) is not None


def declared(component: object, name: str) -> Any:
    """The value of an optional attribute, or its default if the component has none."""
    default = getattr(Capabilities, name)
    for cls in type(component).__mro__ if name in ABOUT_UPDATE else ():
        if name in vars(cls):
            break
        if "update" in vars(cls):
            return default
    value = getattr(component, name, None)
    return default if value is None else value


def set_up(component: T, task: Task, done: set[int] | None = None) -> T:
    """Call `setup` on the component's schedules, on itself and on its target, each once."""
    done = set() if done is None else done
    if id(component) not in done:
        done.add(id(component))
        for held in attributes(component).values():
            if is_a("schedule", held):
                set_up(held, task, done)
        if has(component, "setup"):
            component.setup(task)
        if is_a("estimator", component) and (target := target_of(component)) is not None:
            set_up(target, task, done)
    return component


def update_interval(estimator: object) -> int | None:
    """Its `update_every`, checked. None means that it learns at each episode's end."""
    steps = declared(estimator, "update_every")
    return None if steps is None else integer("update_every", steps, 1, 2**53)


def lookback_of(estimator: object) -> int:
    """Its `lookback`, checked."""
    return integer("lookback", declared(estimator, "lookback"), 0, 2**53)


def supports(estimator: object, kind: str) -> bool:
    """Whether it can learn the kind of task that has this name."""
    return kind == TaskKind.name or kind in declared(estimator, "supports")


def target_of(estimator: object) -> PolicyImprover | None:
    """The improver whose values it learns, if it is off-policy."""
    return declared(estimator, "target")


def overlap_of(discretizer: object) -> int:
    """In how many cells it puts an observation."""
    return declared(discretizer, "overlap") if has(discretizer, "cells_of") else 1


def time_limit(env: object) -> int | None:
    """Its `max_steps`."""
    return declared(env, "max_steps")


def obeys_masks(env: object) -> bool:
    """Whether its masks count if the user does not say."""
    return has(env, "legal_actions") and not declared(env, "masks_on_request")


def layout_of(env: object) -> Grid | None:
    """How its states lie on a grid, if it can tell."""
    return env.grid_layout() if has(env, "grid_layout") else None
