"""The search behind `find_rule`: start simple, imitate, grow, and cut back."""

from collections.abc import Generator, Iterator

import numpy as np

from ..agents.rollouts import FunctionPolicy
from ..core import Floats
from .distilling import distilled
from .growing import random_splits, with_second_terms
from .policies import Playable
from .search import Search
from .significance import challenged
from .simplifying import TOLERANCES, pruned, round_coefficients, rounded
from .teachers import trained_teacher
from .tree import Leaf, Split, Tree, count_leaves, size
from .tuning import quantities, tuned
from .visits import action_choices, visit

FEW_LEAVES = 4
CLOSE = 0.02
"""Imitations are alike if their distances from the teacher differ by no more than this."""
MAX_SPLITS = 200
MAX_ROUNDS = 5
"""Of growth. It ends sooner, once two rounds have gained nothing."""


class RuleSearch:
    """The stages of `find_rule`. Each spends a share of the steps that those before it left.

    Attributes:
        winners: every tree that has been the best, or the best of its size. Pruning tries them.
        floors: the best constant action, and the teacher if a small tree does what it does. The
            result is one of these, unless it beats them on fresh seeds.
        states: a sample of those that the best tree visits.
    """

    def __init__(self, search: Search, leaves: int) -> None:
        self.search, self.leaves, self.rng = search, leaves, search.rng
        self.spaces = search.spaces
        self.winners: list[Tree] = []
        self.floors: list[Tree] = []
        self.states: Floats = np.zeros((0, len(self.spaces.observation)))

    def improvements(self, policy: Playable | None) -> Iterator[Tree]:
        """Run the search, and yield the best tree so far after each stage, ready to print."""
        search = self.search
        choices = self.rng.permutation(action_choices(self.spaces, self.rng))
        constants = [Leaf.constant(action, len(self.spaces.observation)) for action in choices]
        best = search.race(constants[: search.affordable(search.left / 5)], search.left / 50)
        search.baseline, self.floors = best, [best]
        yield self.adopt(best, epsilon=0.1)

        if quantities(self.spaces).any():
            # The first scales come from a poor rule, so they are measured again on the way.
            for share, spread in (0.02, 0.7), (0.05, 0.4):
                best = tuned(search, best, self.states, share * search.left, spread, any_axis=True)
                yield self.adopt(best)

        if teacher := policy or trained_teacher(search, int(0.45 * search.left)):
            best = yield from self.try_imitations(best, teacher)

        failures = 0
        for _ in range(MAX_ROUNDS):
            grown = self.grow(best, search.left / 4)
            failures, best = failures + (grown == best), grown
            yield self.adopt(best)
            if failures == 2:
                break

        best = pruned(search, best, self.winners, self.states, search.left / 8)
        yield self.adopt(best)
        polished = tuned(search, best, self.states, 0.4 * search.left, 0.1)
        best = challenged(search, best, [polished], search.left / 4)
        yield self.adopt(best)
        yield (best := round_coefficients(search, best, self.states, 0.4 * search.left))
        floor = search.race(self.floors[::-1], search.left / 5)
        yield challenged(search, floor, [best], 0.8 * search.left, ties=True)

    def try_imitations(self, best: Tree, teacher: Playable) -> Generator[Tree, None, Tree]:
        """Let imitations of the teacher challenge the best tree. Returns the winner."""
        search = self.search
        steps = min(search.left / 3, max(60_000, 400 * search.least_steps))
        distances = distilled(search, teacher, self.leaves, steps)
        if isinstance(teacher, Leaf | Split) and count_leaves(teacher) <= self.leaves:
            self.floors.append(teacher)
            distances[teacher] = 0.0
        self.winners += distances
        # The teacher's labels tell imitations apart with far less noise than returns do.
        near = min(distances.values()) + CLOSE
        favourite = min((tree for tree in distances if distances[tree] <= near), key=size)
        if isinstance(teacher, FunctionPolicy) and distances[favourite] <= CLOSE:
            self.floors.append(rounded(favourite, self.states, self.spaces, TOLERANCES[-1] / 3))
        yield self.adopt(best := challenged(search, favourite, [best, *distances], search.left / 8))
        small = pruned(search, best, self.winners, self.states, search.left / 25)
        if count_leaves(small) > FEW_LEAVES:
            few_leaves = [tree for tree in distances if count_leaves(tree) <= FEW_LEAVES]
            small = min(few_leaves, key=distances.__getitem__)
        # An imitation may be a poor local optimum. Only a small tree has few enough parameters for
        # a wide search.
        far = tuned(search, small, self.states, search.left / 4, 0.3, any_axis=True)
        self.winners.append(far)
        yield self.adopt(best := challenged(search, best, [far], search.left / 12))
        return best

    def grow(self, tree: Tree, steps: float) -> Tree:
        """A tuned tree with one more test or with second terms, if it is better; else `tree`."""
        search, states, spaces = self.search, self.states, self.spaces
        starts: list[Tree] = []
        if count_leaves(tree) < self.leaves:
            count = min(search.affordable(steps / 5), MAX_SPLITS)
            if splits := random_splits(tree, states, spaces, count, self.rng):
                starts.append(search.race(splits, steps / 5))
        bends = [with_second_terms(tree, states, greatest) for greatest in (False, True)]
        starts.append(search.race(bends, steps / 20))  # The tree itself, if nothing can bend.
        each = 0.5 * steps / len(starts)
        results = [tuned(search, start, states, each, 0.15, any_axis=True) for start in starts]
        return challenged(search, tree, [*starts[:-1], *results], 0.3 * steps)

    def adopt(self, tree: Tree, epsilon: float = 0.02) -> Tree:
        """Make a tree the best so far, see which states it visits, and return it rounded."""
        if tree not in self.winners:
            self.winners.append(tree)
        steps = min(self.search.budget / 300, 4000)
        record = visit(self.search, tree, steps, epsilon)
        self.states = self.spaces.without_mask(np.array(record.states))
        return rounded(tree, self.states, self.spaces, TOLERANCES[-1])
