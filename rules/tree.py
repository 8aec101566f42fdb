"""The form of a found rule: a decision tree with linear tests, and formulas in its leaves.

A leaf has an entry for each axis of the action. That is a formula or, where the axis has tests of
its own, a small tree with a formula at the end of each branch.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import attrs
import numpy as np

from ..core import Floats

MAX_LEAVES = 64
MAX_OPTIONS = 16
"""The most that a formula may choose among by their scores."""


@attrs.frozen
class LinearExpression:
    """`constant + weights . observation`, with a weight for each axis. A weight of 0 is no term."""

    weights: tuple[float, ...]
    constant: float

    @classmethod
    def of(cls, weights: Iterable[float], constant: float) -> "LinearExpression":
        """An expression of Python's floats, from any numbers, NumPy's included."""
        return cls(tuple(float(weight) + 0.0 for weight in weights), float(constant) + 0.0)

    def at(self, states: Floats) -> Floats:
        """The value at each row of `states`."""
        return states @ np.array(self.weights) + self.constant


@attrs.frozen
class Formula:
    """One axis of an action: the lesser of one or two terms or, with `greatest`, the greater.

    The value is then rounded, if the axis is whole, and clipped to the action space.

    With a `first_option`, the axis takes the option with the least or greatest score instead. There
    is then a term for each option, which is its score, and the options count up from that number.
    """

    terms: tuple[LinearExpression, ...]
    greatest: bool = False
    first_option: int | None = None

    @classmethod
    def constant(cls, value: float, axes: int) -> "Formula":
        """The formula that gives `value` at every observation of so many `axes`."""
        return cls((LinearExpression.of([0] * axes, value),))


@attrs.frozen
class Leaf:
    """An action, as a formula for each of its axes."""

    formulas: "tuple[Formula | Split, ...]"

    @classmethod
    def constant(cls, action: Iterable[float], axes: int) -> "Leaf":
        """The leaf that gives `action` at every observation of so many `axes`."""
        return cls(tuple(Formula.constant(value, axes) for value in action))


@attrs.frozen
class Split:
    """Follows `yes` where `test` is at most 0, and `no` elsewhere."""

    test: LinearExpression
    yes: "Tree"
    no: "Tree"


Tree: TypeAlias = Leaf | Split | Formula
Branch: TypeAlias = tuple[int, ...]
"""Which child to take at each node, on the way from the root."""


class Place(NamedTuple):
    """A node, and where it stands in its tree."""

    node: Tree
    branch: Branch
    states: Floats
    """Those that reach it."""
    axis: int | None
    """The axis of the action that it decides, if it lies within a leaf."""


def has_scores(node: Tree) -> bool:
    """Whether it is a formula whose terms are the scores of options."""
    return isinstance(node, Formula) and node.first_option is not None


def children_of(node: Tree) -> tuple[Tree, ...]:
    """The two sides of a test, or the entries of a leaf."""
    if isinstance(node, Split):
        return node.yes, node.no
    return node.formulas if isinstance(node, Leaf) else ()


def linears_in(node: Tree) -> tuple[LinearExpression, ...]:
    """The node's own test or terms."""
    if isinstance(node, Split):
        return (node.test,)
    return node.terms if isinstance(node, Formula) else ()


def rebuilt(node: Tree, linears: Sequence[LinearExpression], children: Sequence[Any]) -> Tree:
    """A node of the same kind, with this test or these terms, and these children."""
    if isinstance(node, Formula):
        return Formula(tuple(linears), node.greatest, node.first_option)
    return Split(linears[0], *children) if isinstance(node, Split) else Leaf(tuple(children))


def nodes(tree: Tree) -> Iterator[Tree]:
    """Every node, each before its children."""
    yield tree
    for child in children_of(tree):
        yield from nodes(child)


def places(
    node: Tree, states: Floats, branch: Branch = (), axis: int | None = None
) -> Iterator[Place]:
    """Every node in the order of `nodes`, with its place."""
    yield Place(node, branch, states, axis)
    for number, child in enumerate(children_of(node)):
        if isinstance(node, Split):
            here = states[(node.test.at(states) > 0) == number]
            yield from places(child, here, (*branch, number), axis)
        else:
            yield from places(child, states, (*branch, number), number)


def with_node(tree: Tree, branch: Branch, node: Tree) -> Tree:
    """The tree with `node` in place of what `branch` leads to."""
    if not branch:
        return node
    children = list(children_of(tree))
    children[branch[0]] = with_node(children[branch[0]], branch[1:], node)
    return rebuilt(tree, linears_in(tree), children)


def linears_of(tree: Tree) -> list[LinearExpression]:
    """The tree's tests and terms, in the order of `nodes`."""
    return [linear for node in nodes(tree) for linear in linears_in(node)]


def with_linears(tree: Tree, linears: Iterator[LinearExpression]) -> Tree:
    """The tree with its tests and terms taken from `linears`, in the order of `nodes`."""
    own = [next(linears) for _ in linears_in(tree)]
    return rebuilt(tree, own, [with_linears(child, linears) for child in children_of(tree)])


def for_axis(tree: Tree, axis: int) -> "Formula | Split":
    """The tests and formulas that decide one axis of the action."""
    if isinstance(tree, Split):
        return Split(tree.test, for_axis(tree.yes, axis), for_axis(tree.no, axis))
    return tree.formulas[axis] if isinstance(tree, Leaf) else tree


def values_at(tree: Tree, states: Floats) -> Floats:
    """The formulas' values before rounding and clipping: a row for each state."""
    if isinstance(tree, Split):
        yes = tree.test.at(states) <= 0
        return np.where(yes[:, None], values_at(tree.yes, states), values_at(tree.no, states))
    if isinstance(tree, Leaf):
        return np.hstack([values_at(formula, states) for formula in tree.formulas])
    terms = np.array([term.at(states) for term in tree.terms])[..., None]
    if tree.first_option is None:
        return terms.max(axis=0) if tree.greatest else terms.min(axis=0)
    return float(tree.first_option) + (terms if tree.greatest else -terms).argmax(axis=0)


def count_leaves(tree: Tree) -> int:
    """One more than its tests, where a choice by scores counts as a test."""
    return 1 + sum(isinstance(node, Split) or has_scores(node) for node in nodes(tree))


def size(tree: Tree) -> tuple[int, int, int]:
    """Orders trees from the smallest: by their leaves or options, their terms and their weights."""
    options = [len(linears_in(node)) for node in nodes(tree) if has_scores(node)]
    weights = [linear.weights for linear in linears_of(tree)]
    return max([count_leaves(tree), *options]), len(weights), int(np.count_nonzero(weights))
