"""Tunes the numbers in a tree, each measured against the spread of the states that it meets."""

import attrs
import numpy as np

from ..core import Bools, Floats
from .search import Search
from .spaces import Spaces
from .tree import LinearExpression, Tree, map_linears, values_at, with_linears

MAX_NUMBERS = 150
"""With more than this to tune, no test or formula gains an axis that it does not have."""


def quantities(spaces: Spaces) -> Bools:
    """For each axis of an action, whether a formula may give it: it has many values, unnamed."""
    axes = spaces.action
    many = np.where(axes.discrete, axes.high - axes.low >= 4, axes.high > axes.low)
    return many & (not spaces.action_names)


def centre_and_spread(here: Floats, everywhere: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of each axis at a node, which few states may reach."""
    here = here if len(here) else everywhere
    return here.mean(axis=0), np.maximum(here.std(axis=0), 0.25 * everywhere.std(axis=0))


def action_scales(tree: Tree, states: Floats, spaces: Spaces) -> Floats:
    """For each axis of an action, the size of a change that is worth trying."""
    axes, taken = spaces.action, spaces.clipped(values_at(tree, states))
    room = np.minimum(taken.mean(axis=0) - axes.low, axes.high - taken.mean(axis=0))
    return np.max([taken.std(axis=0), room / 2, (axes.high - axes.low) / 32, axes.discrete], axis=0)


@attrs.frozen(eq=False)
class Coordinates:
    """The trees near one tree, as vectors. The tree itself is at 0.

    A step of 1 in any entry moves a test by about the spread of its values, or an action by about
    its scale. Weights turn about the mean state of their node, so they leave the mean unchanged.
    """

    tree: Tree
    origins: list[Floats]
    """For each test and term, its weights and then its constant."""
    bases: list[Floats]
    """For each, a row for every entry that it has in a vector."""

    @classmethod
    def of(
        cls, tree: Tree, states: Floats, spaces: Spaces, tests: bool, terms: bool
    ) -> "Coordinates":
        """Coordinates around `tree`. With `tests` or `terms`, each of those may gain any axis."""
        scales, tunable = action_scales(tree, states, spaces), quantities(spaces)
        origins, bases = [], []

        def measure(linear: LinearExpression, here: Floats, axis: int | None) -> LinearExpression:
            (centre, spread), weights = centre_and_spread(here, states), np.array(linear.weights)
            free = np.flatnonzero(
                (spread > 0) & ((weights != 0) | (tests if axis is None else terms))
            )
            basis = np.zeros((len(free) + 1, len(weights) + 1))
            basis[np.arange(len(free)), free] = 1 / spread[free]
            basis[:, -1] = *(-centre[free] / spread[free]), 1
            if axis is None:
                basis *= np.linalg.norm(weights * spread)
            else:
                basis = basis * scales[axis] if tunable[axis] else basis[:0]
            origins.append(np.append(weights, linear.constant))
            bases.append(basis)
            return linear

        map_linears(tree, measure, states)
        if sum(map(len, bases)) > MAX_NUMBERS and (tests or terms):
            return cls.of(tree, states, spaces, False, False)
        return cls(tree, origins, bases)

    def __len__(self) -> int:
        return sum(map(len, self.bases))

    def tree_at(self, vector: Floats) -> Tree:
        """The tree that a vector stands for."""
        linears, start = [], 0
        for origin, basis in zip(self.origins, self.bases, strict=True):
            *weights, constant = (origin + vector[start : start + len(basis)] @ basis).tolist()
            linears.append(LinearExpression(tuple(weights), constant))
            start += len(basis)
        return with_linears(self.tree, iter(linears))


def tuned(
    search: Search,
    tree: Tree,
    states: Floats,
    steps: float,
    spread: float,
    tests: bool = False,
    terms: bool = False,
) -> Tree:
    """The tree after about `steps` of tuning. `tests` and `terms` are as for `Coordinates.of`."""
    coordinates = Coordinates.of(tree, states, search.trials.simulator.spaces, tests, terms)
    if not len(coordinates):
        return tree
    return coordinates.tree_at(
        search.tune(coordinates.tree_at, np.zeros(len(coordinates)), spread, steps)
    )
