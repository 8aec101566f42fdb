"""`compare`: how much better one policy is than another."""

import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import attrs
import numpy as np

from ..agents import MonteCarloAgent
from ..agents.rollouts import FunctionPolicy
from ..core import Element, InputError, integer
from ..envs import EnvLike
from ..support.executors import Workers
from ..support.files import CHECKPOINT_NAME
from .comparison import Comparison
from .policies import AgentPlayer, Playable
from .printing import source_of
from .rule import Rule
from .simulator import PERIOD, Simulator
from .trials import WORTH_COMPILING, Progress, Trials, never_ended, progress_bar

PolicyLike: TypeAlias = MonteCarloAgent | Rule | Callable[..., Element] | str | Path
LoadedPolicy: TypeAlias = MonteCarloAgent | Rule | Callable[..., Element]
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
    episodes, seed = integer("episodes", episodes, 2), integer("seed", seed)
    first = load_policy("policy", policy, env)
    pair = first, first if baseline is policy else load_policy("baseline", baseline, env)
    simulator = simulator_for(env, pair, continuing, max_steps, masks)
    period = simulator.max_steps or PERIOD
    has_rule = any(isinstance(one, Rule) and one.leaves for one in pair)
    simulator.compiles = has_rule and episodes * period >= WORTH_COMPILING
    players = [playable(one, simulator) for one in pair]
    with (
        Trials.open(simulator, seed, workers) as trials,
        progress_bar(progress, episodes, "Comparing") as show,
    ):
        trials.check_seeding(players, episodes)
        if not simulator.kind.ends:
            runs = min(episodes, int(np.clip(episodes // 8, *RUNS)))
            steps = math.ceil(episodes * period / runs)
            warm_up = max(period, steps // 5)
            batch = trials.runs(runs, warm_up + steps, warm_up)
        else:
            batch = trials.episodes(episodes)
        # The first part is small, so that a mistake or an endless episode shows at once.
        count, parts = len(batch.seeds), []
        edges = sorted({0, 1, *range(0, count, max(4, count // 10)), count})
        for start, stop in itertools.pairwise(edges):
            part = attrs.evolve(batch, seeds=batch.seeds[start:stop], measured=True)
            parts.append(trials.play(players, part))
            if trials.unfinished:
                raise never_ended(simulator, batch.limit)
            show(episodes * stop // count)
    names = _title(policy, pair[0], "the policy"), _title(baseline, pair[1], "the baseline")
    if names[0] == names[1]:
        names = "the policy", "the baseline"
    texts = _text(pair[0]), _text(pair[1])
    return Comparison.of(np.concatenate(parts, axis=1), simulator, names, texts)


def load_policy(argument: str, policy: PolicyLike, env: EnvLike) -> LoadedPolicy:
    """The agent or rule that a path holds. Any other policy is given back as it is.

    Raises:
        InputError: if it is no policy. The message calls it `argument`.
    """
    if isinstance(policy, str | Path):
        path = Path(policy)
        if path.suffix == ".json":
            return Rule.load(path)
        return MonteCarloAgent.load(
            path / CHECKPOINT_NAME if path.is_dir() else path, env, env_state=False
        )
    if not (isinstance(policy, MonteCarloAgent) or callable(policy)):
        raise InputError(
            f"{argument} must be an agent, a rule, a run's folder or a function from an "
            f"observation to an action, not {policy!r}."
        )
    return policy


def simulator_for(
    env: EnvLike,
    policies: Sequence[LoadedPolicy],
    continuing: bool | None,
    max_steps: int | None,
    masks: bool | None,
    axis_names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
) -> Simulator:
    """A simulator in which what is not given is as these agents and rules had it."""
    rules = [policy for policy in policies if isinstance(policy, Rule)]
    agents = [policy for policy in policies if isinstance(policy, MonteCarloAgent)]
    if continuing is None and any(rule.score.unit == "step" for rule in rules):
        continuing = True
    simulator = Simulator.of(env, agents, continuing, max_steps, masks, axis_names, action_names)
    if rules:
        simulator.require_own_units()
    return simulator


def playable(policy: LoadedPolicy, simulator: Simulator) -> Playable:
    """The policy in the form that a simulator plays."""
    if isinstance(policy, MonteCarloAgent):
        return AgentPlayer(policy)
    if isinstance(policy, Rule):
        ours, theirs = policy.spaces, simulator.spaces
        if ours.observation_keys != theirs.observation_keys:
            raise InputError(
                f"The rule observes {ours.observation.space}, not {theirs.observation.space}."
            )
        if ours.action.space == theirs.action.space:
            return policy.body
    return FunctionPolicy(policy)


def _title(given: PolicyLike, policy: LoadedPolicy, otherwise: str) -> str:
    if isinstance(given, str | Path):
        return str(given)
    if isinstance(policy, MonteCarloAgent):
        return "the agent"
    if isinstance(policy, Rule):
        if not isinstance(policy.body, FunctionPolicy):
            return "the rule"
        policy = policy.body.function
    return otherwise if (name := FunctionPolicy(policy).name) == "<lambda>" else name


def _text(policy: LoadedPolicy) -> str | None:
    return policy.source if isinstance(policy, Rule) else source_of(policy)
