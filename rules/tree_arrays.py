"""A tree in the form that compiled code can play."""

import functools

import attrs
import numpy as np

from ..core import Actions, Bools, Floats, Ints, compilable
from .spaces import nearest_legal
from .tree import (
    MAX_LEAVES,
    MAX_OPTIONS,
    Formula,
    Split,
    Tree,
    for_axis,
    has_scores,
    linears_in,
    nodes,
)

YES, NO, TERMS, SIGN, SCORED = range(5)


@compilable(strict=True)
@attrs.frozen(eq=False)
class TreeArrays:
    """A tree as arrays. It adds its terms in the printed order, so it acts exactly as printed."""

    nodes: Ints
    """[action axis, node]: a test's YES and NO, or a formula's TERMS, SIGN and whether SCORED."""
    linears: Floats
    """[action axis, node, term]: the weights, and then the constant. A test is the first term."""
    low: Floats
    gap: Floats
    """Between neighbouring values on each axis of an action."""
    shape: Ints
    masked: bool

    @classmethod
    def empty(cls, axes: int, actions: Actions, masked: bool) -> "TreeArrays":
        """Arrays with room for any tree over so many axes."""
        most, shape, low = 2 * MAX_LEAVES, np.array(actions.shape), actions.axes.low
        gap = np.where(shape > 1, (actions.axes.high - low) / np.maximum(shape - 1, 1), 1.0)
        nodes = np.zeros((len(shape), most, 5), np.int64)
        linears = np.zeros((len(shape), most, MAX_OPTIONS, axes + 1))
        return cls(nodes, linears, low.copy(), gap, shape, masked)

    def load(self, tree: Tree) -> None:
        """Hold this tree from now on."""
        for axis, (rows, linears) in enumerate(_as_arrays(tree, len(self.shape))):
            self.nodes[axis, : len(rows)] = rows
            self.linears[axis, : len(rows), : linears.shape[1]] = linears

    def choose(self, observation: Floats, legal: Bools) -> int:
        """The number of the tree's action, or of the nearest legal one."""
        number, last = 0, len(observation)
        for axis in range(len(self.shape)):
            node = 0
            while self.nodes[axis, node, YES] > 0:
                left = self.add(0.0, axis, node, 0, observation)
                side = YES if left <= -self.linears[axis, node, 0, last] else NO
                node = self.nodes[axis, node, side]
            value, best, sign = 0.0, 0, self.nodes[axis, node, SIGN]
            for term in range(self.nodes[axis, node, TERMS]):
                constant = self.linears[axis, node, term, last]
                other = self.add(constant, axis, node, term, observation)
                if term == 0 or sign * other > sign * value:
                    value, best = other, term
            if self.nodes[axis, node, SCORED]:
                value = self.low[axis] + best
            # Rounding comes before the shift, since a half goes to the even neighbour.
            gap, top = self.gap[axis], self.shape[axis] - 1.0
            place = np.rint(value) - self.low[axis] if gap == 1 else (value - self.low[axis]) / gap
            number = number * self.shape[axis] + int(min(place, top) + 0.5 if place > 0 else 0.0)
        if self.masked and not legal[number]:
            return nearest_legal(number, legal, self.shape)
        return number

    def add(self, total: float, axis: int, node: int, term: int, observation: Floats) -> float:
        """`total` plus the weighted axes of the observation."""
        for i in range(len(observation)):
            total += self.linears[axis, node, term, i] * observation[i]
        return total


@functools.lru_cache(maxsize=2)
def _as_arrays(tree: Tree, axes: int) -> list[tuple[Ints, Floats]]:
    """It is cached, since two policies that are compared take turns at every episode."""
    found = []
    for axis in range(axes):
        listed, rows = list(nodes(for_axis(tree, axis))), []
        terms = [[(*x.weights, x.constant) for x in linears_in(node)] for node in listed]
        for number, node in enumerate(listed):
            if isinstance(node, Formula):
                rows.append((0, 0, len(node.terms), 1 if node.greatest else -1, has_scores(node)))
            elif isinstance(node, Split):
                rows.append((number + 1, number + 1 + len(list(nodes(node.yes))), 0, 0, 0))
        most = max(map(len, terms))
        found.append((np.array(rows), np.array([(own * most)[:most] for own in terms])))
    return found
