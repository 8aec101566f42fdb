"""What acting at random and the best constant action score, and whether an agent beats them."""

import contextlib
import copy
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ...agents import History, MonteCarloAgent
from ...core.arrays import Bools, Floats
from ...core.capabilities import Closes, Freezes, implements
from ...envs.global_rng import seeded_global_rngs

STEP_BUDGET = 10_000
"""The most steps for measuring one score. Picking the constant action may take twice as many."""
EPISODES = 100
"""How many episodes score a baseline; ten times as many in a close call."""
MAX_CANDIDATES = 16
"""With more actions than this, only evenly spaced ones are tried as the constant action."""


def episode_scores(agent: MonteCarloAgent, history: History) -> Floats:
    """Each episode's return; its reward per step if the task never ends; 1, 0 or -1 in a game."""
    if agent.task.continuing:
        return history.returns / history.lengths
    return np.sign(history.returns) if agent.task.two_player else history.returns


class BaselineScore(NamedTuple):
    """The mean score of a baseline or of the greedy policy. An exact score has no error."""

    mean: float
    standard_error: float = 0.0
    length: float = math.nan
    """The mean steps of an episode."""

    @classmethod
    def of(cls, scores: Floats, lengths: ArrayLike) -> "BaselineScore":
        standard_error = scores.std(ddof=1) / math.sqrt(len(scores)) if len(scores) > 1 else 0.0
        return cls(float(scores.mean()), float(standard_error), float(np.asarray(lengths).mean()))

    def margin(self, other: "BaselineScore") -> float:
        """The largest difference from `other` that noise or rounding could explain."""
        return 2 * math.hypot(self.standard_error, other.standard_error) + 1e-9 * abs(other.mean)

    def beats(self, other: "BaselineScore") -> bool:
        return self.mean - other.mean > self.margin(other)

    def ties(self, other: "BaselineScore") -> bool:
        return not self.beats(other) and not other.beats(self)


class Baselines(NamedTuple):
    """The greedy policy's score and the baselines'. A baseline that ran out of steps is None."""

    greedy: BaselineScore
    random: BaselineScore | None = None
    constant: BaselineScore | None = None
    constant_action: int | None = None
    """The best constant action's number. Where it is illegal, a random legal action is taken."""
    masked: bool = False
    """Whether any action was ever seen to be illegal."""


def measure(agent: MonteCarloAgent, greedy: History, exact: float | None, seed: int) -> Baselines:
    """Play the baselines on a copy of the agent's environment.

    Args:
        agent: the agent to compare with, which is not changed.
        greedy: the episodes of the agent's evaluation.
        exact: the agent's exact score, if that is known.
        seed: fixes every draw.

    Returns:
        The scores of the agent and of the baselines.
    """
    ours = BaselineScore.of(episode_scores(agent, greedy), greedy.lengths)
    ours = ours if exact is None else BaselineScore(exact, 0.0, ours.length)
    if agent.task.two_player:  # A random player breaks even with another.
        return Baselines(ours, BaselineScore(0.0))
    if agent.task.actions == 1:
        return Baselines(ours)
    with _BaselinePlayer.open(agent, greedy, seed) as player:
        random = player.score(None, EPISODES)
        action = player.best_action(max(ours.length, random.length if random else 0))
        constant = None if action is None else player.score(action, EPISODES)
        close_call = any(score and ours.ties(score) for score in (random, constant))
        random, constant = player.refine(None, random, ours), player.refine(action, constant, ours)
    more = min(10 * EPISODES, int(STEP_BUDGET / ours.length))
    if close_call and ours.standard_error and more > len(greedy):
        greedy = agent.evaluate(more, seed)
        ours = BaselineScore.of(episode_scores(agent, greedy), greedy.lengths)
    return Baselines(
        ours, random, constant, action if constant else None, player.saw_illegal_action
    )


@attrs.define
class _BaselinePlayer:
    agent: MonteCarloAgent
    env: Any
    rng: np.random.Generator
    limit: int
    scores_cut_episodes: bool
    """False if `limit` is only a safeguard: an episode that reaches it then has no score."""
    saw_illegal_action: bool = False

    @classmethod
    @contextlib.contextmanager
    def open(
        cls, agent: MonteCarloAgent, greedy: History, seed: int
    ) -> Iterator["_BaselinePlayer"]:
        """A player on a copy of the environment, with the greedy episodes' step limit."""
        env, longest = copy.deepcopy(agent.env), int(greedy.lengths.max())
        limit = agent.settings.max_steps or (longest if greedy.capped.any() else None)
        if implements(env, Freezes):
            env.freeze()
        try:
            with seeded_global_rngs(seed):
                rng = np.random.default_rng(seed)
                yield cls(agent, env, rng, limit or max(1000, 2 * longest), limit is not None)
        finally:
            if implements(env, Closes) and env is not agent.env:
                env.close()

    def score(self, action: int | None, episodes: int) -> BaselineScore | None:
        """The score of always taking `action` or, with None, of acting at random."""
        played = np.array(
            [*itertools.islice(self._episodes(action, self.rng, STEP_BUDGET), episodes)]
        )
        return BaselineScore.of(*played.T) if len(played) and np.isfinite(played).all() else None

    def refine(
        self, action: int | None, score: BaselineScore | None, rival: BaselineScore
    ) -> BaselineScore | None:
        """Score again with more episodes, if `score` is within noise of `rival` and steps allow."""
        if (
            score
            and score.standard_error
            and score.ties(rival)
            and score.length * EPISODES < STEP_BUDGET
        ):
            return self.score(action, 10 * EPISODES) or score
        return score

    def best_action(self, length: float) -> int | None:
        """The best constant action, by successive halving on common seeds.

        `length` is the number of steps to allow for an episode.
        """
        count, steps = self.agent.task.actions, 2 * STEP_BUDGET
        spread = np.linspace(0, count - 1, int(np.clip(steps / length, 2, MAX_CANDIDATES))).round()
        most_taken = self.agent.table.counts.sum(axis=0).argmax()
        totals = dict.fromkeys(map(int, (most_taken, *spread)), 0.0)
        for rounds_left in range(math.ceil(math.log2(len(totals))), 0, -1):
            episodes = min(EPISODES / 2, steps / length / rounds_left) / max(1, len(totals))
            for seed in self.rng.integers(2**63, size=max(1, int(episodes))):
                scores = {}
                for action in totals:
                    played = self._episodes(action, np.random.default_rng(seed), steps)
                    scores[action], spent = next(played, (math.nan, steps))
                    steps -= spent
                # Once the steps run out, the earlier rounds decide, if there were any.
                if steps > 0 or not any(totals.values()):
                    totals = {a: totals[a] + s for a, s in scores.items() if math.isfinite(s)}
                if steps <= 0:
                    return max(totals, key=totals.__getitem__, default=None)
            ranked = sorted(totals, key=totals.__getitem__, reverse=True)
            totals = {action: totals[action] for action in ranked[: math.ceil(len(ranked) / 2)]}
        return next(iter(totals), None)

    def _episodes(
        self, action: int | None, rng: np.random.Generator, steps: int
    ) -> Iterator[tuple[float, int]]:
        """Yield the score and length of each episode, until `steps` are used up."""
        env, task = self.env, self.agent.task
        continuing, ended = task.continuing, True
        observation, mask = np.zeros(len(task.axes)), np.ones(task.actions, bool)
        while True:
            if ended or not continuing:
                env.reset(observation, rng)
            total, length, ended = 0.0, 0, False
            while length < self.limit and not ended:
                if (steps := steps - 1) < 0:
                    return
                reward, *endings = env.step(
                    self._choose(action, observation, mask), observation, rng
                )
                total, length, ended = total + reward, length + 1, any(endings)
            if not (ended or self.scores_cut_episodes):
                yield math.nan, length
                return
            yield total / length if continuing else total, length

    def _choose(self, action: int | None, observation: Floats, mask: Bools) -> int:
        if not self.agent.settings.masks:
            return int(self.rng.integers(len(mask))) if action is None else action
        mask[:] = True
        self.env.legal_actions(observation, mask)
        self.saw_illegal_action = self.saw_illegal_action or not mask.all()
        if action is not None and mask[action]:
            return action
        legal = np.flatnonzero(mask)
        return int(legal[self.rng.integers(len(legal))])
