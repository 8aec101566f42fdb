"""The policy and its values over two axes, as data that any chart can draw."""

import math
from collections.abc import Callable, Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ...core import Bools, Floats, InputError, Ints, integer
from ...core.errors import numbers, unknown_name_error
from ...core.records import Element
from .cells import points_across, visited_points
from .decisions import decisions_at
from .naming import names
from .values import ReadableAgent, has_own_cells

TICKS, MOST_TICKS = 120, 1000
MAX_ENTRIES = 5_000_000
"""The limit on points times actions. With many actions a map has fewer ticks."""


@attrs.frozen(eq=False)
class ValueMap:
    """A policy and its values on a grid of observations.

    Arrays are indexed [y, x]. A space with one axis has a single y.
    """

    axes: list[int]
    """The axis along x, and the one along y."""
    x: Floats
    y: Floats
    at: Floats
    """The flattened observation at which the other axes are held."""
    rows: Floats
    """[y, x, axis]: the flattened observation at each point."""
    held: str
    """`at` in words, such as "day = 3"."""
    action_values: Floats
    """[y, x, action]; NaN where untried."""
    counts: Floats
    actions: Ints
    """The number of the greedy action; -1 where nothing was tried."""
    values: Floats
    """The greedy action's value; NaN where nothing was tried."""

    @classmethod
    def of(
        cls, agent: ReadableAgent, axes: list[int], x: Floats, y: Floats, at: Floats
    ) -> "ValueMap":
        """Read an agent at the given ticks; the arguments are as the attributes."""
        shape = len(y), len(x)
        rows = np.tile(at, (*shape, 1))
        rows[..., axes] = np.stack(np.meshgrid(x, y), axis=-1)[..., : len(axes)]
        found, called = decisions_at(agent, rows), names(agent)
        others = [n for n in range(len(at)) if n not in axes]
        return cls(
            axes,
            x,
            y,
            at,
            rows,
            held=", ".join(f"{called.axes[n]} = {called.value(n, at[n])}" for n in others),
            action_values=np.where(found.counts > 0, found.values, np.nan).reshape(*shape, -1),
            counts=found.counts.reshape(*shape, -1),
            actions=np.where(found.known, found.actions, -1).reshape(shape),
            values=found.state_values.reshape(shape),
        )


def value_map(
    agent: ReadableAgent,
    axes: Sequence[int | str] | None = None,
    at: Element = None,
    limits: ArrayLike | None = None,
    size: int | None = None,
    sample: Floats | None = None,
) -> ValueMap:
    """Map an agent's policy and values over two axes.

    Args:
        agent: A `MonteCarloAgent`.
        axes: Two axes, by name or number. By default the two that sway the policy most.
        at: An observation, at whose values the other axes are held. By default a typical one.
        limits: A (low, high) for each of the two. By default they span where the agent goes.
        size: The most ticks on an axis. A discrete axis has at most one for each value.
        sample: Flattened observations that the agent meets, which set those defaults. Without
            them it may play 3,000 steps in a copy of its environment.

    Returns:
        The map.

    Raises:
        InputError: If an argument does not fit the observation space.
    """
    space = agent.task.axes
    chosen = None if axes is None else _axis_numbers(agent, axes)
    usual = MOST_TICKS if len(space) == 1 else TICKS if has_own_cells(agent) else TICKS // 2
    size = usual if size is None else integer("size", size, 2, MOST_TICKS)
    room = MAX_ENTRIES // agent.task.actions
    size = max(2, min(size, room if len(space) == 1 else math.isqrt(room)))
    met, span = _sample(agent, sample)
    chosen = chosen or _most_influential(agent, met[:: len(met) // 300 + 1])
    fixed = _typical(met, space.discrete, chosen) if at is None else space.flatten(at)
    ends = span[chosen] if limits is None else numbers("limits", limits)
    if ends.shape != (len(chosen), 2) or not np.isfinite(ends).all() or (np.diff(ends) < 0).any():
        raise InputError(f"limits needs a finite (low, high) for each axis shown, not {limits}.")
    ticks = [np.linspace(low, high, size) for low, high in ends]
    for n, axis in enumerate(chosen):
        if space.discrete[axis]:
            ticks[n] = ticks[n].round().clip(space.low[axis], space.high[axis])
    x, y, *_ = *map(np.unique, ticks), np.zeros(1)
    return ValueMap.of(agent, chosen, x, y, fixed)


def _axis_numbers(agent: ReadableAgent, axes: Sequence[int | str]) -> list[int]:
    known, chosen = names(agent).axes, []
    for axis in [axes] if np.isscalar(axes) else axes:
        if isinstance(axis, str) and axis not in known:
            raise unknown_name_error("axis", axis, known)
        number = known.index(axis) if isinstance(axis, str) else axis
        chosen.append(integer("An axis", number, 0, len(known) - 1))
    if not len(chosen) == len(set(chosen)) == min(2, len(known)):
        raise InputError(f"A map needs two different axes of {known}, not {axes!r}.")
    return chosen


def _sample(agent: ReadableAgent, given: Floats | None) -> tuple[Floats, Floats]:
    """A sample of the observations that the agent meets, and each axis's (min, max)."""
    space = agent.task.axes
    places, visits = visited_points(agent)
    listed = space.countable and len(places)
    if given is None and agent.env is not None and not listed:
        sample: Callable[..., Floats] = agent.task.sample
        given = np.vstack([sample(1000), sample(2000, agent.greedy_at)])
    if given is not None and len(given) and not listed:
        places = met = given
    elif len(places):
        shares = (visits + 1) / (visits + 1).sum()
        met = np.random.default_rng(0).choice(places, 3000, p=shares)
    else:
        places = met = points_across(space)
    return met, np.transpose([places.min(axis=0), places.max(axis=0)])


def _typical(met: Floats, discrete: Bools, shown: list[int]) -> Floats:
    """A typical observation: the mode of the hidden discrete axes, and medians given that mode."""
    held = discrete.copy()
    held[shown] = False
    if held.any():
        _, which, counts = np.unique(met[:, held], axis=0, return_inverse=True, return_counts=True)
        met = met[which.ravel() == counts.argmax()]
    return np.quantile(met, 0.5, axis=0, method="lower")


def _most_influential(agent: ReadableAgent, rows: Floats) -> list[int]:
    """The two axes whose shuffling changes the most actions."""
    if rows.shape[1] <= 2:
        return list(range(rows.shape[1]))

    def greedy(rows: Floats) -> Floats:
        found = decisions_at(agent, rows)
        return np.where(found.known, found.actions, np.nan)

    rows = rows[: max(20, 2400 // rows.shape[1])]
    usual, changes = greedy(rows), np.ptp(rows, axis=0).astype(bool).astype(int)
    for axis in np.flatnonzero(changes):
        shuffled = rows.copy()
        shuffled[:, axis] = np.random.default_rng(0).permutation(rows[:, axis])
        changes[axis] += (abs(greedy(shuffled) - usual) > 0).sum()
    return sorted(np.argsort(-changes, kind="stable")[:2].tolist())
