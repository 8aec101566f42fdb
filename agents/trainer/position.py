"""Where the loop stands in its environment and its episode, as plain data for a checkpoint."""

import attrs
import numpy as np

from ..control.loop import Loop

Position = dict[str, np.ndarray]


def live_position(loop: Loop) -> Position:
    """Views of all that the loop carries from one call to the next."""
    return _counters(loop) | _contents(loop)


def get_position(loop: Loop) -> Position:
    """A copy of that."""
    return {name: view.copy() for name, view in live_position(loop).items()}


def set_position(loop: Loop, position: Position) -> None:
    """Put a new loop where `get_position` found the old one."""
    for views in (_counters, _contents):  # The counters say how long the contents are.
        for name, view in views(loop).items():
            view[...] = position[name]
    policy, buffer = loop.policy, loop.buffer
    used = int(policy.slots_used[0])
    policy.slot_of_cell[policy.cell_of_slot[:used]] = np.arange(used)
    if not buffer.is_over():
        loop.learner.first_visits.mark(policy.table, buffer, 0, int(buffer.learned[0]))


def carry_over(old: Loop, new: Loop) -> None:
    """Put a loop of other components where `old` stands. It has yet to learn the episode."""
    position, buffer = get_position(old), new.buffer
    position["learned"][0] = 0
    for name, view in _counters(new).items():
        view[...] = view if name in ("cuts", "slots_used") else position[name]
    for name, view in _steps(new).items():
        view[...] = position[name]
    if not buffer.is_over():
        new.learner.locate_steps(buffer, 0, int(buffer.length[0]))
        new.policy.begin(int(buffer.number[0]))


def _counters(loop: Loop) -> Position:
    fields = attrs.fields(type(loop.buffer))
    scalars = [field.name for field in fields if field.default is not attrs.NOTHING]
    return {name: getattr(loop.buffer, name) for name in scalars} | {
        "needs_reset": loop.actor.needs_reset,
        "cuts": loop.learner.truncation.cuts,
        "slots_used": loop.policy.slots_used,
    }


def _steps(loop: Loop) -> Position:
    """What has happened in the environment, whichever components learn from it."""
    actor, buffer = loop.actor, loop.buffer
    if buffer.is_over() and actor.needs_reset[0]:
        return {}
    rows, steps = slice(buffer.length[0] + 1), slice(buffer.length[0])
    return {
        "observation": actor.observation,
        "mask": actor.mask,
        "observations": buffer.observations[rows],
        "masks": buffer.masks[rows],
        "actions": buffer.actions[steps],
        "raw_rewards": buffer.rewards[steps],
        "behaviour": buffer.behaviour[steps],
    }


def _contents(loop: Loop) -> Position:
    policy, learner, buffer = loop.policy, loop.learner, loop.buffer
    views = {
        "stand_in_observation": buffer.observations[-1],
        "stand_in_places": buffer.places[-1],
        "stand_in_mask": buffer.masks[-1],
    }
    if not (happened := _steps(loop)):
        return views
    steps, slots = slice(buffer.length[0]), slice(policy.slots_used[0])
    return {
        **views,
        **happened,
        "places": buffer.places[: buffer.length[0] + 1],
        "rewards": learner.rewards[steps],
        "discounts": learner.discounts[steps],
        "target_probabilities": learner.target.probabilities[steps],
        "cached_cells": policy.cell_of_slot[slots],
        "cached_probabilities": policy.probabilities[slots],
        "cached_cumulative": policy.cumulative[slots],
        "cached_masks": policy.masks[slots],
    }
