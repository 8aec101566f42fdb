"""Small trees that imitate a teacher, by DAgger (Ross, Gordon and Bagnell, 2011)."""

import itertools
import warnings

import attrs
import numpy as np

from ..core import Floats
from .growing import plain_directions
from .search import Search
from .teachers import Teacher
from .tree import Leaf, LinearExpression, Split, Tree
from .visits import visit

ROUNDS = 8
MAX_LABELS = 1500
"""New states that the teacher is asked about, for each size of tree in a round."""
MAX_NUMBERS = 400_000
"""In those states and their losses, which matters where there are hundreds of actions."""
MAX_EXAMPLES = 6000
MAX_PAIRED_AXES = 8
ANGLES = np.pi / 8 * np.array([1, 2, 3, 5, 6, 7])


@attrs.frozen(eq=False)
class Examples:
    """States, and for each what every action in `actions` loses against the teacher's."""

    states: Floats
    losses: Floats
    actions: Floats

    def where(self, chosen: np.ndarray) -> "Examples":
        """The examples that `chosen` selects."""
        return Examples(self.states[chosen], self.losses[chosen], self.actions)

    def best_leaf(self) -> Leaf:
        """The one action that loses least on them all."""
        return Leaf.constant(self.actions[self.losses.sum(axis=0).argmin()], self.states.shape[1])

    def losses_of(self, tree: Tree) -> Floats:
        """What a tree of such leaves loses in each state."""
        if isinstance(tree, Split):
            yes = tree.test.at(self.states) <= 0
            return np.where(yes, self.losses_of(tree.yes), self.losses_of(tree.no))
        action = [formula.terms[0].constant for formula in tree.formulas]
        return self.losses[:, (self.actions == action).all(axis=1).argmax()]


def distilled(search: Search, teacher: Teacher, leaves: int, steps: float) -> list[Tree]:
    """The best imitations found with `leaves`, with about half and with a quarter as many.

    In each round the trees play, the teacher labels the states that they reach, and new trees are
    fitted to all the labels so far. So they learn to recover from their own mistakes. The
    smallest also comes with its greedy tests, which have fewer axes to tune.
    """
    rng, spaces = search.trials.rng, search.trials.simulator.spaces
    sizes = sorted({min(2**power, leaves) for power in range(1, 7)})[-3:]
    labels = min(MAX_LABELS, MAX_NUMBERS // (len(teacher.actions) + len(spaces.observation)))
    rounds: list[list[Tree]] = []
    players, states, losses = [teacher.policy] * len(sizes), [], []
    for _ in range(ROUNDS):
        for player in players:
            record = visit(search, player, min(steps / 2 / ROUNDS / len(sizes), 4 * MAX_LABELS))
            drawn = rng.permutation(len(record.states))[:labels]
            seen = np.array(record.states)[drawn]
            states.append(spaces.without_mask(seen))
            losses.append(teacher.losses(seen, [record.masks[i] for i in drawn]))
        examples = Examples(np.vstack(states), np.vstack(losses), teacher.actions)
        examples = examples.where(rng.permutation(len(examples.states))[:MAX_EXAMPLES])
        greedy = [imitation(examples, size) for size in sizes]
        players = [_refitted(_refitted(tree, examples), examples) for tree in greedy]
        rounds.append([*players, greedy[0]])
    kinds = list(zip(*rounds, strict=True))
    return [search.race(trees, steps / 2 / len(kinds)) for trees in kinds]


def imitation(examples: Examples, leaves: int) -> Tree:
    """A greedy tree of at most so many leaves, whose tests are of one axis or two."""
    from sklearn.tree import DecisionTreeClassifier

    stakes, directions = np.ptp(examples.losses, axis=1), _directions(examples.states)
    if leaves < 2 or not stakes.any() or not len(directions):
        return examples.best_leaf()
    centre = examples.states.mean(axis=0)
    features: Floats = (examples.states - centre) @ directions.T
    scales = features.std(axis=0)
    scales[scales == 0] = 1
    greedy = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        nodes = greedy.fit(features / scales, examples.losses.argmin(axis=1), stakes).tree_

    def convert(node: int, here: Examples) -> Tree:
        if nodes.children_left[node] < 0:
            return here.best_leaf()
        weights = directions[feature := int(nodes.feature[node])]
        test = LinearExpression.of(
            weights, -nodes.threshold[node] * float(scales[feature]) - weights @ centre
        )
        yes = test.at(here.states) <= 0
        children = (nodes.children_left[node], yes), (nodes.children_right[node], ~yes)
        return Split(test, *(convert(child, here.where(side)) for child, side in children))

    return convert(0, examples)


def _refitted(tree: Tree, examples: Examples) -> Tree:
    """One pass of tree alternating optimisation (Carreira-Perpinan and Tavallali, 2018).

    A greedy test was chosen before the subtrees below it. Now that they are known, it need only
    send each state to the side that loses less, which is a weighted logistic regression.
    """
    if isinstance(tree, Leaf):
        return examples.best_leaf() if len(examples.states) else tree
    test, states = tree.test, examples.states
    gains = examples.losses_of(tree.yes) - examples.losses_of(tree.no)
    if (gains > 0).any() and (gains < 0).any():
        refitted = _logistic_test(states[gains != 0], gains[gains != 0])
        old, new = (np.abs(gains) @ ((t.at(states) > 0) != (gains > 0)) for t in (test, refitted))
        # A test of many axes is harder to read, so it must be clearly better.
        test = refitted if new < 0.95 * old else test
    yes = test.at(states) <= 0
    return Split(
        test, _refitted(tree.yes, examples.where(yes)), _refitted(tree.no, examples.where(~yes))
    )


def _logistic_test(states: Floats, gains: Floats) -> LinearExpression:
    """A test that is positive where `gains` are, above all where they are large."""
    from sklearn.linear_model import LogisticRegression

    centre, spread, stakes = states.mean(axis=0), states.std(axis=0), np.abs(gains)
    spread[spread < 1e-12 * np.abs(centre) + 1e-300] = np.inf
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression(solver="liblinear", random_state=0)
        model.fit((states - centre) / spread, gains > 0, stakes / stakes.mean())
    weights = model.coef_[0] / spread
    return LinearExpression.of(weights, np.ravel(model.intercept_)[0] - weights @ centre)


def _directions(states: Floats) -> Floats:
    """The weights of the tests that a greedy tree may use: the plain ones, and pairs of axes."""
    groups = plain_directions(states)
    if 2 <= len(groups[0]) <= MAX_PAIRED_AXES:
        pairs = itertools.combinations(groups[0] / (groups[0] @ states.std(axis=0))[:, None], 2)
        groups.append(np.array([np.cos(a) * u + np.sin(a) * v for u, v in pairs for a in ANGLES]))
    return np.vstack(groups)
