"""A capability is a set of optional methods, described by a protocol. These suit any component."""

import functools
from typing import Protocol, TypeGuard, TypeVar

from ..components import attributes
from ..kinds import is_a
from ..records import Task
from ..table import Table
from .estimator import target_of

T = TypeVar("T")


class SetsUp(Protocol):
    def setup(self, task: Task, /) -> None:
        """Allocate what it needs. Called once, on the agent's own copy, and never compiled."""
        ...


class Reports(Protocol):
    def report(self, table: Table, /) -> list[str]:
        """Lines for the summary."""
        ...


@functools.cache
def members(capability: type) -> tuple[str, ...]:
    """The names that make up a capability."""
    return tuple(name for name in vars(capability) if not name.startswith("_"))


def implements(component: object, capability: type[T]) -> TypeGuard[T]:
    """Whether the instance has every member. An adapter can switch one off by making it None."""
    return all(getattr(component, name, None) is not None for name in members(capability))


def set_up(component: T, task: Task, done: set[int] | None = None) -> T:
    """Call `setup` on the component's schedules, on itself and on its target, each once."""
    done = set() if done is None else done
    if id(component) not in done:
        done.add(id(component))
        for held in attributes(component).values():
            if is_a("schedule", held):
                set_up(held, task, done)
        if implements(component, SetsUp):
            component.setup(task)
        if is_a("estimator", component) and (target := target_of(component)) is not None:
            set_up(target, task, done)
    return component
