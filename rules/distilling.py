"""Small trees that imitate a teacher, by DAgger (Ross, Gordon and Bagnell, 2011)."""

import itertools
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..agents import MonteCarloAgent
from ..core import Floats
from .growing import plain_directions
from .policies import Playable
from .search import Search
from .significance import challenged
from .teachers import Labels
from .tree import (
    MAX_OPTIONS,
    Formula,
    Leaf,
    LinearExpression,
    Split,
    Tree,
    count_leaves,
    for_axis,
    values_at,
    with_node,
)
from .tuning import quantities
from .visits import visit

ROUNDS = 8
MAX_LABELS = 2500
"""New states that the teacher is asked about, in a round."""
MAX_NUMBERS = 400_000
"""In those states and their losses, which matters where there are hundreds of actions or axes."""
MAX_PAIRED_AXES = 8
"""With more axes than this, it takes too long to try each pair."""
ANGLES = np.pi / 8 * np.array([1, 2, 3, 5, 6, 7])


def distilled(search: Search, teacher: Playable, leaves: int, steps: float) -> dict[Tree, float]:
    """The best imitation that is found of each form and size, and how far it is from the teacher.

    That is what it loses on the teacher's labels, as a share of what a constant action loses.

    In each round the trees play, the teacher labels the states that they reach, and new trees are
    fitted to all the labels so far. So they learn to recover from their own mistakes.
    """
    rounds, players, asked = [], [teacher], []
    stop, spaces = search.spent + steps / 2, search.spaces
    actions = teacher.actions.count if isinstance(teacher, MonteCarloAgent) else 0
    count = min(MAX_LABELS, MAX_NUMBERS // (actions + len(spaces.observation)))
    while not rounds or (len(rounds) < ROUNDS and search.spent < stop):
        for player in players:
            record = visit(search, player, min(steps / 5 / ROUNDS, 4 * MAX_LABELS) / len(players))
            drawn = search.rng.permutation(len(record.states))[: count // len(players) + 1]
            states, masks = np.array(record.states)[drawn], [record.masks[i] for i in drawn]
            asked.append(Labels.of(search, teacher, states, masks))
        rounds.append(players := list(_imitations(Labels.joined(asked), leaves)))
    labels, axes, trees = Labels.joined(asked), range(len(spaces.action)), []
    each = 0.8 * steps / sum(map(count_leaves, rounds[-1]))
    for kind in zip(*rounds, strict=True):  # Larger trees vary more from round to round.
        share = each * count_leaves(kind[-1])
        rivals = kind[::-1][: int(share / search.least_steps / 6)]
        trees.append(challenged(search, kind[-1], rivals, share))
    plain = Leaf.constant(np.median(labels.actions, axis=0), labels.states.shape[1])
    most = _losses(plain, labels, axes).sum() or 1
    return {tree: _losses(tree, labels, axes).sum() / most for tree in trees}


def _imitations(labels: Labels, leaves: int) -> Iterator[Tree]:
    """Trees of a few sizes, a tree for each axis of the action, and a score for each option."""
    actions, axes = labels.spaces.action, range(len(labels.spaces.action))
    greedy = list(_grown(labels, axes, leaves))
    for count in sorted({min(count, leaves) for count in (1, 2, 4, 8, leaves)}):
        yield _refitted(_refitted(greedy[:count][-1], labels, axes), labels, axes)
    if 1 < len(axes) < leaves:
        own = [_refitted([*_grown(labels, [axis], 2)][-1], labels, [axis]) for axis in axes]
        yield Leaf(tuple(for_axis(tree, 0) for tree in own))
    # Many unlabelled actions are amounts, unless there is about an axis for each to be scored by.
    most = min(labels.states.shape[1] + 1 if quantities(labels.spaces)[0] else np.inf, MAX_OPTIONS)
    if leaves > 1 and len(axes) == 1 and actions.countable and 2 < actions.count <= most:
        options = actions.low[0] + np.arange(actions.count)
        scores = _logistic(labels.states, labels.actions[:, 0], labels.stakes(0), options)
        yield Leaf((Formula(tuple(scores), True, int(options[0])),))


def _losses(tree: Tree, labels: Labels, axes: Sequence[int]) -> Floats:
    """What a tree that decides these axes loses in each state."""
    return np.sum(list(map(labels.loss, values_at(tree, labels.states).T, axes)), axis=0)


def _best_leaf(labels: Labels, axes: Sequence[int]) -> Leaf:
    """For each axis the constant that loses least, or a line if that is clearly better."""
    states, formulas = labels.states, []
    for axis in axes:
        wanted, stakes = labels.actions[:, axis], labels.stakes(axis)
        values = np.unique(np.quantile(wanted, np.linspace(0, 1, 41), method="nearest"))
        losses = [labels.loss(np.full(1, value), axis).sum() for value in values]
        formulas.append(Formula.constant(values[np.argmin(losses)], states.shape[1]))
        if quantities(labels.spaces)[axis] and len(states) > 5 * states.shape[1] and stakes.any():
            line = _line(states, wanted, *labels.spaces.bounds[axis])
            if labels.loss(line.at(states), axis).sum() < 0.8 * min(losses):
                formulas[-1] = Formula((line,))
    return Leaf(tuple(formulas))


def _line(states: Floats, wanted: Floats, low: float, high: float) -> LinearExpression:
    """Least squares, but for the states in which clipping the line gives what is wanted."""
    centre = states.mean(axis=0)
    terms = np.column_stack([states - centre, np.ones(len(states))])
    fitted = np.linalg.lstsq(terms, wanted)[0]
    for _ in range(3):
        counts = (low < wanted) & (wanted < high) | (np.clip(terms @ fitted, low, high) != wanted)
        fitted = np.linalg.lstsq(terms[counts], wanted[counts])[0] if counts.any() else fitted
    return LinearExpression.of(fitted[:-1], fitted[-1] - fitted[:-1] @ centre)


def _grown(labels: Labels, axes: Sequence[int], leaves: int) -> Iterator[Tree]:
    """Greedy trees of one leaf, of two and so on, whose tests are of one axis or two."""
    directions, tree = _directions(labels.states), _best_leaf(labels, axes)
    tests, new = {}, {(): (tree, labels)}
    yield tree
    for _ in range(leaves - 1):
        for branch, (leaf, here) in new.items():
            tests[branch] = *_best_test(here, axes, leaf, directions), here
        _, test, here = tests.pop(branch := max(tests, key=lambda each: tests[each][0]))
        if test is None:
            return
        sides = here.where(test.at(here.states) <= 0), here.where(test.at(here.states) > 0)
        new = {(*branch, n): (_best_leaf(side, axes), side) for n, side in enumerate(sides)}
        yield (tree := with_node(tree, branch, Split(test, *(leaf for leaf, _ in new.values()))))


def _best_test(
    labels: Labels, axes: Sequence[int], leaf: Leaf, directions: Floats
) -> tuple[float, LinearExpression | None]:
    """The test that best explains the leaf's mistakes, as in a regression tree, and how well."""
    spaces, states, columns = labels.spaces, labels.states, []
    stakes = np.sum([labels.stakes(axis) for axis in axes], axis=0)
    for axis, values in zip(axes, values_at(leaf, states).T, strict=True):
        wanted, (low, high) = labels.actions[:, axis], spaces.bounds[axis]
        if quantities(spaces)[axis]:
            columns.append((wanted - np.clip(values, low, high)) / (high - low))
        else:
            columns += [wanted == label for label in np.unique(wanted)]
    best, targets = (0.0, None), np.array(columns, float).T
    if not _losses(leaf, labels, axes).any():
        return best
    targets = stakes[:, None] * (targets - stakes @ targets / stakes.sum())
    for weights in directions:
        order = np.argsort(values := states @ weights)
        values, left = values[order], np.cumsum(stakes[order])[:-1] / stakes.sum()
        explained = (np.cumsum(targets[order], axis=0)[:-1] ** 2).sum(axis=1) / stakes.sum()
        apart = np.diff(values) > 1e-9 * np.abs(values).max()
        gains = apart * explained / (left * (1 - left) + 1e-3)
        if len(gains) and gains.max() > 1.02 * best[0]:  # The plainest directions come first.
            cut = values[gains.argmax() :][:2].mean()
            best = gains.max(), LinearExpression.of(weights, -cut)
    return best


def _refitted(tree: Tree, labels: Labels, axes: Sequence[int]) -> Tree:
    """One pass of tree alternating optimisation (Carreira-Perpinan and Tavallali, 2018).

    A greedy test was chosen before the subtrees below it. Now that they are known, it need only
    send each state to the side that loses less, which is a weighted logistic regression.
    """
    if not isinstance(tree, Split):
        return _best_leaf(labels, axes) if len(labels.states) else tree
    test, states = tree.test, labels.states
    gains = _losses(tree.yes, labels, axes) - _losses(tree.no, labels, axes)
    if (gains > 0).any() and (gains < 0).any():
        [refitted] = _logistic(states, gains > 0, np.abs(gains), [False, True])
        old, new = (np.abs(gains) @ ((t.at(states) > 0) != (gains > 0)) for t in (test, refitted))
        # A test of many axes is harder to read, so it must be clearly better.
        test = refitted if new < 0.95 * old else test
    yes = test.at(states) <= 0
    sides = (tree.yes, labels.where(yes)), (tree.no, labels.where(~yes))
    return Split(test, *(_refitted(*side, axes) for side in sides))


def _logistic(states: Floats, wanted: Any, stakes: Floats, options: Any) -> list[LinearExpression]:
    """A score for each option, which is highest where it is wanted, above all at high stakes.

    Of two options only the second gets one, since the first's is 0.
    """
    from sklearn.linear_model import LogisticRegression

    centre, spread = states.mean(axis=0), states.std(axis=0)
    spread[spread < 1e-12 * np.abs(centre) + 1e-300] = np.inf
    # Each option is a label once, at the mean state, so that even one never chosen gets a score.
    rows = np.vstack([(states - centre) / spread, np.zeros((len(options), len(centre)))])
    stakes = np.append(stakes / (stakes.mean() or 1), np.full(len(options), 1e-3))
    with warnings.catch_warnings(action="ignore"):
        model = LogisticRegression().fit(rows, np.append(wanted, options), stakes)
    weights = model.coef_ / spread
    return list(map(LinearExpression.of, weights, model.intercept_ - weights @ centre))


def _directions(states: Floats) -> Floats:
    """The weights of the tests that a greedy tree may use: the plain ones, and pairs of axes."""
    groups = plain_directions(states)
    if 2 <= len(groups[0]) <= MAX_PAIRED_AXES:
        pairs = itertools.combinations(groups[0] / (groups[0] @ states.std(axis=0))[:, None], 2)
        groups.append(np.array([np.cos(a) * u + np.sin(a) * v for u, v in pairs for a in ANGLES]))
    return np.vstack(groups)
