"""Runs a search until it ends, runs out of steps or meets Ctrl-C, and makes a `Rule` of it.

The budget has three parts: most of it for the search, about a twentieth for the score of each
policy, and a few steps in which the rule meets some typical observations.
"""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from ..agents.rollouts import FunctionPolicy
from ..core import Floats, InputError, display_name
from ..support.text import short
from .comparison import Comparison
from .intervals import Score, mean_interval
from .policies import Playable
from .rule import Rule
from .search import SAMPLES, Search
from .simulator import PERIOD
from .tree import Tree
from .trials import OutOfSteps
from .visits import Recorder

Body: TypeAlias = Tree | FunctionPolicy
EXAMPLES = 8


def run_search(
    search: Search, first: Playable, improvements: Iterator[Body], teacher: Playable | None = None
) -> Rule:
    """Follow a search to its last policy, and score that on fresh seeds.

    Args:
        search: with its whole budget.
        first: a policy by which to measure the length of an episode.
        improvements: the search, which yields each policy that is its best so far.
        teacher: a policy to score on the same seeds.

    Raises:
        InputError: if the steps are not enough to find a policy, and to score it on two episodes.
    """
    simulator, budget, rivals = search.simulator, search.budget, [teacher] if teacher else []
    too_few = f"{budget:,} steps are too few to search and then score a rule. Give more steps."
    best, interrupted, players, least = None, False, 1 + len(rivals), 0
    try:
        search.measure_episodes(first)
        least = 3 * min(search.batch(1).limit, max(2 * int(search.longest), search.period))
        search.budget -= min(budget // 2, players * max(budget // 20, least))
        for best in improvements:  # noqa: B007
            pass
    except OutOfSteps:
        pass
    except KeyboardInterrupt:
        if best is None:
            raise
        interrupted = True
    if best is None:
        raise InputError(too_few)

    # What an early end has saved is not all needed for the score, and the user may be waiting.
    reserved, for_examples = budget - search.budget, min(200, budget // 200)
    for_score = max(search.spent // 20, players * least) if interrupted else 2 * reserved
    search.budget = min(budget - for_examples, search.spent + for_score)
    returns = _fresh_returns(search, [best, *rivals])
    if returns.shape[1] < 2:
        raise InputError(too_few)
    examples = _examples(search, best, for_examples)

    unit, independent, versus = simulator.kind.unit, simulator.repeatable, None
    score = Score(float(returns[0].mean()), *mean_interval(returns[0], independent), unit)
    if teacher:
        names = "the rule", "its teacher"
        versus = Comparison(returns[0], returns[1], unit, names, simulator.paired, independent)
    problem = display_name(simulator.env)
    return Rule(best, simulator.spaces, score, search.spent, versus, interrupted, problem, examples)


def _fresh_returns(search: Search, policies: Sequence[Playable]) -> Floats:
    """[policy, episode]: spends all that is left. Ctrl-C ends that early, once there are two."""
    each, unfinished = search.left // len(policies), search.unfinished
    if search.simulator.kind.ends:
        patience = int(max(PERIOD, min(4 * search.longest, each / 2)))
        limit, warm_up = search.simulator.max_steps or patience, 0
    else:
        limit = max(1, each // min(SAMPLES, max(2, each // search.period)))
        warm_up = limit // 5
    returns = np.zeros((len(policies), 0))
    try:
        while (fit := search.sure_to_fit(limit) // len(policies)) or returns.shape[1] < 2:
            batch = search.episodes(min(max(1, fit), max(2, returns.shape[1])), limit, warm_up)
            returns = np.hstack([returns, search.play(policies, batch._replace(measured=True))])
    except OutOfSteps:
        pass
    except KeyboardInterrupt:
        if returns.shape[1] < 2:
            raise
    if search.unfinished > unfinished and returns.shape[1] >= 2:
        warnings.warn(
            f"Some of the rule's episodes had not ended after {limit:,} steps, and its score "
            "counts only those steps. Give max_steps for a time limit.",
            stacklevel=4,
        )
    return returns


def _examples(search: Search, policy: Playable, steps: int) -> list[list[float]]:
    """A spread of the observations that a policy meets in so many further steps, rounded."""
    recorder, search.budget = Recorder(search, policy), search.spent + steps
    batch = search.episodes(steps) if search.simulator.kind.ends else search.episodes(1, steps)
    if steps:
        with contextlib.suppress(OutOfSteps):
            search.play([recorder], batch, here=True)
    rows = sorted({tuple(float(short(x)) for x in row) for row in recorder.states})
    return [list(row) for row in rows[:: len(rows) // EXAMPLES + 1] if np.isfinite(row).all()]
