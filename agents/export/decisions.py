"""The one way from observations to what an agent does there, and how sure that is.

Tables, maps, plots, reports and exports all read an agent through `Decisions`, so they agree.
"""

import functools
from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from ...core import Bools, Floats, Ints
from ..observations import legal_in_rows, own_axes
from .neighbourhoods import Neighbourhoods
from .values import ReadableAgent, has_own_cells, seems_masked
from .verdicts import VERDICTS, judge_cells, judge_fit


@attrs.frozen(eq=False, slots=False)
class Decisions:
    """An agent's greedy decisions at several observations, as `decisions_at` gives them.

    Each array has a row for each observation. A row does not depend on which others were asked for.

    Attributes:
        agent: Who decides.
        observations: `[row, axis]`, flattened.
        cells: `[row, cell]`: the rows of the table in which each observation lies.
        values: `[row, action]`, as `agent.action_values` has them.
        counts: `[row, action]`: how many returns each value rests on; 0 where untried. With
            features, they show only whether anything has been learned.
    """

    agent: ReadableAgent = attrs.field(repr=False)
    observations: Floats
    cells: Ints
    values: Floats
    counts: Floats

    @functools.cached_property
    def legal(self) -> Bools:
        """`[row, action]`: what the observation's own mask allows, or the steps near it."""
        agent, legal = self.agent, np.ones(self.values.shape, bool)
        if not agent.settings.masks:
            return legal
        axes = own_axes(agent.task.axes, agent.env)
        points = np.isfinite(rows := self.observations[:, : len(axes)]).all(axis=1)
        if (found := legal_in_rows(axes, agent.actions, rows[points])) is not None:
            legal[points] = found
        elif near := self._neighbourhoods:
            legal = near.around(self.observations)[1]
        return legal

    @functools.cached_property
    def masked(self) -> Bools:
        """`[row, action]`: the actions that are not legal, or that the agent never could take."""
        return ~self.legal | seems_masked(self.agent, self.values, self.counts)

    @property
    def usable_values(self) -> Floats:
        """`[row, action]`: the values by which `act` chooses; -inf where there is none."""
        usable = (self.counts > 0) | (self.agent.settings.untried != "first")
        usable |= self.agent.task.linear
        return np.where(usable, self.values, -np.inf)

    @functools.cached_property
    def scores(self) -> Floats:
        """`usable_values`, with -inf for the `masked` actions too."""
        return np.where(self.masked, -np.inf, self.usable_values)

    @functools.cached_property
    def actions(self) -> Ints:
        """The number of the greedy action: the first of the best, or else the first legal one."""
        any_competes = np.isfinite(self.scores).any(axis=1)
        return np.where(any_competes, self.scores.argmax(axis=1), self.legal.argmax(axis=1))

    @property
    def known(self) -> Bools:
        """Whether any legal action has been tried."""
        return (self.counts * self.legal).sum(axis=1) > 0

    @property
    def state_values(self) -> Floats:
        """The greedy action's value; NaN where nothing is known."""
        return np.where(self.known, self.scores.max(axis=1), np.nan)

    @property
    def visits(self) -> Floats:
        """How many episodes have been there or, in a task that never ends, how many steps.

        With features, it is how many of the steps that the estimator keeps were near there.
        """
        if self.agent.task.linear:
            near = self._neighbourhoods
            return near.around(self.observations)[0] if near else np.zeros(len(self.values))
        if not self.agent.task.kind.ends:
            return self.counts.sum(axis=1)
        return self.agent.table.visits[self.cells].mean(axis=1)

    @functools.cached_property
    def verdicts(self) -> NDArray[np.object_]:
        """How far the greedy action can be trusted, as one of `VERDICTS`."""
        agent, best = self.agent, self.actions
        if agent.task.linear:
            numbers = judge_fit(agent, self.observations, self.scores, self.visits, best)
        else:
            masked = self.masked if agent.settings.untried == "first" else ~self.legal
            numbers = judge_cells(agent, self.cells, self.counts, masked, best)
        return np.array(VERDICTS, object)[numbers]

    @functools.cached_property
    def _neighbourhoods(self) -> Neighbourhoods | None:
        return Neighbourhoods.of(self.agent)


def decisions_at(agent: ReadableAgent, rows: Floats | Sequence[Floats]) -> Decisions:
    """Ask an agent what it would do at many observations, and how sure it is.

    Args:
        agent: A `MonteCarloAgent`, which is not changed.
        rows: Flattened observations, as `[row, axis]`. `agent.task.axes.flatten` makes one.

    Returns:
        Its action values, greedy actions and verdicts there.

    Raises:
        InputError: If an observation lies outside the agent's space.
    """
    rows = np.reshape(rows, (-1, len(agent.task.axes)))
    cells = np.array([agent.cells_of_row(row) for row in rows], np.int64)
    cells = cells.reshape(len(rows), agent.task.overlap)
    if has_own_cells(agent):
        return decisions_in(agent, cells[:, 0], rows)
    found = np.reshape([agent.values_at(row) for row in rows], (-1, 2, agent.task.actions))
    return Decisions(agent, rows, cells, found[:, 0], found[:, 1])


def decisions_in(agent: ReadableAgent, cells: Ints, rows: Floats | None = None) -> Decisions:
    """The decisions of single cells. `rows` has each one's only observation, or else NaN."""
    rows = np.full((len(cells), len(agent.task.axes)), np.nan) if rows is None else rows
    values, counts = agent.table.values[cells], agent.table.counts[cells]
    return Decisions(agent, rows, cells[:, None], values, counts)
