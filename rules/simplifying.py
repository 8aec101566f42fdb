"""Makes a tree as small and its numbers as round as they can be without a measurable loss."""

import math
from collections.abc import Iterable, Iterator, Sequence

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
    map_linears,
    nodes,
    reaching,
    size,
    values_at,
    with_node,
)
from .tuning import action_scales, centre_and_spread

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
    scales = action_scales(tree, states, spaces)

    def shorten(linear: LinearExpression, here: Floats, axis: int | None) -> LinearExpression:
        (centre, spread), weights = centre_and_spread(here, states), np.array(linear.weights)
        constant, main = linear.constant, np.argmax(np.abs(weights) * spread)
        if axis is None and weights[main]:
            weights, constant = weights / abs(weights[main]), constant / abs(weights[main])
        slack = tolerance * (np.linalg.norm(weights * spread) if axis is None else scales[axis]) / 2
        slacks = [slack / deviation if deviation else math.inf for deviation in spread]
        short = np.array(list(map(shortest, weights, slacks)))
        if axis is None:
            short[main] = weights[main]
        # The constant makes up for the weights' change, at the mean state.
        constant = float(constant + (weights - short) @ centre)
        whole = (short % 1 == 0).all() and spaces.observation.discrete[short != 0].all()
        if axis is None and whole:
            return LinearExpression.of(short, math.ceil(constant))
        if axis is not None and whole and spaces.action.discrete[axis]:
            return LinearExpression.of(short, round(constant))
        return LinearExpression.of(short, shortest(constant, float(slack) / 2))

    return _tidied(map_linears(tree, shorten, states), spaces)


def shortest(value: float, slack: float) -> float:
    """The number with the fewest significant digits that is within `slack` of `value`."""
    candidates = (
        0.0,
        float(f"{round(value):.1g}"),
        *(float(f"{value:.{digits}g}") for digits in range(1, 18)),
    )
    return next(short for short in candidates if abs(short - value) <= slack)


def _tidied(tree: Tree, spaces: Spaces) -> Tree:
    """Each test with a positive first weight, and without what rounding has made needless."""
    if isinstance(tree, Leaf):
        if any(any(term.weights) for formula in tree.formulas for term in formula.terms):
            return Leaf(
                tuple(attrs.evolve(f, terms=tuple(dict.fromkeys(f.terms))) for f in tree.formulas)
            )
        axes = len(spaces.observation)
        values = values_at(tree, np.zeros((1, axes)))[0]
        return Leaf.constant(np.where(spaces.action.discrete, spaces.clipped(values), values), axes)
    test, yes, no = tree.test, _tidied(tree.yes, spaces), _tidied(tree.no, spaces)
    weights = np.array(test.weights)
    if yes == no or not weights.any():
        return yes if test.constant <= 0 else no
    if weights[weights != 0][0] > 0:
        return Split(test, yes, no)
    whole = (weights % 1 == 0).all() and spaces.observation.discrete[weights != 0].all()
    return Split(LinearExpression.of(-weights, whole - test.constant), no, yes)


def _one_part_less(tree: Tree, states: Floats, spaces: Spaces) -> Iterator[Tree]:
    """The trees that lack one of its tests or terms, or have a constant for one of its formulas."""
    for branch, node in nodes(tree):
        if isinstance(node, Split):
            yield from (with_node(tree, branch, child) for child in (node.yes, node.no))
            continue
        here = states[reaching(tree, branch, states)]
        usual = spaces.clipped(np.median(values_at(node, here if len(here) else states), axis=0))
        for axis, formula in enumerate(node.formulas):
            terms = list(formula.terms) if len(formula.terms) > 1 else []
            if any(any(term.weights) for term in formula.terms):
                constant = shortest(usual[axis], 1e-3 * np.ptp(spaces.bounds[axis]))
                terms.append(LinearExpression.of([0] * states.shape[1], constant))
            for term in terms:
                formulas = (*node.formulas[:axis], Formula((term,)), *node.formulas[axis + 1 :])
                yield with_node(tree, branch, Leaf(formulas))


def _by_likeness(trees: Iterable[Tree], model: Tree, states: Floats, spaces: Spaces) -> list[Tree]:
    """The trees, ordered by how little their actions differ from those of `model`."""
    usual, scales = spaces.clipped(values_at(model, states)), action_scales(model, states, spaces)

    def distance(tree: Tree) -> float:
        gaps = np.abs(spaces.clipped(values_at(tree, states)) - usual)
        return float(np.minimum(gaps / np.where(scales > 0, scales, 1), 1).mean())

    return sorted(trees, key=distance)
