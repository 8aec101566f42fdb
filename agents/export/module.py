"""The policy as a Python module. Users' text enters it only through `repr`, or as a comment."""

import ast
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import MultiBinary

from ...core import Actions, Axes, ComponentError, InputError
from ...core.capabilities import has
from ...core.components import display_name
from ...envs.gymnasium.normalization import Normalization, wrappers_to_apply
from ...support.text import plain, printable
from ..normalization import normalization_of
from ..observations import own_axes, players_of
from . import template
from .cells import points_across, ranges_of, visited, visited_points
from .naming import names
from .values import ReadableAgent, has_own_cells

PROBES = 200
"""The number of points of each kind at which a discretizer's `source` is checked."""


def module_source(agent: ReadableAgent) -> str:
    """The source of a standalone module whose `act` function matches the agent's `act`."""
    discretizer, name = agent.discretizer, display_name(agent.discretizer)
    if not has(discretizer, "source"):
        raise InputError(
            f"The discretizer {name} cannot be exported as a module: it has no "
            "method `source` that writes its lookup down. A .csv file needs none."
        )
    normalization, lookup = normalization_of(agent.env), discretizer.source().strip()
    needed = "features" if agent.task.linear else "cell" if has_own_cells(agent) else "cells_of"
    _check_lookup(agent, lookup, needed)
    if players_of(agent.env):
        act = template.ACT_IN_GAME
    elif normalization:
        act = template.ACT.format(x="POLICY_NORMALIZE(flatten(observation))")
    else:
        act = template.ACT.format(x="flatten(observation)")
    head = template.HEAD.format(call=act[len("def ") : act.index(":")])
    sections = [
        "\n".join([head, template.IMPORTS, *_constants(agent, normalization)]),
        act,
        *[template.NORMALIZE] * bool(normalization),
        template.VALUES[needed],
        template.READER,
        f"# Which cells an observation is in, as {printable(name)} has it.\n\n{lookup}",
        "\n".join(_values(agent)),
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
    return "\n".join([template.IMPORTS, "", template.READER, "", *constants, ""])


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
    layout = [(plain(path), math.prod(space.shape or ())) for path, space in axes.parts]
    yield f"POLICY_AXES = {_literal([plain(name) for name in axis_names])}"
    yield "# The keys that lead to each part of an observation, and how many axes the part has."
    yield f"POLICY_PARTS = {_literal(layout)}"
    yield "POLICY_ACTIONS = ["
    for number in range(actions.count):
        label = f"  # {printable(labels[number])}" if labels else ""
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
        yield f"# It acts in an environment with these wrappers: {printable(', '.join(wrappers))}."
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


def _values(agent: ReadableAgent) -> Iterator[str]:
    table, linear = agent.table, agent.task.linear
    if not np.isfinite(table.values).all():
        raise InputError("The agent's table holds a value that is not finite.")
    held = "each feature's weights" if linear else "each cell's values, None if untried"
    yield f"# By action, {held}. For a table to read, export a .csv file."
    yield "POLICY_VALUES = {"
    cells = np.flatnonzero((table.values if linear else table.counts).any(axis=1))
    rows = np.where((table.counts[cells] > 0) | linear, table.values[cells], np.array(None))
    yield from (
        f"    {cell}: {tuple(row)}," for cell, row in zip(cells, rows.tolist(), strict=True)
    )
    yield "}"


def _literal(data: object) -> str:
    try:
        ast.literal_eval(text := repr(data))
    except (ValueError, SyntaxError):
        raise InputError(
            f"Cannot write {data!r} into a module. A Dict's keys must be text or numbers."
        ) from None
    return text


def _check_lookup(agent: ReadableAgent, lookup: str, needed: str) -> None:
    """Refuse a `source` that disagrees with its discretizer, as when a subclass changed `cell`."""
    name, scope = display_name(agent.discretizer), dict[str, Any]()
    exec(compile(lookup, f"<the source of {name}>", "exec"), scope)
    if needed not in scope:
        raise ComponentError(f"The `source` of the discretizer {name} does not define {needed}(x).")
    # Points in the visited cells, across the whole space, and on the cells' edges.
    groups = [visited_points(agent)[0], points_across(agent.task.axes)]
    if (ranges := ranges_of(agent, visited(agent))) is not None:
        groups.append(ranges[..., 0])
    for row in (row for rows in groups for row in rows[:: len(rows) // PROBES + 1]):
        try:
            own = agent.cells_of_row(row).tolist()
        except InputError:  # The discretizer has no cell for it.
            continue
        written = np.ravel(scope[needed](row.tolist())).tolist()
        if has(agent.discretizer, "features"):
            agent.discretizer.features(row, weights := np.zeros(agent.task.cells))
            own = weights[: max(len(written), len(np.trim_zeros(weights, "b")))].tolist()
        if len(written) != len(own) or not np.allclose(written, own, rtol=1e-9):
            raise ComponentError(
                f"The discretizer {name} puts {row.tolist()} in {own}, but its `source` puts it "
                f"in {written}."
            )
