"""The policy as a Python module. Users' text enters it only through `repr`, or as a comment."""

import ast
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import MultiBinary

from ...core import Actions, Axes, ComponentError, InputError
from ...core.arrays import Floats
from ...core.capabilities import HasFeatures, HasSource, implements
from ...core.components import display_name
from ...envs.gymnasium.normalization import Normalization, wrappers_to_apply
from ...support.text import plain
from ..normalization import normalization_of
from ..observations import own_axes, players_of
from . import template
from .cells import describe, has_cell, points_across, ranges_of, visited, visited_points
from .decisions import decisions_in
from .naming import names, parts
from .values import ReadableAgent, has_own_cells

PROBES = 200
"""The number of points of each kind at which a discretizer's `source` is checked."""


def module_source(agent: ReadableAgent) -> str:
    """The source of a standalone module whose `act` function matches the agent's `act`."""
    discretizer, name = agent.discretizer, display_name(agent.discretizer)
    if not implements(discretizer, HasSource):
        raise InputError(
            f"The discretizer {name} cannot be exported as a module: it has no "
            "method `source` that writes its lookup down. A .csv file needs none."
        )
    normalization, lookup = normalization_of(agent.env), discretizer.source().strip()
    _check_lookup(agent, lookup)
    if players_of(agent.env):
        act = template.ACT_IN_GAME
    elif normalization:
        act = template.ACT.format(x="POLICY_NORMALIZE(flatten(observation))")
    else:
        act = template.ACT.format(x="flatten(observation)")
    head = template.HEAD.format(call=act[len("def ") : act.index(":")])
    sections = [
        "\n".join([head, *_constants(agent, normalization)]),
        act,
        *[template.NORMALIZE] * bool(normalization),
        template.VALUES[_lookup_name(agent)],
        template.READER,
        f"# Which cells an observation is in, as {_comment(name)} has it.\n\n{lookup}",
        "\n".join(_values(agent, normalization)),
    ]
    return "\n\n\n".join(section.strip() for section in sections) + "\n"


def reader_source(axes: Axes, actions: Actions, axis_names: Sequence[str]) -> str:
    """Write the functions by which an exported policy reads its arguments, for one of your own.

    Args:
        axes: The axes of the observations.
        actions: The numbered actions.
        axis_names: One for each axis.

    Returns:
        Source that needs only the standard library. It defines `flatten(observation)`, which gives
        a list of numbers, and `legal(observation, mask)`, which gives the legal actions' numbers.
    """
    constants = _space_constants(axes, actions, axis_names)
    return "\n".join([template.READER, "", "import itertools", "import math", "", *constants, ""])


def _space_constants(
    axes: Axes,
    actions: Actions,
    axis_names: Sequence[str],
    labels: Sequence[str] = (),
    masks: bool = True,
) -> Iterator[str]:
    """The lines that define what `template.READER` needs to know of the spaces.

    Args:
        axes: The axes of the observations.
        actions: The numbered actions.
        axis_names: One for each axis.
        labels: One for each action, or none.
        masks: Whether an observation's own "action_mask" counts.
    """
    layout = [(plain(path), math.prod(space.shape or ())) for path, space in parts(axes)]
    yield f"POLICY_AXES = {_literal([plain(name) for name in axis_names])}"
    yield "# The keys that lead to each part of an observation, and how many axes the part has."
    yield f"POLICY_PARTS = {_literal(layout)}"
    yield "POLICY_ACTIONS = ["
    for number in range(actions.count):
        label = f"  # {_comment(labels[number])}" if labels else ""
        yield f"    {_literal(plain(actions.nth(number)))},{label}"
    yield "]"
    yield "# How many values each axis of an action has. The last axis counts fastest."
    yield f"POLICY_SHAPE = {list(actions.shape)}"
    yield "# The keys that lead to each part of an action, its axes, and whether they are bits."
    acted = [
        (plain(path), math.prod(space.shape or ()), isinstance(space, MultiBinary))
        for path, space in actions.axes.parts
    ]
    yield f"POLICY_ACTION_PARTS = {_literal(acted)}"
    yield f"POLICY_OBEYS_MASKS, POLICY_JOINED_MASKS = {masks}, {actions.joined_masks}"


def _constants(agent: ReadableAgent, normalization: Normalization) -> Iterator[str]:
    called, axes = names(agent), own_axes(agent.task.axes, agent.env)
    if wrappers := wrappers_to_apply(agent.env):
        yield f"# It acts in an environment with these wrappers: {_comment(', '.join(wrappers))}."
    labels, masks = called.actions if called.labelled else (), bool(agent.settings.masks)
    yield from _space_constants(axes, agent.actions, called.axes[: len(axes)], labels, masks)
    yield "# What an action is worth where it was never tried."
    untried = "-math.inf" if agent.settings.untried == "first" else agent.settings.initial_value
    yield f"POLICY_UNTRIED = {untried}"
    if players := players_of(agent.env):
        yield f"POLICY_PLAYERS = {_literal([plain(player) for player in players])}"
    if normalization.mean is not None:
        yield "# The statistics of NormalizeObservation. Give `act` observations without it."
        yield f"POLICY_MEAN = {_literal(normalization.mean.tolist())}"
        yield f"POLICY_SCALE = {_literal(normalization.scale.tolist())}"
        yield f"POLICY_PRECISION = {normalization.mean.dtype.char!r}"


def _values(agent: ReadableAgent, normalization: Normalization) -> Iterator[str]:
    used = agent.table.values if agent.task.linear else agent.table.counts
    cells, actions = np.flatnonzero(used.any(axis=1)), names(agent).actions
    values, counts = agent.table.values[cells], agent.table.counts[cells]
    if not np.isfinite(values).all():
        raise InputError("The agent's table holds a value that is not finite.")
    if not has_own_cells(agent):
        remarks = [""] * len(cells)
    else:
        greedy = decisions_in(agent, cells).actions
        choices = zip(describe(agent, cells, normalization), greedy, strict=True)
        remarks = [f"  # {_comment(f'{where} -> {actions[best]}')}" for where, best in choices]
    held = "each feature's weights" if agent.task.linear else "each cell's values, None if untried"
    yield f"# After {agent.steps:,} steps: {held}, by action."
    yield "POLICY_VALUES = {"
    entries = np.where((counts > 0) | agent.task.linear, values, np.array(None)).tolist()
    for cell, row, remark in zip(cells, entries, remarks, strict=True):
        yield f"    {cell}: {tuple(row)},{remark}"
    yield "}"


def _comment(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _literal(data: object) -> str:
    try:
        ast.literal_eval(text := repr(data))
    except (ValueError, SyntaxError):
        raise InputError(
            f"Cannot write {data!r} into a module. A Dict's keys must be text or numbers."
        ) from None
    return text


def _lookup_name(agent: ReadableAgent) -> str:
    """The function that the discretizer's `source` must define."""
    return "features" if agent.task.linear else "cell" if has_own_cells(agent) else "cells_of"


def _check_lookup(agent: ReadableAgent, lookup: str) -> None:
    """Refuse a `source` that disagrees with its discretizer, as when a subclass changed `cell`."""
    name, scope = display_name(agent.discretizer), dict[str, Any]()
    exec(compile(lookup, f"<the source of {name}>", "exec"), scope)
    if (needed := _lookup_name(agent)) not in scope:
        raise ComponentError(f"The `source` of the discretizer {name} does not define {needed}(x).")
    for row in _probes(agent):
        own, written = (
            agent.cells_of_row(row).tolist(),
            np.ravel(scope[needed](row.tolist())).tolist(),
        )
        if implements(agent.discretizer, HasFeatures):
            agent.discretizer.features(row, weights := np.zeros(agent.task.cells))
            own = weights[: max(len(written), len(np.trim_zeros(weights, "b")))].tolist()
        if len(written) != len(own) or not np.allclose(written, own, rtol=1e-9):
            raise ComponentError(
                f"The discretizer {name} puts {row.tolist()} in {own}, but its `source` puts it "
                f"in {written}."
            )


def _probes(agent: ReadableAgent) -> Iterator[Floats]:
    """Points in the visited cells, on their edges, and across the whole space."""
    groups = [visited_points(agent)[0], points_across(agent.task.axes)]
    if (ranges := ranges_of(agent, visited(agent))) is not None:
        groups.append(ranges[..., 0])
    for rows in groups:
        yield from (row for row in rows[:: len(rows) // PROBES + 1] if has_cell(agent, row))
