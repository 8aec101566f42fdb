"""The policy as a Python module. Users' text enters it only through `repr`."""

import ast
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core import ComponentError, InputError
from ...core.arrays import Floats
from ...core.capabilities import HasSource, implements
from ...core.components import display_name
from .naming import names, parts, plain
from .places import describe, has_cell, ranges_of, visited, whereabouts
from .subject import Subject, overlaps
from .template import FUNCTIONS, HEAD
from .verdicts import scores

PROBES = 200


def module_source(agent: Subject) -> str:
    """The text of a module whose `act` is the agent's."""
    discretizer = agent.discretizer
    if not implements(discretizer, HasSource):
        raise InputError(
            f"The discretizer {display_name(discretizer)} cannot be exported as a module: it has no "
            "method `source` that writes its lookup down. A .csv file needs none."
        )
    lookup, call = discretizer.source().strip(), "cells_of(x)" if overlaps(agent) else "[cell(x)]"
    _check(agent, lookup, call)
    sections = [
        HEAD + "\n" + "\n".join(_spaces(agent)),
        FUNCTIONS.format(cells=call).strip(),
        f"# Which cell an observation is in, as {_comment(display_name(discretizer))} has it.\n\n{lookup}",
        "\n".join(_values(agent)),
    ]
    return "\n\n\n".join(sections) + "\n"


def _spaces(agent: Subject) -> Iterator[str]:
    called, axes = names(agent), agent.task.axes
    layout = [(plain(path), math.prod(space.shape or ())) for path, space in parts(axes)]
    yield f"POLICY_AXES = {_literal([plain(name) for name in called.axes])}"
    yield "# The keys that lead to each part of an observation, and how many axes the part has."
    yield f"POLICY_PARTS = {_literal(layout)}"
    yield "POLICY_ACTIONS = ["
    for number, name in enumerate(called.actions):
        label = f"  # {_comment(name)}" * called.labelled
        yield f"    {_literal(plain(agent.actions.nth(number)))},{label}"
    yield "]"
    yield "# How many values each axis of an action has. The last axis counts fastest."
    yield f"POLICY_SHAPE = {list(agent.actions.shape)}"
    yield "# What an action is worth where it was never tried."
    yield f"POLICY_UNTRIED = {'0.0' if agent.settings.untried == 'zero' else '-math.inf'}"


def _values(agent: Subject) -> Iterator[str]:
    cells, actions = np.flatnonzero(agent.table.counts.any(axis=1)), names(agent).actions
    values, counts = agent.table.values[cells], agent.table.counts[cells]
    if not np.isfinite(values).all():
        raise InputError("The agent's table holds a value that is not finite.")
    if overlaps(agent):
        remarks = [""] * len(cells)
    else:
        said = zip(describe(agent, cells), scores(agent, values, counts).argmax(1), strict=True)
        remarks = [f"  # {_comment(f'{where} -> {actions[best]}')}" for where, best in said]
    yield f"# After {agent.episodes:,} episodes: in each cell, each action's value or else None."
    yield "POLICY_VALUES = {"
    entries = np.where(counts > 0, values, np.array(None)).tolist()
    for cell, row, remark in zip(cells, entries, remarks, strict=True):
        yield f"    {cell}: {tuple(row)},{remark}"
    yield "}"


def _comment(text: str) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _literal(data: Any) -> str:
    try:
        ast.literal_eval(text := repr(data))
    except (ValueError, SyntaxError):
        raise InputError(
            f"Cannot write {data!r} into a module. A Dict's keys must be text or numbers."
        ) from None
    return text


def _check(agent: Subject, lookup: str, call: str) -> None:
    """A module that acts otherwise is worse than none, as when a subclass changed only `cell`."""
    name, scope = display_name(agent.discretizer), {}
    exec(compile(lookup, f"<the source of {name}>", "exec"), scope)
    if (needed := call.strip("[").partition("(")[0]) not in scope:
        raise ComponentError(f"The `source` of the discretizer {name} does not define {needed}(x).")
    for row in _probes(agent):
        own = [int(cell) for cell in agent.cells_of_row(row)]
        written = scope[needed](row.tolist())
        if list(np.ravel(written)) != own:
            raise ComponentError(
                f"The discretizer {name} puts {row.tolist()} in {own}, but its `source` puts it "
                f"in {written}."
            )


def _probes(agent: Subject) -> Iterator[Floats]:
    """Places that it visited, their edges, and points across its space."""
    axes, rng = agent.task.axes, np.random.default_rng(0)
    middle = np.clip(0, axes.low, axes.high)
    low = np.where(np.isfinite(axes.low), axes.low, middle - 1)
    high = np.where(np.isfinite(axes.high), axes.high, middle + 1)
    across = rng.uniform(low, high, (PROBES, len(axes)))
    groups = [whereabouts(agent)[0], np.where(axes.discrete, across.round(), across)]
    if (ranges := ranges_of(agent, visited(agent))) is not None:
        groups.append(ranges[..., 0])
    for rows in groups:
        yield from (row for row in rows[:: len(rows) // PROBES + 1] if has_cell(agent, row))
