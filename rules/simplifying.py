"""Makes a tree as small and its numbers as round as they can be without a measurable loss."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from ..core import Floats
from .search import Search
from .significance import PairedTest
from .spaces import Spaces
from .tree import (
    Formula,
    Leaf,
    LinearExpression,
    Split,
    Tree,
    children_of,
    places,
    size,
    values_at,
    with_linears,
    with_node,
)
from .tuning import action_scales, centre_and_spread, compares, linear_places, relative_numbers

TOLERANCES = 0.6, 0.3, 0.15, 0.07, 0.03, 0.01
"""How far rounding one number may move a test or an action, as a share of its spread."""


def pruned(
    search: Search, tree: Tree, others: Sequence[Tree], states: Floats, steps: float
) -> Tree:
    """The smallest tree that is as good as `tree`, among `others` and what is left of it."""
    spaces, test = search.trials.simulator.spaces, PairedTest[Tree](search, tree, steps)
    latest = {size(other)[:2]: other for other in others if size(other) < size(tree)}
    smaller = sorted(latest.values(), key=size)[-4:]
    return _cut_back(test, test.first_as_good(smaller) or tree, states, spaces)


def round_coefficients(search: Search, tree: Tree, states: Floats, steps: float) -> Tree:
    """The tree with the fewest digits and terms that leave it as good."""
    spaces, test = search.trials.simulator.spaces, PairedTest[Tree](search, tree, steps)
    versions = [rounded(tree, states, spaces, tolerance) for tolerance in TOLERANCES]
    tree = test.first_as_good(versions[:-1]) or versions[-1]
    return _cut_back(test, tree, states, spaces)


def _cut_back(test: PairedTest[Tree], tree: Tree, states: Floats, spaces: Spaces) -> Tree:
    """Take one part away after another, trying first those that change the fewest actions."""
    while True:
        smaller = _by_likeness(_one_part_less(tree, states, spaces), tree, states, spaces)
        if (accepted := test.first_as_good(smaller[:2])) is None:
            return tree
        tree = accepted


def rounded(tree: Tree, states: Floats, spaces: Spaces, tolerance: float) -> Tree:
    """The tree with every number as short as `tolerance` allows. A weight may become 0."""
    scales, linears = action_scales(tree, states, spaces), []
    for node, _, here, axis in linear_places(tree, states):
        (centre, spread), rows = centre_and_spread(here, states), relative_numbers(node)
        sizes = np.abs(rows[:, :-1]) * spread
        main = np.unravel_index(sizes.argmax(), sizes.shape)
        if compares(node):  # Its main weight becomes 1, and stays so.
            rows /= abs(rows[main]) or 1
            slack = tolerance * np.linalg.norm(rows[:, :-1] * spread, axis=1).max() / 2
        else:
            slack = tolerance * scales[axis] / 2
        slacks = [slack / deviation if deviation else math.inf for deviation in spread]
        short = np.array([list(map(shortest, row, slacks)) for row in rows])
        if compares(node):
            short[main] = rows[main]
        # A constant makes up for its weights' change, at the mean state.
        constants = rows[:, -1] + (rows[:, :-1] - short) @ centre
        for weights, constant in zip(short, constants.tolist(), strict=True):
            if spaces.is_whole(weights) and isinstance(node, Split):
                constant = math.ceil(constant)
            elif spaces.is_whole(weights) and not compares(node) and spaces.action.discrete[axis]:
                constant = round(constant)
            else:
                constant = shortest(constant, float(slack) / 2)
            linears.append(LinearExpression.of(weights, constant))
    return _tidied(with_linears(tree, iter(linears)), spaces)


def shortest(value: float, slack: float) -> float:
    """The number with the fewest significant digits that is within `slack` of `value`."""
    candidates = (
        0.0,
        float(f"{round(value):.1g}"),
        *(float(f"{value:.{digits}g}") for digits in range(1, 18)),
    )
    return next(short for short in candidates if abs(short - value) <= slack)


def _tidied(tree: Tree, spaces: Spaces, axis: int = 0) -> Any:
    """Each test with a positive first weight, and without what rounding has made needless."""
    if isinstance(tree, Leaf):
        return Leaf(tuple(_tidied(each, spaces, n) for n, each in enumerate(tree.formulas)))
    if isinstance(tree, Formula):
        if any(any(term.weights) for term in tree.terms):
            return (
                tree if tree.scored else attrs.evolve(tree, terms=tuple(dict.fromkeys(tree.terms)))
            )
        value = values_at(tree, np.zeros((1, len(spaces.observation))))[0]
        value = spaces.clipped(value)[axis] if spaces.action.discrete[axis] else value[0]
        return Formula.constant(value, len(spaces.observation))
    test, yes, no = tree.test, _tidied(tree.yes, spaces, axis), _tidied(tree.no, spaces, axis)
    weights = np.array(test.weights)
    if yes == no or not weights.any():
        return yes if test.constant <= 0 else no
    if weights[weights != 0][0] > 0:
        return Split(test, yes, no)
    return Split(LinearExpression.of(-weights, spaces.is_whole(weights) - test.constant), no, yes)


def _one_part_less(tree: Tree, states: Floats, spaces: Spaces) -> Iterator[Tree]:
    """The trees that lack one of its tests or terms, or have a constant for one of its formulas."""
    for node, branch, here, axis in places(tree, states):
        smaller = list(children_of(node)) if isinstance(node, Split) else []
        if isinstance(node, Formula) and any(any(term.weights) for term in node.terms):
            if len(node.terms) > 1 and not node.scored:
                smaller += [Formula((term,)) for term in node.terms]
            values = spaces.clipped(values_at(node, here if len(here) else states))[:, axis]
            usual = float(np.quantile(values, 0.5, method="nearest"))
            constant = shortest(usual, 1e-3 * np.ptp(spaces.bounds[axis or 0]))
            smaller.append(Formula.constant(constant, states.shape[1]))
        yield from (with_node(tree, branch, each) for each in smaller)


def _by_likeness(trees: Iterable[Tree], model: Tree, states: Floats, spaces: Spaces) -> list[Tree]:
    """The trees, ordered by how little their actions differ from those of `model`."""
    usual, scales = spaces.clipped(values_at(model, states)), action_scales(model, states, spaces)

    def distance(tree: Tree) -> float:
        gaps = np.abs(spaces.clipped(values_at(tree, states)) - usual)
        return float(np.minimum(gaps / np.where(scales > 0, scales, 1), 1).mean())

    return sorted(trees, key=distance)
