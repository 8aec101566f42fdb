"""Infers the order of the axes of a model's arrays, and raises if it is ambiguous."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...core import Bools, Floats, InputError
from ...core.spaces.probabilities import sum_to_one
from ...core.table import check_table_size
from .model_arrays import AXES, ModelArray, SparseEntries, is_table, shape_of

UsedPairs = Callable[[int, int], Bools]
"""Maps (states, actions) to `[state, action]` flags: the legal pairs of non-terminal states."""


def read_transitions(
    given: Any, axes: Sequence[str] | None, used: UsedPairs
) -> tuple[SparseEntries, list[str]]:
    """Returns the probabilities, and the order of their axes: `axes`, or the only one that fits."""
    if is_table(given):
        states = 1 + int(max(given["state"].max(), given["next"].max()))
        sizes = {"state": states, "action": 1 + int(given["action"].max()), "next": states}
        check_table_size(states, sizes["action"])
        entries = SparseEntries.from_table(given, "probability", sizes)
        if problem := _find_problem(entries, used(states, sizes["action"])):
            raise InputError(f"The table of transitions {problem}.")
        return entries, list(axes or AXES)
    shape = shape_of(given)
    if len(shape) not in (2, 3) or len(axes or AXES) != 3 or 0 in shape:
        raise InputError(
            'transitions needs three axes, and axes must name them, as in "next,state,action". '
            f"The shape is {shape} and axes is {axes}."
        )
    if axes and isinstance(stated := _read_in_order(given, axes, used), SparseEntries):
        return stated, list(axes)
    readings = {order: _read_in_order(given, order, used) for order in itertools.permutations(AXES)}
    fitting = {
        order: found for order, found in readings.items() if isinstance(found, SparseEntries)
    }
    if not axes and len(fitting) == 1:
        order, entries = fitting.popitem()
        return entries, list(order)
    choices = " or ".join(f'axes = "{",".join(order)}"' for order in fitting)
    if not axes and fitting:
        raise InputError(f"transitions fits {choices}. Say which is meant.")
    order = tuple(axes or (AXES if shape[0] == shape[-1] else ("action", "state", "next")))
    advice = f" It would fit {choices}." if fitting else ""
    if len(shape) == 2 and not fitting:
        advice = " A table with a row a transition needs the header state,action,next,probability."
    raise InputError(f"Read as [{', '.join(order)}], transitions {readings[order]}.{advice}")


def _read_in_order(given: ModelArray, axes: Sequence[str], used: UsedPairs) -> SparseEntries | str:
    """Returns the entries with their axes in this order, or why that does not fit."""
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
    entries = SparseEntries.from_array(given, sizes)
    return _find_problem(entries, used(sizes["state"], sizes["action"])) or entries


def _find_problem(entries: SparseEntries, used: Bools) -> str | None:
    """Says which used row is no probability distribution, if any. A row of zeros passes."""
    pairs = entries.indices["state"] * used.shape[1] + entries.indices["action"]
    probabilities = entries.values
    negative = np.bincount(pairs, probabilities < 0, used.size) > 0
    sums = np.bincount(pairs, probabilities, used.size)
    wrong = used.ravel() & (negative | ~(sum_to_one(pairs, probabilities, used.size) | (sums == 0)))
    if not wrong.any():
        return None
    where = "for state {}, action {}".format(*divmod(int(first := wrong.argmax()), used.shape[1]))
    if negative[first]:
        return f"has a negative probability {where}"
    return f"sums to {sums[first]:.8g}, not 1, {where}"


def read_rewards(
    given: Any, stated: Sequence[str] | None, axes: Sequence[str], transitions: SparseEntries
) -> Floats:
    """Returns the reward of each transition. The rewards' axes are `stated`, or follow `axes`."""
    if is_table(given):
        table = SparseEntries.from_table(given, "reward", transitions.sizes)
        same_rows = all(
            np.array_equal(table.indices.get(a, ()), transitions.indices[a]) for a in AXES
        )
        return table.values if same_rows else table.values_at(transitions)
    shape = shape_of(given)
    pair = [axis for axis in axes if axis != "next"]
    # MDP toolboxes keep rewards as [state, action], whatever the order of their transitions.
    usual = {0: [[]], 1: [["next"]], 2: [pair, ["state", "action"]]}.get(len(shape), [axes])
    for orders in [[stated]] if stated else [usual, [["action", "state"]], [["next"]], [axes]]:
        sized = [{axis: transitions.sizes[axis] for axis in order} for order in orders]
        found = [
            SparseEntries.from_array(given, s).values_at(transitions)
            for s in sized
            if _shape_fits(shape, [*s.values()])
        ]
        if found and not np.array_equal(found[0], found[-1], equal_nan=True):
            raise InputError(
                "With as many actions as states, rewards can be read two ways. Give "
                'reward_axes = "state,action" or reward_axes = "action,state".'
            )
        if found:
            return found[0]
    order = stated or usual[0]
    raise InputError(
        f"Read as [{', '.join(order)}], rewards must have the shape "
        f"{tuple(transitions.sizes[axis] for axis in order)}, not {shape}. State their order in "
        "reward_axes."
    )


def _shape_fits(shape: tuple[int, ...], sizes: list[int]) -> bool:
    """A vector may be a matrix of one row or column, and three axes may be stacked in two."""
    if len(shape) == 2 and len(sizes) == 1:
        return sorted(shape) == [1, *sizes]
    if len(shape) == 2 and len(sizes) == 3:
        return shape == (sizes[0] * sizes[1], sizes[2])
    return shape == tuple(sizes)
