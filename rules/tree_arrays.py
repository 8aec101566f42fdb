"""A tree in the form that compiled code can play."""

import functools

import attrs
import numpy as np

from ..core import Actions, Bools, Floats, Ints, compilable
from .spaces import nearest_legal
from .tree import MAX_LEAVES, Split, Tree, nodes


@compilable(strict=True)
@attrs.frozen(eq=False)
class TreeArrays:
    """A tree as arrays. It adds its terms in the printed order, so it acts exactly as printed."""

    children: Ints
    """For each node, its `yes` and its `no`; 0 in a leaf, since the root is no one's child."""
    linears: Floats
    """[node, action axis, term]: the weights, and then the constant. A test is the node's first."""
    greatest: Bools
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
        linears = np.zeros((most, len(shape), 2, axes + 1))
        children, greatest = np.zeros((most, 2), np.int64), np.zeros((most, len(shape)), bool)
        return cls(children, linears, greatest, low.copy(), gap, shape, masked)

    def load(self, tree: Tree) -> None:
        """Hold this tree from now on."""
        children, linears, greatest = _as_arrays(tree, self.linears.shape[1:])
        count = len(children)
        self.children[:count], self.linears[:count] = children, linears
        self.greatest[:count] = greatest

    def choose(self, observation: Floats, legal: Bools) -> int:
        """The number of the tree's action, or of the nearest legal one."""
        node, last = 0, len(observation)
        while self.children[node, 0] > 0:
            passes = self.add(0.0, node, 0, 0, observation) <= -self.linears[node, 0, 0, last]
            node = self.children[node, 0] if passes else self.children[node, 1]
        number = 0
        for axis in range(len(self.shape)):
            value = self.add(self.linears[node, axis, 0, last], node, axis, 0, observation)
            other = self.add(self.linears[node, axis, 1, last], node, axis, 1, observation)
            if (other > value) == self.greatest[node, axis]:
                value = other
            # Rounding comes before the shift, since a half goes to the even neighbour.
            gap, top = self.gap[axis], self.shape[axis] - 1.0
            place = np.rint(value) - self.low[axis] if gap == 1 else (value - self.low[axis]) / gap
            number = number * self.shape[axis] + int(min(place, top) + 0.5 if place > 0 else 0.0)
        if self.masked and not legal[number]:
            return nearest_legal(number, legal, self.shape)
        return number

    def add(self, total: float, node: int, axis: int, term: int, observation: Floats) -> float:
        """`total` plus the weighted axes of the observation."""
        for i in range(len(observation)):
            total += self.linears[node, axis, term, i] * observation[i]
        return total


@functools.lru_cache(maxsize=2)
def _as_arrays(tree: Tree, shape: tuple[int, ...]) -> tuple[Ints, Floats, Bools]:
    """It is cached, since two policies that are compared take turns at every episode."""
    numbers = {branch: number for number, (branch, _) in enumerate(nodes(tree))}
    children, linears = np.zeros((len(numbers), 2), np.int64), np.zeros((len(numbers), *shape))
    greatest = np.zeros((len(numbers), shape[0]), bool)
    for number, (branch, node) in enumerate(nodes(tree)):
        if isinstance(node, Split):
            children[number] = numbers[*branch, True], numbers[*branch, False]
            linears[number, 0, 0] = *node.test.weights, node.test.constant
            continue
        for axis, formula in enumerate(node.formulas):
            linears[number, axis] = [(*t.weights, t.constant) for t in formula.terms]
            greatest[number, axis] = formula.greatest
    return children, linears, greatest
