"""Tunes the numbers in a tree, each measured against the spread of the states that it meets."""

import numpy as np

from ..core import Bools, Floats
from .search import Search
from .spaces import Spaces, repeated_axes
from .tree import (
    LinearExpression,
    Place,
    Split,
    Tree,
    has_scores,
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
    return isinstance(node, Split) or has_scores(node)


def relative_numbers(node: Tree) -> Floats:
    """A row of weights and a constant for each term, less whatever the scores have in common."""
    rows = np.array([(*linear.weights, linear.constant) for linear in linears_in(node)])
    return rows - np.sort(rows, axis=0)[len(rows) // 2] if has_scores(node) else rows


def linear_places(tree: Tree, states: Floats) -> list[Place]:
    """The places of its tests and formulas."""
    return [place for place in places(tree, states) if linears_in(place.node)]


def tuned(
    search: Search, tree: Tree, states: Floats, steps: float, spread: float, any_axis: bool = False
) -> Tree:
    """The tree after about `steps` of CMA-ES, whose first steps have the size `spread`.

    With `any_axis`, a test or a formula may come to use an axis that it does not use yet.
    """
    origins, bases = _coordinates(tree, states, search.spaces, any_axis)
    ends = np.cumsum(list(map(len, bases)))
    if any_axis and ends[-1] > MAX_NUMBERS:
        return tuned(search, tree, states, steps, spread)

    def tree_at(vector: Floats) -> Tree:
        parts = zip(origins, bases, ends.tolist(), strict=True)
        rows = [(at + vector[end - len(basis) : end] @ basis).tolist() for at, basis, end in parts]
        return with_linears(tree, (LinearExpression(tuple(row[:-1]), row[-1]) for row in rows))

    return tree_at(search.tune(tree_at, np.zeros(ends[-1]), spread, steps)) if ends[-1] else tree


def _coordinates(
    tree: Tree, states: Floats, spaces: Spaces, any_axis: bool
) -> tuple[list[Floats], list[Floats]]:
    """For each test and term, its weights and constant, and the directions in which they may move.

    A step of 1 in any direction moves a test by about the spread of its values, or an action by
    about its scale. Weights turn about the mean state of their node, and so leave the mean alone.
    """
    scales, origins, bases = action_scales(tree, states, spaces) * quantities(spaces), [], []
    offered = any_axis & ~repeated_axes(states)
    for node, _, here, axis in linear_places(tree, states):
        (centre, spread), rows = centre_and_spread(here, states), relative_numbers(node)
        largest = np.linalg.norm(rows[:, :-1] * spread, axis=1).max()
        scale = largest if compares(node) else scales[axis]
        for row in rows:
            free = np.flatnonzero((spread > 0) & ((row[:-1] != 0) | offered))
            basis = np.zeros((len(free) + 1, len(row)))
            basis[np.arange(len(free)), free] = 1 / spread[free]
            basis[:, -1] = *(-centre[free] / spread[free]), 1
            origins.append(row)
            bases.append(scale * basis if scale else basis[:0])
    return origins, bases
