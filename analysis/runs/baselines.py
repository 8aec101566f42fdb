"""What acting at random and the best constant action score, and whether an agent beats them."""

import math
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from ...agents import History, MonteCarloAgent
from ...agents.rollouts import Rollout
from ...core import Bools, Floats

MAX_STEPS = 50_000
"""However many steps are allowed, the baselines take no more than these."""
EPISODES = 100
"""How many episodes score a baseline; ten times as many in a close call."""
MAX_CANDIDATES = 16
"""With more actions than this, only evenly spaced ones are tried as the constant action."""


def episode_scores(agent: MonteCarloAgent, history: History) -> Floats:
    """Each episode's return; its reward per step if the task never ends; 1, 0 or -1 in a game."""
    return agent.task.kind.scores(history.returns, history.lengths)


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

    def beats(self, other: "BaselineScore") -> bool:
        """Whether it leads by more than noise or rounding could explain."""
        margin = 2 * math.hypot(self.standard_error, other.standard_error) + 1e-9 * abs(other.mean)
        return self.mean - other.mean > margin

    def ties(self, other: "BaselineScore") -> bool:
        return not self.beats(other) and not other.beats(self)


class Baselines(NamedTuple):
    """The greedy policy's score and the baselines'. A baseline that ran out of steps is None."""

    greedy: BaselineScore
    random: BaselineScore | None = None
    constant: BaselineScore | None = None
    constant_action: int | None = None
    """The best constant action's number. Where it is illegal, a random legal action is taken."""
    spent: int = 0
    """The steps that were taken to find these scores."""


def measure(
    agent: MonteCarloAgent, greedy: History, exact: float | None, seed: int, steps: int
) -> Baselines:
    """Play the baselines on a copy of the agent's environment.

    Args:
        agent: the agent to compare with, which is not changed.
        greedy: the episodes of the agent's evaluation.
        exact: the agent's exact score, if that is known.
        seed: fixes every draw.
        steps: the most that may be taken.

    Returns:
        The scores of the agent and of the baselines.
    """
    ours = BaselineScore.of(episode_scores(agent, greedy), greedy.lengths)
    ours = ours if exact is None else BaselineScore(exact, 0.0, ours.length)
    if agent.task.kind.players > 1:  # A random player breaks even with another.
        return Baselines(ours, BaselineScore(0.0))
    if agent.task.actions == 1:
        return Baselines(ours)
    steps, longest = min(steps, MAX_STEPS), int(greedy.lengths.max())
    limit = agent.settings.max_steps or (longest if greedy.capped.any() else None)
    with agent.rollout(seed, steps // 4) as rollout:
        rng = np.random.default_rng(seed)
        player = _BaselinePlayer(rollout, rng, limit or max(1000, 2 * longest), limit is not None)
        random = player.score(None, ours)
        rollout.budget = 3 * steps // 4
        action = player.best_action(agent, max(ours.length, random.length if random else 0))
        rollout.budget = steps
        constant = None if action is None else player.score(action, ours)
    spent, close_call = rollout.spent, any(each and ours.ties(each) for each in (random, constant))
    if close_call and ours.standard_error and steps - spent > 2 * greedy.steps:
        again = agent.evaluate(10 * len(greedy), seed, steps=steps - spent)
        spent += again.spent
        if len(again) > len(greedy):
            ours = BaselineScore.of(episode_scores(agent, again), again.lengths)
    return Baselines(ours, random, constant, action if constant else None, spent)


@attrs.define
class _BaselinePlayer:
    rollout: Rollout
    rng: np.random.Generator
    limit: int
    scores_cut_episodes: bool
    """False if `limit` is only a safeguard: an episode that reaches it then has no score."""

    def score(self, action: int | None, rival: BaselineScore) -> BaselineScore | None:
        """The score of always taking `action` or, with None, of acting at random."""
        played, score = [], None
        for episodes in (EPISODES, 10 * EPISODES):
            while len(played) < episodes:
                goes_on = bool(played) and not self.rollout.kind.ends
                if (episode := self._play(action, self.limit, reset=not goes_on)) is None:
                    break
                if not math.isfinite(episode[0]):
                    return score
                played.append(episode)
            score = BaselineScore.of(*np.array(played).T) if played else None
            if not (score and score.standard_error and score.ties(rival)):
                break
        return score

    def best_action(self, agent: MonteCarloAgent, length: float) -> int | None:
        """The best constant action, by successive halving on common seeds.

        `length` is the number of steps to allow for an episode.
        """
        rollout, count, limit = self.rollout, agent.task.actions, self.limit
        if not rollout.kind.ends:  # A shorter run will do.
            length = limit = max(1, min(limit, rollout.left // min(count, MAX_CANDIDATES) // 4))
        candidates = int(np.clip(rollout.left / length - 1, 2, MAX_CANDIDATES))
        spread = np.linspace(0, count - 1, candidates).round()
        most_taken = agent.table.counts.sum(axis=0).argmax()
        totals, ranked = dict.fromkeys(map(int, (most_taken, *spread)), 0.0), []
        for rounds_left in range(math.ceil(math.log2(len(totals))), 0, -1):
            episodes = min(EPISODES / 2, rollout.left / length / rounds_left) / max(1, len(totals))
            for seed in self.rng.integers(2**63, size=max(1, int(episodes))).tolist():
                played = {action: self._play(action, limit, seed) for action in totals}
                if ranked and None in played.values():  # Out of steps: earlier episodes decide.
                    return ranked[0]
                scores = {a: x[0] for a, x in played.items() if x and math.isfinite(x[0])}
                totals = {action: totals[action] + score for action, score in scores.items()}
                ranked = sorted(totals, key=totals.__getitem__, reverse=True)
            totals = {action: totals[action] for action in ranked[: math.ceil(len(ranked) / 2)]}
        return next(iter(ranked), None)

    def _play(
        self, action: int | None, limit: int, seed: int | None = None, reset: bool = True
    ) -> tuple[float, int] | None:
        """An episode's score and length. The score is NaN if it circled; None if steps ran out."""

        def choose(row: Floats, legal: Bools) -> int:
            if action is not None and legal[action]:
                return action
            allowed = legal.nonzero()[0]
            return int(allowed[self.rng.integers(len(allowed))])

        if not self.rollout.left:
            return None
        outcome = self.rollout.play(choose, limit, seed, reset=reset)
        if not outcome.ended and outcome.steps < limit:
            return None
        total = outcome.total if outcome.ended or self.scores_cut_episodes else math.nan
        score = self.rollout.kind.scores(np.array(total), np.array(outcome.steps))
        return float(score), outcome.steps
