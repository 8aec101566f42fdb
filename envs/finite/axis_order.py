"""Infers the order of the axes of a model's transitions, and raises if it is ambiguous."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core import Bools, InputError
from ...core.spaces.probabilities import sum_to_one
from ...core.table import check_table_size
from .model_arrays import AXES, ModelArray, Sizes, Table, is_table, nonzero_entries, shape_of

UsedPairs = Callable[[int, int], Bools]
"""Maps (states, actions) to `[state, action]` flags: the legal pairs of non-terminal states."""
Transitions = tuple[Table, Sizes]
"""A row for each transition, and the axes that they were given with."""


def read_transitions(given: Any, axes: Sequence[str] | None, used: UsedPairs) -> Transitions:
    """Reads the probabilities with their axes in the order `axes`, or the only one that fits."""
    if is_table(given):
        states = 1 + int(max(given["state"].max(), given["next"].max()))
        sizes = {"state": states, "action": 1 + int(given["action"].max()), "next": states}
        check_table_size(states, sizes["action"])
        if problem := _find_problem(given, used(states, sizes["action"])):
            raise InputError(f"The table of transitions {problem}.")
        return given, {axis: sizes[axis] for axis in (*(axes or ()), *AXES)}
    shape = shape_of(given)
    if len(shape) not in (2, 3) or len(axes or AXES) != 3 or 0 in shape:
        raise InputError(
            'transitions needs three axes, and axes must name them, as in "next,state,action". '
            f"The shape is {shape} and axes is {axes}."
        )
    if axes and not isinstance(stated := _read_in_order(given, axes, used), str):
        return stated
    readings = {order: _read_in_order(given, order, used) for order in itertools.permutations(AXES)}
    fitting = {order: found for order, found in readings.items() if not isinstance(found, str)}
    if not axes and len(fitting) == 1:
        return next(iter(fitting.values()))
    choices = " or ".join(f'axes = "{",".join(order)}"' for order in fitting)
    if not axes and fitting:
        raise InputError(f"transitions fits {choices}. Say which is meant.")
    order = tuple(axes or (AXES if shape[0] == shape[-1] else ("action", "state", "next")))
    advice = f" It would fit {choices}." if fitting else ""
    if len(shape) == 2 and not fitting:
        advice = " A table with a row a transition needs the header state,action,next,probability."
    raise InputError(f"Read as [{', '.join(order)}], transitions {readings[order]}.{advice}")


def _read_in_order(given: ModelArray, axes: Sequence[str], used: UsedPairs) -> Transitions | str:
    """Returns the transitions with their axes in this order, or why that does not fit."""
    shape = shape_of(given)
    if len(shape) == 2:
        rows, states = shape
        if axes[-1] == "action" or rows % states:
            return f"has the shape {shape}, not that of square matrices, one below another"
        shape = tuple(rows // states if axis == "action" else states for axis in axes)
    sizes = dict(zip(axes, shape, strict=True))
    if sizes["state"] != sizes["next"]:
        return f"has {sizes['state']} states but {sizes['next']} next states"
    check_table_size(sizes["state"], sizes["action"])
    places, values = nonzero_entries(given)
    table = dict(zip(axes, np.unravel_index(places, shape), strict=True), probability=values)
    return _find_problem(table, used(sizes["state"], sizes["action"])) or (table, sizes)


def _find_problem(table: Table, used: Bools) -> str | None:
    """Says which used row is no probability distribution, if any. A row of zeros passes."""
    pairs, probabilities = table["state"] * used.shape[1] + table["action"], table["probability"]
    negative = np.bincount(pairs, probabilities < 0, used.size) > 0
    sums = np.bincount(pairs, probabilities, used.size)
    wrong = used.ravel() & (negative | ~(sum_to_one(pairs, probabilities, used.size) | (sums == 0)))
    if not wrong.any():
        return None
    where = "for state {}, action {}".format(*divmod(int(first := wrong.argmax()), used.shape[1]))
    if negative[first]:
        return f"has a negative probability {where}"
    return f"sums to {sums[first]:.8g}, not 1, {where}"
