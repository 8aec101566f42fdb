"""`compare`: how much better one policy is than another."""

import itertools
import math
import sys
from pathlib import Path

import numpy as np

from ..agents.rollouts import FunctionPolicy
from ..core import integer
from ..envs import EnvLike
from ..support.executors import Workers
from .arguments import LoadedPolicy, PolicyLike, load_policy, playable, simulator_for
from .comparison import Comparison
from .printing import source_of
from .rule import Rule
from .simulator import PERIOD
from .trials import WORTH_COMPILING, Progress, Trials, never_ended, progress_bar

RUNS = 16, 64
"""The least and the most in a continuing task: enough for an interval, and each one long."""


def compare(
    env: EnvLike,
    policy: PolicyLike,
    baseline: PolicyLike,
    episodes: int = 200,
    seed: int = 0,
    *,
    continuing: bool | None = None,
    max_steps: int | None = None,
    masks: bool | None = None,
    workers: Workers = None,
    progress: Progress = False,
) -> Comparison:
    """Play two policies on the same seeds, and measure what one gains over the other.

    Args:
        env: a registered name, a Gymnasium id, a `gymnasium.Env` or an `Environment`. A copy plays.
        policy: an agent, a rule, a run's folder, a saved agent or rule, or a function from an
            observation to an action. A function gets `action_mask=` if it has that parameter.
        baseline: another, such as the rule in use today.
        episodes: how many each plays. In a continuing task, how many periods of `max_steps`: they
            are joined into a few dozen independent runs, each after a warm-up.
        seed: fixes the episodes' seeds.
        continuing: whether the task never ends, so that the reward per step counts. By default it
            is as for an agent or rule among the two, and otherwise false.
        max_steps: an episode's time limit, or a period's length: 1,000 by default.
        masks: whether the environment's legal actions count. By default they do.
        workers: a number of processes, or a Dask client. The result does not depend on it.
        progress: True for a bar, or a function of the episodes done and their total.

    Returns:
        Both means, the gain with its 95% confidence interval, and whether the two were `paired`.

    Raises:
        InputError: if an argument cannot be used, or an episode never ends.
        ComponentError: if a function raises or gives an illegal action. It names the observation.
    """
    episodes = integer("episodes", episodes, 2)
    first = load_policy("policy", policy, env)
    pair = first, first if baseline is policy else load_policy("baseline", baseline, env)
    simulator = simulator_for(env, pair, continuing, max_steps, masks)
    period = simulator.max_steps or PERIOD
    has_rule = any(isinstance(one, Rule) and one.leaves for one in pair)
    simulator.compiles = has_rule and episodes * period >= WORTH_COMPILING
    players = [playable(one, simulator) for one in pair]
    with (
        Trials.open(simulator, seed, workers, sys.maxsize) as trials,
        progress_bar(progress, episodes, "Comparing") as show,
    ):
        trials.check_seeding(players, episodes)
        if not simulator.kind.ends:
            runs = min(episodes, int(np.clip(episodes // 8, *RUNS)))
            steps = math.ceil(episodes * period / runs)
            warm_up = max(period, steps // 5)
            batch = trials.episodes(runs, warm_up + steps, warm_up)
        else:
            batch = trials.episodes(episodes)
        # The first part is small, so that a mistake or an endless episode shows at once.
        count, parts = len(batch.seeds), []
        edges = sorted({0, 1, *range(0, count, max(4, count // 10)), count})
        for start, stop in itertools.pairwise(edges):
            part = batch._replace(seeds=batch.seeds[start:stop], measured=True)
            parts.append(trials.play(players, part))
            if trials.unfinished:
                raise never_ended(simulator, batch.limit)
            show(episodes * stop // count)
    names = _title(policy, pair[0], "the policy"), _title(baseline, pair[1], "the baseline")
    if names[0] == names[1]:
        names = "the policy", "the baseline"
    texts = tuple(x.source if isinstance(x, Rule) else source_of(x) for x in pair)
    ours, theirs = np.concatenate(parts, axis=1)
    unit, paired, independent = simulator.kind.unit, simulator.paired, simulator.repeatable
    return Comparison(ours, theirs, unit, names, paired, independent, texts)


def _title(given: PolicyLike, policy: LoadedPolicy, otherwise: str) -> str:
    """What the result's sentence calls a policy."""
    if isinstance(given, str | Path):
        return str(given)
    body = policy.body if isinstance(policy, Rule) else policy
    if isinstance(body, FunctionPolicy):
        return otherwise if body.name == "<lambda>" else body.name
    return "the rule" if isinstance(policy, Rule) else "the agent"
