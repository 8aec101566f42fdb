"""Tunes the numbers in a tree, each measured against the spread of the states that it meets."""

import attrs
import numpy as np

from ..core import Bools, Floats
from .search import Search
from .spaces import Spaces
from .tree import (
    Formula,
    LinearExpression,
    Place,
    Tree,
    linears_in,
    places,
    values_at,
    with_linears,
)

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


def compares(node: Tree) -> bool:
    """Whether it is a test or has scores, whose numbers matter only relative to each other."""
    return not isinstance(node, Formula) or node.scored


def relative_numbers(node: Tree) -> Floats:
    """A row of weights and a constant for each term, less whatever the scores have in common."""
    rows = np.array([(*linear.weights, linear.constant) for linear in linears_in(node)])
    scored = isinstance(node, Formula) and node.scored
    return rows - np.sort(rows, axis=0)[len(rows) // 2] if scored else rows


def linear_places(tree: Tree, states: Floats) -> list[Place]:
    """The places of its tests and formulas."""
    return [place for place in places(tree, states) if linears_in(place.node)]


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
        for node, _, here, axis in linear_places(tree, states):
            (centre, spread), rows = centre_and_spread(here, states), relative_numbers(node)
            if compares(node):
                scale = np.linalg.norm(rows[:, :-1] * spread, axis=1).max()
            else:
                scale = scales[axis] * tunable[axis]
            for row in rows:
                gains = tests if compares(node) else terms
                free = np.flatnonzero((spread > 0) & ((row[:-1] != 0) | gains))
                basis = np.zeros((len(free) + 1, len(row)))
                basis[np.arange(len(free)), free] = 1 / spread[free]
                basis[:, -1] = *(-centre[free] / spread[free]), 1
                origins.append(row)
                bases.append(scale * basis if scale else basis[:0])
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
