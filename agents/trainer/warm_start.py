"""`start_from`: a new agent takes over an old one's cells and values."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...core import Axes, InputError, Registry
from ...core.components import display_name
from ...envs.gymnasium.normalization import inherit_normalization
from ..recipes.settings import Settings
from .components import COMPONENT_KINDS, AgentComponents
from .enlarging import is_roomier, take_over

KEPT_RETURNS = 10
"""At most so many stand behind an inherited value, so that a changed world soon shows."""
KEPT_VISITS = 300
"""A cell keeps half of its visits, and at most so many: it explores again, but not at random."""
KEPT_AGE = 1000
"""An estimator that fades old returns by the episode's number would forget all at number 0."""


def warm_start(
    old: AgentComponents,
    env: Any,
    given: Mapping[str, Any],
    asked: Settings,
    registry: Registry | None,
) -> AgentComponents:
    """Components that are not given are the old agent's, as they were before it learned."""
    inherited = [kind for kind in COMPONENT_KINDS if given[kind] is None]
    if given["estimator"] is not None and "improver" in inherited:
        inherited.remove("improver")  # The default that goes with the new estimator.
    new = AgentComponents.of(
        env, {**given, **{k: old.originals[k] for k in inherited}}, asked, registry
    )
    _check_fit(old, new)
    if old.has_env and new.has_env:
        inherit_normalization(old.env, new.env)
    new.named = [kind for kind in new.named if kind not in inherited or kind in old.named]
    rows = old.task.cells  # A roomier discretizer has more, which stay empty.
    take_over(new.discretizer, copy.deepcopy(old.discretizer), (rows, new.task.cells))
    table, counts = new.table, np.minimum(old.table.counts, KEPT_RETURNS)
    np.copyto(table.values[:rows], old.table.values, where=counts > 0)
    table.counts[:rows] = counts
    table.variances[:rows] = old.table.variances * (old.table.counts / np.maximum(counts, 1e-9))
    table.visits[:rows] = np.minimum((old.table.visits + 1) // 2, KEPT_VISITS)
    for name, column in new.task.columns.found.items():
        was = old.task.columns.found.get(name)
        if was and was.array.shape[1:] == column.array.shape[1:] and column.on_split != "reset":
            had = old.table.counts if was.per == "pair" else old.table.counts.sum(1, keepdims=True)
            share = (
                KEPT_RETURNS / np.maximum(had, KEPT_RETURNS) if column.on_split == "scale" else 1
            )
            column.block[:rows] = was.block * np.expand_dims(share, -1)
    new.age = min(int(old.table.visits.max()), KEPT_AGE)
    return new


def _discrete_bounds(axes: Axes) -> dict[int, tuple[float, float]]:
    return {axis: (axes.low[axis], axes.high[axis]) for axis in axes.discrete.nonzero()[0].tolist()}


def _check_fit(old: AgentComponents, new: AgentComponents) -> None:
    was, now = old.task.axes, new.task.axes
    if was.paths != now.paths or _discrete_bounds(was) != _discrete_bounds(now):
        raise InputError(
            f"start_from does not fit: its observations are {was.space}, and these are {now.space}."
        )
    ends = [[each.actions.axes.low, each.actions.axes.high] for each in (old, new)]
    if old.actions.shape != new.actions.shape or not np.array_equal(ends[0], ends[1]):
        raise InputError(
            f"start_from does not fit: it has {old.actions.count:,} actions in "
            f"{old.actions.axes.space}, and there are {new.actions.count:,} in "
            f"{new.actions.axes.space}."
        )
    before, after = (old.registry.spec_of(each.originals["discretizer"]) for each in (old, new))
    if before != after and not is_roomier(new.discretizer, old.discretizer):
        raise InputError(
            f"start_from brings its own cells, those of {display_name(old.discretizer)} with its "
            "options. Leave `discretizer` out."
        )
