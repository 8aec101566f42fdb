"""Gives an agent whose discretizer is full more cells, with all that it has learned."""

from typing import Any

import attrs
import numpy as np

from ...core import Task
from ...core.capabilities import has
from ...core.components import attributes
from .components import AgentComponents


def is_roomier(new: Any, old: Any) -> bool:
    """Whether one discretizer can go on from another, with more cells."""
    return type(new) is type(old) and (new.cells or 0) > old.cells and has(new, "enlarge_from")


def enlarged(old: AgentComponents, discretizer: object) -> AgentComponents:
    """The same agent with a roomier discretizer. `old` must not be used afterwards."""
    new = attrs.evolve(old, originals=old.originals | {"discretizer": discretizer})
    rows = old.task.cells
    for kind, component in new.learners.items():
        take_over(component, old.learners[kind], (rows, new.task.cells))
    for name, array in new.table.arrays.items():
        array[:rows] = old.table.arrays[name]
    new.table.visits[:rows] = old.table.visits
    new.digests = {kind: each for kind, each in old.digests.items() if kind != "discretizer"}
    return new


def take_over(new: Any, old: object, cells: tuple[int, int]) -> None:
    """Give an object what another of its class holds. An array with more rows keeps the extra ones.

    Args:
        new: It has just been set up.
        old: It may have been set up for fewer cells.
        cells: The old number of cells, and the new one.
    """
    own = attributes(new)
    for name, held in attributes(old).items():
        fresh = own.get(name)
        if isinstance(fresh, Task) or (type(held) is type(fresh) is int and (held, fresh) == cells):
            continue
        if _is_longer(fresh, held):
            own[name][: len(held)] = held
        elif cells[0] < cells[1] and type(held) is type(fresh) and _is_part(fresh, new):
            take_over(fresh, held, cells)
        else:
            object.__setattr__(new, name, held)
    if cells[0] < cells[1] and has(new, "enlarge_from"):
        new.enlarge_from(old)


def _is_longer(fresh: object, held: object) -> bool:
    if not (isinstance(fresh, np.ndarray) and isinstance(held, np.ndarray)):
        return False
    return fresh.shape[1:] == held.shape[1:] and fresh.shape[:1] > held.shape[:1]


def _is_part(value: object, whole: object) -> bool:
    return attrs.has(type(value)) and value is not whole
