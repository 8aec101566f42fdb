"""`find_rule`: searches for the smallest tree that plays as well as any that it can find."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..core import InputError
from ..core.arrays import Floats
from ..core.executors import Workers
from ..core.validation import integer
from ..envs.making import EnvLike
from .comparing import PolicyLike, load_policy, playable, simulator_for
from .comparison import Comparison
from .distilling import distilled
from .growing import bent, random_splits
from .intervals import Score
from .policies import Playable
from .rollouts import WORTH_COMPILING, Progress, Rollouts, progress_bar
from .rule import Rule
from .search import Search, search_and_score
from .significance import is_measurably_worse
from .simplifying import TOLERANCES, pruned, rounded, well_rounded
from .teachers import Teacher, trained_teacher
from .tree import MAX_LEAVES, Leaf, Tree, count_leaves, size
from .tuning import quantities, tuned
from .visits import Recorder, action_choices, visit

FEW_LEAVES = 4
MAX_SPLITS = 200
MAX_ROUNDS = 5
"""Of growth. It ends sooner, once two rounds have gained nothing."""


def find_rule(
    env: EnvLike,
    teacher: PolicyLike | None = None,
    leaves: int = 8,
    steps: int = 1_000_000,
    seed: int = 0,
    *,
    continuing: bool | None = None,
    max_steps: int | None = None,
    masks: bool | None = None,
    axis_names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
    workers: Workers = None,
    progress: Progress = False,
) -> Rule:
    """Find a small rule: a few linear tests, with an action or a formula in each leaf.

    It returns the smallest rule that is not measurably worse than the best one that it found.
    Ctrl-C ends the search early, and the best rule so far is scored and returned.

    Args:
        env: a registered name, a Gymnasium id, a `gymnasium.Env` or an `Environment`. A copy plays.
        teacher: a policy to start by imitating, in any form that `compare` takes. Without one,
            an agent is trained within `steps` if the actions are few.
        leaves: the most that the rule may have, up to 64.
        steps: the most that may be taken in the environment, the rule's score included.
        seed: fixes the result.
        continuing: whether the task never ends, so that the reward per step counts. By default it
            is as for the teacher, and otherwise false.
        max_steps: an episode's time limit. In a continuing task, a number of steps in which the
            start is forgotten: 1,000 by default.
        masks: whether the environment's legal actions count. By default they do.
        axis_names: what the rule calls the axes of an observation. By default, the teacher's or the
            environment's `axis_names`, or the keys of a Dict space.
        action_names: a label for each action. Labelled actions are not given by formulas.
        workers: a number of processes, or a Dask client. The result does not depend on it.
        progress: True for a bar, or a function of the steps taken and their total.

    Returns:
        The rule, with its score on fresh seeds, and what it loses against a given teacher.

    Raises:
        InputError: if an argument cannot be used, an episode never ends, or `steps` are too few.
        ComponentError: if a teacher's function raises or gives an illegal action.
    """
    leaves, steps = integer("leaves", leaves, 1, MAX_LEAVES), integer("steps", steps, 1, 2**53)
    given = None if teacher is None else load_policy("teacher", teacher, env)
    policies = [] if given is None else [given]
    simulator = simulator_for(env, policies, continuing, max_steps, masks, axis_names, action_names)
    simulator.compiles, spaces = steps >= WORTH_COMPILING, simulator.spaces
    if not np.isfinite(spaces.action.high - spaces.action.low).all():
        raise InputError(
            f"The actions need bounds, and {spaces.action.space} has none. Give the Box some."
        )
    simulator.require_own_units()
    rivals = [playable(policy, simulator) for policy in policies]
    with (
        Rollouts.open(simulator, integer("seed", seed), workers, steps) as rollouts,
        progress_bar(progress, steps, "Finding a rule") as rollouts.on_progress,
    ):
        search, choices = Search(rollouts), action_choices(spaces, rollouts.rng)
        at_random = Recorder(
            Leaf.constant(choices[0], len(spaces.observation)), 1, choices, rollouts.rng
        )
        stages = TreeSearch(search, leaves).improvements(rivals[0] if rivals else None)
        tree, returns, interrupted = search_and_score(
            search, [*rivals, at_random][0], stages, rivals
        )
    versus = (
        Comparison(returns[0], returns[1], simulator.unit, ("the rule", "its teacher"))
        if rivals
        else None
    )
    return Rule(
        tree, spaces, Score.of(returns[0], simulator.unit), rollouts.spent, versus, interrupted
    )


class TreeSearch:
    """The stages of `find_rule`. Each spends a share of the steps that those before it left."""

    def __init__(self, search: Search, leaves: int) -> None:
        self.search, self.leaves, self.rng = search, leaves, search.rollouts.rng
        self.spaces = search.rollouts.simulator.spaces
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

        teacher = (
            Teacher.of(policy, search) if policy else trained_teacher(search, search.left // 5)
        )
        if teacher:
            imitations = distilled(search, teacher, self.leaves, search.left / 5)
            self.winners += imitations
            best = search.race([best, *imitations], search.left / 30)
            yield self.adopt(best)
            small = pruned(search, best, self.winners, self.states, search.left / 25)
            if count_leaves(small) <= FEW_LEAVES:
                # An imitation may lie in a poor valley, which only a small tree can be led out of.
                far = tuned(search, small, self.states, search.left / 3, 0.3, True, True)
                self.winners.append(far)
                best = search.race([best, far], search.left / 15)
                yield self.adopt(best)

        failures = 0
        for _ in range(MAX_ROUNDS):
            best, gained = self.grown(best, search.left / 5)
            yield self.adopt(best)
            if (failures := failures + (not gained)) == 2:
                break

        best = pruned(search, best, self.winners, self.states, search.left / 8)
        yield self.adopt(best)
        polished = tuned(search, best, self.states, 0.7 * search.left, 0.1)
        best = search.race([polished, best], search.left / 5)
        yield self.adopt(best)
        yield well_rounded(search, best, self.states, 0.95 * search.left)

    def grown(self, tree: Tree, steps: float) -> tuple[Tree, bool]:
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
        results = [tuned(search, start, states, each, 0.15, True, True) for start in starts]
        trees = list(dict.fromkeys([tree, *starts[:-1], *results]))
        returns = search.rollouts.play(trees, search.batch(0.2 * steps / len(trees)))
        order = sorted(range(len(trees)), key=lambda i: (size(trees[i])[:2], -returns[i].mean()))
        top = returns[returns.mean(axis=1).argmax()]
        chosen = next(i for i in order if not is_measurably_worse(returns[i], top))
        return trees[chosen], is_measurably_worse(returns[0], returns[chosen], errors=2)

    def adopt(self, tree: Tree, epsilon: float = 0.02) -> Tree:
        """Make a tree the best so far, see which states it visits, and return it rounded."""
        if tree not in self.winners:
            self.winners.append(tree)
        steps = min(self.search.rollouts.budget / 300, 4000)
        record = visit(self.search, tree, steps, epsilon)
        self.states = self.spaces.without_mask(np.array(record.states))
        return rounded(tree, self.states, self.spaces, TOLERANCES[-1])
