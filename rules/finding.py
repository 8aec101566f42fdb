"""`find_rule`: searches for the smallest tree that plays as well as any that it can find."""

from collections.abc import Sequence

import numpy as np

from ..core import InputError, display_name, integer
from ..envs import EnvLike
from ..support.executors import Workers
from .comparing import PolicyLike, load_policy, playable, simulator_for
from .comparison import Comparison
from .intervals import Score
from .rule import Rule
from .rule_search import RuleSearch
from .search import Search, search_and_score
from .spaces import Spaces
from .tree import MAX_LEAVES
from .trials import WORTH_COMPILING, Progress, Trials, progress_bar
from .visits import at_random, examples_of

MAX_AXES = 500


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
    _require_searchable(spaces)
    simulator.require_own_units()
    player = None if given is None else playable(given, simulator)
    with (
        Trials.open(simulator, integer("seed", seed), workers, steps) as trials,
        progress_bar(progress, steps, "Finding a rule") as trials.on_progress,
    ):
        search, rivals = Search(trials), [player] if player else []
        first, stages = player or at_random(search), RuleSearch(search, leaves).improvements(player)
        tree, returns, interrupted = search_and_score(search, first, stages, rivals)
        examples = examples_of(search, tree, steps)
    score, versus = Score.of(returns[0], simulator), None
    if player:
        versus = Comparison.of(returns, simulator, ("the rule", "its teacher"))
    problem = display_name(simulator.env)
    return Rule(tree, spaces, score, trials.spent, versus, interrupted, problem, examples)


def _require_searchable(spaces: Spaces) -> None:
    if not np.isfinite(spaces.action.high - spaces.action.low).all():
        raise InputError(
            f"The actions need bounds, and {spaces.action.space} has none. Give the Box some."
        )
    if len(spaces.observation) > MAX_AXES:
        raise InputError(
            f"A rule can be found over at most {MAX_AXES} axes, not {len(spaces.observation):,}. "
            "Wrap the environment so that it shows a few features."
        )
