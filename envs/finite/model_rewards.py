"""Finds the reward of each transition in an array or a table, and raises if that is ambiguous."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core import Floats, InputError, Ints
from .model_arrays import AXES, Sizes, Table, is_table, nonzero_entries, shape_of

BY_STATE, BY_ACTION = ["state", "action"], ["action", "state"]


def read_rewards(given: Any, stated: Sequence[str] | None, table: Table, sizes: Sizes) -> Floats:
    """Returns the reward of each transition. The rewards' axes are `stated`, or follow `sizes`."""
    if is_table(given):
        return _rewards_from_table(given, table, sizes)
    shape, pair = shape_of(given), [axis for axis in sizes if axis != "next"]
    usual = [[], ["next"], pair, list(sizes)][min(len(shape), 3)]
    # MDP toolboxes keep rewards as [state, action], whatever the order of their transitions.
    orders = [stated] if stated else [usual, BY_STATE, BY_ACTION, ["next"], list(sizes)]
    fitting = [order for order in orders if _shape_fits(shape, [sizes[axis] for axis in order])]
    if not fitting:
        raise InputError(
            f"Read as [{', '.join(orders[0])}], rewards must have the shape "
            f"{tuple(sizes[axis] for axis in orders[0])}, not {shape}. State their order in "
            "reward_axes."
        )

    def read(order: Sequence[str]) -> Floats:
        return _look_up(*nonzero_entries(given), _flat_places(table, order, sizes))

    rewards, doubtful = read(fitting[0]), fitting[:2] == [BY_ACTION, BY_STATE]
    if doubtful and not np.array_equal(rewards, read(BY_STATE), equal_nan=True):
        raise InputError(
            "With as many actions as states, rewards can be read two ways. Give "
            'reward_axes = "state,action" or reward_axes = "action,state".'
        )
    return rewards


def _rewards_from_table(given: Table, transitions: Table, sizes: Sizes) -> Floats:
    """The rewards' table has the transitions' own rows, or any of their three axes as its key."""
    if all(np.array_equal(given.get(axis, ()), transitions[axis]) for axis in AXES):
        return given["reward"]
    axes = [axis for axis in AXES if axis in given]
    for axis in axes:
        if given[axis].max() >= sizes[axis]:
            raise InputError(f"A reward has the {axis} {given[axis].max()}, which does not exist.")
    places, rewards = _flat_places(given, axes, sizes), given["reward"]
    twice = (_look_up(places, rewards, places) != rewards) & ~np.isnan(rewards)
    if twice.any():
        where = ", ".join(f"{axis} {given[axis][twice.argmax()]}" for axis in axes)
        raise InputError(f"There are two rewards for {where}.")
    return _look_up(places, rewards, _flat_places(transitions, axes, sizes))


def _flat_places(table: Table, axes: Sequence[str], sizes: Sizes) -> Ints:
    """Where each of a table's rows lies in a flattened array that has these axes."""
    places = np.zeros(len(next(iter(table.values()))), np.int64)
    for axis in axes:
        places = places * sizes[axis] + table[axis]
    return places


def _look_up(places: Ints, values: Floats, wanted: Ints) -> Floats:
    """Returns the value at each wanted place; 0 where there is none."""
    order = np.argsort(places)
    found = places[order].searchsorted(wanted)
    exists = np.append(places[order], -1)[found] == wanted
    return np.where(exists, np.append(values[order], 0)[found], 0)


def _shape_fits(shape: tuple[int, ...], sizes: list[int]) -> bool:
    """A vector may be a matrix of one row or column, and three axes may be stacked in two."""
    if len(shape) == 2 and len(sizes) == 1:
        return sorted(shape) == [1, *sizes]
    if len(shape) == 2 and len(sizes) == 3:
        return shape == (sizes[0] * sizes[1], sizes[2])
    return shape == tuple(sizes)
