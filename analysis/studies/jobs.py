"""One run of a study: what it needs, how it is scored, and what is kept of it."""

import math
from collections.abc import Callable

import attrs
import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from ...agents import Experiment, MonteCarloAgent
from ...conformance.exact import ExactScorer, model_of
from ...core import Registry, is_spec, parse_spec
from ..folders import resolved
from ..runs.baselines import episode_scores
from ..runs.lengths import RunLength
from ..statistics import block_means

CURVE_POINTS = 100


@attrs.frozen
class RunResult:
    """What a study keeps of one variant on one seed."""

    variant: str
    seed: int
    score: float | None = None
    """The greedy policy's final score: exact where the model is known, else a mean of episodes."""
    steps: int | None = None
    curve_episodes: list[int] = attrs.field(factory=list, repr=False)
    """The episode at which each block of training ends; the step, in a run measured in steps."""
    curve_returns: list[float] = attrs.field(factory=list, repr=False)
    """Each block's mean return, or reward per step. For a game, the greedy score at the time."""
    error: str | None = None
    capped: int = 0
    """How many episodes the agent's own step cap cut. An exact score under the cap counts as 1."""
    greedy_steps: list[int] = attrs.field(factory=list, repr=False)
    greedy_scores: list[float] = attrs.field(factory=list, repr=False)
    """The greedy policy's score at each of `greedy_steps`."""
    episodes: int | None = None


@attrs.frozen(eq=False)
class Job:
    """All that a worker needs to run one variant, names that a script registered included."""

    experiment: Experiment
    registry: Registry
    greedy_episodes: int
    scorings: int
    """How often the greedy policy is scored before the end."""
    gym_spec: EnvSpec | None

    @classmethod
    def of(
        cls, experiment: Experiment, agent: MonteCarloAgent, greedy_episodes: int, scorings: int
    ) -> "Job":
        """A job with the defaults that the experiment's `agent` got, but without its seed."""
        experiment = attrs.evolve(resolved(experiment, agent), seed=None)
        return cls(experiment, agent.registry, greedy_episodes, scorings, _gym_spec(experiment.env))

    def run(self, agent: MonteCarloAgent, variant: str) -> RunResult:
        """Train a new agent, and score it on the way and at the end."""
        length, scorer = RunLength.of(self.experiment), ExactScorer(agent)
        seats = agent.task.kind.players
        points: list[tuple[int, int, float]] = []  # (episodes or steps done, steps, score)
        # With no time limit, an untrained policy may loop and be slow to play, so skip step 0.
        next_scoring_step = int(agent.settings.max_steps is None and model_of(agent.env) is None)

        def score(share: float, episodes: int) -> int:
            """Adds a point, and returns how many episodes the cap cut."""
            nonlocal next_scoring_step
            if (exact := scorer.greedy_return(share)) is not None:
                points.append((length.done(agent), agent.steps, exact))
                return int(scorer.step_cap > 0)
            greedy = agent.evaluate(episodes)
            mean = float(episode_scores(agent, greedy).mean())
            points.append((length.done(agent), agent.steps, mean))
            next_scoring_step = agent.steps + int(greedy.lengths[greedy.capped].sum())
            return int(greedy.capped.sum())

        def score_on_the_way(agent: MonteCarloAgent) -> None:
            is_due = length.done(agent) < length.total and agent.steps >= next_scoring_step
            if self.scorings and is_due:
                score(1 / self.scorings, seats * math.ceil(self.greedy_episodes / 10 / seats))

        score_on_the_way(agent)
        _train_in_parts(agent, length, max(1, self.scorings), score_on_the_way)
        capped = score(1, self.greedy_episodes) + int(agent.history.capped.sum())
        done, steps, scores = map(list, zip(*points, strict=True))
        # A game's returns against itself say nothing.
        curve = (done, scores) if seats > 1 else _training_curve(agent, length)
        result = RunResult(variant, agent.seed, scores[-1], agent.steps, *curve, capped=capped)
        return attrs.evolve(
            result, greedy_steps=steps, greedy_scores=scores, episodes=agent.episodes
        )


def default_threshold(agent: MonteCarloAgent) -> float | None:
    """The score that counts as solved, if there is one.

    It is the environment's `reward_threshold`; where that is missing or out of reach, within 1% of
    the optimum.
    """
    spec, declared = _gym_spec(agent.env_spec), getattr(agent.env, "reward_threshold", None)
    if declared is None and spec:  # A built-in twin is standing in for the Gymnasium env.
        declared = spec.reward_threshold
    limit = spec.max_episode_steps if spec else getattr(agent.env, "max_steps", None)
    if not agent.task.kind.ends or limit not in (None, agent.settings.max_steps):
        declared = None  # The threshold was set for episodes of another length.
    if (best := ExactScorer(agent).optimal_return()) is None:
        return None if declared is None else float(declared)
    return float(declared) if declared is not None and declared <= best else best - 0.01 * abs(best)


def _train_in_parts(
    agent: MonteCarloAgent, length: RunLength, parts: int, after: Callable[[MonteCarloAgent], None]
) -> None:
    every = math.ceil(length.total / parts)
    if length.unit == "episodes":
        length.train(agent, callback=after, every=every)
    while (done := length.done(agent)) < length.total:
        RunLength(min(done + every, length.total), length.unit).train(agent)
        after(agent)


def _training_curve(agent: MonteCarloAgent, length: RunLength) -> tuple[list[int], list[float]]:
    if not len(history := agent.history):
        return [], []
    ends, means = block_means(episode_scores(agent, history), CURVE_POINTS)
    if length.unit == "steps":
        ends = history.lengths.cumsum(dtype=np.int64)[ends - 1]
        ends[-1] = length.total
    return ends.tolist(), means.tolist()


def _gym_spec(env: object) -> EnvSpec | None:
    return gymnasium.registry.get(parse_spec(env)[0].rpartition(":")[2]) if is_spec(env) else None
