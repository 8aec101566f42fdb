"""One run of a study: what it needs, how it is scored, and what is kept of it."""

import math
from typing import Any

import attrs
import gymnasium
from gymnasium.envs.registration import EnvSpec

from ...agents import Experiment, MonteCarloAgent
from ...core import Registry
from ...core.registry.specs import is_spec, parse_spec
from ..exact import bounded_optimum, bounded_scorer, model_of
from ..statistics import block_means

CURVE_POINTS = 100


@attrs.frozen
class Outcome:
    """Of one run."""

    variant: str
    seed: int
    score: float | None = None
    """The greedy policy's return: exact where the model is known, else a mean of episodes."""
    steps: int | None = None
    curve_episodes: list[int] = attrs.field(factory=list, repr=False)
    curve_returns: list[float] = attrs.field(factory=list, repr=False)
    """The mean training return of the block of episodes that ends at each count."""
    error: str | None = None
    capped: int = 0
    """How many of its episodes, in training and for the score, our own step cap cut.

    An exact score that the cap decided counts as one.
    """
    greedy_steps: list[int] = attrs.field(factory=list, repr=False)
    greedy_scores: list[float] = attrs.field(factory=list, repr=False)
    """The score after each count of training steps."""


@attrs.frozen(eq=False)
class Plan:
    """All that a worker needs, names that were registered in a script included."""

    experiment: Experiment
    registry: Registry
    greedy_episodes: int
    scorings: int
    """How often the greedy policy is scored before the end."""
    gym_spec: EnvSpec | None = attrs.field(
        default=attrs.Factory(lambda plan: _registered(plan.experiment.env), takes_self=True)
    )

    def carry_out(self, agent: MonteCarloAgent, variant: str) -> Outcome:
        episodes, steps, scores = self.experiment.episodes, [], []
        # With no time limit, a policy that circles is dear to play, as an untrained one may be.
        due = int(agent.settings.max_steps is None and model_of(agent.env) is None)

        exactly = bounded_scorer(agent)

        def score_now(agent: MonteCarloAgent) -> None:
            nonlocal due
            if self.scorings and agent.episodes < episodes and agent.history.steps >= due:
                score, _, wasted = _score(
                    agent, exactly(1 / self.scorings), math.ceil(self.greedy_episodes / 10)
                )
                steps.append(agent.history.steps)
                scores.append(score)
                due = steps[-1] + wasted

        score_now(agent)
        history = agent.train(episodes, score_now, math.ceil(episodes / max(1, self.scorings)))
        score, capped, _ = _score(agent, exactly(1), self.greedy_episodes)
        ends, means = block_means(history.returns, CURVE_POINTS)
        return Outcome(
            variant,
            agent.seed,
            score,
            history.steps,
            ends.tolist(),
            means.tolist(),
            capped=capped + int(history.capped.sum()),
            greedy_steps=[*steps, history.steps],
            greedy_scores=[*scores, score],
        )


def usual_threshold(agent: MonteCarloAgent) -> float | None:
    """The environment's own; where that is missing or out of reach, within 1% of the optimum."""
    stock, usual = _registered(agent.env_spec), getattr(agent.env, "reward_threshold", None)
    if usual is None and stock:  # A native twin stands in for it.
        usual = stock.reward_threshold
    limit = stock.max_episode_steps if stock else getattr(agent.env, "max_steps", None)
    if limit not in (None, agent.settings.max_steps):
        usual = None  # It was set for episodes of another length.
    if (best := bounded_optimum(agent)) is None:
        return None if usual is None else float(usual)
    return float(usual) if usual is not None and usual <= best else best - 0.01 * abs(best)


def _score(
    agent: MonteCarloAgent, exact: tuple[float, bool] | None, episodes: int
) -> tuple[float, int, int]:
    """With how many episodes the cap cut, and their steps."""
    if exact:
        return exact[0], int(exact[1]), 0
    greedy = agent.evaluate(episodes)
    return greedy.mean, int(greedy.capped.sum()), int(greedy.lengths[greedy.capped].sum())


def _registered(env: Any) -> EnvSpec | None:
    return gymnasium.registry.get(parse_spec(env)[0].rpartition(":")[2]) if is_spec(env) else None
