"""The form of a found rule: a decision tree with linear tests, and formulas in its leaves."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import attrs
import numpy as np

from ..core import Floats

MAX_LEAVES = 64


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
    """

    terms: tuple[LinearExpression, ...]
    greatest: bool = False


@attrs.frozen
class Leaf:
    """An action, as a formula for each of its axes."""

    formulas: tuple[Formula, ...]

    @classmethod
    def constant(cls, action: Iterable[float], axes: int) -> "Leaf":
        """The leaf that gives `action` at every observation of so many `axes`."""
        return cls(tuple(Formula((LinearExpression.of([0] * axes, value),)) for value in action))


@attrs.frozen
class Split:
    """Follows `yes` where `test` is at most 0, and `no` elsewhere."""

    test: LinearExpression
    yes: "Tree"
    no: "Tree"


Tree: TypeAlias = Leaf | Split
Branch: TypeAlias = tuple[bool, ...]
"""The answers that lead from the root to a node."""
LinearMap: TypeAlias = Callable[[LinearExpression, Floats, int | None], LinearExpression]
"""Takes a linear function, the states that reach it, and its action axis: None for a test."""


def nodes(tree: Tree, branch: Branch = ()) -> Iterator[tuple[Branch, Tree]]:
    """Every node, each before its children, with the branch that leads to it."""
    yield branch, tree
    if isinstance(tree, Split):
        yield from nodes(tree.yes, (*branch, True))
        yield from nodes(tree.no, (*branch, False))


def with_node(tree: Tree, branch: Branch, node: Tree) -> Tree:
    """The tree with `node` in place of what `branch` leads to."""
    if not branch or isinstance(tree, Leaf):
        return node
    if branch[0]:
        return Split(tree.test, with_node(tree.yes, branch[1:], node), tree.no)
    return Split(tree.test, tree.yes, with_node(tree.no, branch[1:], node))


def reaching(tree: Tree, branch: Branch, states: Floats) -> np.ndarray:
    """Which of `states` reach the end of `branch`."""
    if not branch or isinstance(tree, Leaf):
        return np.ones(len(states), bool)
    child = tree.yes if branch[0] else tree.no
    return ((tree.test.at(states) <= 0) == branch[0]) & reaching(child, branch[1:], states)


def map_linears(tree: Tree, change: LinearMap, states: Floats) -> Tree:
    """The tree with every test and term replaced by `change`, always in the same order."""
    if isinstance(tree, Leaf):
        return Leaf(
            tuple(
                Formula(tuple(change(term, states, axis) for term in old.terms), old.greatest)
                for axis, old in enumerate(tree.formulas)
            )
        )
    yes = tree.test.at(states) <= 0
    return Split(
        change(tree.test, states, None),
        map_linears(tree.yes, change, states[yes]),
        map_linears(tree.no, change, states[~yes]),
    )


def linears_of(tree: Tree) -> list[LinearExpression]:
    """The tree's tests and terms, in the order of `map_linears`."""
    if isinstance(tree, Split):
        return [tree.test, *linears_of(tree.yes), *linears_of(tree.no)]
    return [term for formula in tree.formulas for term in formula.terms]


def with_linears(tree: Tree, linears: Iterator[LinearExpression]) -> Tree:
    """The tree with its tests and terms taken from `linears`, in the order of `map_linears`."""
    if isinstance(tree, Split):
        return Split(next(linears), with_linears(tree.yes, linears), with_linears(tree.no, linears))
    terms = [tuple(next(linears) for _ in formula.terms) for formula in tree.formulas]
    return Leaf(tuple(map(Formula, terms, (formula.greatest for formula in tree.formulas))))


def values_at(tree: Tree, states: Floats) -> Floats:
    """The formulas' values before rounding and clipping: a row for each state."""
    if isinstance(tree, Split):
        yes = tree.test.at(states) <= 0
        return np.where(yes[:, None], values_at(tree.yes, states), values_at(tree.no, states))
    columns = [
        (np.max if formula.greatest else np.min)([term.at(states) for term in formula.terms], 0)
        for formula in tree.formulas
    ]
    return np.stack(columns, axis=1)


def count_leaves(tree: Tree) -> int:
    """How many actions the tree has written in it."""
    return sum(isinstance(node, Leaf) for _, node in nodes(tree))


def size(tree: Tree) -> tuple[int, int, int]:
    """Orders trees from the smallest: by their leaves, their formulas' terms, and their weights."""
    leaves = [node for _, node in nodes(tree) if isinstance(node, Leaf)]
    terms = sum(len(formula.terms) for leaf in leaves for formula in leaf.formulas)
    return len(leaves), terms, sum(w != 0 for linear in linears_of(tree) for w in linear.weights)
