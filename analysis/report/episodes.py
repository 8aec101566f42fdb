"""The episodes that a run's page plays. Its maps, its lesson, its rule and its games share them."""

import attrs
import numpy as np

from ...agents import MonteCarloAgent
from ...agents.rollouts import Rollout, Step
from ...core import Bools, Floats, Trajectory

EPSILON = 0.3
"""The share of random actions in the episodes that explore."""
STEPS, EPISODES, LONGEST = 1500, 200, 1000
"""The most steps and episodes that are played greedily, and again exploring; and one's steps."""


@attrs.frozen(eq=False)
class Played:
    """An episode, in which a share `epsilon` of the actions was random and the others greedy."""

    steps: list[Step]
    final: Floats
    """The flattened observation on which it stopped."""
    epsilon: float
    probabilities: list[float]

    def trajectory(self, agent: MonteCarloAgent) -> Trajectory:
        """In the form from which an agent learns."""
        rows = [*(step.observation for step in self.steps), self.final]
        masks = [agent.actions.as_mask(step.legal) for step in self.steps]
        return Trajectory(
            [agent.task.axes.unflatten(row, exact=True) for row in rows],
            [agent.actions.nth(step.action) for step in self.steps],
            [step.reward for step in self.steps],
            self.steps[-1].terminated,
            masks=masks if agent.settings.masks else None,
            probabilities=self.probabilities,
        )


def play_episodes(agent: MonteCarloAgent, rollout: Rollout) -> list[Played]:
    """Some greedy episodes, and then some that explore."""
    episodes, rng = [], np.random.default_rng(agent.seed)
    for epsilon in (0.0, EPSILON):
        stop = rollout.spent + STEPS
        for _ in range(EPISODES):
            if (limit := min(agent.task.max_steps, LONGEST, stop - rollout.spent)) > 0:
                episodes.append(_play(agent, rollout, limit, epsilon, rng))
    return episodes


def _play(
    agent: MonteCarloAgent, rollout: Rollout, limit: int, epsilon: float, rng: np.random.Generator
) -> Played:
    probabilities = []

    def choose(row: Floats, legal: Bools) -> int:
        greedy, options = agent.greedy_at(row, legal), np.flatnonzero(legal)
        action = int(rng.choice(options)) if rng.random() < epsilon else greedy
        probabilities.append(epsilon / len(options) + (1 - epsilon) * (action == greedy))
        return action

    steps = list(rollout.steps(choose, limit))
    return Played(steps, rollout.observation.copy(), epsilon, probabilities)
