"""Where an agent with features has been. It has no cells that count visits, only its kept steps."""

import attrs
import numpy as np

from ...core import Bools, Floats, Ints
from ...core.capabilities import has
from .values import FEW_RETURNS, ReadableAgent

MAX_BOXES = 2000
FINENESS = (1e9, 64, 32, 16, 8, 4, 2)
"""The boxes along an axis, within two standard deviations of its mean. The first is exact."""


@attrs.frozen(eq=False)
class Neighbourhoods:
    """The kept steps, sorted into the boxes of the finest grid on which they fill few enough."""

    widths: Floats
    """Of a box, along each axis."""
    keys: Ints
    """In order, the number that stands for each box that has a step."""
    points: Floats
    """For each of those, an observation that was met in it."""
    visits: Floats
    legal: Bools
    """`[box, action]`: whether the action was ever legal there."""

    @classmethod
    def of(cls, agent: ReadableAgent) -> "Neighbourhoods | None":
        """None unless the agent has features, and its estimator has kept some steps."""
        if not (agent.task.linear and has(agent.estimator, "kept_steps")):
            return None
        (rows, masks), discrete = agent.estimator.kept_steps(), agent.task.axes.discrete
        if not len(rows):
            return None
        most = MAX_BOXES if discrete.all() else min(MAX_BOXES, len(rows) // FEW_RETURNS)
        spreads = np.where(np.ptp(rows, axis=0) > 0, 4 * rows.std(axis=0), 1.0)
        grids = [np.maximum(spreads / boxes, discrete) for boxes in FINENESS]
        widths = next((w for w in grids if len(np.unique(_keys(rows, w))) <= most), grids[-1])
        order = np.argsort(keys := _keys(rows, widths), kind="stable")
        keys, first, visits = np.unique(keys[order], return_index=True, return_counts=True)
        legal = np.logical_or.reduceat(masks[order], first)
        return cls(widths, keys, rows[order[first]], visits.astype(float), legal)

    @property
    def landmarks(self) -> Floats:
        """An observation in each of the most visited boxes."""
        return self.points[np.argsort(-self.visits, kind="stable")[:MAX_BOXES]]

    def around(self, rows: Floats) -> tuple[Floats, Bools]:
        """For each observation, the steps in its box, and the actions that may be legal there."""
        keys = _keys(rows, self.widths)
        boxes = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        found = self.keys[boxes] == keys
        return self.visits[boxes] * found, self.legal[boxes] | ~found[:, None]


def _keys(rows: Floats, widths: Floats) -> Ints:
    """A hash of each row's box."""
    factors = np.random.default_rng(0).integers(2**63, size=len(widths))
    return np.floor(rows / widths).clip(-(2**62), 2**62).astype(np.int64) @ factors
