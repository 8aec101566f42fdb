"""Makes a tree as small and its numbers as round as they can be without a measurable loss."""

import math
from collections.abc import Iterator
from typing import Any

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
    has_scores,
    places,
    size,
    values_at,
    with_linears,
    with_node,
)
from .tuning import action_scales, centre_and_spread, compares, linear_places, relative_numbers

TOLERANCES = 0.6, 0.3, 0.15, 0.07, 0.03, 0.01
"""How far rounding one number may move a test or an action, as a share of its spread."""


def pruned(search: Search, tree: Tree, others: list[Tree], states: Floats, steps: float) -> Tree:
    """The smallest tree that is as good as `tree`, among `others` and what is left of it."""
    test = PairedTest[Tree](search, tree, steps)
    latest = {size(other)[:2]: other for other in others if size(other) < size(tree)}
    smaller = sorted(latest.values(), key=size)[-4:]
    return _cut_back(test, test.first_as_good(smaller) or tree, states)


def round_coefficients(search: Search, tree: Tree, states: Floats, steps: float) -> Tree:
    """The tree with the fewest digits and terms that leave it as good."""
    test = PairedTest[Tree](search, tree, steps)
    versions = [rounded(tree, states, search.spaces, tolerance) for tolerance in TOLERANCES]
    return _cut_back(test, test.first_as_good(versions[:-1]) or versions[-1], states)


def _cut_back(test: PairedTest[Tree], tree: Tree, states: Floats) -> Tree:
    """Take one part away after another, trying first those that change the fewest actions."""
    spaces = test.search.spaces
    usual, scales = spaces.clipped(values_at(tree, states)), action_scales(tree, states, spaces)

    def change(other: Tree) -> float:
        gaps = np.abs(spaces.clipped(values_at(other, states)) - usual)
        return float(np.minimum(gaps / np.where(scales > 0, scales, 1), 1).mean())

    smaller = test.first_as_good(sorted(_one_part_less(tree, states, spaces), key=change)[:2])
    return _cut_back(test, smaller, states) if smaller else tree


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
    by_digits = [float(f"{value:.{digits}g}") for digits in range(1, 18)]
    candidates = 0.0, float(f"{round(value):.1g}"), *by_digits
    return next(short for short in candidates if abs(short - value) <= slack)


def _tidied(tree: Tree, spaces: Spaces, axis: int = 0) -> Any:
    """Each test with a positive first weight, and without what rounding has made needless."""
    if isinstance(tree, Leaf):
        return Leaf(tuple(_tidied(each, spaces, n) for n, each in enumerate(tree.formulas)))
    if isinstance(tree, Formula):
        if any(any(term.weights) for term in tree.terms):
            distinct = tuple(dict.fromkeys(tree.terms))
            return tree if has_scores(tree) else Formula(distinct, tree.greatest)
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
            if len(node.terms) > 1 and not has_scores(node):
                smaller += [Formula((term,)) for term in node.terms]
            values = spaces.clipped(values_at(node, here if len(here) else states))[:, axis]
            usual = float(np.quantile(values, 0.5, method="nearest"))
            constant = shortest(usual, 1e-3 * np.ptp(spaces.bounds[axis or 0]))
            smaller.append(Formula.constant(constant, states.shape[1]))
        yield from (with_node(tree, branch, each) for each in smaller)
