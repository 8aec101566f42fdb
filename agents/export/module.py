"""The policy as a Python module. Users' text enters it only through `repr`, or as a comment."""

import ast
import inspect
import math
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from ...core import Actions, Axes, ComponentError, InputError
from ...core.capabilities import has
from ...core.components import display_name
from ...core.spaces import mask_forms
from ...core.spaces.masks import action_parts
from ...envs.gymnasium.normalization import wrappers_to_apply
from ...support.text import plain, printable
from ..normalization import normalization_of
from ..observations import own_axes, players_of
from . import standalone_policy, standalone_reader
from .cells import points_across, ranges_of, visited, visited_points
from .naming import names
from .values import ReadableAgent, has_own_cells

HEAD = '''"""A greedy policy, exported by montecontrol. It needs only the standard library.

Its `act` gives the same action as the agent did, with a list in place of any NumPy array.
"""'''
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
    lookup = discretizer.source().strip()
    needed = "features" if agent.task.linear else "cell" if has_own_cells(agent) else "cells_of"
    _check_lookup(agent, lookup, needed)
    sections = [
        HEAD,
        _copy_of(standalone_policy, standalone_reader, mask_forms),
        "\n".join(_constants(agent)),
        f"# Which cells an observation is in, as {printable(name)} has it.\n\n{lookup}",
        f"POLICY.lookup = {needed}",
        "\n".join(_values(agent)),
    ]
    return "\n\n\n".join(sections) + "\n"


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
    constants = _space_constants(axes, actions, axis_names, masks=True)
    return "\n".join([_copy_of(standalone_reader, mask_forms), "", "", *constants, ""])


def _copy_of(*modules: ModuleType) -> str:
    """The code of these modules as one, without their imports from each other."""
    imports, bodies = set(), []
    for text in map(inspect.getsource, modules):
        found = [x for x in ast.parse(text).body if isinstance(x, ast.Import | ast.ImportFrom)]
        imports.update(ast.unparse(x) for x in found if not getattr(x, "level", 0))
        bodies.append("\n".join(text.splitlines()[found[-1].end_lineno :]).strip())
    return "\n\n\n".join(["\n".join(sorted(imports)), *bodies])


def _space_constants(
    axes: Axes, actions: Actions, axis_names: Sequence[str], masks: bool
) -> Iterator[str]:
    """What `standalone_reader` needs. With `masks`, an observation's own "action_mask" counts."""
    parts = [(path, math.prod(space.shape or ())) for path, space in axes.parts]
    yield _setting("axes", list(axis_names))
    yield _setting("observation_parts", parts)
    yield _setting("space", str(actions.axes.space))
    yield _setting("shape", actions.shape)
    yield _setting("action_parts", list(action_parts(actions.axes)))
    yield _setting("obeys_masks", masks)
    yield _setting("joined_masks", actions.joined_masks)


def _constants(agent: ReadableAgent) -> Iterator[str]:
    """What `standalone_policy` needs, apart from the lookup and the values."""
    called, axes, settings = names(agent), own_axes(agent.task.axes, agent.env), agent.settings
    if wrappers := wrappers_to_apply(agent.env):
        yield f"# It acts in an environment with these wrappers: {printable(', '.join(wrappers))}."
    yield from _space_constants(axes, agent.actions, called.axes[: len(axes)], bool(settings.masks))
    yield "POLICY.actions = ["
    for number, label in enumerate(called.actions):
        comment = f"  # {printable(label)}" if called.labelled else ""
        yield f"    {_literal(agent.actions.nth(number))},{comment}"
    yield "]"
    yield _setting("untried", None if settings.untried == "first" else settings.initial_value)
    yield _setting("players", list(players_of(agent.env)))
    scaling, statistics = normalization_of(agent.env), None
    if scaling.mean is not None:
        yield "# The statistics of NormalizeObservation. Give `act` observations without it."
        statistics = scaling.mean, scaling.scale, scaling.mean.dtype.char
    yield _setting("normalization", statistics)


def _values(agent: ReadableAgent) -> Iterator[str]:
    table, linear = agent.table, agent.task.linear
    if not np.isfinite(table.values).all():
        raise InputError("The agent's table holds a value that is not finite.")
    yield _setting("linear", linear)
    held = "each feature's weights" if linear else "each cell's values, None if untried"
    yield f"# By action, {held}. For a table to read, export a .csv file."
    yield "POLICY.values = {"
    cells = np.flatnonzero((table.values if linear else table.counts).any(axis=1))
    rows = np.where((table.counts[cells] > 0) | linear, table.values[cells], np.array(None))
    for cell, row in zip(cells, rows.tolist(), strict=True):
        yield f"    {cell}: {tuple(row)},"
    yield "}"


def _setting(name: str, data: object) -> str:
    return f"POLICY.{name} = {_literal(data)}"


def _literal(data: object) -> str:
    text = repr(list(map(plain, data)) if isinstance(data, list) else plain(data))
    try:
        ast.literal_eval(text)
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
