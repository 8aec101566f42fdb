"""Larger trees to try: with one more test, or with a second term in their formulas."""

import itertools

import numpy as np

from ..core import Floats
from .spaces import Spaces, repeated_axes
from .tree import Formula, Leaf, LinearExpression, Split, Tree, places, values_at, with_node
from .visits import action_choices

BEND = 0.35
"""The share of a formula's slope that one of its two terms gains, and the other loses."""


def plain_directions(states: Floats) -> list[Floats]:
    """The weights that a person would try first, in groups with a row for each test.

    They are each axis alone and, among axes of like size, the sum of all and each difference.
    """
    spread = states.std(axis=0)
    varying = np.flatnonzero((spread > 0) & ~repeated_axes(states))
    single = np.zeros((len(varying), len(spread)))
    single[np.arange(len(varying)), varying] = 1
    if not 2 <= len(varying) <= 20:
        return [single]
    pairs = itertools.combinations(zip(single, spread[varying], strict=True), 2)
    differences = [a - b for (a, one), (b, other) in pairs if one < 3 * other and other < 3 * one]
    groups = single, single.sum(axis=0, keepdims=True), np.array(differences)
    return [group for group in groups if len(group)]


def random_splits(
    tree: Tree, states: Floats, spaces: Spaces, count: int, rng: np.random.Generator
) -> list[Tree]:
    """Up to `count` trees, in each of which a new test sends some states to another action."""
    groups, choices = plain_directions(states), action_choices(spaces, rng)
    several = len(spaces.action) > 1  # Then an axis may get a test of its own.
    spots = [x for x in places(tree, states) if len(x.states) and (several or x.axis is None)]
    usual, found = spaces.clipped(values_at(tree, states)), {}
    for _ in range(3 * count if len(groups[0]) else 0):
        node, branch, here, axis = spots[rng.integers(len(spots))]
        group = groups[0 if rng.random() < 0.5 else rng.integers(len(groups))]
        weights = group[rng.integers(len(group))] * rng.choice([-1, 1])
        # Half the thresholds are spread over the values seen, however rarely they were.
        values = here @ weights
        threshold = rng.choice(values if rng.random() < 0.5 else np.unique(values))
        action = choices[rng.integers(len(choices))].copy()
        if rng.random() < 0.5:  # Doing nothing, or the most, is often the other half of a rule.
            action = np.where(rng.random(len(action)) < 0.7, spaces.action.low, spaces.action.high)
        new = Leaf.constant(action, len(weights))
        new = new if axis is None else new.formulas[axis]
        if isinstance(node, Leaf) and rng.random() < 0.2:
            node = Leaf.constant(choices[rng.integers(len(choices))], len(weights))
        grown = with_node(tree, branch, Split(LinearExpression.of(weights, -threshold), new, node))
        taken = spaces.clipped(values_at(grown, states))
        if (taken != usual).any():
            found.setdefault(taken.tobytes(), grown)
        if len(found) == count:
            break
    return list(found.values())


def with_second_terms(tree: Tree, states: Floats, greatest: bool) -> Tree:
    """The tree with each straight formula bent at its mean state, into a steep and a flat term.

    The mean action stays as it was. With `greatest` the bend is upwards.
    """
    for node, branch, here, _ in places(tree, states):
        match node:
            case Formula(terms=[line]) if any(line.weights) and len(here):
                tree = with_node(tree, branch, _bent(line, here, greatest))
    return tree


def _bent(line: LinearExpression, states: Floats, greatest: bool) -> Formula:
    values, weights = line.at(states), np.array(line.weights)
    shift = BEND * np.abs(values - values.mean()).mean()
    middle = values.mean() + (-shift if greatest else shift)
    slopes = (1 + BEND) * weights, (1 - BEND) * weights
    terms = (LinearExpression.of(w, middle - w @ states.mean(axis=0)) for w in slopes)
    return Formula(tuple(terms), greatest)
