"""The search behind `find_rule`: start simple, imitate, grow, and cut back."""

from collections.abc import Generator, Iterator

import numpy as np

from ..core import Floats
from .distilling import distilled
from .growing import bent, random_splits
from .policies import Playable
from .search import Search
from .significance import is_measurably_worse
from .simplifying import TOLERANCES, pruned, round_coefficients, rounded
from .teachers import Teacher, trained_teacher
from .tree import Leaf, Split, Tree, count_leaves, size
from .tuning import quantities, tuned
from .visits import action_choices, visit

FEW_LEAVES = 4
MAX_SPLITS = 200
MAX_ROUNDS = 5
"""Of growth. It ends sooner, once two rounds have gained nothing."""


class RuleSearch:
    """The stages of `find_rule`. Each spends a share of the steps that those before it left.

    Attributes:
        winners: every tree that has been the best, or the best of its size. Pruning tries them.
        states: a sample of those that the best tree visits.
    """

    def __init__(self, search: Search, leaves: int) -> None:
        self.search, self.leaves, self.rng = search, leaves, search.trials.rng
        self.spaces = search.trials.simulator.spaces
        self.formulas = bool(quantities(self.spaces).any())
        self.winners: list[Tree] = []
        self.states: Floats = np.zeros((0, len(self.spaces.observation)))

    def improvements(self, policy: Playable | None) -> Iterator[Tree]:
        """Run the search, and yield the best tree so far after each stage, ready to print."""
        search = self.search
        choices = self.rng.permutation(action_choices(self.spaces, self.rng))
        constants = [Leaf.constant(action, len(self.spaces.observation)) for action in choices]
        best = search.race(constants[: search.affordable(search.left / 5)], search.left / 100)
        yield self.adopt(best, epsilon=0.1)

        if self.formulas:
            # The first scales come from a poor rule, so they are measured again on the way.
            for share, spread in (0.02, 0.7), (0.05, 0.4):
                best = tuned(search, best, self.states, share * search.left, spread, terms=True)
                yield self.adopt(best)

        if policy:
            teacher = Teacher.of(policy, search)
        else:
            teacher = trained_teacher(search, search.left // 5)
        if teacher:
            best = yield from self.try_imitations(best, teacher)

        failures = 0
        for _ in range(MAX_ROUNDS):
            best, gained = self.grow(best, search.left / 5)
            yield self.adopt(best)
            if (failures := failures + (not gained)) == 2:
                break

        best = pruned(search, best, self.winners, self.states, search.left / 8)
        yield self.adopt(best)
        polished = tuned(search, best, self.states, 0.7 * search.left, 0.1)
        best = search.race([polished, best], search.left / 5)
        yield self.adopt(best)
        yield round_coefficients(search, best, self.states, 0.95 * search.left)

    def try_imitations(self, best: Tree, teacher: Teacher) -> Generator[Tree, None, Tree]:
        """Let imitations of the teacher challenge the best tree. Returns the winner."""
        search = self.search
        imitations = distilled(search, teacher, self.leaves, search.left / 5)
        if isinstance(own := teacher.policy, Leaf | Split) and count_leaves(own) <= self.leaves:
            imitations.append(own)
        self.winners += imitations
        best = search.race([best, *imitations], search.left / 30)
        yield self.adopt(best)
        small = pruned(search, best, self.winners, self.states, search.left / 25)
        if count_leaves(small) <= FEW_LEAVES:
            # An imitation may be a poor local optimum. Only a small tree has few enough
            # parameters for a wide search.
            far = tuned(search, small, self.states, search.left / 3, 0.3, tests=True, terms=True)
            self.winners.append(far)
            best = search.race([best, far], search.left / 15)
            yield self.adopt(best)
        return best

    def grow(self, tree: Tree, steps: float) -> tuple[Tree, bool]:
        """The smallest of the best among a tree and tuned larger ones, and whether it gains."""
        search, states, spaces = self.search, self.states, self.spaces
        starts: list[Tree] = []
        if count_leaves(tree) < self.leaves:
            count = min(search.affordable(steps / 5), MAX_SPLITS)
            if splits := random_splits(tree, states, spaces, count, self.rng):
                starts.append(search.race(splits, steps / 5))
        bends = [bent(tree, states, greatest) for greatest in (False, True)]
        starts.append(search.race(bends, steps / 20))  # The tree itself, if nothing can bend.
        each = 0.6 * steps / len(starts)
        results = [
            tuned(search, start, states, each, 0.15, tests=True, terms=True) for start in starts
        ]
        trees = list(dict.fromkeys([tree, *starts[:-1], *results]))
        returns = search.trials.play(trees, search.batch(0.2 * steps / len(trees)))
        order = sorted(range(len(trees)), key=lambda i: (size(trees[i])[:2], -returns[i].mean()))
        top = returns[returns.mean(axis=1).argmax()]
        chosen = next(i for i in order if not is_measurably_worse(returns[i], top))
        return trees[chosen], is_measurably_worse(returns[0], returns[chosen], errors=2)

    def adopt(self, tree: Tree, epsilon: float = 0.02) -> Tree:
        """Make a tree the best so far, see which states it visits, and return it rounded."""
        if tree not in self.winners:
            self.winners.append(tree)
        steps = min(self.search.trials.budget / 300, 4000)
        record = visit(self.search, tree, steps, epsilon)
        self.states = self.spaces.without_mask(np.array(record.states))
        return rounded(tree, self.states, self.spaces, TOLERANCES[-1])
