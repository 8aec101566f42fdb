"""`find_rule`: searches for the smallest tree that plays as well as any that it can find."""

from collections.abc import Sequence

import numpy as np

from ..agents import MonteCarloAgent
from ..core import InputError, integer
from ..envs import EnvLike
from ..support.executors import Workers
from .arguments import PolicyLike, load_policy, playable, require_own_units, simulator_for
from .rule import Rule
from .rule_search import RuleSearch
from .running import run_search
from .search import Search
from .spaces import Spaces
from .tree import MAX_LEAVES
from .trials import WORTH_COMPILING, Progress, progress_bar
from .visits import at_random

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
    given = [] if teacher is None else [load_policy("teacher", teacher, env)]
    simulator = simulator_for(env, given, continuing, max_steps, masks)
    if given and isinstance(agent := given[0], MonteCarloAgent):
        axis_names = axis_names or agent.settings.axis_names
        if not agent.actions.levels:
            action_names = action_names or agent.settings.action_names
    simulator.spaces = simulator.spaces.renamed(axis_names, action_names)
    simulator.compiles = steps >= WORTH_COMPILING
    _require_searchable(simulator.spaces)
    require_own_units(simulator.env)
    player = playable(given[0], simulator) if given else None
    with Search.open(simulator, seed, workers, steps) as search:
        stages = RuleSearch(search, leaves).improvements(player)
        with progress_bar(progress, steps, "Finding a rule") as search.on_progress:
            return run_search(search, player or at_random(search), stages, player)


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
